_target_: qksweep.backends.ibm.backend.ibm
