"""The compile step that the statevector and the MPS simulator share."""

from functools import cached_property
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from qksweep.content import Recent, digest
from qksweep.errors import InputError
from qksweep.simulate.angles import Angles
from qksweep.simulate.gates import fuse, lower
from qksweep.simulate.program import Program

_programs: Recent[Program] = Recent(16)


def require_circuit(circuit: object) -> None:
    if not isinstance(circuit, QuantumCircuit) or not circuit.num_qubits:
        raise InputError(
            f"A feature map must be a QuantumCircuit with qubits, not {type(circuit).__name__}."
        )


class CompiledCircuit:
    """A unitary circuit as fused gates, ready for any number of rows."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        require_circuit(circuit)
        self.circuit = circuit
        self.qubits: int = circuit.num_qubits
        self.inputs: int = circuit.num_parameters
        self.angles = Angles(circuit.parameters)
        self.gates = fuse(lower(circuit, range(self.qubits), self.angles))

    def __deepcopy__(self, memo: dict) -> "CompiledCircuit":
        return self  # immutable, so scikit-learn's clone need not compile again

    def __reduce__(self) -> tuple:
        return CompiledCircuit, (self.circuit,)

    @cached_property
    def key(self) -> str:
        """A hash of what the circuit does. Names and labels do not enter it."""
        hashes = {
            matrix: digest(list(matrix.terms), np.round(list(matrix.terms.values()), 14) + 0.0)
            for matrix in {gate.matrix for gate in self.gates}
        }
        gates = [(gate.qubits, hashes[gate.matrix]) for gate in self.gates]
        return digest(self.qubits, self.inputs, self.angles.texts, gates)

    @cached_property
    def program(self) -> Program:
        return _programs.get(self.key, lambda: Program(self.qubits, self.gates, self.angles))

    def rows(self, X: Any, name: str = "X") -> np.ndarray:
        """`X` as a float matrix with one column for each parameter."""
        rows = np.atleast_2d(X)
        if rows.ndim != 2 or rows.shape[1] != self.inputs:
            raise InputError(
                f"{name} has shape {rows.shape}, but the circuit has {self.inputs} parameters. "
                f"Pass an array of shape (rows, {self.inputs})."
            )
        if not np.iscomplexobj(rows):
            rows = rows.astype(float, copy=False)
            if np.isfinite(rows).all():
                return rows
        raise InputError(f"{name} holds NaN, infinite or complex values. Pass real numbers.")
