"""Support vector regression, on the kernel of any of the classifiers."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from qksweep.backends.base import FittedKernel
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.models.inner_splits import row_codes
from qksweep.models.kernel_machine import KernelMachine
from qksweep.models.solver import Solution, solve_regression
from qksweep.tasks import REGRESSION, Task

EPSILON = 0.1


class KernelSVR(RegressorMixin, KernelMachine):
    """The target is standardised on the training rows, so C and `epsilon` suit it in any units."""

    epsilon: float

    def _classifier(self) -> KernelMachine:
        """The model whose kernel this one uses."""
        raise NotImplementedError

    def check(self, train: np.ndarray, unseen: int) -> None:
        self._classifier().check(train, unseen)

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Inner splits keep each of the `groups` together, and train on earlier `times` only."""
        X, y = validate_data(self, X, y, dtype=float, copy=True, y_numeric=True)
        groups, times = row_codes("groups", groups, len(y)), row_codes("times", times, len(y))
        task, y = self._labels(y)
        self._fit(X, task, y, groups, times)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X)

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        self.source_ = self._classifier()
        self.source_.targets_ = self.targets_
        self.source_.kernel_ = self.source_._fit_kernel(X)
        return self.source_.kernel_

    def _fidelity_qubits(self) -> int | None:
        return self.source_._fidelity_qubits()

    def _kernel_findings(self) -> Findings:
        return self.source_._kernel_findings()

    def _labels(self, y: np.ndarray) -> tuple[Task, np.ndarray]:
        return REGRESSION, y.astype(float)

    def _solve(self, K: np.ndarray, y: np.ndarray, penalties: ArrayLike) -> Solution:
        if not isinstance(self.epsilon, Real) or not 0 <= self.epsilon < np.inf:
            raise InputError(f"epsilon must be a number from 0, not {self.epsilon!r}.")
        return solve_regression(K, y, penalties, self.epsilon)


class RegressorOf(KernelSVR):
    """A kernel classifier's counterpart for a quantity, with the same kernel and settings."""

    def __init__(self, classifier: KernelMachine, epsilon: float) -> None:
        self.classifier, self.epsilon = classifier, epsilon
        self.scale, self.C, self.seed = classifier.scale, classifier.C, classifier.seed

    def _classifier(self) -> KernelMachine:
        return self.classifier
