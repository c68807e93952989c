app_name: qksweep
header: ""
footer: ""
template: |
  qksweep: run a quantum-kernel experiment, or a sweep of them with -m, and store it in MLflow.

    qksweep -m scale=0.05,0.1,0.2,0.5,1 map=zz,pauli,custom
    qksweep -m +experiment=fair data=table data.path=mine.csv data.target=outcome

  Then read the results with qksweep-query or mlflow ui. A repeated command skips what finished.

  == Choices (group=option; +experiment=NAME for a ready sweep) ==
  $APP_CONFIG_GROUPS
  == Main settings (name=value) ==
  scale        What inputs are multiplied by: the kernel's bandwidth. Always tune it
  C            The penalty, or cv, cv_auc or train to choose it on the training rows
  features     How many inputs are encoded
  train_rows, val_rows, test_rows
  inputs       matched (the rows and features that quantum models get) or full
  seed         seeds.split, .subsample, .model, .shots and .bootstrap follow it
  folds        Add cross-validation with this many folds
  decimals     Round the control values to this many places
  memory       The budget in GiB; by default half of what is free
  study        The MLflow experiment
  sealed=true scores no test row, until `qksweep unseal` scores the chosen runs.
  dry_run=true lists what would run. rerun=true repeats finished runs.
  hydra/launcher=joblib uses all cores. hydra/launcher=submitit_slurm uses a cluster.

  --cfg job --resolve prints every setting with its value, and docs/settings.md explains each.
  --hydra-help lists Hydra's own flags.
