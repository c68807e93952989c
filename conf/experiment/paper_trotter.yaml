# @package _global_
# The number of Trotter steps.
defaults:
  - override /protocol: paper
  - override /data: fmnist
  - override /map: heisenberg

study: paper_trotter
features: 12
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scale: 0.001,0.005,0.01,0.05,0.1,0.5,1
      map.steps: 10,20,40,80
