# @package _global_
# The ICU article's bandwidth ablation, its controls on the same rows, and the tuned RBF SVM.
defaults:
  - override /protocol: article

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scale: 0.05,0.1,0.2,0.5,1
    grids:
      - {model: "qsvm,rbf_svm,logreg,random_forest", map: "zz,pauli,custom"}
      - {model: column, inputs: "matched,full"}
