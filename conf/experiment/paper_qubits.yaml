# @package _global_
# Score and kernel value against the number of qubits, at a good scale and at 1.
defaults:
  - override /protocol: paper
  - override /data: fmnist
  - override /map: iqp

study: paper_qubits
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features: 4,6,8,10,12,14
      model: qsvm,rbf_svm
      map: iqp,heisenberg
      scale: 0.05,0.1,0.5,1
