"""Backends on the statevector simulator: exact, or with the noise of a finite number of shots."""

from collections.abc import Callable
from typing import Annotated, Any, Protocol

import numpy as np
from annotated_types import Interval

from qksweep.backends.base import Backend, FittedKernel
from qksweep.content import Recent, digest
from qksweep.resources import memory_budget
from qksweep.simulate import CompiledCircuit, Statevectors
from qksweep.simulate.statevector import Precision, blocks_that_fit
from qksweep.stats.kernels import nearest_psd, off_diagonal

ShotCount = Annotated[int, Interval(ge=1, le=10**9)]


class States(Protocol):
    def gram(self) -> np.ndarray: ...
    def against(self, Y: np.ndarray) -> np.ndarray: ...
    def bloch_vectors(self) -> np.ndarray: ...


class Remembered:
    """States that answer a repeated question without simulating again."""

    def __init__(self, states: States) -> None:
        self.states = states
        self._own: Recent[np.ndarray] = Recent(2)
        self._crossed: Recent[np.ndarray] = Recent(1)

    def gram(self) -> np.ndarray:
        return self._own.get("gram", self.states.gram)

    def bloch_vectors(self) -> np.ndarray:
        return self._own.get("bloch", self.states.bloch_vectors)

    def against(self, Y: np.ndarray, needed: Any = None) -> np.ndarray:
        return self._crossed.get(digest(Y), lambda: self.states.against(Y))


# A sweep runs the cells that share a kernel one after another, so one entry is enough. Bloch
# vectors are asked for twice in a run: for the training rows, and for the others.
_recent: dict[str, Recent[Remembered]] = {"kernel": Recent(1), "bloch_vectors": Recent(2)}


class Simulated(Backend):
    """With `shots`, every probability p becomes Binomial(shots, p) / shots."""

    def __init__(self, shots: int | None, seed: int) -> None:
        super().__init__()
        self.shots = shots
        self.used: list[States] = []
        self._rng = np.random.default_rng([seed, 1])  # a stream apart from the run's other seeds

    @staticmethod
    def uses_seed(settings: dict) -> bool:
        return settings.get("shots") is not None

    def states(
        self, task: str, circuit: CompiledCircuit, X: np.ndarray
    ) -> tuple[Any, Callable[[], States]]:
        """What identifies the states besides circuit and rows, and how to make them."""
        raise NotImplementedError

    def kernel(self, circuit: CompiledCircuit, X: np.ndarray) -> FittedKernel:
        exact = self._recall("kernel", circuit, X)
        return _Sampled(exact, self) if self.shots else exact

    def bloch_vectors(self, circuit: CompiledCircuit, X: np.ndarray) -> np.ndarray:
        exact = self._recall("bloch_vectors", circuit, X).bloch_vectors()
        return 2 * self.estimate((1 + exact) / 2) - 1 if self.shots else exact

    def estimate(self, probabilities: np.ndarray) -> np.ndarray:
        if not self.shots:
            return probabilities
        return self._rng.binomial(self.shots, probabilities.clip(0, 1)) / self.shots

    def _recall(self, task: str, circuit: CompiledCircuit, X: np.ndarray) -> Remembered:
        options, make = self.states(task, circuit, X)
        found = _recent[task].get(digest(circuit.key, X, options), lambda: Remembered(make()))
        self.used = [*self.used[-1:], found.states]
        return found


class _Sampled:
    def __init__(self, exact: Remembered, backend: Simulated) -> None:
        self.exact, self.backend = exact, backend

    def gram(self) -> np.ndarray:
        exact = self.exact.gram()
        upper = np.zeros_like(exact)
        upper[~np.tri(len(exact), dtype=bool)] = self.backend.estimate(off_diagonal(exact))
        K = nearest_psd(upper + upper.T + np.eye(len(exact)))
        self.backend.found.metrics |= error_against_exact(K, exact)
        return K

    def against(self, Y: np.ndarray, needed: np.ndarray) -> np.ndarray:
        return self.backend.estimate(self.exact.against(Y))


def error_against_exact(K: np.ndarray, exact: np.ndarray) -> dict[str, float]:
    errors = np.abs(off_diagonal(K - exact))
    return {"kernel_rmse": float(np.sqrt(np.mean(errors**2))), "kernel_max_error": errors.max()}


class _OnStatevectors(Simulated):
    tasks = frozenset({"kernel", "bloch_vectors", "read_out"})
    precision: Precision
    memory: float | None

    def check(self, task: str, circuit: CompiledCircuit, train: np.ndarray, unseen: int) -> None:
        local = all(max(gate.qubits) - min(gate.qubits) <= 1 for gate in circuit.gates)
        reason = "Its gates join only neighbours, so" if local else "With map.entanglement=linear,"
        hint = "" if task == "read_out" else f" {reason} backend=mps may do it."
        budget, rows = memory_budget(self.memory), len(train)
        blocks_that_fit(circuit.qubits, rows, rows + unseen, self.precision, budget, hint)

    def states(
        self, task: str, circuit: CompiledCircuit, X: np.ndarray
    ) -> tuple[Any, Callable[[], States]]:
        return self.precision, lambda: Statevectors(circuit, X, self.precision, self.memory)


class Exact(_OnStatevectors):
    def __init__(self, precision: Precision = "double", memory: float | None = None) -> None:
        super().__init__(shots=None, seed=0)
        self.precision, self.memory = precision, memory


class Shots(_OnStatevectors):
    def __init__(
        self,
        shots: ShotCount = 1024,
        seed: int = 42,
        precision: Precision = "double",
        memory: float | None = None,
    ) -> None:
        super().__init__(shots, seed)
        self.precision, self.memory = precision, memory
