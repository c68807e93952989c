_target_: qksweep.data.public.iris
