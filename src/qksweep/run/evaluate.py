"""The function from a config to a record."""

import json
import time
from typing import Any

import numpy as np
import yaml

from qksweep.content import digest
from qksweep.data.protocol import SPLITS, Part, Splits
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.resources import one_thread_pool
from qksweep.run.job import Job
from qksweep.stats import METRICS
from qksweep.stats.metrics import intervals, point_metrics
from qksweep.tracking import record as formats
from qksweep.tracking.provenance import environment
from qksweep.tracking.record import Record

Scored = tuple[np.ndarray, np.ndarray]  # scores, and the 0/1 calls made from them


def start_record(job: Job) -> Record:
    """What is known before any work, and all that a failed run keeps."""
    used = {k: v for k, v in job.config.items() if k not in ("map", "backend") or k in job.parts}
    stored = used | {"choices": job.choices, "config_dirs": job.config_dirs}
    config = yaml.dump(
        stored, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False
    )
    tags = environment() | {"repeat": job.repeat_command}
    return Record(job.name, job.params, tags, artifacts={formats.CONFIG: config.encode()})


def evaluate(job: Job, record: Record) -> Record:
    """Do the run, and complete `record` with its results."""
    clock = [time.perf_counter()]
    with one_thread_pool():
        splits = job.design.splits()
        model, backend = job.build(splits)
        clock.append(time.perf_counter())
        model.fit(splits.train.X, splits.train.y)
        clock.append(time.perf_counter())
        scored = _score_all(model, splits)
        clock.append(time.perf_counter())

        found = Findings(details={"columns": splits.columns}, warnings=dict(splits.warnings))
        found.include(model.findings() if hasattr(model, "findings") else Findings())
        found.include(backend.findings() if backend else Findings())
        for name in SPLITS:
            found.metrics |= _split_metrics(job, name, getattr(splits, name), scored[name])
        if job.settings.folds:
            found.metrics |= _cross_validate(job)
    phases = zip(("prepare", "fit", "score"), np.diff(clock), strict=True)
    found.metrics |= {f"seconds_{phase}": seconds for phase, seconds in phases}
    found.metrics["seconds_total"] = time.perf_counter() - clock[0]

    record.metrics = {key: float(value) for key, value in found.metrics.items()}
    record.curves = found.curves
    record.tags |= _tags(job, splits, found.warnings)
    record.artifacts[formats.PREDICTIONS] = _predictions(job, splits, scored)
    record.artifacts[formats.DETAILS] = json.dumps(found.details, indent=1).encode()
    if hasattr(model, "gram_"):
        record.artifacts[formats.KERNEL] = formats.pack_kernel(model.gram_)
    return record


def _score(model: Any, X: np.ndarray, training: bool = False) -> Scored:
    margin = hasattr(model, "decision_function")
    if training and hasattr(model, "training_scores"):
        scores = model.training_scores()
    else:
        scores = model.decision_function(X) if margin else model.predict_proba(X)[:, 1]
    scores = np.asarray(scores, float)
    if scores.shape != (len(X),) or not np.isfinite(scores).all():
        raise InputError("The model did not give one finite score for each row. Check its code.")
    return scores, (scores > (0 if margin else 0.5)).astype(np.int8)


def _score_all(model: Any, splits: Splits) -> dict[str, Scored]:
    scores, called = _score(model, splits.unseen)
    cut = len(splits.val.y)
    return {
        "train": _score(model, splits.train.X, training=True),
        "val": (scores[:cut], called[:cut]),
        "test": (scores[cut:], called[cut:]),
    }


def _split_metrics(job: Job, name: str, part: Part, scored: Scored) -> dict[str, float]:
    metrics = point_metrics(part.y, *scored) | {"size": len(part.y), "positive_rate": part.y.mean()}
    if name != "train":
        groups = None if job.data.groups is None else job.data.groups[part.rows]
        metrics |= intervals(part.y, *scored, job.settings.seeds.bootstrap, groups)
    return {f"{name}_{key}": value for key, value in metrics.items()}


def _cross_validate(job: Job) -> dict[str, float]:
    results = []
    for fold in job.design.folds(job.settings.folds):
        model = job.build(fold)[0]
        model.fit(fold.train.X, fold.train.y)
        results.append(list(point_metrics(fold.val.y, *_score(model, fold.val.X)).values()))
    means = {f"cv_{name}": x for name, x in zip(METRICS, np.mean(results, axis=0), strict=True)}
    return means | {f"cv_{n}_std": x for n, x in zip(METRICS, np.std(results, axis=0), strict=True)}


def _tags(job: Job, splits: Splits, warnings: dict[str, str]) -> dict[str, str]:
    tags = {f"{name}_hash": digest(job.data.hash, getattr(splits, name).rows) for name in SPLITS}
    tags |= {
        "identity": job.identity,
        "data_hash": job.data.hash,
        "data_rows": str(len(job.data)),
        "synthetic": str(job.data.synthetic).lower(),
    }
    tags |= {formats.WARNING + name: text[:2000] for name, text in warnings.items()}
    optional = {
        "plugin_hash": job.plugin_hash,
        "circuit_hash": job.circuit.key if "map" in job.parts else "",
        "kernel_flag": warnings.get("kernel", "").partition(":")[0],
    }
    return tags | {key: value for key, value in optional.items() if value}


def _predictions(job: Job, splits: Splits, scored: dict[str, Scored]) -> bytes:
    """`group` numbers the independent units: the user's groups, or else the rows themselves."""
    lines = ["split,row,group,label,score,predicted\n"]
    for name in SPLITS:
        part = getattr(splits, name)
        groups = part.rows if job.data.groups is None else job.data.groups[part.rows]
        rows = zip(*(a.tolist() for a in (part.rows, groups, part.y, *scored[name])), strict=True)
        lines += [
            f"{name},{row},{group},{y},{score!r},{call}\n" for row, group, y, score, call in rows
        ]
    return "".join(lines).encode()
