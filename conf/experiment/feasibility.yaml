# @package _global_
# Each map exactly, with shots, and under a device's noise, beside its classical stand-in. The scale
# is tuned under each condition. Linear entanglement is what a device can run without many swaps.
study: feasibility
C: auto
map:
  entanglement: linear
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(3)
      scale: 0.003,0.01,0.03,0.1,0.2,0.4,1
      map: zz,pauli,custom,iqp
    grids:
      - {model: "qsvm,surrogate_svm,rbf_svm"}
      - {model: qsvm, closed: true, backend: shots, backend.shots: "10,100,1000,10000,100000"}
      - model: qsvm
        closed: true
        backend: noisy
        backend.shots: 10000
        backend.depolarising_correction: "false,true"
