# @package _global_
# Every kernel gets the same inputs, and chooses its bandwidth and C on the same folds. Two more
# rivals ask whether entanglement matters: a map without any, and the IQP map's classical stand-in.
defaults:
  - override /protocol: qml

C: cv
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +tune.scale: "[0.015,0.03,0.06,0.12,0.25,0.5,1,1.5707963267948966,3,6]"
    grids:
      - {model: "qsvm,surrogate_svm", map: qml_iqp, +tune.map.reps: "[1,5,10]"}
      - {model: qsvm, map: separable, +tune.map.reps: "[1,3,5,10]"}
      - {model: qsvm, map: product}
      - {model: rbf_svm, +tune.scale: "[0.03,0.06,0.12,0.25,0.5,1,2,4,8,16]"}
