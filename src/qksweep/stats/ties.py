"""Scores that differ only by rounding are ties.

Rows often have equal scores in exact arithmetic: copies, rows on an SVM's margin, and rows far from
every training row. Ranking them by their last bits would make ROC-AUC, and every choice made by it,
depend on the processor.
"""

import numpy as np
from numba import njit

OF_SIZE = 1e-9
OF_RANGE = 1e-7  # as all scores can lie within 1e-12 of -1, and still rank the rows well


@njit(cache=True, nogil=True)
def with_ties(scores: np.ndarray, error: float = 0.0) -> np.ndarray:
    """Each score, or the smallest of those that it ties with. Those within `error` always tie."""
    order, tied = np.argsort(scores), scores.astype(np.float64)
    if len(scores) == 0:
        return tied
    lowest, highest = tied[order[0]], tied[order[-1]]
    are_probabilities = lowest >= 0 and highest <= 1
    first = lowest
    for row in order:
        # As probabilities, 1 - 1e-12 and 1 - 1e-11 are as far apart as 1e-12 and 1e-11.
        size = min(first, 1 - first) if are_probabilities else max(abs(first), 1.0)
        if tied[row] - first > max(error, min(OF_SIZE * size, OF_RANGE * (highest - lowest))):
            first = tied[row]
        tied[row] = first
    return tied
