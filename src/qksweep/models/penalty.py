"""Choose the penalty C on the training rows."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import ShuffleSplit

from qksweep.errors import InputError
from qksweep.models.inner_splits import Split, inner_splits
from qksweep.resources import in_threads
from qksweep.spec.settings import Penalty
from qksweep.tasks import Task

Path = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (fitted rows, scored rows) -> (C, scored)

C_GRID = np.array([0.006, 0.015, 0.03, *(2.0**k for k in range(-4, 11))])
HELD_OUT_RULES = ("auto", "cv", "cv_auc")
FEWEST_ROWS = 5  # of each class


class PathScores(NamedTuple):
    """Scores, with one line for each C. Only two classes need those of the training rows."""

    training: np.ndarray | None
    held_out: np.ndarray


def draws_splits(settings: Mapping) -> bool:
    return settings["C"] in HELD_OUT_RULES


def goes_by_ranking(rule: Penalty, task: Task) -> bool:
    """Whether the rule cares nothing for the calls of two classes, which then need a threshold."""
    return task.name == "binary" and task.rules.get(str(rule)) == "roc_auc"


def metric_of(rule: Penalty, task: Task) -> str:
    if rule not in task.rules:
        raise InputError(
            f"C={rule!r} cannot be used for a {task.name} target. Give a positive number, or one "
            f"of: {', '.join(task.rules)}."
        )
    return task.rules[str(rule)]


def choose_penalty(
    rule: Penalty,
    task: Task,
    y: np.ndarray,
    seed: int,
    path: Path,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    X: np.ndarray | None = None,
) -> float:
    """The C with the best mean score in the rule's metric; ties go to the smaller.

    `cv` scores five shuffled 80/20 splits, `train` the training rows, and the other rules
    `inner_splits`. With groups or times, `cv` uses `inner_splits` too.
    """
    if isinstance(rule, Real) and 0 < rule < np.inf:
        return float(rule)
    metric, strata = metric_of(rule, task), task.strata(y)
    if np.bincount(strata).min() < FEWEST_ROWS:
        raise InputError(
            f"C={rule!r} needs {FEWEST_ROWS} training rows of each class. Give a number for C."
        )
    rows = np.arange(len(y))
    if rule == "train":
        splits = [(rows, rows)]
    elif rule == "cv" and groups is None and times is None:
        splits = list(ShuffleSplit(5, test_size=0.2, random_state=seed).split(rows))
    else:
        splits = inner_splits(y, groups, times, seed, X)
    classes = strata.max() + 1
    splits = [(fitted, held) for fitted, held in splits if len(set(strata[fitted])) == classes]
    if metric != "accuracy":
        splits = [(fitted, held) for fitted, held in splits if np.ptp(y[held])]
    if not splits:
        raise InputError(
            f"C={rule!r} cannot be used: no split of the {len(y)} training rows keeps their groups "
            "and time order and has enough classes on each side. Give a number for C."
        )

    def scores(split: Split) -> list[float]:
        fitted, held = split
        answers = [task.called(line, 0) for line in path(fitted, held)]
        truth = y[held]
        if metric == "accuracy":  # it is defined even if all held-out rows are of one class
            return [np.mean(each.called == truth) for each in answers]
        return [task.score(metric, truth, each) for each in answers]

    mean = np.mean(list(in_threads(scores, splits)), axis=0)
    return float(C_GRID[mean.round(12).argmax()])


def kernel_path(K: np.ndarray, y: np.ndarray, solve: Callable[..., Any]) -> Path:
    """From one kernel of all the rows. `solve` takes a part of it, its labels and the penalties."""

    def scores(fitted: np.ndarray, scored: np.ndarray) -> np.ndarray:
        solution = solve(K[np.ix_(fitted, fitted)], y[fitted], C_GRID)
        lines: np.ndarray = solution.scores(K[np.ix_(scored, fitted)])
        return lines

    return scores


def rising(penalties: ArrayLike) -> np.ndarray:
    penalties = np.array(penalties, float, ndmin=1)
    in_order = len(penalties) > 0 and (np.diff(penalties) >= 0).all()
    if not (in_order and 0 < penalties[0] <= penalties[-1] < np.inf):
        raise InputError(f"Give positive values of C in rising order, not {penalties.tolist()}.")
    return penalties
