_target_: qksweep.models.baselines.Logistic
