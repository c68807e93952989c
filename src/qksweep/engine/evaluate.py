"""The function from a run to its record."""

import json
import time
from typing import NamedTuple

import numpy as np
import yaml

from qksweep.backends.base import Backend
from qksweep.content import digest
from qksweep.data.protocol import SPLITS, Splits
from qksweep.engine.run import Run
from qksweep.engine.search import Trial, search
from qksweep.findings import Findings
from qksweep.models.base import extras_of
from qksweep.models.calls import learn_threshold, training_scores
from qksweep.resources import one_thread_pool
from qksweep.spec.meaning import Meaning
from qksweep.tasks import Scored
from qksweep.tracking import record as formats
from qksweep.tracking.provenance import environment
from qksweep.tracking.record import Record


class Answers(NamedTuple):
    """A model's answers for some rows. A split has one such, or one for each inner fold."""

    rows: np.ndarray
    scored: Scored


def evaluate(run: Run, shortlist: Run | None = None) -> Record:
    """Choose what is left to choose, fit the model on the training rows, and score every split.

    `shortlist` is the same run with fewer candidates, if its choice is known already.
    """
    record, clock = blank_record(run, run.meaning), [time.perf_counter()]
    with one_thread_pool(), run.sweep.running():
        run.design.splits()
        clock.append(time.perf_counter())
        trials, best = search(shortlist or run) if run.searches else ([], None)
        chosen = best.run if best else run
        splits, backend = chosen.design.splits(), chosen.backend()
        model, threshold = fitted(chosen, splits, backend, best)
        clock.append(time.perf_counter())
        answers = answers_of(run, model, threshold, splits, best)
        clock.append(time.perf_counter())

        found = Findings(details={"columns": splits.columns}, warnings=dict(splits.warnings))
        if run.data.classes:
            found.details["classes"] = list(map(str, run.data.classes))
        found.include(extras_of(model).findings())
        if backend:
            found.include(backend.findings())
        if run.spec.params.get("backend.shots") and not run.settings.sealed:
            found.metrics |= _distinct_rows(splits)
        for name, parts in answers.items():
            found.metrics |= _measured(run, name, parts)
        if run.settings.folds:
            found.metrics |= _cross_validated(run)
    for phase, seconds in zip(("prepare", "fit", "score"), np.diff(clock), strict=True):
        found.metrics[f"seconds_{phase}"] = seconds
    found.metrics["seconds_total"] = time.perf_counter() - clock[0]

    record.metrics = {key: float(value) for key, value in found.metrics.items()}
    record.curves = found.curves
    record.tags |= _result_tags(run, splits, found.warnings)
    record.artifacts[formats.PREDICTIONS] = _predictions(run, answers)
    record.artifacts[formats.DETAILS] = json.dumps(found.details, indent=1).encode()
    if found.kernel is not None:
        kept = formats.kernel_rows(len(found.kernel), record.params)
        record.artifacts[formats.KERNEL] = formats.pack_kernel(found.kernel[np.ix_(kept, kept)])
    if best and run.spec.search:
        record.params = record.params | best.setting
        record.search = [trial.summary(run.meaning.metric) for trial in trials]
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


def fitted(
    run: Run, splits: Splits, backend: Backend | None, trial: Trial | None = None
) -> tuple[object, float | None]:
    """The model, and with two classes the score above which it calls a row positive."""
    model, train = run.fit(run.model(splits, backend), splits), splits.train
    if (own := run.task.own_threshold(model)) is None or run.protocol.calls == "own":
        return model, own
    fresh = None if backend else lambda: run.model(splits, None)
    held_out = [(fit.fold.val.y, fit.held_out) for fit in trial.fits] if trial else []
    structure, seed = run.structure(train.rows), run.settings.seeds.split
    return model, learn_threshold(model, train.X, train.y, *structure, seed, fresh, held_out)


def answers_of(
    run: Run, model: object, threshold: float | None, splits: Splits, trial: Trial | None
) -> dict[str, list[Answers]]:
    task, cut, X = run.task, len(splits.val.y), run.unseen(splits)
    unseen = task.scores_of(model, X) if len(X) else None
    train = training_scores(task, model, splits.train.X)
    if unseen is None:  # it is sealed, and has inner folds in the place of validation rows
        unseen = train[:0]
    scores = {"train": train, "val": unseen[:cut]}
    if not run.settings.sealed:
        scores["test"] = unseen[cut:]
    answers = {
        name: [Answers(getattr(splits, name).rows, task.called(values, threshold))]
        for name, values in scores.items()
    }
    if trial and not cut:
        answers["val"] = [Answers(fit.fold.val.rows, fit.scored()) for fit in trial.fits]
    return answers


def _measured(run: Run, split: str, parts: list[Answers]) -> dict[str, float]:
    """Each metric is the mean over the parts."""
    task, y = run.task, run.data.y
    each = [task.measure(y[part.rows], part.scored) for part in parts]
    metrics = {name: float(np.mean([one[name] for one in each])) for name in each[0]}
    rows = np.concatenate([part.rows for part in parts])
    metrics |= task.describe(y[rows])
    if split != "train":
        scored = Scored(*map(np.concatenate, zip(*(part.scored for part in parts), strict=True)))
        folds = np.repeat(range(len(parts)), [len(part.rows) for part in parts])
        seed, units = run.settings.seeds.bootstrap, run.structure(rows)[0]
        metrics |= task.bounds(y[rows], scored, seed, units, folds if len(parts) > 1 else None)
    return {f"{split}_{name}": value for name, value in metrics.items()}


def _distinct_rows(splits: Splits) -> dict[str, float]:
    """What QPU time depends on, as a device measures equal rows once."""
    train, test = ({row.tobytes() for row in part.X} for part in (splits.train, splits.test))
    return {"distinct_train_rows": len(train), "new_test_rows": len(test - train)}


def _cross_validated(run: Run) -> dict[str, float]:
    task, results = run.task, []
    for fold in run.design.folds(run.settings.folds):
        model, threshold = fitted(run, fold, run.backend())
        scored = task.called(task.scores_of(model, fold.val.X.copy()), threshold)
        results.append(task.measure(fold.val.y, scored))
    metrics: dict[str, float] = {}
    for name in results[0]:
        values = [result[name] for result in results]
        metrics |= {f"cv_{name}": float(np.mean(values)), f"cv_{name}_std": float(np.std(values))}
    return metrics


def _result_tags(run: Run, splits: Splits, warnings: dict[str, str]) -> dict[str, str]:
    data = run.data
    tags = {f"{name}_hash": digest(data.hash, getattr(splits, name).rows) for name in SPLITS}
    tags |= {"data_rows": str(len(data)), "synthetic": str(data.synthetic).lower()}
    tags["validation"] = "holdout" if len(splits.val.y) else "inner folds"
    tags[formats.MARKS] = " ".join(data.marks)
    if data.labels_hash:
        tags[formats.LABELS] = data.labels_hash
    if run.settings.sealed:
        tags[formats.SEALED] = "true"
    if data.family:
        tags[formats.FAMILY] = data.family[: formats.LONGEST_TAG]
    if run.settings.inputs == "matched":
        tags["inputs_kept"] = ", ".join(splits.columns)[: formats.LONGEST_TAG]
    tags |= {formats.WARNING + name: text[:2000] for name, text in warnings.items()}
    if "kernel" in warnings:
        tags["kernel_flag"] = warnings["kernel"].partition(":")[0]
    return tags


def _predictions(run: Run, answers: dict[str, list[Answers]]) -> bytes:
    """`group` numbers the independent units: groups and copies, or else the rows themselves."""
    scores = answers["train"][0].scored.scores
    names = ["score"] if scores.ndim == 1 else [f"score_{c}" for c in range(scores.shape[1])]
    lines = [f"split,row,group,label,{','.join(names)},predicted\n"]
    for split, parts in answers.items():
        for rows, scored in parts:
            units = run.structure(rows)[0]
            columns = [rows, rows if units is None else units, run.data.y[rows]]
            columns += [*scored.scores.reshape(len(rows), len(names)).T, scored.called]
            texts = zip(*(map(repr, column.tolist()) for column in columns), strict=True)
            lines += [f"{split},{','.join(cells)}\n" for cells in texts]
    return "".join(lines).encode()
