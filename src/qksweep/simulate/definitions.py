"""Write any Qiskit operation as a circuit of simpler ones, or say why that cannot be done."""

from contextlib import suppress
from typing import Any

import numpy as np
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    Gate,
    PowerModifier,
    QuantumCircuit,
)
from qiskit.circuit.library import (
    HamiltonianGate,
    Initialize,
    PauliEvolutionGate,
    UnitaryGate,
)
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator

from qksweep.errors import InputError
from qksweep.simulate import evolutions
from qksweep.simulate.modifiers import modified, modified_evolution
from qksweep.simulate.operations import MAX_DENSE_QUBITS, alone, has_inputs, synthesised


def definition(operation: Any, trotterise: bool = False) -> QuantumCircuit:
    """A circuit with the operation's matrix, global phase included.

    With `trotterise`, evolutions whose terms do not commute become their synthesis method's steps.
    """
    try:
        return _definition(operation, trotterise)
    except InputError:
        raise
    except Exception as error:  # a gate's own code builds its definition, and may raise anything
        while isinstance(operation, AnnotatedOperation):
            operation = operation.base_op
        if has_inputs(operation):
            raise _needs_numbers(operation) from error
        raise InputError(
            f"Qiskit cannot decompose '{operation.name}' ({type(error).__name__}: {error}). "
            "Write it with standard gates."
        ) from error


def _definition(operation: Any, trotterise: bool) -> QuantumCircuit:
    if isinstance(operation, AnnotatedOperation):
        return _annotated(operation, trotterise)
    if isinstance(operation, PauliEvolutionGate):
        return evolutions.steps(operation, trotterise)
    if isinstance(operation, HamiltonianGate) and has_inputs(operation):
        return evolutions.eigenbasis_steps(*operation.params)
    if isinstance(operation, Initialize):
        raise InputError(
            "The circuit holds 'initialize', which resets its qubits and so is not unitary. "
            "Use circuit.prepare_state in its place."
        )
    if (own := getattr(operation, "definition", None)) is not None:
        return own
    if isinstance(operation, Gate) or not hasattr(operation, "definition"):  # or a Clifford
        if (circuit := synthesised(operation)) is not None:
            return circuit
        if hasattr(operation, "__array__"):
            return alone(_as_matrix(operation))
        raise InputError(
            f"The circuit holds '{operation.name}', a gate with no definition and no matrix. "
            "Set its `definition`, or write it with standard gates."
        )
    raise InputError(
        f"The circuit holds '{operation.name}', which is not a unitary gate with a definition. "
        "Remove measurements, resets and control flow from a feature map."
    )


def _needs_numbers(operation: Any) -> InputError:
    return InputError(
        f"The circuit holds '{operation.name}', which Qiskit can build only once its parameters "
        "are numbers. Let the features enter as the angles of standard gates, such as ry, or as "
        "the time of a PauliEvolutionGate."
    )


def _as_matrix(operation: Any) -> UnitaryGate:
    if has_inputs(operation):
        raise _needs_numbers(operation)
    if operation.num_qubits > MAX_DENSE_QUBITS:
        raise InputError(
            f"The circuit holds '{operation.name}' on {operation.num_qubits} qubits, which is "
            f"known only as a matrix, and the limit for those is {MAX_DENSE_QUBITS}. Write it "
            "with standard gates."
        )
    return UnitaryGate(Operator(operation))


def _annotated(operation: AnnotatedOperation, trotterise: bool) -> QuantumCircuit:
    """Qiskit's synthesis serves, except that it Trotterises evolutions and reorders roots."""
    base, modifiers = operation.base_op, list(operation.modifiers)
    while isinstance(base, AnnotatedOperation):
        base, modifiers = base.base_op, [*base.modifiers, *modifiers]
    operation = AnnotatedOperation(base, modifiers)
    roots = [i for i, m in enumerate(modifiers) if isinstance(m, PowerModifier) and m.power % 1]
    if roots:
        return _with_root(operation, roots[-1])
    # Qiskit looks inside a sub-circuit only to control it.
    controlled = any(isinstance(m, ControlModifier) for m in modifiers)
    stays_closed = type(base) is Gate and not controlled and not trotterise
    if stays_closed or not _holds_evolution(base):
        with suppress(QiskitError):  # the last line then succeeds, or refuses the base by its name
            if (circuit := synthesised(operation)) is not None:
                return circuit
    if isinstance(base, PauliEvolutionGate) and not trotterise:
        return alone(modified_evolution(base, modifiers))
    return modified(definition(base, trotterise), modifiers)


def _with_root(operation: AnnotatedOperation, last: int) -> QuantumCircuit:
    """`last` is the place of the last fractional power among the modifiers."""
    base, modifiers = operation.base_op, operation.modifiers
    if has_inputs(base):
        raise InputError(
            f"The circuit raises '{base.name}', which has parameters, to the power "
            f"{modifiers[last].power}. Use a whole power, or multiply the gate's angle by it."
        )
    head, rest = AnnotatedOperation(base, modifiers[: last + 1]), modifiers[last + 1 :]
    root = _as_matrix(head)
    if not _holds_evolution(base) and all(isinstance(m, ControlModifier) for m in rest):
        found = Operator(synthesised(head)).data
        if np.allclose(found, root.to_matrix(), rtol=0, atol=1e-12):
            return synthesised(operation)
    return modified(alone(root), rest)


def _holds_evolution(operation: Any) -> bool:
    """Whether it holds an evolution that Qiskit's synthesis would approximate, or fail on."""
    if isinstance(operation, AnnotatedOperation):
        return _holds_evolution(operation.base_op)
    if isinstance(operation, PauliEvolutionGate):
        return not evolutions.synthesis_is_exact(operation)
    if isinstance(operation, HamiltonianGate):
        return has_inputs(operation)
    if isinstance(operation, UnitaryGate) or getattr(operation, "definition", None) is None:
        return False
    inside = operation.definition.data
    return any(_holds_evolution(item.operation) for item in inside if not item.is_standard_gate())
