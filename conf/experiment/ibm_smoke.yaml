# @package _global_
# A first hardware run: at most 1,044 circuits, about 41 of the free plan's 600 QPU seconds.
# docs/feasibility.md says how the map, its scale and the shots were chosen.
defaults:
  - override /map: custom
  - override /backend: ibm

study: ibm_smoke
scale: 0.2
train_rows: 24
val_rows: 8
test_rows: 24
backend:
  shots: 100
protocol:
  validation: holdout
