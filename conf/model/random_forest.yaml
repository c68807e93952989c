_target_: qksweep.models.baselines.random_forest
