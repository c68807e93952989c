"""Any number of classes, from one two-class SVM for each pair of them, as in scikit-learn's SVC.

All pairs take their entries from the one Gram matrix.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from qksweep.models.solver import Solution, Weighting, solve
from qksweep.stats.ties import OF_RANGE, with_ties

ROUNDING = 5e-14  # of a class's score, in which the margins of its pairs can cancel


@dataclass(frozen=True)
class Pairs:
    """For each pair of classes, its rows, and SVMs whose decision is positive for the later."""

    classes: int
    solved: dict[tuple[int, int], tuple[np.ndarray, Solution]]

    def scores(self, K: np.ndarray) -> np.ndarray:
        """Shape (C, rows, classes): each class's votes, with ties broken by its margins."""
        _, any_solution = self.solved[0, 1]
        votes, margins = np.zeros((2, self.classes, len(any_solution.offsets), len(K)))
        by_training_row = np.ascontiguousarray(K.T)
        for (first, second), (rows, solution) in self.solved.items():
            decisions = solution.scores(by_training_row[rows].T)
            votes[first] += decisions <= 0
            votes[second] += decisions > 0
            margins[first] -= decisions
            margins[second] += decisions
        scores = votes + margins / (3 * (np.abs(margins) + 1))
        if len(K):
            for line in map(tuple, np.argwhere(OF_RANGE * np.ptp(scores, axis=-1) < ROUNDING)):
                scores[line] = with_ties(scores[line], ROUNDING)
        return np.moveaxis(scores, 0, -1)

    @property
    def support(self) -> np.ndarray:
        return np.unique(np.concatenate([rows[own.support] for rows, own in self.solved.values()]))


def solve_classes(
    K: np.ndarray, labels: np.ndarray, penalties: ArrayLike, weighting: Weighting = "none"
) -> Solution | Pairs:
    """For each of the rising `penalties`. `labels` count from 0."""
    classes = int(labels.max()) + 1
    if classes == 2:
        return solve(K, labels == 1, penalties, weighting)
    solved = {}
    for first, second in combinations(range(classes), 2):
        rows = np.flatnonzero((labels == first) | (labels == second))
        # scikit-learn gives each class the same total cost among all classes, not in each pair.
        share = 2 * len(labels) / (classes * len(rows)) if weighting == "balanced" else 1.0
        own = K.take(rows, axis=0).take(rows, axis=1)
        solution = solve(own, labels[rows] == second, share * np.asarray(penalties), weighting)
        solved[first, second] = rows, solution
    return Pairs(classes, solved)
