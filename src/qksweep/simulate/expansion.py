"""Replace some of a circuit's operations by their definitions, at every depth."""

from collections.abc import Callable
from typing import Any

from qiskit.circuit import QuantumCircuit

from qksweep.simulate.definitions import definition
from qksweep.simulate.operations import IDLE


def expanded(
    circuit: QuantumCircuit, replace: Callable[[Any], bool], trotterise: bool = False
) -> QuantumCircuit:
    """The same circuit up to a global phase, or its Trotter steps, with the same parameters.

    `replace` is asked about each operation but the standard gates, barriers and delays.
    """
    result = circuit.copy_empty_like()

    def append(part: QuantumCircuit, wires: list[int]) -> None:
        for item in part.data:
            operation, on = item.operation, [wires[part.find_bit(q).index] for q in item.qubits]
            if item.is_standard_gate() or isinstance(operation, IDLE) or not replace(operation):
                result.append(operation, on, item.clbits)
            elif on:
                append(definition(operation, trotterise), on)

    append(circuit, list(range(circuit.num_qubits)))
    for parameter in set(circuit.parameters) - set(result.parameters):
        result.global_phase += parameter  # it has no effect, but keeps its column
    return result
