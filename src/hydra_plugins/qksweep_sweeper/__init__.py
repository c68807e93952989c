"""qksweep's Hydra sweeper. Hydra loads plug-ins only from this namespace, in every application."""

from typing import Any

from hydra.plugins.sweeper import Sweeper


class PlanningSweeper(Sweeper):
    """Sweeps `params`, combined with each of `grids`, after checking every run."""

    def __init__(self, params: Any, grids: Any, **for_interpolation: Any) -> None:
        self.sweeper = {"params": params, "grids": grids}

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self.hydra_context, self.config = hydra_context, config

    def sweep(self, arguments: list[str]) -> Any:
        from qksweep.cli.launch import run_sweep

        assert self.hydra_context and self.config
        return run_sweep(self.hydra_context, self.config, self.sweeper, arguments)
