"""The backend on matrix product states."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from qksweep.backends.simulated import ShotCount, Simulated, States
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.mps import MatrixProducts

PROJECTION_MARGIN = 100  # a projected kernel can be steeper than a fidelity


class MPS(Simulated):
    """Every kernel entry is within `tolerance` of the exact one, before shot noise."""

    tasks = frozenset({"kernel", "bloch_vectors"})

    def __init__(
        self,
        tolerance: Annotated[float, Interval(ge=1e-8, le=1e-2)] = 1e-6,
        max_bond: Annotated[int, Interval(ge=1, le=1024)] = 64,
        shots: ShotCount | None = None,
        seed: int = 42,
        memory: float | None = None,
    ) -> None:
        super().__init__(shots, seed)
        self.tolerance, self.max_bond, self.memory = tolerance, max_bond, memory
        self._slope = 1.0

    def check(self, task: str, circuit: CompiledCircuit, train: np.ndarray, unseen: int) -> None:
        super().check(task, circuit, train, unseen)
        self._make(task, circuit, train).probe(len(train) + unseen)

    def states(
        self, task: str, circuit: CompiledCircuit, X: np.ndarray
    ) -> tuple[Any, Callable[[], States]]:
        return ("mps", self.tolerance), lambda: self._make(task, circuit, X)

    def bound_projected(self, slope: float) -> None:
        self._slope = slope

    def findings(self) -> Findings:
        used: list[Any] = self.used
        bound = 2 * self._slope * max(states.state_error for states in used)
        if bound > self.tolerance:
            raise InputError(
                f"backend=mps can only promise an error of {bound:.1g} here, above "
                f"backend.tolerance={self.tolerance:g}. Loosen it, or use backend=exact."
            )
        bond = max(states.largest_bond for states in used)
        self.found.metrics |= {"largest_bond": bond, "kernel_error_bound": bound}
        return self.found

    def _make(self, task: str, circuit: CompiledCircuit, X: np.ndarray) -> MatrixProducts:
        tolerance = self.tolerance / (PROJECTION_MARGIN if task == "bloch_vectors" else 1)
        return MatrixProducts(circuit, X, tolerance, self.max_bond, self.memory)
