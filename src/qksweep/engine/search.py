"""Cross-validation inside a run: score every candidate on the inner folds, and choose one."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from qksweep.content import grouped
from qksweep.data.protocol import Splits
from qksweep.engine.run import Run
from qksweep.findings import Findings
from qksweep.models.base import extras_of
from qksweep.models.baselines import boosting, scores_along_rounds
from qksweep.models.calls import training_scores
from qksweep.models.column import Column
from qksweep.models.kernel_machine import KernelMachine
from qksweep.models.linear import Linear
from qksweep.models.penalty import C_GRID, HELD_OUT_RULES, metric_of
from qksweep.models.threshold import choose_threshold
from qksweep.resources import in_threads
from qksweep.spec.choice import choose
from qksweep.spec.text import param_text
from qksweep.tasks import METRICS, Scored, Task
from qksweep.tracking.record import Record

SMALL_ROWS, SMALL_QUBITS = 2500, 12  # up to here, several fits share the memory with ease


@dataclass(frozen=True)
class Fit:
    """One model on one inner fold."""

    task: Task
    fold: Splits
    own_threshold: float | None
    learns_threshold: bool
    kernel: Findings
    training: np.ndarray | None
    held_out: np.ndarray

    def scored(self) -> Scored:
        threshold = self.own_threshold
        if self.learns_threshold and threshold is not None and self.training is not None:
            threshold = choose_threshold(threshold, self.fold.train.y, [self.training], [])
        return self.task.called(self.held_out, threshold)

    def merit(self, metric: str) -> float:
        """Higher is better."""
        ranks_only = metric in ("roc_auc", "pr_auc")  # these need no threshold, which takes time
        scored = self.task.called(self.held_out, 0) if ranks_only else self.scored()
        return METRICS[metric].sign * self.task.score(metric, self.fold.val.y, scored)


@dataclass(frozen=True)
class Trial:
    """One candidate on every inner fold. `run` has the C that its rule chose, if it had one."""

    setting: dict[str, Any]
    run: Run
    fits: list[Fit]

    def summary(self, metric: str) -> dict[str, Any]:
        """What the record keeps of it. `metric` is the one that the run chooses on."""
        kernels = [fit.kernel.metrics for fit in self.fits]
        each = [fit.task.measure(fit.fold.val.y, fit.scored()) for fit in self.fits]
        metrics = {f"inner_{key}": float(np.mean([one[key] for one in each])) for key in each[0]}
        metrics |= {key: float(np.mean([k[key] for k in kernels])) for key in kernels[0]}
        if isinstance(C := self.run.spec.params.get("C"), float):
            metrics["chosen_C"] = C
        flag = self.fits[0].kernel.warnings.get("kernel", "").partition(":")[0]
        folds = [float(one[metric]) for one in each]
        return {"setting": self.setting, "metrics": metrics, "kernel_flag": flag, "folds": folds}


def search(run: Run) -> tuple[list[Trial], Trial]:
    """A trial of each candidate, and the best of them. No validation or test row is touched."""
    families = list(grouped(run.candidates, _family).values())
    folds = [family[0].design.inner() for family in families]
    work = [(family, fold) for family, own in zip(families, folds, strict=True) for fold in own]
    each = in_threads if _fits_side_by_side(run) else map
    done = iter(list(each(lambda task: _fits(*task), work)))

    trials = []
    for family, own in zip(families, folds, strict=True):
        by_fold = [next(done) for _ in own]
        trials += [_trial(candidate, run.spec.search, by_fold) for candidate in family]
    scores = [_mean_merit(trial.fits, run.meaning.metric) for trial in trials]
    return trials, trials[choose([trial.setting for trial in trials], scores)]


def with_its_choice(run: Run, stored: Record) -> Run:
    """`run`, with only the candidate that won in `stored` and those that share its fits."""

    def won(params: Mapping[str, Any]) -> bool:
        tried = (key for key in run.spec.search if key in params)
        return all(param_text(params[key]) == param_text(stored.params.get(key)) for key in tried)

    winners = {_family(each) for each in run.candidates if won(each.spec.params)}
    kept = [each.spec for each in run.candidates if _family(each) in winners]
    return Run(replace(run.spec, candidates=kept), run.sweep) if run.spec.search and kept else run


def _path_setting(run: Run) -> str:
    """The setting for all of whose values qksweep's own models need only one fit."""
    return "model.rounds" if run.parts["model"].function is boosting else "C"


def _family(run: Run) -> str:
    along = _path_setting(run)
    return param_text({key: value for key, value in run.spec.params.items() if key != along})


def _fits_side_by_side(run: Run) -> bool:
    """Only small SVMs gain: other models hold Python's lock, and a large kernel fills memory."""
    splits = run.design.splits()
    if not run.parts["model"].built_in or len(splits.train.y) > SMALL_ROWS:
        return False
    if "map" in run.parts and any(each.circuit.qubits > SMALL_QUBITS for each in run.candidates):
        return False
    if (backend := run.backend(sharing=False)) and not backend.side_by_side:
        return False
    return isinstance(run.model(splits, None), KernelMachine)


def _fits(family: list[Run], fold: Splits) -> dict[Any, Fit]:
    """A fit for each value of the family's path setting, or for each C that its rule would try."""
    run, train = family[0], fold.train
    wanted = [each.spec.params.get(_path_setting(run)) for each in family]
    model = run.model(fold, run.backend(sharing=False))
    learns = run.protocol.calls == "learned" and not isinstance(model, Column)
    fit = partial(Fit, run.task, fold, run.task.own_threshold(model), learns)
    has_c_path = run.parts["model"].built_in and isinstance(model, KernelMachine | Linear)

    if _path_setting(run) == "model.rounds":
        values: list = wanted
        path = scores_along_rounds(model, train.X, train.y, fold.val.X, values)
    elif has_c_path and "train" not in wanted:
        values = sorted({c for C in wanted for c in (C_GRID if C in HELD_OUT_RULES else [C])})
        path = model.scores_along_c(train.X, train.y, fold.val.X, values)
    else:
        return {C: _one_fit(each, fold, fit) for C, each in zip(wanted, family, strict=True)}
    kernel = extras_of(model).kernel_summary()
    training = [None] * len(values) if path.training is None else path.training
    lines = zip(values, training, path.held_out, strict=True)
    return {value: fit(kernel, own, held_out) for value, own, held_out in lines}


def _one_fit(run: Run, fold: Splits, fit: Callable[..., Fit]) -> Fit:
    model = run.fit(run.model(fold, run.backend(sharing=False)), fold)
    training = training_scores(run.task, model, fold.train.X)
    held_out = run.task.scores_of(model, fold.val.X.copy())
    return fit(extras_of(model).kernel_summary(), training, held_out)


def _trial(candidate: Run, searched: Iterable[str], by_fold: list[dict[Any, Fit]]) -> Trial:
    params = candidate.spec.params
    setting = {key: params[key] for key in searched if key in params}
    value = params.get(_path_setting(candidate))
    if value not in by_fold[0]:  # a rule for C, whose values are all on the path
        metric = metric_of(candidate.settings.C, candidate.task)
        scores = [_mean_merit([fits[C] for fits in by_fold], metric) for C in C_GRID]
        value = float(C_GRID[choose([{"C": C} for C in C_GRID], scores)])
        spec = replace(candidate.spec, settings=replace(candidate.settings, C=value))
        candidate = Run(spec, candidate.sweep)
    return Trial(setting, candidate, [fits[value] for fits in by_fold])


def _mean_merit(fits: list[Fit], metric: str) -> float:
    return float(np.mean([fit.merit(metric) for fit in fits]))
