# @package _global_
defaults:
  - override /map: pauli

model:
  _target_: qksweep.models.variational.VariationalClassifier
  readout: parity
  map_reps: 1
