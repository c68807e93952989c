"""An SVM's threshold, from its training kernel alone: no entry is computed again."""

import numpy as np

from qksweep.models.inner_splits import Split
from qksweep.models.solver import Solution, Weighting, solve
from qksweep.models.threshold import Trial, choose_threshold
from qksweep.resources import in_threads


def svm_threshold(
    K: np.ndarray,
    y: np.ndarray,
    C: float,
    weighting: Weighting,
    solution: Solution,
    splits: list[Split],
    groups: np.ndarray | None,
) -> float:
    units = np.arange(len(y)) if groups is None else groups

    def trial(split: Split) -> Trial:
        fitted, held = split
        own = K[np.ix_(fitted, fitted)]
        refit = solve(own, y[fitted] == 1, [C], weighting)
        held_scores = refit.scores(K[np.ix_(held, fitted)])[0]
        return Trial(y[fitted], _views(own, refit, units[fitted]), y[held], held_scores)

    trials = list(in_threads(trial, splits, small=len(K) < 400))
    return choose_threshold(0.0, y, _views(K, solution, units), trials)


def _views(K: np.ndarray, solution: Solution, units: np.ndarray) -> list[np.ndarray]:
    """The training scores, and what they would be if no row recognised itself or its group.

    Near the identity, the first are just the labels, and the second look like those of new rows.
    """
    others = units[:, None] != units
    typical = K.sum(axis=1, where=others) / np.maximum(others.sum(axis=1), 1)
    return [solution.scores(K)[0], solution.scores(np.where(others, K, typical[:, None]))[0]]
