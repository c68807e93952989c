"""A user's circuit from a QPY or OpenQASM 3 file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qiskit import qasm3, qpy
from qiskit.circuit import AnnotatedOperation, Gate, Instruction, ParameterVector, QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping

from qksweep.errors import InputError
from qksweep.maps.weights import Names, in_natural_order, weights_of, with_weights
from qksweep.simulate.expansion import expanded
from qksweep.simulate.operations import has_inputs, renamed
from qksweep.spec.declaration import declare

_SAVE_PLAIN = "save qiskit.transpile(circuit, basis_gates=['u', 'cx']) in its place"


def _unset(options: Mapping[str, Any]) -> list[str]:
    """A file without weights keeps the identity that it has in stored studies."""
    return [] if options.get("weights") else ["map.weights"]


@declare(operational=("path",), by_content=True, ignores=_unset)
def from_file(path: str | None = None, weights: Names | None = None) -> QuantumCircuit:
    """Feature i binds the i-th parameter in natural order: x2 comes before x10.

    The parameters that `weights` names are left out of that order, and keep their names.
    """
    file = None if path is None else Path(path).expanduser()
    if file is None or not file.is_file():
        raise InputError(f"map=file needs map.path to be a .qpy or .qasm file, not {path}.")
    try:
        circuits = _read_qpy(file) if file.suffix.lower() == ".qpy" else [_read_qasm(file)]
    except InputError:
        raise
    except Exception as error:  # the parsers have many kinds
        raise InputError(
            f"Cannot read {path} as QPY (.qpy) or OpenQASM 3: {type(error).__name__}: {error}. "
            f"Qiskit cannot read every gate that it writes. If it wrote this file, {_SAVE_PLAIN}."
        ) from None
    if len(circuits) != 1:
        raise InputError(f"{path} holds {len(circuits)} circuits. Save one circuit to a file.")
    circuit = with_weights(circuits[0], weights)
    order = in_natural_order(set(circuit.parameters) - set(weights_of(circuit)))
    features = ParameterVector("feature" if weights else "x", len(order))
    return renamed(circuit, order, features)


def _read_qpy(file: Path) -> list[QuantumCircuit]:
    with file.open("rb") as stream:
        circuits = qpy.load(stream)
    return [
        expanded(circuit, _hides_parameters) if _any_hidden(circuit) else circuit
        for circuit in circuits
    ]


def _hides_parameters(operation: Any) -> bool:
    """An annotated operation comes back from QPY with parameters that its circuit cannot bind."""
    if isinstance(operation, AnnotatedOperation):
        return has_inputs(operation) or _hides_parameters(operation.base_op)
    return type(operation) in (Gate, Instruction) and _any_hidden(operation.definition)


def _any_hidden(circuit: QuantumCircuit | None) -> bool:
    if circuit is None:
        return False
    own = (item.operation for item in circuit.data if not item.is_standard_gate())
    return any(map(_hides_parameters, own))


def _read_qasm(file: Path) -> QuantumCircuit:
    text = file.read_text("utf-8-sig")
    _require_faithful_export(text, file)
    return qasm3.loads(text)


def _require_faithful_export(text: str, file: Path) -> None:
    """Qiskit's exporter writes a gate's body in terms of the inputs, and yet passes it its angles.

    A gate at the angle 2x is then read back at 4x. The exporter is known by its qubits' names.
    """
    inputs = set(re.findall(r"^input \S+ (\w+);", text, re.MULTILINE))
    for name, declared in re.findall(r"^gate (\w+)\((.*)\) _gate_q_0", text, re.MULTILINE):
        names = declared.split(", ")
        if not inputs.issuperset(names) or name in get_standard_gate_name_mapping():
            continue
        for passed in re.findall(rf"^ *{name}\((.*)\) ", text, re.MULTILINE):
            if passed != declared:
                raise InputError(
                    f"{file} defines {name}({declared}) and calls {name}({passed}). Qiskit's "
                    "exporter writes such gates wrongly, so this is not the saved circuit. "
                    f"Use QPY, or {_SAVE_PLAIN}."
                )
