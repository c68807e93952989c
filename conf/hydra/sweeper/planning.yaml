_target_: hydra_plugins.qksweep_sweeper.PlanningSweeper
params: null
grids: null
