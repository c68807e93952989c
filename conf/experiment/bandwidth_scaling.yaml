# @package _global_
# The best scale against the number of features, far past what a statevector can hold.
defaults:
  - override /protocol: paper
  - override /data: fmnist
  - override /backend: mps

study: bandwidth_scaling
val_rows: 1000
protocol:
  shuffle: true
map:
  entanglement: linear
hydra:
  mode: MULTIRUN
  sweeper:
    sizes:
      plasticc: 4,8,16,32,67
    params:
      seed: range(5)
      features: ${oc.select:hydra.sweeper.sizes.${hydra.runtime.choices.data},"4,8,16,32,64,128"}
    grids:
      - {model: qsvm, map: iqp, scale: "0.005,0.01,0.02,0.05,0.1,0.2,0.35,0.6,1"}
      - {model: rbf_svm, scale: "0.03,0.06,0.12,0.25,0.5,1,2,4,8"}
