_target_: qksweep.models.linear.Logistic
