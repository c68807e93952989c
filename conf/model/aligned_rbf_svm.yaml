_target_: qksweep.models.aligned.AlignedRbfSVC
