# @package _global_
# Choose on five unshuffled folds of the training file, by accuracy, and score on the test file.
defaults:
  - nested@protocol
  - _self_

protocol:
  shuffle: false
  preparation: plain
  scaler: minmax
  calls: own
model:
  weighting: none
inputs: full
choose_on: accuracy
