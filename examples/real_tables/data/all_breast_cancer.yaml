# @package _global_
# data=breast_cancer alone takes the ICU article's small, balanced sample.
defaults: [breast_cancer, _self_]
train_rows: 2000
test_rows: 2000
balance: false
