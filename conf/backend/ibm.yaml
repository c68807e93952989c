_target_: qksweep.backends.ibm.backend.ibm
shots: 1024
