"""Apply an annotated operation's inverses, whole powers and controls, without approximating."""

from typing import Any, NamedTuple

from qiskit.circuit import AnnotatedOperation, ControlModifier, InverseModifier, QuantumCircuit
from qiskit.circuit.library import GlobalPhaseGate, PauliEvolutionGate, UnitaryGate
from qiskit.quantum_info import Operator

from qksweep.simulate.operations import IDLE, MAX_DENSE_QUBITS


class _Step(NamedTuple):
    gate: Any
    qubits: list[int]
    modifiers: tuple = ()

    def inverted(self) -> "_Step":
        return _Step(self.gate, self.qubits, (*self.modifiers, InverseModifier()))

    def controlled(self, control: ControlModifier) -> "_Step":
        added = control.num_ctrl_qubits  # they come first, as in Qiskit
        qubits = [*range(added), *(qubit + added for qubit in self.qubits)]
        return _Step(self.gate, qubits, (*self.modifiers, control))

    def operation(self) -> Any:
        if not self.modifiers:
            return self.gate
        operation = AnnotatedOperation(self.gate, list(self.modifiers))
        if isinstance(self.gate, UnitaryGate) and len(self.qubits) <= MAX_DENSE_QUBITS:
            return UnitaryGate(Operator(operation))  # synthesising it would cost digits
        return operation


def modified(circuit: QuantumCircuit, modifiers: list) -> QuantumCircuit:
    """The circuit under the modifiers, which are handed down to each of its gates."""
    steps = [_Step(GlobalPhaseGate(circuit.global_phase), [])]  # a control makes it observable
    for item in circuit.data:
        if not isinstance(item.operation, IDLE):
            steps.append(_Step(item.operation, [circuit.find_bit(q).index for q in item.qubits]))
    width = circuit.num_qubits
    for modifier in modifiers:
        if isinstance(modifier, ControlModifier):
            steps = [step.controlled(modifier) for step in steps]
            width += modifier.num_ctrl_qubits
            continue
        if _power(modifier) < 0:
            steps = [step.inverted() for step in reversed(steps)]
        steps = steps * abs(_power(modifier))
    result = QuantumCircuit(width)
    for step in steps:
        result.append(step.operation(), step.qubits)
    return result


def modified_evolution(gate: PauliEvolutionGate, modifiers: list) -> PauliEvolutionGate:
    """Powers multiply the time, and a control multiplies the Hamiltonian by a projector."""
    for modifier in modifiers:
        if not isinstance(modifier, ControlModifier):
            gate = gate.power(_power(modifier))
        elif modifier.num_ctrl_qubits:
            gate = gate.control(modifier.num_ctrl_qubits, ctrl_state=modifier.ctrl_state)
    return gate


def _power(modifier: Any) -> int:
    return -1 if isinstance(modifier, InverseModifier) else int(modifier.power)
