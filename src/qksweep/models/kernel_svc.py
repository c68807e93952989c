"""The SVM that every kernel model shares, and the classical kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Interval
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qksweep.backends.base import FittedKernel
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.models.base import Model
from qksweep.models.class_pairs import class_scores, solve_class_pairs
from qksweep.models.inner_splits import Split, inner_splits, row_codes
from qksweep.models.large_svm import LargeSVM
from qksweep.models.penalty import PathScores, checked_path, choose_penalty, draws_splits, svm_path
from qksweep.models.solver import Solution, Weighting, is_balanced, solve
from qksweep.models.svm_threshold import svm_threshold
from qksweep.models.threshold import predicted_classes
from qksweep.resources import memory_budget, require_memory
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty
from qksweep.stats.kernels import diagnose, summarise

MAX_GRAM_ROWS = 6000
KERNEL_COPIES = 5  # of the training kernel, at the peak of the C search and the diagnostics


@declare(seeded=draws_splits, revision=2)
class KernelSVC(Model):
    """An SVM, solved to convergence, on a kernel that a subclass computes.

    With two classes, `predict` calls the second where the decision exceeds `threshold_`. That is 0,
    unless C="cv_auc": a C that was chosen for its ranking gets a threshold learned to match.
    """

    scale: float
    C: Penalty
    seed: int
    weighting: Weighting
    targets_: np.ndarray  # shape (rows, columns), such that the ideal kernel is T Tᵀ
    kernel_: FittedKernel
    gram_: np.ndarray
    labels_: np.ndarray
    C_: float
    solution_: Solution
    support_: np.ndarray
    threshold_: float

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        raise NotImplementedError

    def _fidelity_qubits(self) -> int | None:
        return None

    def _kernel_findings(self) -> Findings:
        return Findings()

    def check(self, train: np.ndarray, unseen: int) -> None:
        needed = 8 * len(train) * (KERNEL_COPIES * len(train) + unseen)
        remedy = "Use inputs=matched with fewer train_rows."
        require_memory(f"An SVM on {len(train)} rows", needed, memory_budget(None), remedy)

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Inner splits keep each of the `groups` together, and train on earlier `times` only."""
        X, y = validate_data(self, X, y, dtype=float, copy=True)
        check_classification_targets(y)
        self.classes_, self.labels_ = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"The rows hold one class, {y[0]}. Give rows of two classes or more.")
        groups, times = row_codes("groups", groups, len(y)), row_codes("times", times, len(y))
        self._set_kernel(X, np.eye(len(self.classes_))[self.labels_])
        path = svm_path(self.gram_, self.labels_, self.weighting)
        self.C_ = choose_penalty(self.C, self.labels_, self.seed, path, groups, times, X)
        self.solution_ = solve_class_pairs(self.gram_, self.labels_, self.C_, self.weighting)
        self.support_ = np.flatnonzero(self.solution_.weights.any(axis=0))
        self.threshold_ = 0.0
        if self.C == "cv_auc":
            splits = inner_splits(self.labels_, groups, times, self.seed, X)
            self.threshold_ = self.learn_threshold(splits, groups)
        return self

    def scores_along_c(self, X: Any, y: Any, held_out_X: Any, penalties: Any) -> PathScores:
        """As from one fit for each rising C.

        For speed, the rows must be finite numbers already. It sets `gram_`, but leaves no fit.
        """
        positive, penalties = checked_path(y, penalties)
        self.__dict__.pop("solution_", None)
        self._set_kernel(np.asarray(X, float), np.eye(2)[positive.astype(int)])
        solution = solve(self.gram_, positive, penalties, self.weighting)
        needed = np.flatnonzero(solution.weights.any(axis=0))
        held_out = self._against(np.asarray(held_out_X, float), needed)
        return PathScores(solution.scores(self.gram_), solution.scores(held_out))

    def learn_threshold(self, splits: list[Split], groups: np.ndarray | None) -> float:
        """From the Gram matrix alone. See `qksweep.models.threshold`."""
        return svm_threshold(
            self.gram_, self.labels_, self.C_, self.weighting, self.solution_, splits, groups
        )

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "solution_")
        X = validate_data(self, X, dtype=float, reset=False)
        pairs = self.solution_.scores(self._against(X, self.support_))
        return class_scores(pairs, len(self.classes_))

    def predict(self, X: Any) -> np.ndarray:
        return predicted_classes(self.decision_function(X), self.classes_, self.threshold_)

    def training_scores(self) -> np.ndarray:
        """From the Gram matrix, so that no entry is computed, or paid for, twice."""
        return class_scores(self.solution_.scores(self.gram_), len(self.classes_))

    def findings(self) -> Findings:
        found = diagnose(self.gram_, self.labels_, self._fidelity_qubits())
        found.metrics |= {"chosen_C": self.C_, "support_vectors": len(self.support_)}
        found.kernel = self.gram_
        found.include(self._kernel_findings())
        return found

    def kernel_summary(self) -> Findings:
        return summarise(self.gram_, self._fidelity_qubits())

    def _set_kernel(self, X: np.ndarray, targets: np.ndarray) -> None:
        if not isinstance(self.scale, Real) or not 0 < self.scale < np.inf:
            raise InputError(f"scale must be a positive number, not {self.scale!r}.")
        self.targets_ = targets
        self.kernel_ = self._fit_kernel(X)
        self.gram_ = self.kernel_.gram()

    def _against(self, X: np.ndarray, needed: np.ndarray) -> np.ndarray:
        if len(needed) == 0:  # a constant model
            return np.zeros((len(X), len(self.gram_)))
        return self.kernel_.against(X, needed)


@dataclass
class FormulaKernel:
    formula: Callable[[np.ndarray, np.ndarray], np.ndarray]
    X: np.ndarray

    def gram(self) -> np.ndarray:
        return self.formula(self.X, self.X)

    def against(self, Y: np.ndarray, needed: np.ndarray) -> np.ndarray:
        return self.formula(Y, self.X)


def default_gamma(X: np.ndarray) -> float:
    """scikit-learn's gamma="scale". It must see unscaled inputs, or `scale` would cancel."""
    return float(1 / (X.shape[1] * (X.var() or 1)))


def gaussian(A: np.ndarray, B: np.ndarray, gamma: float) -> np.ndarray:
    from scipy.spatial.distance import cdist

    K = cdist(A, B, "sqeuclidean")
    return np.exp(np.multiply(K, -gamma, out=K), out=K)


def polynomial(A: np.ndarray, B: np.ndarray, gamma: float, degree: int) -> np.ndarray:
    a, b = (np.sqrt(1 + gamma * (M * M).sum(axis=1)) for M in (A, B))
    cosine: np.ndarray = (1 + gamma * A @ B.T) / np.outer(a, b)
    return cosine**degree


@declare(nonlinear=True)
class RbfSVC(KernelSVC):
    """exp(-γ‖x - y‖²), with γ = scale² / (features · variance of the training inputs)."""

    def __init__(
        self,
        scale: float = 1.0,
        C: Penalty = 1.0,
        seed: int = 42,
        weighting: Weighting = "auto",
    ) -> None:
        self.scale, self.C, self.seed, self.weighting = scale, C, seed, weighting

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        return FormulaKernel(partial(gaussian, gamma=self.scale**2 * default_gamma(X)), X)


class _DirectRbfSVC(Model):
    """`RbfSVC` for two classes and a fixed C, with no stored kernel."""

    def __init__(self, scale: float, C: float, weighting: Weighting) -> None:
        self.scale, self.C, self.weighting = scale, C, weighting

    def fit(self, X: np.ndarray, y: np.ndarray, groups: Any = None, times: Any = None) -> Self:
        """It makes no inner split, so it has no use for `groups` and `times`."""
        positive, _ = checked_path(y, [self.C])
        fit = partial(LargeSVM, X, positive, self.scale**2 * default_gamma(X), float(self.C))
        self.svm_ = fit(balanced=is_balanced(self.weighting, positive))
        if self.weighting == "auto" and not len(self.svm_.weights):
            self.svm_ = fit(balanced=True)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.svm_.scores(X)


@declare(nonlinear=True, seeded=draws_splits, revision=2)
def rbf_svm(
    scale: float, C: Penalty, seed: int, rows: int, weighting: Weighting = "auto"
) -> BaseEstimator:
    """With many `rows` and a fixed C, entries are computed as they are needed."""
    if rows <= MAX_GRAM_ROWS or isinstance(C, str):
        return RbfSVC(scale, C, seed, weighting)
    return _DirectRbfSVC(scale, C, weighting)


@declare(nonlinear=lambda options: options.get("degree", 3) > 1, tuned=("degree",))
class PolySVC(KernelSVC):
    """(1 + γ x·y)^degree with the RBF's γ, normalised so that C means the same as elsewhere."""

    def __init__(
        self,
        scale: float = 1.0,
        C: Penalty = 1.0,
        degree: Annotated[int, Interval(ge=1, le=1000)] = 3,
        seed: int = 42,
        weighting: Weighting = "auto",
    ) -> None:
        self.weighting = weighting
        self.scale, self.C, self.degree, self.seed = scale, C, degree, seed

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        gamma = self.scale**2 * default_gamma(X)
        return FormulaKernel(partial(polynomial, gamma=gamma, degree=self.degree), X)
