"""What is measured of a feature map on a device, compiled for density matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qksweep.backends.ibm.circuits import in_sequence, transpile_for
from qksweep.backends.ibm.services import Local
from qksweep.backends.noisy.calibration import Calibrated
from qksweep.simulate import channels, density
from qksweep.simulate.channels import NoisyGate
from qksweep.simulate.lanes import from_lanes
from qksweep.simulate.operations import is_free
from qksweep.simulate.processor import Processor
from qksweep.simulate.program import Program


@dataclass(frozen=True)
class Placement:
    """Everything besides the circuit that decides which gates run on which qubits."""

    device: str | None = None
    optimization_level: int = 2
    transpiler_seed: int = 0
    layout: list[int] | None = None


class OnDevice:
    """A feature map, transpiled for one kind of measurement."""

    def __init__(self, circuit: QuantumCircuit, placement: Placement) -> None:
        self.circuit, self.placement = circuit, placement
        self.device = Local().device(placement.device, circuit.num_qubits)

    def __deepcopy__(self, memo: dict) -> "OnDevice":
        return self  # immutable

    def __reduce__(self) -> tuple:
        return type(self), (self.circuit, self.placement)

    @property
    def qubits(self) -> int:
        """How many are simulated: the map's own, and any that routing passes through."""
        return len(self._calibrated.physical)

    @cached_property
    def metrics(self) -> dict[str, float]:
        return {
            "circuit_depth": self.transpiled.depth(),
            "two_qubit_gates": sum(len(gate.qubits) == 2 for gate in self._calibrated.gates),
            "simulated_qubits": self.qubits,
        }

    @property
    def layout(self) -> list[int]:
        """The physical qubit on which each of the map's qubits starts."""
        return list(self.transpiled.layout.initial_index_layout(filter_ancillas=True))

    def _transpile(self, circuit: QuantumCircuit) -> None:
        level, seed = self.placement.optimization_level, self.placement.transpiler_seed
        self.transpiled = transpile_for(self.device, circuit, level, seed, self.placement.layout)
        self._calibrated = Calibrated(self.device, self.transpiled)


class Fidelity(OnDevice):
    """U(x) and then U(y)†, cut in two: the chance of reading all zeros is Tr(M(y) ρ(x)).

    It is the circuit that `ibm` sends, unless the transpiler has put a gate of y before one of x.
    Then a `barrier` between U(x) and U(y)† keeps them apart.
    """

    def __init__(self, circuit: QuantumCircuit, placement: Placement) -> None:
        super().__init__(circuit, placement)
        self.barrier = not self._cut_after(circuit)
        if self.barrier:
            fenced = circuit.copy()
            fenced.barrier()
            if not self._cut_after(fenced):
                raise RuntimeError("The transpiler has moved a gate across a barrier.")

    @cached_property
    def states(self) -> Program:
        """x -> ρ(x)"""
        return channels.forward(self.qubits, self._early, self._x)

    @cached_property
    def effects(self) -> Program:
        """y -> M(y)"""
        measured = self._calibrated.measured
        chances = np.ones((self.qubits, 2))  # a qubit that is not measured may end in any state
        chances[measured] = self._calibrated.reads_zero[measured]
        return channels.backward(chances, self._late, self._y)

    def _cut_after(self, first: QuantumCircuit) -> bool:
        """The late gates are those of y, and all that follow them. False if one depends on x."""
        whole = in_sequence(first, self.circuit, list(range(first.num_qubits)), undo=True)
        self._transpile(whole)
        parameters, inputs = list(whole.parameters), first.num_parameters
        self._x, self._y = parameters[:inputs], parameters[inputs:]
        self._early: list[NoisyGate] = []
        self._late: list[NoisyGate] = []
        reached: set[int] = set()
        for gate in self._calibrated.gates:
            if reached.isdisjoint(gate.qubits) and _parameters(gate).isdisjoint(self._y):
                self._early.append(gate)
            else:
                self._late.append(gate)
                reached.update(gate.qubits)
        return all(_parameters(gate).isdisjoint(self._x) for gate in self._late)


class Tomography(OnDevice):
    """U(x), and then every qubit measured along X, along Y or along Z."""

    def __init__(self, circuit: QuantumCircuit, placement: Placement) -> None:
        super().__init__(circuit, placement)
        measured = QuantumCircuit(circuit.num_qubits).compose(circuit)
        measured.measure_all()  # its barrier keeps the last phases, which X and Y depend on
        self._transpile(measured)

    def bloch_vectors(self, X: np.ndarray, spare: int, on: Processor) -> np.ndarray:
        """P(0) - P(1), with shape (rows, the map's qubits, 3)."""
        reduced = density.one_qubit_states(self._states, X, self._calibrated.measured, spare, on)
        zero = np.einsum("qae,rqe->rqa", self._effects.conj(), reduced).real
        return 2 * zero - 1

    def turn(self, axis: str) -> QuantumCircuit:
        """The device's gates that bring `axis` to Z, on the qubits where the map ends."""
        turn = QuantumCircuit(self.circuit.num_qubits)
        if axis == "X":
            turn.h(turn.qubits)
        if axis == "Y":
            turn.sx(turn.qubits)
        turn.measure_all()
        ends = [self._calibrated.physical[qubit] for qubit in self._calibrated.measured]
        return transpile_for(self.device, turn, 1, 0, ends)

    @cached_property
    def _states(self) -> Program:
        return channels.forward(self.qubits, self._calibrated.gates, list(self.circuit.parameters))

    @cached_property
    def _effects(self) -> np.ndarray:
        """For each qubit and axis, the 2 x 2 matrix M with P(0) = Tr(Mρ), as a vector."""
        effects = np.empty((self.circuit.num_qubits, 3, 4), complex)
        for column, axis in enumerate("XYZ"):
            turn = Calibrated(self.device, self.turn(axis))
            for row, qubit in enumerate(turn.measured):
                own = [gate._replace(qubits=(0,)) for gate in turn.gates if qubit in gate.qubits]
                program = channels.backward(turn.reads_zero[[qubit]], own, [])
                effects[row, column] = from_lanes(program.states(np.empty((1, 0))))[0]
        return effects


def _parameters(gate: NoisyGate) -> set[Parameter]:
    free = filter(is_free, gate.operation.params)
    return {parameter for angle in free for parameter in angle.parameters}
