"""Backends on the statevector simulator: exact, or with the noise of a finite number of shots."""

import copy
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Protocol

import numpy as np
from annotated_types import Interval

from qksweep.backends.base import Backend, FittedKernel, Sweep
from qksweep.content import Cache, digest
from qksweep.simulate import CompiledCircuit, Statevectors
from qksweep.simulate.accelerator import Accelerator, Machine
from qksweep.simulate.statevector import Precision
from qksweep.spec.declaration import declare
from qksweep.stats.kernels import nearest_psd, off_diagonal

ShotCount = Annotated[int, Interval(ge=1, le=10**9)]


class States(Protocol):
    def gram(self) -> np.ndarray: ...
    def against(self, Y: np.ndarray) -> np.ndarray: ...
    def bloch_vectors(self) -> np.ndarray: ...


def _has_shots(settings: Mapping[str, Any]) -> bool:
    return settings.get("shots") is not None


@declare(seeded=_has_shots)
class Simulated(Backend):
    """With `shots`, every probability p becomes Binomial(shots, p) / shots."""

    def __init__(self, shots: int | None, seed: int, sweep: Sweep | None) -> None:
        super().__init__()
        self.shots, self.sweep = shots, sweep
        self._rng = np.random.default_rng([seed, 1])  # a stream apart from the run's other seeds

    def states(
        self, need: str, circuit: CompiledCircuit, X: np.ndarray
    ) -> tuple[Any, Callable[[], States]]:
        """What identifies the states besides circuit and rows, and how to make them."""
        raise NotImplementedError

    def answered(self, need: str, states: Any) -> None:
        """Called with the states behind each answer."""

    def _name_card(self, machine: Machine) -> None:
        if machine.card:
            self.found.details["card"] = machine.card

    def kernel(self, circuit: CompiledCircuit, X: np.ndarray) -> FittedKernel:
        exact = self._recall("kernel", circuit, X)
        return _Sampled(exact, self) if self.shots else exact

    def bloch_vectors(self, circuit: CompiledCircuit, X: np.ndarray) -> np.ndarray:
        exact = self._recall("bloch_vectors", circuit, X).bloch_vectors()
        if not self.shots:
            return exact
        return 2 * self.estimate((1 + exact) / 2) - 1

    def estimate(self, probabilities: np.ndarray) -> np.ndarray:
        if not self.shots:
            return probabilities
        return self._rng.binomial(self.shots, probabilities.clip(0, 1)) / self.shots

    def _recall(self, need: str, circuit: CompiledCircuit, X: np.ndarray) -> "_Remembered":
        options, make = self.states(need, circuit, X)
        if self.sweep is None:
            return _Remembered(self, need, make(), None)
        # Runs that share a kernel come one after another, so one is enough to keep. Bloch vectors
        # are asked for twice in a run: for the training rows, and for the others.
        key = digest(circuit.key, X, options, self.accelerator)
        keep = 1 if need == "kernel" else 2
        states, answers = self.sweep.cache.get(need, key, lambda: (make(), Cache()), keep)
        return _Remembered(self, need, states, answers)


class _Remembered:
    """One run's view of states, and of `answers` that other runs of its sweep share."""

    def __init__(
        self, backend: Simulated, need: str, states: States, answers: Cache | None
    ) -> None:
        self.backend, self.need, self.states, self.answers = backend, need, states, answers

    def gram(self) -> np.ndarray:
        return self._answer("gram", "", lambda: (self.states.gram(), self.states))

    def bloch_vectors(self) -> np.ndarray:
        return self._answer("bloch", "", lambda: (self.states.bloch_vectors(), self.states))

    def against(self, Y: np.ndarray, needed: Any = None) -> np.ndarray:
        def cross() -> tuple[np.ndarray, States]:
            own = _twin(self.states)  # states tally their error, and Y must not add to theirs
            return own.against(Y), own

        return self._answer("against", digest(Y), cross)

    def _answer(
        self, question: str, key: str, work: Callable[[], tuple[np.ndarray, States]]
    ) -> np.ndarray:
        if self.answers is None:
            values, states = work()
        else:
            shared, states = self.answers.get(question, key, work, keep=1)
            values = shared.copy()
        self.backend.answered(self.need, states)
        return values


def _twin(states: States) -> States:
    """It shares their arrays. `copy.copy` alone would leave out those that are not pickled."""
    twin = copy.copy(states)
    vars(twin).update(vars(states))
    return twin


class _Sampled:
    def __init__(self, exact: _Remembered, backend: Simulated) -> None:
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


def _mps_hint(circuit: CompiledCircuit) -> str:
    if all(max(gate.qubits) - min(gate.qubits) <= 1 for gate in circuit.gates):
        return " Its gates join only neighbours, so backend=mps may do it."
    return " With map.entanglement=linear, backend=mps may do it."


class _OnStatevectors(Simulated):
    serves = frozenset({"kernel", "bloch_vectors", "read_out"})
    precision: Precision
    memory: float | None

    def check(self, need: str, circuit: CompiledCircuit, train: np.ndarray, unseen: int) -> None:
        accelerator: Accelerator = "cpu"
        hint = ""
        if need != "read_out":  # which neither a card nor backend=mps can do
            accelerator, hint = self.accelerator, _mps_hint(circuit)
        states = Statevectors(circuit, train, self.precision, self.memory, accelerator)
        states.room(len(train) + unseen, hint)

    def states(
        self, need: str, circuit: CompiledCircuit, X: np.ndarray
    ) -> tuple[Any, Callable[[], States]]:
        options = (self.precision, self.memory, self.accelerator)
        return self.precision, lambda: Statevectors(circuit, X, *options)

    def answered(self, need: str, states: Statevectors) -> None:
        self._name_card(states.machine)


class Exact(_OnStatevectors):
    def __init__(
        self,
        precision: Precision = "double",
        memory: float | None = None,
        sweep: Sweep | None = None,
        accelerator: Accelerator = "auto",
    ) -> None:
        super().__init__(shots=None, seed=0, sweep=sweep)
        self.precision, self.memory, self.accelerator = precision, memory, accelerator


class Shots(_OnStatevectors):
    def __init__(
        self,
        shots: ShotCount = 1024,
        seed: int = 42,
        precision: Precision = "double",
        memory: float | None = None,
        sweep: Sweep | None = None,
        accelerator: Accelerator = "auto",
    ) -> None:
        super().__init__(shots, seed, sweep)
        self.precision, self.memory, self.accelerator = precision, memory, accelerator
