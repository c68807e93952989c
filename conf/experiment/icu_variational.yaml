# @package _global_
# What the ICU article left untested: VQC and QNN with a tuned scale and a real training budget.
study: icu_variational
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(10)
      scale: 0.001,0.002,0.005,0.01,0.02,0.05,0.1,0.3,1
    grids:
      - {model: "vqc,qnn", backend: shots}
      - {model: "vqc,qnn", model.optimizer: adam, model.iterations: 150}
      - {model: "rbf_svm,logreg"}
