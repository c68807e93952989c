# @package _global_
# Gate angles rounded to a few decimal places.
defaults:
  - override /protocol: paper
  - override /data: fmnist
  - override /map: heisenberg

study: paper_rounding
features: 12
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scale: 0.001,0.005,0.01,0.05,0.1,0.5,1
      decimals: 1,2,3,4,null
