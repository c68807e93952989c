# @package _global_
# Score against scale, for each number of qubits.
defaults:
  - override /protocol: paper
  - override /data: fmnist
  - override /map: iqp

study: paper_bandwidth
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features: 4,8,12
      map: iqp,heisenberg
      scale: 0.001,0.005,0.01,0.05,0.1,0.5,1
