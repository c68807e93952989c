# @package _global_
# Huang et al.'s t = d/3 against t = 0.05, over random start states.
defaults:
  - override /protocol: paper
  - override /data: fmnist
  - override /map: heisenberg

study: paper_evolution_time
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features: 4,7,10,14
      seeds.model: range(5)
    grids:
      - {map.steps: 20, scale: '"\${divide:\${features},3}"'}
      - {map.steps: 40, scale: 0.05}
