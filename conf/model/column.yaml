_target_: qksweep.models.baselines.Column
