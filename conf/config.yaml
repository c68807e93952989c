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
fold: null
choose_on: null

seed: 42
seeds:
  split: ${seed}
  subsample: ${seed}
  model: ${seed}
  shots: ${seed}
  bootstrap: ${seed}

memory: null
accelerator: auto
sealed: false
rerun: false
dry_run: false

# Options that only some choices take are named here, so that one sweep can mix the choices. Each
# default is that of the chosen function. `--cfg job --resolve` shows them.
data:
  path: ${default_of:data.path}
  files: ${default_of:data.files}
  target: ${default_of:data.target}
  classes: ${default_of:data.classes}
  positive: ${default_of:data.positive}
  keep: ${default_of:data.keep}
  drop: ${default_of:data.drop}
  categorical: ${default_of:data.categorical}
  group: ${default_of:data.group}
  time: ${default_of:data.time}
  include: ${default_of:data.include}
  split: ${default_of:data.split}
  test_path: ${default_of:data.test_path}
  header: ${default_of:data.header}
  name: ${default_of:data.name}
  id: ${default_of:data.id}
  family: ${default_of:data.family}
  task: ${default_of:data.task}
  sheet: ${default_of:data.sheet}
  encoding: ${default_of:data.encoding}
  decimal: ${default_of:data.decimal}
protocol:
  reduce: ${default_of:protocol.reduce}
  scaler: ${default_of:protocol.scaler}
  preparation: ${default_of:protocol.preparation}
  val_share: ${default_of:protocol.val_share}
  test_share: ${default_of:protocol.test_share}
  validation: ${default_of:protocol.validation}
  outer: ${default_of:protocol.outer}
  inner: ${default_of:protocol.inner}
  calls: ${default_of:protocol.calls}
map:
  reps: ${model.map_reps}
  entanglement: ${default_of:map.entanglement}
  steps: ${default_of:map.steps}
  path: ${default_of:map.path}
  weights: ${default_of:map.weights}
  qubits: ${default_of:map.qubits}
  edges: ${default_of:map.edges}
model:
  map_reps: ${default_of:map.reps}
  layers: ${default_of:model.layers}
  optimizer: ${default_of:model.optimizer}
  iterations: ${default_of:model.iterations}
  trees: ${default_of:model.trees}
  learning_rate: ${default_of:model.learning_rate}
  depth: ${default_of:model.depth}
  rounds: ${default_of:model.rounds}
  weighting: ${default_of:model.weighting}
  epsilon: ${default_of:model.epsilon}
  degree: ${default_of:model.degree}
  column: ${default_of:model.column}
  units: ${default_of:model.units}
  decay: ${default_of:model.decay}
backend:
  precision: ${default_of:backend.precision}
  shots: ${default_of:backend.shots}
  tolerance: ${default_of:backend.tolerance}
  max_bond: ${default_of:backend.max_bond}
  device: ${default_of:backend.device}
  account: ${default_of:backend.account}
  instance: ${default_of:backend.instance}
  budget: ${default_of:backend.budget}
  mode: ${default_of:backend.mode}
  wait: ${default_of:backend.wait}
  ledger: ${default_of:backend.ledger}
  optimization_level: ${default_of:backend.optimization_level}
  transpiler_seed: ${default_of:backend.transpiler_seed}
  layout: ${default_of:backend.layout}
  twirling: ${default_of:backend.twirling}
  dynamical_decoupling: ${default_of:backend.dynamical_decoupling}
  depolarising_correction: ${default_of:backend.depolarising_correction}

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
