"""A user's circuit from a QPY or OpenQASM 3 file."""

import re
from pathlib import Path

from qiskit import qasm3, qpy
from qiskit.circuit import ParameterVector, QuantumCircuit

from qksweep.errors import InputError
from qksweep.spec.declaration import declare


@declare(operational=("path",), by_content=True)
def from_file(path: str | None = None) -> QuantumCircuit:
    """Feature i binds the i-th parameter in natural order: x2 comes before x10."""
    if path is None or not (file := Path(path).expanduser()).is_file():
        raise InputError(f"map=file needs map.path to be a .qpy or .qasm file, not {path}.")
    try:
        if file.suffix.lower() == ".qpy":
            with file.open("rb") as stream:
                circuits = qpy.load(stream)
        else:
            circuits = [qasm3.loads(file.read_text("utf-8-sig"))]
    except Exception as error:  # the parsers have many kinds
        raise InputError(
            f"Cannot read {path} as QPY (.qpy) or OpenQASM 3: {type(error).__name__}: {error}"
        ) from None
    if len(circuits) != 1:
        raise InputError(f"{path} holds {len(circuits)} circuits. Save one circuit to a file.")
    order = sorted(circuits[0].parameters, key=lambda parameter: _natural(parameter.name))
    inputs = ParameterVector("x", len(order))
    return circuits[0].assign_parameters(dict(zip(order, inputs, strict=True)))


def _natural(name: str) -> list[int | str]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]
