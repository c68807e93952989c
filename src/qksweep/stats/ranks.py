"""Wilcoxon's signed-rank test, and Holm's correction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from qksweep.stats.paired import ALPHA

DIGITS = 10  # so that 3/60 - 2/60 ties with 2/60 - 1/60
MOST_EXACT = 50  # differences that are not zero; SciPy has the same limit


@dataclass(frozen=True)
class SignedRank:
    p: float  # two-sided
    sign: int  # 1 if the positive differences hold most of the ranks, and -1 if the negative do

    def shows(self, sign: int) -> bool:
        return self.sign == sign and self.p <= ALPHA


def midranks(values: Sequence[float] | np.ndarray) -> np.ndarray:
    """From 1 for the smallest. Equal values share the mean of their places."""
    _, which, counts = np.unique(np.round(values, DIGITS), return_inverse=True, return_counts=True)
    ranks: np.ndarray = (counts.cumsum() - (counts - 1) / 2)[which]
    return ranks


def signed_rank(differences: np.ndarray) -> SignedRank:
    """Zeros are dropped, and each other difference is as likely to have either sign.

    Ties do not stop it from being exact. The normal approximation would call four wins and ten
    ties significant, which happens by chance once in eight times.
    """
    nonzero = differences[np.round(differences, DIGITS) != 0]
    if not len(nonzero):
        return SignedRank(1.0, 0)
    ranks = midranks(np.abs(nonzero))
    up, down = ranks[nonzero > 0].sum(), ranks[nonzero < 0].sum()
    if len(ranks) > MOST_EXACT:
        tail = ndtr(-abs(up - down) / np.sqrt(ranks @ ranks))
    else:
        tail = _chance_of_at_most(min(up, down), ranks)
    return SignedRank(min(2 * float(tail), 1.0), int(np.sign(up - down)))


def _chance_of_at_most(total: float, ranks: np.ndarray) -> float:
    """That the sum of a random subset of `ranks` is at most `total`. It counts in half ranks."""
    chances = np.zeros(round(2 * total) + 1)
    chances[0] = 1
    for step in np.round(2 * ranks).astype(int):
        chances[step:] = chances[step:] + chances[:-step]
        chances /= 2
    return float(chances.sum())


def holm(p: Sequence[float]) -> list[float]:
    """The k-th smallest of m is multiplied by m - k + 1, and none may undercut a smaller one."""
    order = np.argsort(p, kind="stable")
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(np.sort(p) * np.arange(len(p), 0, -1))
    return [min(float(each), 1.0) for each in corrected]


def fewest_to_show(comparisons: int) -> int:
    """How many wins in a row it takes for one of so many tests to be significant."""
    return math.ceil(math.log2(2 * comparisons / ALPHA))
