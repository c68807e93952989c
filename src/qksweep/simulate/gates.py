"""Lower a Qiskit circuit to constant gates and rotations, and fuse neighbouring ones."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import AnnotatedOperation, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator, Pauli

from qksweep.errors import InputError
from qksweep.simulate.angles import Angles
from qksweep.simulate.definitions import definition
from qksweep.simulate.evolutions import commutes, hamiltonian
from qksweep.simulate.operations import IDLE, MAX_DENSE_QUBITS, has_inputs, is_free
from qksweep.simulate.waves import WaveMatrix, on_pair, product, without_global_phase

MAX_WAVES = 64  # past this, evaluating a fused gate costs more than fusing saves

# Each is exp(-iθP/2) up to a global phase, which no fidelity depends on.
_ROTATIONS = {
    "rx": "X",
    "ry": "Y",
    "rz": "Z",
    "p": "Z",
    "u1": "Z",
    "rxx": "XX",
    "ryy": "YY",
    "rzz": "ZZ",
    "rzx": "XZ",
}


class Gate(NamedTuple):
    qubits: tuple[int, ...]  # the first is the matrix's lowest bit, as in Qiskit
    matrix: WaveMatrix


def lower(circuit: QuantumCircuit, wires: Sequence[int], angles: Angles) -> Iterator[Gate]:
    wire = dict(zip(circuit.qubits, wires, strict=True))
    for instruction in circuit.data:
        operation, qubits = instruction.operation, tuple(wire[q] for q in instruction.qubits)
        standard = instruction.is_standard_gate()  # a user's own gate may also be named "rx"
        if not qubits or (not standard and isinstance(operation, IDLE)):
            continue  # a gate on no qubits is a global phase
        if standard and operation.name in _ROTATIONS:
            yield Gate(qubits, _rotation(operation.name, operation.params[0], angles))
        elif standard and operation.name == "u":
            theta, phi, lam = operation.params
            for axis, angle in (("rz", lam), ("ry", theta), ("rz", phi)):
                yield Gate(qubits, _rotation(axis, angle, angles))
        elif (matrix := _whole_matrix(operation, angles)) is not None:
            yield Gate(qubits, matrix)
        else:
            yield from lower(definition(operation), qubits, angles)


def fuse(gates: Iterable[Gate]) -> list[Gate]:
    """Multiply each run on one qubit, and each run on one pair, into a single gate.

    One-qubit gates join a pair's run only when they lie inside it. CX-P-CX thus becomes a diagonal
    gate, and the Hadamards around it do not spoil that.
    """
    fused: list[Gate | None] = []
    closed: dict[int, int] = {}  # qubit -> place in `fused` of its last multi-qubit gate
    waiting: dict[int, WaveMatrix] = {}  # qubit -> its one-qubit gates since then

    def flush(qubit: int) -> None:
        if qubit in waiting:
            fused.append(Gate((qubit,), waiting.pop(qubit)))
            closed.pop(qubit, None)

    for gate in gates:
        first, last = gate.qubits[0], gate.qubits[-1]
        if len(gate.qubits) == 1:
            if first in waiting and len(waiting[first].terms) > MAX_WAVES:
                flush(first)
            earlier = waiting.get(first)
            waiting[first] = product(gate.matrix, earlier) if earlier else gate.matrix
            continue
        same_run = len(gate.qubits) == 2 and closed.get(first, -1) == closed.get(last, -2)
        run = fused[closed[first]] if same_run else None
        inside = [Gate((q,), waiting[q]) for q in gate.qubits if q in waiting]
        if run and len(run.qubits) == 2 and _waves([run, *inside, gate]) <= MAX_WAVES:
            fused[closed[first]] = None
            gate = _join(run, [*inside, gate])
            waiting.pop(first, None)
            waiting.pop(last, None)
        for qubit in gate.qubits:
            flush(qubit)
        closed.update(dict.fromkeys(gate.qubits, len(fused)))
        fused.append(gate)
    for qubit in sorted(waiting):
        flush(qubit)
    plain = (Gate(gate.qubits, without_global_phase(gate.matrix)) for gate in fused if gate)
    return [gate for gate in plain if not _is_identity(gate.matrix)]


def _waves(gates: list[Gate]) -> int:
    return int(np.prod([len(gate.matrix.terms) for gate in gates]))


def _join(run: Gate, later: list[Gate]) -> Gate:
    matrix = run.matrix
    for gate in later:
        places = tuple(map(run.qubits.index, gate.qubits))
        matrix = product(on_pair(gate.matrix, places), matrix)
    return Gate(run.qubits, matrix)


@lru_cache(4096)
def _is_identity(matrix: WaveMatrix) -> bool:
    return all(map(matrix.leaves_alone, range(len(matrix.pattern))))


def _rotation(name: str, angle: Any, angles: Angles) -> WaveMatrix:
    if is_free(angle):
        return _free_rotation(name, angles.number(angle))
    waves = _free_rotation(name, 0).terms.items()
    return _constant(sum(np.exp(1j * f[0][1] * float(angle)) * m for f, m in waves))


@lru_cache(4096)
def _free_rotation(name: str, angle: int) -> WaveMatrix:
    pauli = Pauli(_ROTATIONS[name]).to_matrix()
    eye = np.eye(len(pauli))
    return WaveMatrix({((angle, -0.5),): (eye + pauli) / 2, ((angle, 0.5),): (eye - pauli) / 2})


def _constant(matrix: Any) -> WaveMatrix:
    return _constant_from_bytes(np.asarray(matrix, complex).tobytes(), len(matrix))


@lru_cache(1024)
def _constant_from_bytes(data: bytes, size: int) -> WaveMatrix:
    return WaveMatrix.sum_of([((), np.frombuffer(data, complex).reshape(size, size))])


def _whole_matrix(operation: Any, angles: Angles) -> WaveMatrix | None:
    """The operation's matrix, or None where its definition is exact and serves better."""
    if isinstance(operation, PauliEvolutionGate):
        return _evolution(operation, angles)
    if has_inputs(operation):
        return None
    small = operation.num_qubits <= (MAX_DENSE_QUBITS if operation.name == "unitary" else 2)
    has_matrix = hasattr(operation, "__array__") or isinstance(operation, AnnotatedOperation)
    if not (small and has_matrix):
        return None
    try:
        return _constant(Operator(operation).data)
    except (QiskitError, AttributeError):  # its base has no matrix, which `definition` explains
        return None


def _evolution(operation: Any, angles: Angles) -> WaveMatrix | None:
    """exp(-itH) itself: Qiskit's definition is a Trotter step, exact only if the terms commute."""
    H = hamiltonian(operation)
    if commutes(H):
        return None
    if H.num_qubits > MAX_DENSE_QUBITS:
        raise InputError(
            f"A PauliEvolutionGate with non-commuting terms spans {H.num_qubits} qubits, and the "
            f"limit is {MAX_DENSE_QUBITS}. To use its Trotter steps, pass "
            "qiskit.transpile(circuit, basis_gates=['u', 'cx'])."
        )
    energies, vectors = np.linalg.eigh(H.to_matrix())
    if not is_free(operation.time):
        phases = np.exp(-1j * energies * float(operation.time))
        return _constant((vectors * phases) @ vectors.conj().T)
    time = angles.number(operation.time)
    return WaveMatrix.sum_of(
        (((time, -float(energy)),), np.outer(vector, vector.conj()))
        for energy, vector in zip(energies, vectors.T, strict=True)
    )
