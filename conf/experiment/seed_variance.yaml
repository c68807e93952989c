# @package _global_
# The ablation over ten seeds. Each seed draws its own split, subsample and model.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(10)
      model: qsvm,rbf_svm,logreg
      map: zz,pauli,custom
      scale: 0.05,0.1,0.2,0.5,1
