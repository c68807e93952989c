"""Cross-validation inside a run: score every candidate on the inner folds, and choose one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from qksweep.content import grouped
from qksweep.data.protocol import Splits
from qksweep.engine.run import Run
from qksweep.findings import Findings
from qksweep.models.base import extras_of
from qksweep.models.baselines import Column, Logistic
from qksweep.models.calls import training_scores
from qksweep.models.kernel_svc import KernelSVC
from qksweep.models.penalty import C_GRID, RULE_METRICS
from qksweep.models.threshold import choose_threshold
from qksweep.resources import in_threads
from qksweep.spec.choice import choose
from qksweep.spec.text import param_text
from qksweep.tasks import binary
from qksweep.tasks.binary import Scored

SMALL_ROWS, SMALL_QUBITS = 2500, 12  # up to here, several fits share the memory with ease


@dataclass(frozen=True)
class Fit:
    """One model on one inner fold."""

    fold: Splits
    own_threshold: float
    learns_threshold: bool
    kernel: Findings
    training: np.ndarray
    held_out: np.ndarray

    def scored(self) -> Scored:
        threshold = self.own_threshold
        if self.learns_threshold:
            threshold = choose_threshold(threshold, self.fold.train.y, [self.training], [])
        return binary.called(self.held_out, threshold)

    def score(self, metric: str) -> float:
        ranks_only = metric in ("roc_auc", "pr_auc")  # these need no threshold, which takes time
        scored = binary.called(self.held_out, 0) if ranks_only else self.scored()
        return binary.measure(self.fold.val.y, scored)[metric]


@dataclass(frozen=True)
class Trial:
    """One candidate on every inner fold. `run` has the C that its rule chose, if it had one."""

    setting: dict[str, Any]
    run: Run
    fits: list[Fit]

    def metrics(self) -> dict[str, float]:
        each = [binary.measure(fit.fold.val.y, fit.scored()) for fit in self.fits]
        return {name: float(np.mean([one[name] for one in each])) for name in each[0]}

    def summary(self) -> dict[str, Any]:
        """What the record keeps of it."""
        kernels = [fit.kernel.metrics for fit in self.fits]
        metrics = {f"inner_{name}": value for name, value in self.metrics().items()}
        metrics |= {key: float(np.mean([k[key] for k in kernels])) for key in kernels[0]}
        if isinstance(C := self.run.spec.params.get("C"), float):
            metrics["chosen_C"] = C
        flag = self.fits[0].kernel.warnings.get("kernel", "").partition(":")[0]
        return {"setting": self.setting, "metrics": metrics, "kernel_flag": flag}


def search(run: Run) -> tuple[list[Trial], Trial]:
    """A trial of each candidate, and the best of them. No validation or test row is touched."""
    families = list(grouped(run.candidates, _all_but_c).values())
    folds = [family[0].design.inner() for family in families]
    work = [(family, fold) for family, own in zip(families, folds, strict=True) for fold in own]
    each = in_threads if _fits_side_by_side(run) else map
    done = iter(list(each(lambda task: _fits(*task), work)))

    trials = []
    for family, own in zip(families, folds, strict=True):
        by_fold = [next(done) for _ in own]
        trials += [_trial(candidate, run.spec.search, by_fold) for candidate in family]
    scores = [_mean_score(trial.fits, run.meaning.metric) for trial in trials]
    return trials, trials[choose([trial.setting for trial in trials], scores)]


def _all_but_c(run: Run) -> str:
    return param_text({key: value for key, value in run.spec.params.items() if key != "C"})


def _fits_side_by_side(run: Run) -> bool:
    """A user's code may not expect threads, and a large fit needs the whole memory budget."""
    train = run.design.splits().train
    if not run.parts["model"].built_in or len(train.y) > SMALL_ROWS:
        return False
    return "map" not in run.parts or all(c.circuit.qubits <= SMALL_QUBITS for c in run.candidates)


def _fits(family: list[Run], fold: Splits) -> dict[Any, Fit]:
    """A fit for each C of candidates that differ in nothing else.

    qksweep's SVMs and logistic regression get them all from one path, and with them every C that a
    rule such as `cv_auc` would try.
    """
    run, train, wanted = family[0], fold.train, [each.settings.C for each in family]
    model = run.model(fold, run.backend(sharing=False))
    learns = run.protocol.calls == "learned" and not isinstance(model, Column)
    fit = partial(Fit, fold, binary.own_threshold(model), learns)

    has_path = run.parts["model"].built_in and isinstance(model, KernelSVC | Logistic)
    if has_path and "train" not in wanted:
        penalties = sorted({c for C in wanted for c in (C_GRID if C in RULE_METRICS else [C])})
        path = model.scores_along_c(train.X, train.y, fold.val.X, penalties)
        kernel = model.kernel_summary()
        return {C: fit(kernel, *scores) for C, *scores in zip(penalties, *path, strict=True)}

    fits = {}
    for each in family:
        model = each.fit(each.model(fold, each.backend(sharing=False)), fold)
        scores = training_scores(model, train.X), binary.scores_of(model, fold.val.X.copy())
        fits[each.settings.C] = fit(extras_of(model).kernel_summary(), *scores)
    return fits


def _trial(candidate: Run, searched: Iterable[str], by_fold: list[dict[Any, Fit]]) -> Trial:
    params, C = candidate.spec.params, candidate.settings.C
    setting = {key: params[key] for key in searched if key in params}
    if C not in by_fold[0]:  # a rule, whose values are all on the path
        scores = [_mean_score([f[c] for f in by_fold], RULE_METRICS[str(C)]) for c in C_GRID]
        C = float(C_GRID[choose([{"C": c} for c in C_GRID], scores)])
        spec = replace(candidate.spec, settings=replace(candidate.settings, C=C))
        candidate = Run(spec, candidate.sweep)
    return Trial(setting, candidate, [fits[C] for fits in by_fold])


def _mean_score(fits: list[Fit], metric: str) -> float:
    return float(np.mean([fit.score(metric) for fit in fits]))
