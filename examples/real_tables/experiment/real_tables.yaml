# @package _global_
# The fair comparison on seven tables in the folder `tables`, and on five of scikit-learn's.
defaults:
  - fair
  - _self_

study: real_tables
hydra:
  sweeper:
    params:
      data: birthwt,caravan,credit,pima_tr,pima_te,penguin_species,penguin_mass,all_breast_cancer,wine,iris,digits,diabetes
