# @package _global_
# The fair comparison on seven tables in the folder `tables`, and on five of scikit-learn's.
defaults:
  - fair
  - _self_

study: real_tables
# data=breast_cancer would otherwise take the ICU article's small, balanced sample.
train_rows: 2000
test_rows: 2000
balance: false
hydra:
  sweeper:
    params:
      data: birthwt,caravan,credit,pima_tr,pima_te,penguin_species,penguin_mass,breast_cancer,wine,iris,digits,diabetes
