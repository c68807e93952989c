# @package _global_
# A first hardware run: at most 124 circuits, which is about 50 of the free plan's 600 QPU seconds.
defaults:
  - override /map: custom
  - override /backend: ibm

study: ibm_smoke
features: 3
scale: 0.5
train_rows: 8
val_rows: 4
test_rows: 8
protocol:
  validation: holdout
