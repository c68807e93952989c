"""Run one job and store its record. This is the part of a sweep that a worker does."""

import os
import re
import shlex
import sys
import traceback
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from omegaconf import DictConfig, OmegaConf

from qksweep.errors import InputError, ResultsPending
from qksweep.run.evaluate import evaluate, start_record
from qksweep.run.job import Job
from qksweep.run.settings import GROUPS
from qksweep.tracking.location import without_password
from qksweep.tracking.record import Record, headline_metric
from qksweep.tracking.store import Store

_SHOWN_TAGS = ("warning.", "kernel_flag", "synthetic")


@dataclass
class Outcome:
    """What the summary needs of a run. It is small, as a sweep keeps thousands."""

    state: Literal["done", "skipped", "failed", "waiting"]
    record: Record
    cause: str = ""

    def __post_init__(self) -> None:
        full = self.record
        shown = (f"_{headline_metric(full.params)}", "offdiag_mean", "kernel_rmse")
        metrics = {k: v for k, v in full.metrics.items() if any(word in k for word in shown)}
        tags = {k: v for k, v in full.tags.items() if k.startswith(_SHOWN_TAGS)}
        self.record = Record(full.name, full.params, tags, metrics, run_id=full.run_id)

    def __float__(self) -> float:
        """The validation score, for sweepers that optimise."""
        return self.record.metrics[f"val_{headline_metric(self.record.params)}"]


def job_from(config: DictConfig, hydra: Any, sweep: str) -> Job:
    keys = [key for key in config if key != "hydra"]
    values: Any = {
        key: OmegaConf.to_container(node, resolve=True, throw_on_missing=True)
        if OmegaConf.is_config(node := config[key])
        else node
        for key in keys
    }
    folders = [s.path for s in hydra.runtime.config_sources if s.provider == "command-line"]
    return Job(
        values,
        {group: hydra.runtime.choices[group] for group in GROUPS},
        sweep,
        list(hydra.overrides.task),
        [os.path.relpath(folder) for folder in folders],
    )


def command_line() -> str:
    program = ["python", "-m", "src.run"] if Path(sys.argv[0]).name == "run.py" else ["qksweep"]
    return without_password(shlex.join([*program, *sys.argv[1:]]), "")


@lru_cache(1)
def open_store(sweep: str) -> Store:
    return Store(create=True)


def execute(job: Job, command: str) -> Outcome:
    """A failure of the run becomes a FAILED record. A failure of the store is raised."""
    record, cause = start_record(job), ""
    try:
        evaluate(job, record)
    except ResultsPending as pending:
        return Outcome("waiting", record, str(pending))
    except Exception as error:
        if os.environ.get("QKSWEEP_TRACEBACK"):
            traceback.print_exc()
        cause = describe(error)
        record.status = "FAILED"
        # Another library's message may quote the rows that it was given.
        foreign = not isinstance(error, InputError)
        record.tags["error"] = re.sub(r"\d*\.\d+(e[-+]?\d+)?", "#", cause) if foreign else cause
    record.tags["command"] = command[:5000]
    stored = open_store(job.sweep).write(job.settings.study, record, replace=job.settings.rerun)
    return Outcome("failed" if cause else "done", stored, cause)


def describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    text = without_password(str(error).strip().partition("\n")[0][:300], "")
    return f"{type(error).__name__}: {text} ({Path(place.filename).name}, line {place.lineno})"
