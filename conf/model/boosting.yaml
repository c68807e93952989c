_target_: qksweep.models.baselines.boosting
