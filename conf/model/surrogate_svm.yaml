_target_: qksweep.models.surrogate.SurrogateSVC
