defaults:
  - override /map: pauli

_target_: qksweep.models.variational.VariationalClassifier
readout: parity
map_reps: 1
