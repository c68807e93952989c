# @package _global_
data:
  _target_: qksweep.data.public.breast_cancer
train_rows: 200
val_rows: 57
test_rows: 80
balance: true
