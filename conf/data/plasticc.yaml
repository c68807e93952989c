# @package _global_
defaults:
  - override /protocol: paper

data:
  _target_: qksweep.data.public.plasticc
train_rows: 800
val_rows: 200
test_rows: 200
