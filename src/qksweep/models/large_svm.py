"""An RBF SVM on more rows than a stored kernel allows, solved one block of rows at a time."""

import numpy as np
from scipy.spatial.distance import cdist

from qksweep.models.dual import (
    EPSILON,
    Dual,
    allowed_gap,
    cold_start,
    weights_and_offset,
    worst_pair,
)
from qksweep.models.solver import SLICE, Deadline, improve
from qksweep.resources import in_threads

WORST_ROWS = 400  # from each side, in a block
FREE_ROWS = 4000  # at most, in a block
BATCH_ENTRIES = 2**18


class LargeSVM:
    """An SVM on exp(-γ‖x - y‖²), solved by the same rule as one on a stored kernel."""

    def __init__(
        self, X: np.ndarray, positive: np.ndarray, gamma: float, C: float, balanced: bool
    ) -> None:
        self.gamma, self.centre = gamma, X.mean(axis=0)
        self.shift = float(np.exp(-gamma * np.sum(np.ptp(X, axis=0) ** 2)))
        dual = cold_start(np.empty((0, 0)), self.shift, EPSILON, positive, C, balanced)
        deadline = Deadline(len(X))
        while (gap := worst_pair(dual)[2]) > allowed_gap(dual):
            deadline.check(dual)
            rows = _next_block(dual)
            block = _restricted(dual, rows, self._kernel(X[rows], X[rows]))
            while improve(block, SLICE, gap / 10) <= 0:
                deadline.check(block)
            moves = block.beta - dual.beta[rows]
            if not moves.any():
                break  # the worst rows of all are within the block's own tolerance
            dual.beta[rows] = block.beta
            dual.values[:] += self._weighted_sum(X, X[rows[moves != 0]], moves[moves != 0])
        deadline.check(dual, solved=True)
        weights, self.offset = weights_and_offset(dual)
        self.support, self.weights = X[weights != 0], weights[weights != 0]

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self._weighted_sum(X, self.support, self.weights) + self.offset

    def _kernel(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Squared distances come from one matrix product, unless that would lose their digits."""
        A, B = (np.sqrt(self.gamma) * (M - self.centre) for M in (A, B))
        a, b = (np.sum(M * M, axis=1, keepdims=True) for M in (A, B))
        if b.max(initial=0) > 1e6:
            exponent = -cdist(A, B, "sqeuclidean")
        else:
            left = np.hstack([2 * A, -a, -np.ones_like(a)])
            right = np.hstack([B, np.ones_like(b), b])
            exponent = left @ right.T
        return np.exp(exponent, out=exponent)

    def _weighted_sum(self, X: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
        def batch(rows: np.ndarray) -> np.ndarray:
            K = self._kernel(rows, centres)
            K -= self.shift
            return K @ weights

        batches = np.array_split(X, 1 + len(X) * len(centres) // BATCH_ENTRIES)
        return np.concatenate(list(in_threads(batch, batches)))


def _next_block(dual: Dual) -> np.ndarray:
    """The rows whose β most wants to rise or fall, and the free rows, which must answer them."""
    can_rise, can_fall = dual.beta < dual.high, dual.beta > dual.low
    residuals = dual.target - dual.values
    order = np.argsort(residuals, kind="stable")
    free = np.flatnonzero(can_rise & can_fall)
    if len(free) > FREE_ROWS:
        distance = np.abs(residuals[free] - np.median(residuals[free]))
        free = free[np.argsort(distance, kind="stable")[-FREE_ROWS:]]
    rising = order[can_rise[order]][-WORST_ROWS:]
    falling = order[can_fall[order]][:WORST_ROWS]
    return np.unique(np.concatenate([rising, falling, free]))


def _restricted(dual: Dual, rows: np.ndarray, K: np.ndarray) -> Dual:
    """The problem on `rows`, with every other β held where it is."""
    vectors = ("target", "cost", "low", "high", "beta", "values")
    return dual._replace(K=K, **{name: getattr(dual, name)[rows] for name in vectors})
