_target_: qksweep.data.public.wine
