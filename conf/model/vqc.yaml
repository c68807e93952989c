_target_: qksweep.models.variational.VariationalClassifier
readout: first
