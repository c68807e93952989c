# @package _global_
data:
  _target_: qksweep.data.icu.icu
  seed: 42
train_rows: 200
val_rows: 500
test_rows: 200
balance: true
