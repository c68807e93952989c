# @package _global_
# The ICU article's eight models, with its untuned scale of 1.
defaults:
  - override /protocol: article

scale: 1
hydra:
  mode: MULTIRUN
  sweeper:
    grids:
      - {model: "logreg,random_forest,rbf_svm", inputs: full, folds: 5}
      - {model: qsvm, map: "zz,pauli,custom"}
      - {model: "vqc,qnn", backend: shots}
