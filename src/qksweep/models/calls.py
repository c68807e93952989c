"""The threshold that turns any fitted two-class model's scores into class calls."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any

import numpy as np

from qksweep.models.base import extras_of
from qksweep.models.column import Column
from qksweep.models.inner_splits import Split, inner_splits
from qksweep.models.kernel_svc import KernelSVC
from qksweep.models.linear import Logistic
from qksweep.models.penalty import goes_by_ranking
from qksweep.models.threshold import Trial, break_even, choose_threshold, own_is_as_good
from qksweep.tasks import BINARY, Task

ENOUGH_ROWS = 200  # of the smaller class: once so many are held out, no more splits are fitted


def learn_threshold(
    model: Any,
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    seed: int,
    fresh: Callable[[], Any] | None,
    out_of_fold: Sequence[tuple[np.ndarray, np.ndarray]] = (),
) -> float:
    """Call a row positive if its score, as `scores_of` gives it, is above the result.

    Args:
        model: Fitted on `X` and `y`, which holds 0 and 1. It is not changed.
        fresh: Builds the same model, unfitted. None forbids refits. It is never called for an SVM
            with a stored kernel, nor for a model with a `backend`.
        out_of_fold: (labels, scores) of the held-out rows of inner fits that were already made. If
            they show that the model's own threshold is good, nothing is refitted.
    """
    own = BINARY.own_threshold(model)
    if isinstance(model, Column):
        return own  # its scores are ranks within one call, so no other threshold carries over
    if isinstance(model, KernelSVC | Logistic) and goes_by_ranking(model.C, BINARY):
        return model.threshold_
    training = training_scores(BINARY, model, X)
    if out_of_fold:
        held_y = np.concatenate([labels for labels, _ in out_of_fold])
        held_scores = np.concatenate([scores for _, scores in out_of_fold])
        rival_calls = held_scores > break_even(held_scores, y.mean())
        if own_is_as_good(own, y, training, held_y, held_scores, rival_calls):
            return own

    splits = _enough(inner_splits(y, groups, times, seed, X), y)
    if isinstance(model, KernelSVC):
        return model.learn_threshold(splits, groups)
    trials = []
    if fresh is not None and getattr(model, "backend", None) is None:
        for fitted, held in splits:
            refit = fresh()
            if isinstance(refit, Logistic):
                refit.C = model.C_
            fit_on_rows(refit, X, y, groups, times, fitted)
            views = [BINARY.scores_of(refit, X[fitted])]
            trials.append(Trial(y[fitted], views, y[held], BINARY.scores_of(refit, X[held])))
    return choose_threshold(own, y, [training], trials)


def training_scores(task: Task, model: Any, X: np.ndarray) -> np.ndarray:
    """From the fit itself where that can be, so that no kernel entry is paid for twice."""
    known = extras_of(model).training_scores()
    return task.scores_of(model, X.copy()) if known is None else known


def fit_on_rows(
    model: Any,
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    rows: np.ndarray,
) -> None:
    """Fit on copies of `rows`, passing groups and times on if the model's `fit` names them."""
    named = signature(model.fit).parameters
    extras = {}
    if groups is not None and "groups" in named:
        extras["groups"] = groups[rows]
    if times is not None and "times" in named:
        extras["times"] = times[rows]
    model.fit(X[rows], y[rows], **extras)


def _enough(splits: list[Split], y: np.ndarray) -> list[Split]:
    """The last splits, which in time order are the most like the final fit."""
    rarer = y == np.bincount(y).argmin()
    held_so_far = np.cumsum([rarer[held].sum() for _, held in reversed(splits)])
    needed = 1 + np.searchsorted(held_so_far, ENOUGH_ROWS)
    return splits[-needed:]
