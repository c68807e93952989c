# @package _global_
# Training against test score, with C chosen by training score, beside the RBF kernel.
defaults:
  - override /protocol: paper
  - override /data: fmnist
  - override /map: iqp

study: paper_overfitting
features: 12
C: train
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: qsvm,rbf_svm
      map: iqp,heisenberg
      scale: 0.001,0.005,0.01,0.05,0.1,0.5,1,5,10
