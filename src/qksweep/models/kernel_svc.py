"""The SVM that every kernel model shares, and the classical kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Interval
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from qksweep.backends.base import FittedKernel
from qksweep.errors import InputError
from qksweep.models.base import Model
from qksweep.models.class_pairs import Pairs, solve_classes
from qksweep.models.inner_splits import Split, inner_splits, row_codes
from qksweep.models.kernel_machine import KernelMachine
from qksweep.models.kernel_svr import EPSILON, RegressorOf
from qksweep.models.large_svm import LargeSVM
from qksweep.models.penalty import draws_splits, goes_by_ranking
from qksweep.models.solver import Solution, Weighting, is_balanced
from qksweep.models.svm_threshold import svm_threshold
from qksweep.models.threshold import predicted_classes
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty
from qksweep.tasks import Task, task_for_classes

MAX_GRAM_ROWS = 6000


@declare(seeded=draws_splits, revision=2)
class KernelSVC(ClassifierMixin, KernelMachine):
    """An SVM, solved to convergence, on a kernel that a subclass computes.

    With two classes, `predict` calls the second where the decision exceeds `threshold_`. That is 0,
    unless C was chosen for its ranking: it then gets a threshold learned to match.
    """

    weighting: Weighting
    labels_: np.ndarray
    threshold_: float

    def for_task(self, task: Task, epsilon: float | None = None) -> Model:
        if task.has_classes:
            if epsilon is not None:
                raise InputError(
                    f"model.epsilon is for a regression, not a {task.name} target. Unset it."
                )
            return self
        if self.weighting == "balanced":
            raise InputError("A regression has no classes to weigh. Leave model.weighting out.")
        return RegressorOf(self, EPSILON if epsilon is None else epsilon)

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Inner splits keep each of the `groups` together, and train on earlier `times` only."""
        X, y = validate_data(self, X, y, dtype=float, copy=True)
        check_classification_targets(y)
        task, self.labels_ = self._labels(y)
        groups, times = row_codes("groups", groups, len(y)), row_codes("times", times, len(y))
        self._fit(X, task, self.labels_, groups, times)
        self.threshold_ = 0.0
        if goes_by_ranking(self.C, task):
            splits = inner_splits(self.labels_, groups, times, self.seed, X)
            self.threshold_ = self.learn_threshold(splits, groups)
        return self

    def learn_threshold(self, splits: list[Split], groups: np.ndarray | None) -> float:
        """For two classes, from the Gram matrix alone. See `qksweep.models.threshold`."""
        assert isinstance(self.solution_, Solution)
        return svm_threshold(
            self.gram_, self.labels_, self.C_, self.weighting, self.solution_, splits, groups
        )

    def decision_function(self, X: Any) -> np.ndarray:
        return self._scores(X)

    def predict(self, X: Any) -> np.ndarray:
        return predicted_classes(self.decision_function(X), self.classes_, self.threshold_)

    def _labels(self, y: np.ndarray) -> tuple[Task, np.ndarray]:
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"The rows hold one class, {y[0]}. Give rows of two classes or more.")
        return task_for_classes(len(self.classes_)), labels

    def _solve(self, K: np.ndarray, y: np.ndarray, penalties: ArrayLike) -> Solution | Pairs:
        return solve_classes(K, y, penalties, self.weighting)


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


class _DirectRbfSVC(ClassifierMixin, Model):
    """`RbfSVC` for two classes and a fixed C, with no stored kernel."""

    def __init__(self, scale: float, C: float, weighting: Weighting) -> None:
        self.scale, self.C, self.weighting = scale, C, weighting

    def fit(self, X: np.ndarray, y: np.ndarray, groups: Any = None, times: Any = None) -> Self:
        """It makes no inner split, so it has no use for `groups` and `times`."""
        positive = y == 1
        gamma = self.scale**2 * default_gamma(X)
        fit = partial(LargeSVM, X, positive, gamma, float(self.C))
        self.svm_ = fit(balanced=is_balanced(self.weighting, positive))
        if self.weighting == "auto" and not len(self.svm_.weights):
            self.svm_ = fit(balanced=True)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.svm_.scores(X)


@declare(nonlinear=True, seeded=draws_splits, revision=2)
def rbf_svm(
    scale: float,
    C: Penalty,
    seed: int,
    rows: int,
    weighting: Weighting = "auto",
    task: str = "binary",
) -> BaseEstimator:
    """With many `rows` of two classes and a fixed C, entries are computed as they are needed."""
    if rows <= MAX_GRAM_ROWS or isinstance(C, str) or task != "binary":
        return RbfSVC(scale, C, seed, weighting)
    return _DirectRbfSVC(scale, C, weighting)


@declare(nonlinear=lambda options: options.get("degree", 3) > 1, tuned=("degree", "epsilon"))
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
