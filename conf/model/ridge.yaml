_target_: qksweep.models.linear.Ridge
