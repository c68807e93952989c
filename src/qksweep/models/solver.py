"""Solve an SVM to convergence, for one C or along a rising path of them.

Work is shared between cheap steps on pairs of rows and exact steps on all free rows. Both are
counted in operations, never in seconds, so a solution does not depend on the machine's speed.
"""

import time
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from qksweep.errors import InputError, unknown
from qksweep.models.dual import (
    EPSILON,
    Dual,
    allowed_gap,
    cold_start,
    penalty_of,
    regression_start,
    rounding_error,
    set_penalty,
    turn_rows,
    weights_and_offset,
    worst_pair,
)
from qksweep.models.newton_steps import newton_steps
from qksweep.models.pair_steps import pair_steps
from qksweep.stats.metrics import roc_aucs
from qksweep.stats.ties import with_ties

Weighting = Literal["auto", "balanced", "none"]

RARE = 0.2  # below this share of the rows, `auto` weights a class up
SHORTFALL = 0.05  # in training ROC-AUC, from which `auto` gives up on an unweighted SVM
SECONDS = 60.0  # of processor time, for each 1,000 training rows
SLICE = 2e10  # operations between two returns to Python, which sees Ctrl-C and the clock
MAX_ROUNDING = 1e-3  # as a share of the margin
ROUGHEST = 1e-6  # the most error in a kernel that loosens the tolerance: single precision's
PAIR_COST = 8  # operations for each row in a pair step, as measured against a Newton step's


@dataclass(frozen=True)
class Solution:
    """Several SVMs on the same training rows, one for each C."""

    weights: np.ndarray  # (SVMs, training rows)
    offsets: np.ndarray
    shift: float
    gaps: np.ndarray  # to within which each was solved; 0 for a regression, which has no margin

    def scores(self, K: np.ndarray) -> np.ndarray:
        """Decision values (SVMs, rows), from the kernel (rows, training rows)."""
        scores: np.ndarray = self.weights @ (K - self.shift).T + self.offsets[:, None]
        # Many rows can lie exactly on a margin. The solver's last digits must not rank them.
        nearest = np.rint(scores).clip(-1, 1)
        return np.where(np.abs(scores - nearest) <= 2 * self.gaps[:, None], nearest, scores)

    @property
    def support(self) -> np.ndarray:
        """The training rows that any of them needs."""
        return np.flatnonzero(self.weights.any(axis=0))


def solve(
    K: np.ndarray, positive: np.ndarray, penalties: ArrayLike, weighting: Weighting = "none"
) -> Solution:
    """One SVM for each of the rising `penalties`."""
    K, penalties = np.ascontiguousarray(K, float), np.array(penalties, float)
    balanced = is_balanced(weighting, positive)
    solution = _solve_path(K, positive, penalties, balanced)
    if weighting == "auto" and not balanced and 2 * positive.sum() != len(positive):
        failed = _learned_little(K, positive, solution)
        if failed.any():
            again = _solve_path(K, positive, penalties[failed], balanced=True)
            solution.weights[failed], solution.offsets[failed] = again.weights, again.offsets
            solution.gaps[failed] = again.gaps
    return solution


def is_balanced(weighting: Weighting, positive: np.ndarray) -> bool:
    """Where one class is the rarer everywhere, the best unweighted SVM is a constant."""
    if weighting not in get_args(Weighting):
        raise unknown("weighting", weighting, get_args(Weighting))
    if weighting == "auto":
        return not RARE <= positive.mean() <= 1 - RARE
    return weighting == "balanced"


def _learned_little(K: np.ndarray, positive: np.ndarray, solution: Solution) -> np.ndarray:
    """Which SVMs rank their own training rows clearly worse than the class means alone would."""
    by_means = (K - solution.shift) @ (positive - positive.mean())
    lines = [with_ties(line) for line in (by_means, *solution.scores(K))]
    simple, *own = roc_aucs(positive, np.array(lines))
    return np.array(own) < simple - SHORTFALL


def solve_regression(
    K: np.ndarray, y: np.ndarray, penalties: ArrayLike, epsilon: float
) -> Solution:
    """One SVR for each of the rising `penalties`. C and ε are in standard deviations of `y`."""
    K, penalties = np.ascontiguousarray(K, float), np.array(penalties, float)
    mean, spread = y.mean(), y.std() or 1.0
    dual = regression_start(K, *_shift_and_noise(K), (y - mean) / spread, penalties[0], epsilon)
    solved = _along(dual, penalties)
    offsets = spread * solved.offsets + mean
    return Solution(spread * solved.weights, offsets, solved.shift, np.zeros(len(penalties)))


def _solve_path(
    K: np.ndarray, positive: np.ndarray, penalties: np.ndarray, balanced: bool
) -> Solution:
    dual = cold_start(K, *_shift_and_noise(K), positive, penalties[0], balanced)
    return _along(dual, penalties)


def _shift_and_noise(K: np.ndarray) -> tuple[float, float]:
    shift, largest = float(K.min()), float(K.diagonal().max())
    if not np.isfinite(shift + largest):
        raise InputError("The kernel holds NaN or infinity. Use a smaller scale or smaller inputs.")
    return shift, EPSILON * (largest or 1)


def _along(dual: Dual, penalties: np.ndarray) -> Solution:
    """Each SVM starts from the one before."""
    weights = np.empty((len(penalties), len(dual.beta)))
    offsets, gaps = np.empty((2, len(penalties)))
    deadline = Deadline(len(dual.beta))
    done = 0
    while done < len(penalties):
        done = _follow_path(dual, penalties, done, weights, offsets, gaps)
        deadline.check(dual, solved=done == len(penalties))
    return Solution(weights, offsets, dual.shift, gaps)


class Deadline:
    """Gives up on an SVM that takes too long, or that rounding has made meaningless."""

    def __init__(self, rows: int) -> None:
        self.rows, self.seconds = rows, SECONDS * max(rows / 1000, 1)
        self.start: float | None = None

    def check(self, dual: Dual, solved: bool = False) -> None:
        if not rounding_error(dual) <= MAX_ROUNDING:
            problem = "has no solution that double precision can hold"
        elif not solved and self._spent() > self.seconds:
            problem = f"reached no solution in {self.seconds:.0f} seconds"
        else:
            return
        C = penalty_of(dual)
        raise InputError(f"The SVM with C={C:g} on {self.rows} rows {problem}. Use a smaller C.")

    def _spent(self) -> float:
        """Since the end of the first slice. Most SVMs need no second, and so no clock."""
        now = time.thread_time()
        if self.start is None:
            self.start = now
        return now - self.start


@njit(cache=True, nogil=True)
def _follow_path(
    dual: Dual,
    penalties: np.ndarray,
    done: int,
    weights: np.ndarray,
    offsets: np.ndarray,
    gaps: np.ndarray,
) -> int:
    """Go on from `penalties[done]` for one slice of work. Returns how many are now solved."""
    work = SLICE
    while done < len(penalties):
        work = improve(dual, work, 0.0)
        if work <= 0:
            break
        found, offsets[done] = weights_and_offset(dual)
        gaps[done] = allowed_gap(dual)
        for t in range(len(found)):
            weights[done, t] = found[t]
        done += 1
        if done < len(penalties):
            set_penalty(dual, penalties[done])
    return done


@njit(cache=True, nogil=True)
def improve(dual: Dual, work: float, good_enough: float) -> float:
    """Spend about `work` operations at most. Returns what is left: above 0 only if solved.

    A gap of `good_enough` also counts as solved.

    Pair steps go first. Once they have cost as much as Newton steps are expected to, those take
    over, so neither can waste much more than the other would have needed.
    """
    n = len(dual.beta)
    diagonal = np.diag(dual.K)
    spent_on_pairs, ridge = 0.0, 8 * dual.noise
    while work > 0:
        allowed = max(allowed_gap(dual), good_enough)
        if dual.epsilon >= 0:
            turn_rows(dual)
        if worst_pair(dual)[2] <= allowed:
            break
        free = np.flatnonzero((dual.low < dual.beta) & (dual.beta < dual.high))
        size = float(len(free))
        factor_cost, step_cost = size**3 / 4, size * (n + 2 * size)
        if size and spent_on_pairs > factor_cost + 20 * step_cost:
            most = min(4 * n, int(SLICE / step_cost) + 1)
            steps, definite = newton_steps(dual, free, ridge, allowed, most)
            work -= factor_cost + steps * step_cost
            if definite:
                spent_on_pairs = 0.0
            else:
                # The kernel is rougher than double precision, and so is the best gap there can be.
                ridge *= 4
                good_enough = max(good_enough, min(ridge, ROUGHEST) * penalty_of(dual) / 16)
        else:
            steps = 16 + n // 8
            pair_steps(dual, diagonal, allowed, steps)
            spent_on_pairs += PAIR_COST * n * steps
            work -= PAIR_COST * n * steps
    return work
