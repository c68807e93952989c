"""Improve the dual by solving for all its free rows at once: an active-set method.

A row is free while its β is between the bounds. Each step heads for the best β of the free rows. If
a bound is in the way, that row stops being free; if none is, the worst of the other rows is freed.
The number of steps does not grow as the kernel gets smoother, but each costs more with more free
rows.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from qksweep.models import cholesky
from qksweep.models.dual import Dual, residual, worst_pair

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


class _Free(NamedTuple):
    """The free rows. Only the first `size` entries of each array are in use."""

    rows: np.ndarray
    R: np.ndarray  # the Cholesky factor of their kernel
    solved: np.ndarray  # R⁻ᵀ1, and R⁻ᵀ(their residuals - a constant)
    scratch: np.ndarray
    counted: np.ndarray  # the β of each that `dual.values` accounts for
    ridge: float


@_compiled
def newton_steps(
    dual: Dual, rows: np.ndarray, ridge: float, allowed: float, steps: int
) -> tuple[int, bool]:
    """Start from the free `rows`, and stop once the gap is `allowed`, or after `steps`.

    Returns the steps taken, and whether `ridge` was enough to keep the kernel positive definite.
    """
    room = min(len(dual.beta), 2 * len(rows) + 64)
    free = _Free(
        np.empty(room, np.intp),
        np.empty((room, room)),
        np.empty((2, room)),
        np.empty(room),
        np.empty(room),
        ridge,
    )
    level, size = residual(dual, rows[0]), len(rows)
    for k in range(size):
        if not _add(dual, free, k, rows[k], level):
            return 0, False

    taken = 0
    while taken < steps:
        taken += 1
        blocked = _step(dual, free, size)
        if blocked >= 0:
            _remove(dual, free, size, blocked)
            size -= 1
            continue
        _update_values(dual, free, 0, size)
        level = residual(dual, free.rows[0])
        i, j, gap = worst_pair(dual)
        worst = i if residual(dual, i) - level > level - residual(dual, j) else j
        # If the worst row is free already, the ridge held it back, and a fresh start frees it.
        if gap <= allowed or size == room or worst in free.rows[:size]:
            break
        if not _add(dual, free, size, worst, level):
            return taken, False
        size += 1
    _update_values(dual, free, 0, size)
    return taken, True


@_compiled
def _add(dual: Dual, free: _Free, size: int, row: int, level: float) -> bool:
    """The factor is that of the kernel as seen from row 0, plus a constant and a tiny ridge.

    With Σβ = 0 the first two change no step, and they spare it the kernel's constant part. The
    ridge lets rows be duplicates: a step then runs along the flat direction to a bound.
    """
    K, column, lift = dual.K, free.scratch, dual.K[0, 0] - dual.shift + dual.noise
    free.rows[size], free.counted[size] = row, dual.beta[row]
    for k in range(size + 1):
        other = free.rows[k]
        column[k] = (K[row, other] - K[0, other]) + (K[0, 0] - K[0, row]) + lift
    column[size] += free.ridge
    free.solved[0, size], free.solved[1, size] = 1.0, residual(dual, row) - level
    return cholesky.append(free.R, size, column, free.ridge / 2, free.solved)


@_compiled
def _remove(dual: Dual, free: _Free, size: int, gone: int) -> None:
    _update_values(dual, free, gone, gone + 1)
    cholesky.remove(free.R, size, gone, free.solved)
    for k in range(gone, size - 1):
        free.rows[k], free.counted[k] = free.rows[k + 1], free.counted[k + 1]


@_compiled
def _step(dual: Dual, free: _Free, size: int) -> int:
    """Move towards equal residuals on the free rows. Returns which of them met a bound, or -1."""
    beta, rows, solved, direction = dual.beta, free.rows, free.solved, free.scratch
    overlap = norm = 0.0
    for k in range(size):
        overlap += solved[0, k] * solved[1, k]
        norm += solved[0, k] ** 2
    for k in range(size):
        solved[1, k] -= overlap / norm * solved[0, k]
        direction[k] = solved[1, k]
    cholesky.solve_upper(free.R, size, direction)
    drift = direction[:size].mean()

    share, blocked, bound = 1.0, -1, 0.0
    for k in range(size):
        direction[k] -= drift
        limit = dual.high[rows[k]] if direction[k] > 0 else dual.low[rows[k]]
        if share * abs(direction[k]) > abs(limit - beta[rows[k]]):
            share, blocked, bound = (limit - beta[rows[k]]) / direction[k], k, limit
    for k in range(size):
        moved = beta[rows[k]] + share * direction[k]
        beta[rows[k]] = min(max(moved, dual.low[rows[k]]), dual.high[rows[k]])
        solved[1, k] *= 1 - share
    if blocked >= 0:
        beta[rows[blocked]] = bound
    return blocked


@_compiled
def _update_values(dual: Dual, free: _Free, start: int, stop: int) -> None:
    """Make every row's value account for the moves of the free rows from `start` to `stop`."""
    K, shift, values = dual.K, dual.shift, dual.values
    for k in range(start, stop):
        row = free.rows[k]
        move = dual.beta[row] - free.counted[k]
        free.counted[k] = dual.beta[row]
        for t in range(len(values)):
            values[t] += move * (K[row, t] - shift)
