"""Any number of classes, from one two-class SVM for each pair of them, as in scikit-learn's SVC."""

from itertools import combinations

import numpy as np

from qksweep.models.solver import Solution, Weighting, solve


def solve_class_pairs(
    K: np.ndarray, labels: np.ndarray, C: float, weighting: Weighting
) -> Solution:
    """`labels` count from 0. Each SVM's decision is positive for the later class of its pair."""
    if labels.max() == 1:
        return solve(K, labels == 1, [C], weighting)
    pairs = list(combinations(range(labels.max() + 1), 2))
    weights, offsets = np.zeros((len(pairs), len(K))), np.zeros(len(pairs))
    for index, (first, second) in enumerate(pairs):
        rows = np.flatnonzero((labels == first) | (labels == second))
        solution = solve(K[np.ix_(rows, rows)], labels[rows] == second, [C], weighting)
        weights[index, rows], offsets[index] = solution.weights[0], solution.offsets[0]
    return Solution(weights, offsets, float(K.min()))  # weights sum to 0, so any shift will do


def class_scores(pair_scores: np.ndarray, classes: int) -> np.ndarray:
    """Shape (rows,) for two classes. Else (rows, classes): votes, with ties broken by margins."""
    if classes == 2:
        return pair_scores[0]
    votes, margins = np.zeros((2, pair_scores.shape[1], classes))
    for scores, (first, second) in zip(pair_scores, combinations(range(classes), 2), strict=True):
        votes[:, first] += scores <= 0
        votes[:, second] += scores > 0
        margins[:, first] -= scores
        margins[:, second] += scores
    return votes + margins / (3 * (np.abs(margins) + 1))
