"""What an SVM and an SVR share: a kernel on the training rows, a choice of C, and a solution."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from qksweep.backends.base import FittedKernel
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.models.base import Model
from qksweep.models.class_pairs import Pairs
from qksweep.models.penalty import PathScores, choose_penalty, kernel_path, rising
from qksweep.models.solver import Solution
from qksweep.resources import memory_budget, require_memory
from qksweep.spec.settings import Penalty
from qksweep.stats.kernels import diagnose, summarise
from qksweep.tasks import BINARY, Task

KERNEL_COPIES = 5  # of the training kernel, at the peak of the C search and the diagnostics


class KernelMachine(Model):
    """A subclass gives the kernel (`_fit_kernel`) and the problem (`_labels` and `_solve`)."""

    scale: float
    C: Penalty
    seed: int
    targets_: np.ndarray  # shape (rows, columns), such that the ideal kernel is T Tᵀ
    kernel_: FittedKernel
    gram_: np.ndarray
    C_: float
    solution_: Solution | Pairs
    support_: np.ndarray

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        raise NotImplementedError

    def _fidelity_qubits(self) -> int | None:
        return None

    def _kernel_findings(self) -> Findings:
        return Findings()

    def _labels(self, y: np.ndarray) -> tuple[Task, np.ndarray]:
        """The task that `y` sets, and `y` in that task's form."""
        raise NotImplementedError

    def _solve(self, K: np.ndarray, y: np.ndarray, penalties: ArrayLike) -> Solution | Pairs:
        raise NotImplementedError

    def check(self, train: np.ndarray, unseen: int) -> None:
        needed = 8 * len(train) * (KERNEL_COPIES * len(train) + unseen)
        remedy = "Use inputs=matched with fewer train_rows."
        require_memory(f"An SVM on {len(train)} rows", needed, memory_budget(None), remedy)

    def scores_along_c(self, X: Any, y: Any, held_out_X: Any, penalties: Any) -> PathScores:
        """As from one fit for each rising C.

        For speed, the rows must be finite numbers already. It sets `gram_`, but leaves no fit.
        """
        penalties = rising(penalties)
        task, y = self._labels(np.asarray(y))
        self.__dict__.pop("solution_", None)
        self._set_kernel(np.asarray(X, float), task.targets(y))
        solution = self._solve(self.gram_, y, penalties)
        held_out = self._against(np.asarray(held_out_X, float), solution.support)
        training = solution.scores(self.gram_) if task is BINARY else None
        return PathScores(training, solution.scores(held_out))

    def training_scores(self) -> np.ndarray:
        """From the Gram matrix, so that no entry is computed, or paid for, twice."""
        scores: np.ndarray = self.solution_.scores(self.gram_)[0]
        return scores

    def findings(self) -> Findings:
        found = diagnose(self.gram_, self.targets_, self._fidelity_qubits())
        found.metrics |= {"chosen_C": self.C_, "support_vectors": len(self.support_)}
        found.kernel = self.gram_
        found.include(self._kernel_findings())
        return found

    def kernel_summary(self) -> Findings:
        return summarise(self.gram_, self._fidelity_qubits())

    def _fit(
        self,
        X: np.ndarray,
        task: Task,
        y: np.ndarray,
        groups: np.ndarray | None,
        times: np.ndarray | None,
    ) -> None:
        self._set_kernel(X, task.targets(y))
        path = kernel_path(self.gram_, y, self._solve)
        self.C_ = choose_penalty(self.C, task, y, self.seed, path, groups, times, X)
        self.solution_ = self._solve(self.gram_, y, [self.C_])
        self.support_ = self.solution_.support

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "solution_")
        X = validate_data(self, X, dtype=float, reset=False)
        scores: np.ndarray = self.solution_.scores(self._against(X, self.support_))[0]
        return scores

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
