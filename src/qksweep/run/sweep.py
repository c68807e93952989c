"""A sweep from start to end: plan it, hand it to Hydra's launcher, and sum it up."""

import contextlib
import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from qksweep.console import exit_on_bad_input
from qksweep.run.compose import Composer, expand
from qksweep.run.execute import Outcome, command_line, execute, job_from
from qksweep.run.job import Job
from qksweep.run.plan import make_plan
from qksweep.run.settings import refuse_secrets
from qksweep.run.summary import progress_line, summary

LOCAL_BATCH = 200  # a launcher keeps each job's config until its batch ends
CLUSTER_BATCH = 1000  # the largest job array that Slurm allows by default


@dataclass
class Task:
    """What the launcher calls for each cell, perhaps in another process or on another machine."""

    sweep: str
    command: str
    total: int

    def __call__(self, config: DictConfig) -> Outcome:
        hydra = HydraConfig.get()
        # A broken store ends the sweep. Hydra would catch an Exception and start the next job.
        with contextlib.chdir(hydra.runtime.cwd), exit_on_bad_input():
            outcome = execute(job_from(config, hydra, self.sweep), self.command)
        print(progress_line(hydra.job.num + 1, self.total, outcome), file=sys.stderr, flush=True)
        return outcome


def run_one(config: DictConfig) -> Outcome | None:
    hydra = HydraConfig.get()
    _refuse_hydra_secrets(hydra)
    folder = hydra.runtime.output_dir
    with contextlib.chdir(hydra.runtime.cwd):
        job = job_from(config, hydra, folder)
        outcomes = _conduct(
            [job], job.overrides, lambda todo: [execute(job, command_line())], Path(folder)
        )
    return outcomes[0] if outcomes else None


def run_sweep(
    context: HydraContext, master: DictConfig, grids: list[dict[str, Any]], arguments: list[str]
) -> list[Outcome]:
    _refuse_hydra_secrets(master.hydra)
    folder = Path(master.hydra.sweep.dir).resolve()
    sweep = str(folder)
    composer: Any = Composer(context.config_loader, sweep)
    configs = (composer.load_sweep_config(master, o) for o in expand(composer, grids, arguments))
    cells = [job_from(config, config.hydra, sweep) for config in configs]

    def launch(todo: list[Job]) -> Iterator[Outcome]:
        folder.mkdir(parents=True, exist_ok=True)
        OmegaConf.save(master, folder / "multirun.yaml")
        launcher = Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(composer, context.callbacks),
            task_function=Task(sweep, command_line(), len(todo)),
            config=master,
        )
        size = CLUSTER_BATCH if "submitit" in master.hydra.launcher._target_ else LOCAL_BATCH
        for first in range(0, len(todo), size):
            if first:
                gc.collect()  # configs are cyclic, and would otherwise pile up
            batch = [job.overrides for job in todo[first : first + size]]
            yield from [job.return_value for job in launcher.launch(batch, initial_job_idx=first)]

    return _conduct(cells, arguments, launch, folder)


def _refuse_hydra_secrets(hydra: Any) -> None:
    """These would reach the stored command line and multirun.yaml."""
    for key in ("job.env_set", "launcher"):
        refuse_secrets(dict(OmegaConf.select(hydra, key)), f"hydra.{key}.")


def _conduct(
    cells: list[Job],
    typed: list[str],
    launch: Callable[[list[Job]], Iterable[Outcome]],
    folder: Path,
) -> list[Outcome]:
    plan = make_plan(cells, typed)
    for note in plan.notes:
        print(note)
    if plan.finished:
        print(f"Skipping {len(plan.finished)} already finished (rerun=true forces the work).")
    if any(job.settings.dry_run for job in cells):
        print(f"Dry run: {len(plan.todo)} to run.", *(job.name for job in plan.todo), sep="\n  ")
        return []
    outcomes = plan.finished + (list(launch(plan.todo)) if plan.todo else [])
    text = summary(outcomes, command_line())
    print(text, flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    ids = "".join(f"{o.state} {o.record.run_id} {o.record.name}\n" for o in outcomes)
    (folder / "runs.txt").write_text(ids, "utf-8")
    if any(outcome.state == "failed" for outcome in outcomes):
        sys.exit(1)
    return outcomes
