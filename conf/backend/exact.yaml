_target_: qksweep.backends.simulated.Exact
