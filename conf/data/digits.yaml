_target_: qksweep.data.public.digits
