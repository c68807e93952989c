# @package _global_
# The three published grids. The circuits get inputs in [-π/2, π/2], and the RBF kernel gets them
# unscaled. Naming the scaler under `tune` makes it a model's own, so the three share one protocol.
defaults:
  - override /protocol: qml

scale: 1.5707963267948966
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +tune.C: "[0.1,1,10,100]"
    grids:
      - {model: qsvm, map: qml_iqp, +tune.map.reps: "[1,5,10]", +tune.protocol.scaler: "[minmax]"}
      - {model: qsvm, map: separable, +tune.map.reps: "[1,3,5,10]", +tune.protocol.scaler: "[minmax]"}
      - {model: qml_rbf, +tune.model.gamma: "[0.001,0.01,0.1,1]", +tune.protocol.scaler: "[none]"}
