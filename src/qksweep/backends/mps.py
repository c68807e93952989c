"""The backend on matrix product states."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from qksweep.backends.base import Sweep
from qksweep.backends.simulated import ShotCount, Simulated, States
from qksweep.errors import InputError
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.mps import MatrixProducts
from qksweep.spec.declaration import declare

PROJECTION_MARGIN = 100  # a projected kernel can be steeper than a fidelity


@declare(operational=("max_bond",), revision=2)
class MPS(Simulated):
    """Every kernel entry is within `tolerance` of the exact one, before shot noise."""

    serves = frozenset({"kernel", "bloch_vectors"})

    def __init__(
        self,
        tolerance: Annotated[float, Interval(ge=1e-8, le=1e-2)] = 1e-6,
        max_bond: Annotated[int, Interval(ge=1, le=1024)] = 64,
        shots: ShotCount | None = None,
        seed: int = 42,
        memory: float | None = None,
        sweep: Sweep | None = None,
    ) -> None:
        super().__init__(shots, seed, sweep)
        self.tolerance, self.max_bond, self.memory = tolerance, max_bond, memory
        self._state_error = 0.0  # the worst of any state that this run has used

    def check(self, need: str, circuit: CompiledCircuit, train: np.ndarray, unseen: int) -> None:
        super().check(need, circuit, train, unseen)
        self._make(need, circuit, train).probe(len(train) + unseen)

    def states(
        self, need: str, circuit: CompiledCircuit, X: np.ndarray
    ) -> tuple[Any, Callable[[], States]]:
        return ("mps", self.tolerance), lambda: self._make(need, circuit, X)

    def answered(self, need: str, states: MatrixProducts) -> None:
        self._state_error = max(self._state_error, states.state_error)
        self._log_largest("largest_bond", states.largest_bond)
        if need == "kernel":
            self.bound_error(slope=1)

    def bound_error(self, slope: float) -> None:
        bound = 2 * slope * self._state_error
        if bound > self.tolerance:
            raise InputError(
                f"backend=mps can only promise an error of {bound:.1g} here, above "
                f"backend.tolerance={self.tolerance:g}. Loosen it, or use backend=exact."
            )
        self._log_largest("kernel_error_bound", bound)

    def _log_largest(self, metric: str, value: float) -> None:
        self.found.metrics[metric] = max(value, self.found.metrics.get(metric, 0))

    def _make(self, need: str, circuit: CompiledCircuit, X: np.ndarray) -> MatrixProducts:
        tolerance = self.tolerance / (PROJECTION_MARGIN if need == "bloch_vectors" else 1)
        return MatrixProducts(circuit, X, tolerance, self.max_bond, self.memory)
