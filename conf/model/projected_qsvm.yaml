_target_: qksweep.models.quantum_svc.ProjectedSVC
