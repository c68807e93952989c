"""Improve the dual two rows at a time (SMO, with the pair chosen as in Fan, Chen and Lin 2005).

A step is one pass over two rows of the kernel. Few are needed if the kernel is near the identity,
and millions if it is smooth and C is large.
"""

import numpy as np
from numba import njit

from qksweep.models.dual import Dual, index_of, residual, sort_key, worst_pair


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def pair_steps(dual: Dual, diagonal: np.ndarray, allowed: float, steps: int) -> None:
    """Take up to `steps` steps, and stop once the gap is `allowed` or less."""
    K, noise, beta, values = dual.K, dual.noise, dual.beta, dual.values
    low, high = dual.low, dual.high
    for _ in range(steps):
        i, _, gap = worst_pair(dual)
        if gap <= allowed:
            return
        top, own, best = residual(dual, i), diagonal[i], 0
        for t in range(len(beta)):
            slope = max(top - residual(dual, t), 0.0)
            curvature = max((own - K[i, t]) + (diagonal[t] - K[i, t]), noise)
            gain = slope * slope / curvature
            best = max(best, sort_key(gain if beta[t] > low[t] else 0.0, t))
        j = index_of(best)

        curvature = max((own - K[i, j]) + (diagonal[j] - K[i, j]), noise)
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        move = min((top - residual(dual, j)) / curvature, room_i, room_j)
        beta[i] = high[i] if move == room_i else beta[i] + move
        beta[j] = low[j] if move == room_j else beta[j] - move
        for t in range(len(beta)):
            values[t] += move * (K[i, t] - K[j, t])
