# @package _global_
# Ten classes take 45 SVMs for each kernel, and ten trees for each round of boosting.
data:
  _target_: qksweep.data.public.digits
train_rows: 800
protocol:
  inner: 3
