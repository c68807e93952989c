"""The SVM that every kernel model shares, and the classical kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Interval
from sklearn.base import BaseEstimator
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qksweep.backends.base import FittedKernel
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.models.base import Model
from qksweep.models.penalty import choose_penalty, draws_splits, svm_path
from qksweep.resources import memory_budget, require_memory
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty
from qksweep.stats.kernels import diagnose

MAX_GRAM_ROWS = 6000
KERNEL_COPIES = 5  # of the training kernel, at the peak of the C search and the diagnostics


@declare(seeded=draws_splits)
class KernelSVC(Model):
    """scikit-learn's SVC on a kernel that a subclass computes."""

    scale: float
    C: Penalty
    seed: int
    kernel_: FittedKernel
    gram_: np.ndarray
    labels_: np.ndarray
    C_: float
    svc_: SVC

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        raise NotImplementedError

    def _fidelity_qubits(self) -> int | None:
        return None

    def check(self, train: np.ndarray, unseen: int) -> None:
        needed = 8 * len(train) * (KERNEL_COPIES * len(train) + unseen)
        remedy = "Use inputs=matched with fewer train_rows."
        require_memory(f"An SVM on {len(train)} rows", needed, memory_budget(None), remedy)

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, copy=True)
        check_classification_targets(y)
        if not isinstance(self.scale, Real) or not 0 < self.scale < np.inf:
            raise InputError(f"scale must be a positive number, not {self.scale!r}.")
        self.classes_, self.labels_ = np.unique(y, return_inverse=True)
        self.kernel_ = self._fit_kernel(X)
        self.gram_ = self.kernel_.gram()
        self.C_ = choose_penalty(
            self.C, self.labels_, self.seed, svm_path(self.gram_, self.labels_)
        )
        self.svc_ = SVC(kernel="precomputed", C=self.C_).fit(self.gram_, y)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        K = self._against_training(X)
        return self.svc_.decision_function(K)

    def predict(self, X: Any) -> np.ndarray:
        K = self._against_training(X)
        return self.svc_.predict(K)

    def training_scores(self) -> np.ndarray:
        """From the Gram matrix, so that no entry is computed, or paid for, twice."""
        return self.svc_.decision_function(self.gram_)

    def findings(self) -> Findings:
        found = diagnose(self.gram_, self.labels_, self._fidelity_qubits())
        found.metrics |= {"chosen_C": self.C_, "support_vectors": len(self.svc_.support_)}
        found.kernel = self.gram_
        return found

    def _against_training(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        return self.kernel_.against(X, self.svc_.support_)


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

    def __init__(self, scale: float = 1.0, C: Penalty = 1.0, seed: int = 42) -> None:
        self.scale, self.C, self.seed = scale, C, seed

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        return FormulaKernel(partial(gaussian, gamma=self.scale**2 * default_gamma(X)), X)


class _DirectRbfSVC(Model):
    def __init__(self, scale: float, C: float) -> None:
        self.scale, self.C = scale, C

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.svc_ = SVC(C=self.C, gamma=self.scale**2 * default_gamma(X), cache_size=1000).fit(X, y)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.svc_.decision_function(X)


@declare(nonlinear=True, seeded=draws_splits)
def rbf_svm(scale: float, C: Penalty, seed: int, rows: int) -> BaseEstimator:
    """With many `rows` and a fixed C, libsvm computes entries as it needs them."""
    if rows <= MAX_GRAM_ROWS or isinstance(C, str):
        return RbfSVC(scale, C, seed)
    return _DirectRbfSVC(scale, C)


@declare(nonlinear=True, tuned=("degree",))
class PolySVC(KernelSVC):
    """(1 + γ x·y)^degree with the RBF's γ, normalised so that C means the same as elsewhere."""

    def __init__(
        self,
        scale: float = 1.0,
        C: Penalty = 1.0,
        degree: Annotated[int, Interval(ge=1, le=1000)] = 3,
        seed: int = 42,
    ) -> None:
        self.scale, self.C, self.degree, self.seed = scale, C, degree, seed

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        gamma = self.scale**2 * default_gamma(X)
        return FormulaKernel(partial(polynomial, gamma=gamma, degree=self.degree), X)
