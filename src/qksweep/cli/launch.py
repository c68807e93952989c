"""A command from start to end: read its specs, hand them to the engine, and print the outcome."""

import contextlib
import gc
import multiprocessing
import os
import shlex
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf

from qksweep.cli.console import exit_on_bad_input
from qksweep.cli.summary import progress_line, summary
from qksweep.config.compose import Composer
from qksweep.config.grid import expand
from qksweep.config.specs import SweepReader, config_dirs_of, job_specs, unused_settings
from qksweep.engine.engine import Engine, Launch, engine_of
from qksweep.engine.outcome import Failure, Outcome
from qksweep.engine.plan import Job
from qksweep.progress import Progress
from qksweep.spec.run import RunSpec
from qksweep.spec.settings import refuse_secrets
from qksweep.tables.notes import run_title
from qksweep.tables.study import several_data_sets
from qksweep.tracking.location import database_file, without_password

LOCAL_BATCH = 200  # a launcher keeps each job's config until its batch ends
CLUSTER_BATCH = 1000  # the largest job array that Slurm allows by default


def run_sweep(context: HydraContext, master: DictConfig, arguments: list[str]) -> list[Outcome]:
    _refuse_hydra_secrets(master.hydra)
    engine = Engine(command_line(), Terminal())
    folder = Path(master.hydra.sweep.dir).resolve()
    composer: Any = Composer(context.config_loader)
    reader = SweepReader(composer, master, config_dirs_of(master.hydra), given={})
    sweeper: Any = OmegaConf.to_container(master.hydra.sweeper, resolve=True)
    specs = reader.specs(expand(composer, sweeper, arguments), engine.listener)

    def launch(jobs: list[Job]) -> Iterator[Outcome] | None:
        folder.mkdir(parents=True, exist_ok=True)
        OmegaConf.save(master, folder / "multirun.yaml")
        return None if _gains_nothing(master.hydra, jobs) else through_launcher(jobs)

    def through_launcher(jobs: list[Job]) -> Iterator[Outcome]:
        size = CLUSTER_BATCH if "submitit" in master.hydra.launcher._target_ else LOCAL_BATCH
        for first in range(0, len(jobs), size):
            if first:
                gc.collect()  # configs are cyclic, and would otherwise pile up
            batch = jobs[first : first + size]
            launcher = Plugins.instance().instantiate_launcher(
                hydra_context=HydraContext(composer, context.callbacks),
                task_function=Task(engine, batch, len(jobs)),
                config=master,
            )
            returned = launcher.launch([job.spec.overrides for job in batch], first)
            yield from (each.return_value for each in returned)

    return _conduct(engine, specs, arguments, folder, launch)


def run_one(config: DictConfig, sweep: str) -> Outcome | None:
    hydra = HydraConfig.get()
    _refuse_hydra_secrets(hydra)
    engine = engine_of(command_line(), Terminal, sweep)
    with contextlib.chdir(hydra.runtime.cwd):
        specs = job_specs(config, hydra, engine.listener)
        outcomes = _conduct(engine, specs, hydra.overrides.task, Path(hydra.runtime.output_dir))
    return outcomes[0] if outcomes else None


@dataclass
class Task:
    """What the launcher calls for each job, perhaps in another process or on another machine.

    It runs the spec that was planned, and not the config that the launcher composes anew.
    """

    engine: Engine
    batch: list[Job]
    total: int

    def __call__(self, config: DictConfig) -> Outcome:
        _end_with_parent()
        hydra = HydraConfig.get()
        job = self.batch[hydra.job.num + 1 - self.batch[0].number]
        # A broken store ends the sweep. Hydra would catch an Exception and start the next job.
        with contextlib.chdir(hydra.runtime.cwd), exit_on_bad_input():
            return self.engine.run(job, self.total)


@cache
def _end_with_parent() -> None:
    """joblib's workers would outlive a sweep that is killed, with all their memory."""
    if multiprocessing.parent_process() is None:
        return

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()


class Terminal(Progress):
    def note(self, text: str) -> None:
        print(text, flush=True)

    def news(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def failed(self, failure: Failure) -> None:
        if os.environ.get("QKSWEEP_TRACEBACK"):
            print(failure.traceback, file=sys.stderr)

    def finished(self, number: int, total: int, outcome: Outcome) -> None:
        print(progress_line(number, total, outcome), file=sys.stderr, flush=True)


def _conduct(
    engine: Engine,
    specs: list[RunSpec],
    typed: Sequence[str],
    folder: Path,
    launch: Launch | None = None,
) -> list[Outcome]:
    for note in list(unused_settings(specs, typed)):
        print(note)
    outcomes = engine.sweep(specs, launch)
    if not outcomes:
        return []
    print(summary(outcomes, engine.command), flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    several = several_data_sets(o.record for o in outcomes)
    ids = "".join(f"{o.state} {o.record.run_id} {run_title(o.record, several)}\n" for o in outcomes)
    (folder / "runs.txt").write_text(ids, "utf-8")
    if any(outcome.state == "failed" for outcome in outcomes):
        sys.exit(1)
    return outcomes


def _gains_nothing(hydra: Any, jobs: list[Job]) -> bool:
    """Whether the launcher would only cost time: it takes as long for a job as a small run does.

    A user's own code may read Hydra's state, so it always goes through the launcher.
    """
    asks_for_jobs = hydra.callbacks or hydra.output_subdir or hydra.job.env_set
    specs = (spec for job in jobs for spec in job.spec.candidates or [job.spec])
    if asks_for_jobs or not all(part.built_in for spec in specs for part in spec.parts.values()):
        return False
    launcher = hydra.launcher._target_.rpartition(".")[2]
    if launcher == "JoblibLauncher":  # SQLite takes one writer at a time, however many compute
        return database_file() is not None and all(job.quick for job in jobs)
    return bool(launcher == "BasicLauncher")


def command_line() -> str:
    program = ["python", "-m", "src.run"] if Path(sys.argv[0]).name == "run.py" else ["qksweep"]
    return without_password(shlex.join([*program, *sys.argv[1:]]), "")


def _refuse_hydra_secrets(hydra: Any) -> None:
    """These would reach the stored command line and multirun.yaml."""
    for key in ("job.env_set", "launcher"):
        refuse_secrets(dict(OmegaConf.select(hydra, key)), f"hydra.{key}.")
