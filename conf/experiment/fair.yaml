# @package _global_
# Quantum kernels against classical rivals on the same rows and features, all tuned inside each of
# five outer folds. One more rival gets all rows and columns.
defaults:
  - override /protocol: nested

C: auto
hydra:
  mode: MULTIRUN
  sweeper:
    grids:
      - model: qsvm,rbf_svm,poly_svm
        map: zz,pauli,custom,iqp,product
        +tune.scale: &scales "[0.00001,0.0001,0.001,0.003,0.01,0.03,0.1,0.2,0.4,1,3,10]"
      - model: projected_qsvm
        map: zz,iqp
        +tune.scale: *scales
      - model: boosting
        closed: true
        model.learning_rate: 0.2
        +tune.model.depth: "[1,3]"
        +tune.model.rounds: "[2,5,12,25,50,100]"
      - model: mlp
        closed: true
        +tune.model.decay: "[0.03,0.3,3,30]"
      - {model: "logreg,ridge,column", closed: true}
      - {model: boosting, inputs: full, closed: true, model.depth: 6, model.learning_rate: 0.2, model.rounds: 50}
