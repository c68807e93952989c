_target_: qksweep.data.public.diabetes
