# @package _global_
# Quantum kernels against classical rivals: the same rows, features and seeds; 12 settings each.
C: cv_auc
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(5)
    grids:
      - model: qsvm,rbf_svm,poly_svm
        map: zz,pauli,custom,iqp,product
        scale: &scales 0.00001,0.0001,0.001,0.003,0.01,0.03,0.1,0.2,0.4,1,3,10
      - model: projected_qsvm
        map: zz,iqp
        scale: *scales
      - model: boosting
        model.learning_rate: 0.003,0.01,0.03,0.1,0.3,1
        model.depth: 1,3
      - model: logreg,column
