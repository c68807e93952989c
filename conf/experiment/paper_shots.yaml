# @package _global_
# The exact kernel against 5,000 shots an entry.
defaults:
  - override /protocol: paper
  - override /data: fmnist
  - override /map: heisenberg

study: paper_shots
features: 12
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scale: 0.001,0.005,0.01,0.05,0.1,0.5,1
      backend: exact,shots
      backend.shots: 5000
