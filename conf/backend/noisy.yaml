_target_: qksweep.backends.noisy.backend.Noisy
