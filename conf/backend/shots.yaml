_target_: qksweep.backends.simulated.Shots
