defaults:
  - _self_
  - protocol: standard
  - data: icu
  - map: zz
  - model: qsvm
  - backend: exact
  - override hydra/sweeper: planning
  - override hydra/help: qksweep
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

study: default
scale: 0.1
C: 1.0
decimals: null
features: 6
inputs: matched
train_rows: 2000
val_rows: 2000
test_rows: 2000
balance: false
folds: 0

seed: 42
seeds:
  split: ${seed}
  subsample: ${seed}
  model: ${seed}
  shots: ${seed}
  bootstrap: ${seed}

memory: null
rerun: false
dry_run: false

# Options that only some choices take are declared here, so that one sweep can mix the choices.
data:
  path: null
  files: all
  target: null
  positive: null
  keep: null
  drop: null
  categorical: null
  group: null
  time: null
  sheet: null
  encoding: utf-8
  decimal: null
protocol:
  reduce: anova
  scaler: null  # standard, but none under protocol=paper
  preparation: robust
  val_share: 0.1
  test_share: 0.2
  outer: 5
  inner: 5
map:
  reps: ${model.map_reps}
  entanglement: full
  steps: 40
  path: null
model:
  map_reps: 2
  layers: 2
  optimizer: cobyla
  iterations: 60
  trees: 100
  learning_rate: 0.1
  depth: 3
  degree: 3
  column: null
backend:
  precision: double
  shots: null
  tolerance: 1.0e-6
  max_bond: 64
  device: null
  account: null
  instance: null
  budget: 60
  mode: batch
  wait: true
  ledger: qpu
  optimization_level: 2
  transpiler_seed: 0
  layout: null
  twirling: false
  dynamical_decoupling: false
  depolarising_correction: false

hydra:
  job:
    name: qksweep
  # Each run's config is stored with its record, so a job needs no folder of its own.
  output_subdir: null
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}-${unique:}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}-${unique:}
    subdir: ""
