"""The backend `noisy`: what a device would measure, exactly or with shots."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge

from qksweep.backends.base import FittedKernel, Sweep
from qksweep.backends.correction import contrast_of, corrected
from qksweep.backends.ibm.circuits import fingerprint, key_as_measured
from qksweep.backends.noisy.circuits import Fidelity, OnDevice, Placement, Tomography
from qksweep.backends.simulated import ShotCount, Simulated, error_against_exact
from qksweep.content import Cache, digest
from qksweep.simulate import CompiledCircuit, density, fidelity_kernel
from qksweep.simulate.accelerator import Accelerator, Machine
from qksweep.simulate.processor import Processor
from qksweep.stats.kernels import nearest_psd

KEPT_CIRCUITS = 64


class Noisy(Simulated):
    """The transpiled circuit under the gate, relaxation and read-out noise of a fake device."""

    serves = frozenset({"kernel", "bloch_vectors"})
    side_by_side = False

    def __init__(
        self,
        device: str | None = None,
        shots: ShotCount | None = None,
        depolarising_correction: bool = False,
        optimization_level: Literal[0, 1, 2, 3] = 2,
        transpiler_seed: Annotated[int, Ge(0)] = 0,
        layout: list[int] | None = None,
        seed: int = 42,
        memory: float | None = None,
        sweep: Sweep | None = None,
        accelerator: Accelerator = "auto",
    ) -> None:
        super().__init__(shots, seed, sweep)
        layout = None if layout is None else list(layout)
        self.placement = Placement(device, optimization_level, transpiler_seed, layout)
        self.correct, self.memory, self.accelerator = depolarising_correction, memory, accelerator
        self._cache = sweep.cache if sweep else Cache()

    def check(self, need: str, circuit: CompiledCircuit, train: np.ndarray, unseen: int) -> None:
        super().check(need, circuit, train, unseen)
        held = len(train) if need == "kernel" else 0
        others = len(train) + unseen
        machine = Machine(self.accelerator, self.memory)
        _room(machine, circuit, circuit.qubits, held, others)  # before a huge one is transpiled
        qubits = self.on_device(need, circuit).qubits
        hint = ""
        if qubits > circuit.qubits:
            hint = (
                f" Routing adds {qubits - circuit.qubits} to the map's {circuit.qubits} qubits, "
                "and a backend.layout of neighbouring qubits may avoid that."
            )
        _room(machine, circuit, qubits, held, others, hint)

    def identify(self, circuit: CompiledCircuit) -> str:
        return key_as_measured(circuit)

    def on_device(self, need: str, circuit: CompiledCircuit) -> OnDevice:
        """Transpiled and compiled once for a whole sweep."""
        kind = Fidelity if need == "kernel" else Tomography
        key = digest(need, self._identity(circuit))
        return self._cache.get(
            "noisy circuit", key, lambda: kind(circuit.circuit, self.placement), KEPT_CIRCUITS
        )

    def states(
        self, need: str, circuit: CompiledCircuit, X: np.ndarray
    ) -> tuple[Any, Callable[[], Any]]:
        def make() -> _Rows:
            machine = Machine(self.accelerator, self.memory)
            return _Rows(circuit, self.on_device(need, circuit), X, machine)

        return self._identity(circuit), make

    def answered(self, need: str, states: "_Rows") -> None:
        circuit = states.circuit
        self._name_card(states.machine)
        self.found.metrics |= circuit.metrics
        self.found.details |= {"device": circuit.device.name, "layout": circuit.layout}
        if isinstance(circuit, Fidelity):
            self.found.details["barrier"] = circuit.barrier

    def kernel(self, circuit: CompiledCircuit, X: np.ndarray) -> FittedKernel:
        return _Measured(self, circuit, X, self._recall("kernel", circuit, X))

    def _identity(self, circuit: CompiledCircuit) -> list[Any]:
        """Circuits with one `key` make the same states, but other gates bring other noise."""
        return ["noisy", circuit.key, fingerprint(circuit.circuit), asdict(self.placement)]


def _room(
    machine: Machine, map: CompiledCircuit, qubits: int, held: int, others: int, hint: str = ""
) -> tuple[int, Processor]:
    """The bytes that are left to simulate in, and on which processor."""
    on = machine.processor(density.load(qubits, len(map.gates), held, others))
    return density.spare_memory(qubits, held, others, on, hint), on


class _Rows:
    """The device's exact probabilities for the rows `X`. The CPU simulates their M(x) only once."""

    def __init__(self, map: CompiledCircuit, circuit: Any, X: np.ndarray, machine: Machine) -> None:
        self.map, self.circuit, self.X, self.machine = map, circuit, X, machine
        self._effects: np.ndarray | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_effects": None}

    def gram(self) -> np.ndarray:
        return self.against(self.X)

    def against(self, Y: np.ndarray) -> np.ndarray:
        """The chance of reading all zeros after U(y) and U(x)†, with shape (len(Y), len(X))."""
        sizes = (self.circuit.qubits, len(self.X), len(Y))
        if self._effects is None:
            spare, on = _room(self.machine, self.map, *sizes)
            effects = density.real_matrices(self.circuit.effects, self.X, spare, on)
            self._effects = effects if on.keeps_states else None
        else:
            on, effects = self.machine.cpu, self._effects
            spare = density.spare_memory(*sizes, on)
        return density.traces(self.circuit.states, Y, effects, spare, on)

    def bloch_vectors(self) -> np.ndarray:
        spare, on = _room(self.machine, self.map, self.circuit.qubits, 0, len(self.X))
        vectors: np.ndarray = self.circuit.bloch_vectors(self.X, spare, on)
        return vectors


class _Measured:
    """As on hardware, one triangle of the training kernel is measured, mirrored and repaired."""

    def __init__(
        self, backend: Noisy, circuit: CompiledCircuit, X: np.ndarray, chances: FittedKernel
    ) -> None:
        self.backend, self.circuit, self.X, self.chances = backend, circuit, X, chances
        self.contrast = 1.0

    def gram(self) -> np.ndarray:
        metrics = self.backend.found.metrics
        K = self.chances.gram()
        upper = np.triu_indices(len(K))
        K[upper] = self.backend.estimate(K[upper])
        K = np.triu(K) + np.triu(K, 1).T
        diagonal = float(K.diagonal().mean())
        metrics["measured_diagonal"] = diagonal
        if self.backend.correct:
            self.contrast = contrast_of(diagonal, self.circuit.qubits)
        K = nearest_psd(corrected(K, self.X, self.X, self.contrast, self.circuit.qubits))
        exact = fidelity_kernel(self.circuit, self.X, accelerator="cpu")  # trifling beside noise
        metrics |= error_against_exact(K, exact)
        return K

    def against(self, Y: np.ndarray, needed: np.ndarray) -> np.ndarray:
        K = self.backend.estimate(self.chances.against(Y, needed))
        return corrected(K, Y, self.X, self.contrast, self.circuit.qubits)
