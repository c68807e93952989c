_target_: qksweep.models.kernel_svc.PolySVC
