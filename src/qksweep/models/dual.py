"""The SVM's dual problem, and the rule that says when it is solved.

Maximise target·β - βᵀKβ/2, with Σβ = 0 and low ≤ β ≤ high. The decision is Kβ + b.

Because Σβ = 0, a constant can be taken from the kernel, and another from the labels, without
changing β. That keeps the digits of a kernel whose entries all lie within 1e-10 of 1.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

TOLERANCE = 1e-6  # as a share of the decision values' spread, or of the margin if that is less
EPSILON = float(np.finfo(float).eps)

_INDEX = (1 << 24) - 1


class Dual(NamedTuple):
    K: np.ndarray
    shift: float  # taken from every entry of K as it is read
    noise: float  # the rounding error of an entry of K
    target: np.ndarray
    cost: np.ndarray  # of each row's errors, as a multiple of C
    low: np.ndarray
    high: np.ndarray
    beta: np.ndarray
    values: np.ndarray  # (K - shift)β; a row's residual is its target less this
    level: float  # taken from every target
    epsilon: float  # the error that a regression forgives. Below 0 for classes


def cold_start(
    K: np.ndarray, shift: float, noise: float, positive: np.ndarray, C: float, balanced: bool
) -> Dual:
    """The problem at β = 0. If it is `balanced`, each class has half of the total cost.

    The larger class gets the target 0. Where the decision values barely vary, its rows settle the
    solution, and their residuals then keep every digit.
    """
    signs = np.where(positive, 1.0, -1.0)
    level = 1.0 if signs.sum() > 0 else -1.0
    counts = np.where(positive, positive.sum(), len(signs) - positive.sum())
    cost = len(signs) / (2 * counts) if balanced else np.ones(len(signs))
    low, high = np.minimum(C * cost * signs, 0.0), np.maximum(C * cost * signs, 0.0)
    beta, values = np.zeros((2, len(signs)))
    return Dual(K, shift, noise, signs - level, cost, low, high, beta, values, level, -1.0)


def regression_start(
    K: np.ndarray, shift: float, noise: float, y: np.ndarray, C: float, epsilon: float
) -> Dual:
    """The same problem for a regression that forgives errors up to `epsilon`.

    A row either pulls the fit up to y - ε, with β ≥ 0, or down to y + ε. `turn_rows` finds which.
    """
    signs = np.where(y > np.median(y), 1.0, -1.0)
    low, high = np.minimum(C * signs, 0.0), np.maximum(C * signs, 0.0)
    beta, values = np.zeros((2, len(y)))
    target = y - epsilon * signs
    return Dual(K, shift, noise, target, abs(signs), low, high, beta, values, 0.0, float(epsilon))


@njit(cache=True, nogil=True)
def penalty_of(dual: Dual) -> float:
    return float((dual.high[0] - dual.low[0]) / dual.cost[0])


@njit(forceinline=True)
def sort_key(value: float, index: int) -> int:
    """An integer that sorts as `value` and ends in `index`, so that argmax vectorises."""
    bits = np.float64(value).view(np.int64)
    return (bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)) & ~_INDEX | index  # type: ignore[return-value]


@njit(forceinline=True)
def index_of(key: int) -> int:
    return key & _INDEX


@njit(forceinline=True)
def residual(dual: Dual, row: int) -> float:
    return float(dual.target[row] - dual.values[row])


@njit(cache=True, nogil=True)
def worst_pair(dual: Dual) -> tuple[int, int, float]:
    """The row whose β most wants to rise, the one that most wants to fall, and the gap.

    The gap is the difference of their residuals. At the solution it is zero or less.
    """
    beta, low, high = dual.beta, dual.low, dual.high
    top = bottom = sort_key(-np.inf, 0)
    for t in range(len(beta)):
        value = residual(dual, t)
        top = max(top, sort_key(value if beta[t] < high[t] else -np.inf, t))
        bottom = max(bottom, sort_key(-value if beta[t] > low[t] else -np.inf, t))
    i, j = index_of(top), index_of(bottom)
    if beta[i] >= high[i] or beta[j] <= low[j]:
        return i, j, 0.0
    return i, j, residual(dual, i) - residual(dual, j)


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def rounding_error(dual: Dual) -> float:
    """How far the rounding of the kernel's entries moves a decision value."""
    squares = 0.0
    for value in dual.beta:
        squares += value * value
    return float(dual.noise * np.sqrt(squares))


@njit(cache=True, nogil=True)
def allowed_gap(dual: Dual) -> float:
    """The largest gap that counts as solved.

    With a rare class or a small scale, all decision values can lie within 1e-9 of each other. A
    fixed tolerance would then stop before anything was learned.
    """
    return float(max(TOLERANCE * min(np.std(dual.values), 1.0), 2 * rounding_error(dual)))


@njit(forceinline=True)
def _miss(dual: Dual, row: int) -> float:
    """A regression's target less the fit, without the offset."""
    return float(residual(dual, row) + (dual.epsilon if dual.high[row] > 0 else -dual.epsilon))


@njit(cache=True, nogil=True)
def _offset(dual: Dual) -> float:
    """The middle of the range of best offsets, against the targets.

    The range is one point unless every β is at a bound. A β that misses its bound only by rounding
    counts as at it, or the order of the rows would decide between the middle and an end.
    """
    least, most = -np.inf, np.inf
    slack = 1e-10 * np.abs(dual.beta).max()
    for t in range(len(dual.beta)):
        if dual.beta[t] < dual.high[t] - slack:
            least = max(least, residual(dual, t))
        if dual.beta[t] > dual.low[t] + slack:
            most = min(most, residual(dual, t))
        if dual.epsilon >= 0 and abs(dual.beta[t]) <= slack:  # it could pull either way
            least = max(least, _miss(dual, t) - dual.epsilon)
            most = min(most, _miss(dual, t) + dual.epsilon)
    return (least + most) / 2


@njit(cache=True, nogil=True)
def turn_rows(dual: Dual) -> None:
    """Let each row of a regression whose β is 0 pull the way that the fit now misses it."""
    offset = _offset(dual)
    for t in range(len(dual.beta)):
        sign = 1.0 if dual.high[t] > 0 else -1.0
        if dual.beta[t] == 0 and sign * (_miss(dual, t) - offset) < 0:
            dual.target[t] += 2 * sign * dual.epsilon
            dual.low[t], dual.high[t] = -dual.high[t], -dual.low[t]


@njit(cache=True, nogil=True)
def weights_and_offset(dual: Dual) -> tuple[np.ndarray, float]:
    """The solved model: its decision is (K - shift) · weights + offset.

    Decision values that differ only by rounding would rank the rows at random, and now and then
    well. That model is made the constant that it is.
    """
    values = dual.values
    offset = _offset(dual) + dual.level
    if np.std(values) < 300 * rounding_error(dual):
        return np.zeros(len(values)), offset + values.mean()
    return dual.beta, offset


@njit(cache=True, nogil=True)
def set_penalty(dual: Dual, C: float) -> None:
    """Move the bounds to a larger C.

    If many β are at the bound, the solution grows nearly in proportion to C, so all are scaled.
    """
    beta, low, high = dual.beta, dual.low, dual.high
    at_bound = nonzero = 0
    for t in range(len(beta)):
        at_bound += abs(beta[t]) == high[t] - low[t]
        nonzero += beta[t] != 0
    grows = at_bound > nonzero / 8
    growth = C / penalty_of(dual) if grows else 1.0
    for t in range(len(beta)):
        bound = C * dual.cost[t] * (1.0 if high[t] > 0 else -1.0)
        follows = grows and abs(beta[t]) == high[t] - low[t]
        low[t], high[t] = min(bound, 0.0), max(bound, 0.0)
        beta[t] = bound if follows else min(max(beta[t] * growth, low[t]), high[t])
        dual.values[t] *= growth
