# @package _global_
protocol:
  _target_: qksweep.data.protocol.Protocol
  split: counts
  standardise: false
  reduce: pca
  shuffle: false
  preparation: plain
  validation: holdout
  calls: own
model:
  weighting: none
C: cv
