# @package _global_
data:
  _target_: qksweep.data.wids.wids
train_rows: 200
val_rows: 2000
test_rows: 200
balance: true
