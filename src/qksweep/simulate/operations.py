"""Small questions about Qiskit's operations and circuits, and safe ways to rebuild them."""

from collections.abc import Sequence
from typing import Any

from qiskit.circuit import (
    Barrier,
    CircuitError,
    Delay,
    Parameter,
    ParameterExpression,
    ParameterVector,
    QuantumCircuit,
)

MAX_DENSE_QUBITS = 7
IDLE = (Barrier, Delay)


def is_free(value: Any) -> bool:
    return isinstance(value, ParameterExpression) and bool(value.parameters)


def has_inputs(operation: Any) -> bool:
    return any(map(is_free, getattr(operation, "params", ())))


def alone(operation: Any) -> QuantumCircuit:
    circuit = QuantumCircuit(operation.num_qubits)
    circuit.append(operation, circuit.qubits)
    return circuit


def synthesised(operation: Any) -> QuantumCircuit | None:
    """What Qiskit's transpiler makes of the operation, or None if it has no method for it."""
    from qiskit.transpiler.passes import HighLevelSynthesis

    circuit = HighLevelSynthesis(qubits_initially_zero=False)(alone(operation))
    unchanged = any(item.operation == operation for item in circuit.data)
    return None if unchanged else circuit


def renamed(
    circuit: QuantumCircuit, old: Sequence[Parameter], new: Sequence[Parameter]
) -> QuantumCircuit:
    """A copy with `new` in place of `old`, even where the two share names."""
    try:
        return circuit.assign_parameters(dict(zip(old, new, strict=True)))
    except CircuitError:  # Qiskit replaces them one by one in a global phase, and the names clash
        between = ParameterVector("qksweep_renaming", len(old))
        halfway = circuit.assign_parameters(dict(zip(old, between, strict=True)))
        return halfway.assign_parameters(dict(zip(between, new, strict=True)))
