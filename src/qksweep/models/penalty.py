"""Choose the penalty C on the training rows."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import ShuffleSplit

from qksweep.errors import InputError
from qksweep.models.inner_splits import Split, inner_splits
from qksweep.models.solver import Weighting, solve
from qksweep.resources import in_threads
from qksweep.spec.settings import Penalty
from qksweep.stats.metrics import point_metrics

Path = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (fitted rows, scored rows) -> (C, scored)

C_GRID = np.array([0.006, 0.015, 0.03, *(2.0**k for k in range(-4, 11))])
RULE_METRICS = {"cv": "accuracy", "cv_auc": "roc_auc"}  # the rules that hold rows out


class PathScores(NamedTuple):
    """Decision values, with one line for each C."""

    training: np.ndarray
    held_out: np.ndarray


def draws_splits(settings: Mapping) -> bool:
    return settings["C"] in RULE_METRICS


def choose_penalty(
    rule: Penalty,
    y: np.ndarray,
    seed: int,
    path: Path,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    X: np.ndarray | None = None,
) -> float:
    """The C with the best mean score; ties go to the smaller.

    `cv` is accuracy over five shuffled 80/20 splits, `cv_auc` is ROC-AUC over `inner_splits`, and
    `train` is accuracy on the training rows. With groups or times, `cv` uses `inner_splits` too.
    """
    if isinstance(rule, Real) and 0 < rule < np.inf:
        return float(rule)
    counts = np.bincount(y)
    if rule not in ("cv", "cv_auc", "train") or len(counts) != 2 or counts.min() < 5:
        raise InputError(
            f"C={rule!r} cannot be used. Give a positive number, or cv, cv_auc or train with two "
            "classes and at least 5 training rows of each."
        )
    rows = np.arange(len(y))
    if rule == "train":
        splits = [(rows, rows)]
    elif rule == "cv" and groups is None and times is None:
        shuffled = ShuffleSplit(5, test_size=0.2, random_state=seed).split(rows)
        splits = [split for split in shuffled if np.ptp(y[split[0]])]
    else:
        splits = inner_splits(y, groups, times, seed, X)
    if rule == "cv_auc":
        splits = [split for split in splits if np.ptp(y[split[1]])]
    if not splits:
        raise InputError(
            f"C={rule!r} cannot be used: no split of the {len(y)} training rows keeps their groups "
            "and time order and has both classes on each side. Give a number for C."
        )

    def scores(split: Split) -> list[float]:
        decisions, truth = path(*split), y[split[1]]
        if rule == "cv_auc":
            return [point_metrics(truth, row, row > 0)["roc_auc"] for row in decisions]
        return list(((decisions > 0) == truth).mean(axis=1))

    mean = np.mean(list(in_threads(scores, splits)), axis=0)
    return float(C_GRID[mean.round(12).argmax()])


def svm_path(K: np.ndarray, y: np.ndarray, weighting: Weighting = "none") -> Path:
    def decisions(fitted: np.ndarray, scored: np.ndarray) -> np.ndarray:
        solution = solve(K[np.ix_(fitted, fitted)], y[fitted] == 1, C_GRID, weighting)
        return solution.scores(K[np.ix_(scored, fitted)])

    return decisions


def checked_path(y: np.ndarray, penalties: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are of the second of two classes, and the rising penalties as an array."""
    classes, penalties = np.unique(y), np.array(penalties, float, ndmin=1)
    if len(classes) != 2:
        raise InputError(f"A path of C needs two classes, not {len(classes)}. Fit each C alone.")
    rising = len(penalties) > 0 and (np.diff(penalties) >= 0).all()
    if not (rising and 0 < penalties[0] <= penalties[-1] < np.inf):
        raise InputError(f"Give positive values of C in rising order, not {penalties.tolist()}.")
    return np.asarray(y) == classes[1], penalties
