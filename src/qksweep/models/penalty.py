"""Choose an SVM's C on the training rows.

The search is 90 fits of one kernel. Solving each split's C values in rising order, each from the
last solution, with vectorised loops, is far cheaper than 90 cold fits. The solver is libsvm's (SMO
with second-order pair selection; Fan, Chen and Lin 2005) and stops by the same rule.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numba import njit
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

from qksweep.errors import InputError
from qksweep.resources import in_threads
from qksweep.spec.settings import Penalty
from qksweep.stats.metrics import point_metrics

Path = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (fitted rows, scored rows) -> (C, scored)

C_GRID = np.array([0.006, 0.015, 0.03, *(2.0**k for k in range(-4, 11))])
TOLERANCE = 1e-3

_INDEX = (1 << 20) - 1
_EXCLUDED = 1e300


def draws_splits(settings: Mapping) -> bool:
    return settings["C"] in ("cv", "cv_auc")


def choose_penalty(rule: Penalty, y: np.ndarray, seed: int, path: Path) -> float:
    """The C with the best mean score; ties go to the smaller.

    `cv` is accuracy over five shuffled 80/20 splits, `cv_auc` is ROC-AUC over five stratified
    ones, and `train` is accuracy on the training rows.
    """
    if not isinstance(rule, str):
        return rule
    counts = np.bincount(y)
    if rule not in ("cv", "cv_auc", "train") or len(counts) != 2 or counts.min() < 5:
        raise InputError(
            f"C={rule!r} cannot be used. Give a positive number, or cv, cv_auc or train with two "
            "classes and at least 5 training rows of each."
        )
    rows = np.arange(len(y))
    splitter = StratifiedShuffleSplit if rule == "cv_auc" else ShuffleSplit
    shuffled = splitter(5, test_size=0.2, random_state=seed).split(rows, y)

    def scores(split: tuple[np.ndarray, np.ndarray]) -> list[float]:
        decisions, truth = path(*split), y[split[1]]
        if rule == "cv_auc":
            return [point_metrics(truth, row, row > 0)["roc_auc"] for row in decisions]
        return list(((decisions > 0) == truth).mean(axis=1))

    splits = [(rows, rows)] if rule == "train" else list(shuffled)
    mean = np.nan_to_num(list(in_threads(scores, splits))).mean(axis=0)
    return float(C_GRID[mean.round(12).argmax()])


def svm_path(K: np.ndarray, y: np.ndarray) -> Path:
    def decisions(fitted: np.ndarray, scored: np.ndarray) -> np.ndarray:
        columns = K[:, fitted]
        own = np.ascontiguousarray(columns[fitted])
        duals, offsets = _solve_path(own, 2.0 * y[fitted] - 1, C_GRID)
        return duals @ columns[scored].T + offsets[:, None]

    return decisions


@njit(forceinline=True)
def _key(value: float, index: int) -> int:
    """An integer that sorts as `value` and ends in `index`, so that argmax vectorises."""
    bits = np.float64(value).view(np.int64)
    return (bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)) & ~_INDEX | index  # type: ignore[return-value]


@njit(cache=True, nogil=True, error_model="numpy")
def _solve_path(
    K: np.ndarray, y: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Signed duals β and offsets b for each C; the decision is Kβ + b."""
    n = len(y)
    duals, offsets = np.empty((len(penalties), n)), np.empty(len(penalties))
    beta, residual, diagonal = np.zeros(n), y.copy(), np.empty(n)  # residual = y - Kβ
    no_rise, no_fall = np.empty(n), np.empty(n)  # _EXCLUDED where β is at that bound, else 0
    for step, C in enumerate(penalties):
        at_bound = False
        for t in range(n):
            at_bound |= abs(beta[t]) == penalties[step - 1]
        growth = C / penalties[step - 1] if at_bound else 1.0
        for t in range(n):
            diagonal[t] = K[t, t]
            beta[t] = y[t] * C if abs(beta[t]) == penalties[step - 1] else beta[t] * growth
            residual[t] = y[t] - growth * (y[t] - residual[t])
            _mark(t, beta, y, C, no_rise, no_fall)
        for _ in range(max(10**6, 100 * n)):
            top = bottom = _key(-np.inf, 0)
            for t in range(n):
                top = max(top, _key(residual[t] - no_rise[t], t))
                bottom = max(bottom, _key(-residual[t] - no_fall[t], t))
            i = top & _INDEX
            high, low = residual[i], residual[bottom & _INDEX]
            if high - low < TOLERANCE or no_rise[i] or no_fall[bottom & _INDEX]:
                break
            best, row_i = 0, K[i]
            for t in range(n):
                gap = max(high - residual[t] - no_fall[t], 0.0)
                curvature = max(diagonal[i] + diagonal[t] - 2 * row_i[t], 1e-12)
                best = max(best, _key(gap * gap / curvature, t))
            j = best & _INDEX
            row_j = K[j]
            ceiling, floor = max(y[i] * C, 0.0), min(y[j] * C, 0.0)
            move = (high - residual[j]) / max(diagonal[i] + diagonal[j] - 2 * row_i[j], 1e-12)
            move = min(move, ceiling - beta[i], beta[j] - floor)
            beta[i] = ceiling if move == ceiling - beta[i] else beta[i] + move
            beta[j] = floor if move == beta[j] - floor else beta[j] - move
            _mark(i, beta, y, C, no_rise, no_fall)
            _mark(j, beta, y, C, no_rise, no_fall)
            for t in range(n):
                residual[t] -= move * (row_i[t] - row_j[t])
        total, free = 0.0, 0
        for t in range(n):
            duals[step, t] = beta[t]
            if not (no_rise[t] or no_fall[t]):
                total, free = total + residual[t], free + 1
        offsets[step] = total / free if free else (high + low) / 2
    return duals, offsets


@njit(forceinline=True)
def _mark(
    t: int, beta: np.ndarray, y: np.ndarray, C: float, no_rise: np.ndarray, no_fall: np.ndarray
) -> None:
    no_rise[t] = _EXCLUDED if beta[t] >= max(y[t] * C, 0.0) else 0.0
    no_fall[t] = _EXCLUDED if beta[t] <= min(y[t] * C, 0.0) else 0.0
