"""qksweep's Hydra sweeper. Hydra loads plug-ins only from this namespace, in every application."""

from typing import Any

from hydra.plugins.sweeper import Sweeper


class PlanningSweeper(Sweeper):
    """Sweeps `params`, combined with each of `grids`, after checking every run."""

    def __init__(self, **settings: Any) -> None:
        """They are read from the config. These copies would resolve an escaped `${x}` too early."""

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self.hydra_context, self.config = hydra_context, config

    def sweep(self, arguments: list[str]) -> Any:
        from qksweep.garbage import never_collected

        with never_collected():
            from qksweep.cli.launch import run_sweep

        assert self.hydra_context and self.config
        return run_sweep(self.hydra_context, self.config, arguments)
