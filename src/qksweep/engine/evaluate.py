"""The function from a run to its record."""

import json
import time
from typing import Any

import numpy as np
import yaml

from qksweep.content import digest
from qksweep.data.protocol import SPLITS, Splits
from qksweep.engine.run import Run
from qksweep.findings import Findings
from qksweep.models.base import extras_of
from qksweep.resources import one_thread_pool
from qksweep.spec.meaning import Meaning
from qksweep.tasks import task_named
from qksweep.tasks.binary import Scored
from qksweep.tracking import record as formats
from qksweep.tracking.provenance import environment
from qksweep.tracking.record import Record


def evaluate(run: Run) -> Record:
    """Fit the model on the training rows, and score every split."""
    record, task = blank_record(run, run.meaning), task_named(run.meaning.task)
    clock = [time.perf_counter()]
    with one_thread_pool():
        splits, backend = run.design.splits(), run.backend()
        clock.append(time.perf_counter())
        model = run.fitted(splits, backend)
        clock.append(time.perf_counter())
        scored = _score_splits(task, model, splits)
        clock.append(time.perf_counter())

        found = Findings(details={"columns": splits.columns}, warnings=dict(splits.warnings))
        found.include(extras_of(model).findings())
        if backend:
            found.include(backend.findings())
        found.metrics |= _measure_splits(run, task, splits, scored)
        if run.settings.folds:
            found.metrics |= _cross_validate(run, task)
    for phase, seconds in zip(("prepare", "fit", "score"), np.diff(clock), strict=True):
        found.metrics[f"seconds_{phase}"] = seconds
    found.metrics["seconds_total"] = time.perf_counter() - clock[0]

    record.metrics = {key: float(value) for key, value in found.metrics.items()}
    record.curves = found.curves
    record.tags |= _result_tags(run, splits, found.warnings)
    record.artifacts[formats.PREDICTIONS] = _predictions(run, splits, scored)
    record.artifacts[formats.DETAILS] = json.dumps(found.details, indent=1).encode()
    if found.kernel is not None:
        record.artifacts[formats.KERNEL] = formats.pack_kernel(found.kernel)
    return record


def blank_record(run: Run, meaning: Meaning) -> Record:
    """What is known before any work, and all that a failed run keeps."""
    spec = run.spec
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    artifacts = {formats.CONFIG: yaml.dump(spec.config, Dumper=dumper, sort_keys=False).encode()}
    repeat = spec.repeat_command
    if len(repeat) > formats.LONGEST_TAG:
        artifacts[formats.REPEAT] = repeat.encode()
        repeat = formats.REPEAT
    tags = environment() | {"repeat": repeat, "sweep": run.sweep.id}
    hashes = {
        "data_hash": meaning.data_hash,
        "circuit_hash": meaning.circuit_hash,
        "plugin_hash": digest(meaning.code) if meaning.code else "",
    }
    tags |= {key: value for key, value in hashes.items() if value}
    return Record(spec.name, spec.params, meaning, tags, artifacts=artifacts)


def _score_splits(task: Any, model: Any, splits: Splits) -> dict[str, Scored]:
    unseen, cut = task.score(model, splits.unseen), len(splits.val.y)
    return {
        "train": task.score(model, splits.train.X.copy(), extras_of(model).training_scores()),
        "val": Scored(*(values[:cut] for values in unseen)),
        "test": Scored(*(values[cut:] for values in unseen)),
    }


def _measure_splits(
    run: Run, task: Any, splits: Splits, scored: dict[str, Scored]
) -> dict[str, float]:
    metrics: dict[str, float] = {}
    for name in SPLITS:
        part = getattr(splits, name)
        own = task.measure(part.y, scored[name]) | task.describe(part.y)
        if name != "train":
            groups = None if run.data.groups is None else run.data.groups[part.rows]
            own |= task.bounds(part.y, scored[name], run.settings.seeds.bootstrap, groups)
        metrics |= {f"{name}_{key}": value for key, value in own.items()}
    return metrics


def _cross_validate(run: Run, task: Any) -> dict[str, float]:
    results = []
    for fold in run.design.folds(run.settings.folds):
        model = run.fitted(fold, run.backend())
        results.append(task.measure(fold.val.y, task.score(model, fold.val.X.copy())))
    metrics: dict[str, float] = {}
    for name in results[0]:
        values = [result[name] for result in results]
        metrics |= {f"cv_{name}": float(np.mean(values)), f"cv_{name}_std": float(np.std(values))}
    return metrics


def _result_tags(run: Run, splits: Splits, warnings: dict[str, str]) -> dict[str, str]:
    data = run.data
    tags = {f"{name}_hash": digest(data.hash, getattr(splits, name).rows) for name in SPLITS}
    tags |= {"data_rows": str(len(data)), "synthetic": str(data.synthetic).lower()}
    tags |= {formats.WARNING + name: text[:2000] for name, text in warnings.items()}
    if "kernel" in warnings:
        tags["kernel_flag"] = warnings["kernel"].partition(":")[0]
    return tags


def _predictions(run: Run, splits: Splits, scored: dict[str, Scored]) -> bytes:
    """`group` numbers the independent units: the user's groups, or else the rows themselves."""
    lines = ["split,row,group,label,score,predicted\n"]
    for name in SPLITS:
        part = getattr(splits, name)
        groups = part.rows if run.data.groups is None else run.data.groups[part.rows]
        rows = zip(*(a.tolist() for a in (part.rows, groups, part.y, *scored[name])), strict=True)
        lines += [
            f"{name},{row},{group},{y},{score!r},{call}\n" for row, group, y, score, call in rows
        ]
    return "".join(lines).encode()
