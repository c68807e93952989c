_target_: qksweep.backends.simulated.Shots
shots: 1024
