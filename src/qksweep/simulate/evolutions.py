"""Gates of the form exp(-itH): when Qiskit's steps for them are exact, and steps that are."""

from itertools import combinations
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Operator, SparsePauliOp
from qiskit.synthesis import LieTrotter, MatrixExponential, QDrift, SuzukiTrotter

from qksweep.errors import InputError
from qksweep.simulate.operations import MAX_DENSE_QUBITS, alone


def hamiltonian(gate: PauliEvolutionGate) -> SparsePauliOp:
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    return SparsePauliOp.sum(
        [
            part if isinstance(part, SparsePauliOp) else SparsePauliOp.from_sparse_observable(part)
            for part in parts
        ]
    )


def commutes(H: SparsePauliOp) -> bool:
    return all(a.commutes(b) for a, b in combinations(H.paulis, 2))


def steps(gate: PauliEvolutionGate, trotterise: bool) -> QuantumCircuit:
    """Exact, whatever the gate's synthesis, unless `trotterise` and its terms do not commute."""
    H = hamiltonian(gate)
    if commutes(H):
        if _is_trotter(gate) or _gives_the_product(gate):
            return gate.definition
        return _product(gate)
    if not trotterise:
        return eigenbasis_steps(H.to_matrix(), gate.time)
    if isinstance(gate.synthesis, QDrift):
        raise InputError(
            "A PauliEvolutionGate has synthesis=QDrift, which draws another circuit every time, so "
            "a device has no one map to measure. Use synthesis=LieTrotter() or SuzukiTrotter()."
        )
    return gate.definition


def synthesis_is_exact(gate: PauliEvolutionGate) -> bool:
    return commutes(hamiltonian(gate)) and (_is_trotter(gate) or _gives_the_product(gate))


def synthesis_is_reversible(gate: PauliEvolutionGate) -> bool:
    """Whether the steps for time -t undo those for t, which is how Qiskit inverts the gate."""
    formula = gate.synthesis
    if synthesis_is_exact(gate):
        return True
    if not (_is_trotter(gate) and formula.order % 2 == 0 and formula.preserve_order):
        return False
    # An even order mirrors its steps, but not the terms inside each operator of a list.
    parts = gate.operator if isinstance(gate.operator, list) else []
    return all(commutes(hamiltonian(PauliEvolutionGate(part))) for part in parts)


def _is_trotter(gate: PauliEvolutionGate) -> bool:
    formula = gate.synthesis
    return type(formula) in (LieTrotter, SuzukiTrotter) and formula.atomic_evolution is None


def _product(gate: PauliEvolutionGate) -> QuantumCircuit:
    """One exponential for each term."""
    return PauliEvolutionGate(gate.operator, gate.time).definition


def _gives_the_product(gate: PauliEvolutionGate) -> bool:
    """Try another synthesis method at one generic time."""
    if gate.num_qubits > MAX_DENSE_QUBITS:
        return False
    if isinstance(gate.synthesis, QDrift) and len(hamiltonian(gate)) > 1:
        return False  # a lucky draw must not decide what the circuit compiles to
    if isinstance(gate.synthesis, MatrixExponential):
        return not gate.is_parameterized() and isinstance(gate.operator, SparsePauliOp)
    point = dict.fromkeys(alone(gate).parameters, 0.73)
    try:
        found = Operator(gate.definition.assign_parameters(point))
    except Exception:  # some methods need a numeric time, and fail in their own ways
        return False
    wanted = Operator(_product(gate).assign_parameters(point, strict=False))
    return np.allclose(found.data, wanted.data, rtol=0, atol=1e-12)


def eigenbasis_steps(H: np.ndarray, time: Any) -> QuantumCircuit:
    """exp(-itH) as V exp(-itD) V†, where the diagonal D is a sum of commuting Z terms."""
    qubits = len(H).bit_length() - 1
    if qubits > MAX_DENSE_QUBITS:
        raise InputError(
            f"A HamiltonianGate with a parameter as its time spans {qubits} qubits, and the limit "
            f"is {MAX_DENSE_QUBITS}. Split it into gates on fewer qubits."
        )
    energies, vectors = np.linalg.eigh(H)
    diagonal = SparsePauliOp.from_operator(np.diag(energies), atol=1e-14, rtol=1e-14)
    circuit = QuantumCircuit(qubits)
    circuit.unitary(vectors.conj().T, circuit.qubits)
    circuit.append(PauliEvolutionGate(diagonal, time), circuit.qubits)
    circuit.unitary(vectors, circuit.qubits)
    return circuit
