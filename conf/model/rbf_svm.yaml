_target_: qksweep.models.kernel_svc.rbf_svm
