_target_: qksweep.backends.mps.MPS
