"""The peer simulators. Each is compiled once and returns a function from rows to states.

They get each circuit in its cheapest form: one RZZ for CX-P-CX, and one 4 x 4 matrix for a
Heisenberg bond. Angles are evaluated for all rows in NumPy.
"""

import mmap
import multiprocessing
import os
from itertools import combinations

import numpy as np

STEPS = 40
SWAP = np.eye(4)[[0, 2, 1, 3]]


def layout(name, features):
    """(qubits, gates, rows -> angles). A gate is (kind, qubits, angle column or constants)."""
    if name == "heisenberg":
        draws = np.random.default_rng(42).random((features + 1, 2))
        start = [
            ("u", (q,), (np.arccos(1 - 2 * h), 2 * np.pi * t)) for q, (h, t) in enumerate(draws)
        ]
        step = [("bond", (q, q + 1), q) for q in range(features)]
        return features + 1, start + step * STEPS, lambda X: 2 * X / STEPS
    pairs = list(combinations(range(features), 2))
    i, j = np.array(pairs).T
    centre = np.pi if name == "zz" else 0
    layer = [("h", (q,), None) for q in range(features)]
    layer += [("rz", (q,), q) for q in range(features)]
    layer += [("rzz", pair, features + k) for k, pair in enumerate(pairs)]
    return (
        features,
        layer * 2,
        lambda X: 2 * np.hstack([X, (centre - X[:, i]) * (centre - X[:, j])]),
    )


def bond(angle, xp=np):
    """RXX RYY RZZ at one angle, up to a global phase."""
    return xp.cos(angle) * np.eye(4) - 1j * xp.sin(angle) * SWAP


def qulacs(name, features, processes=False, block=0):
    """Threads inside each state, or one process a core. `block` fuses gates on that many qubits."""
    if processes:
        os.environ["QULACS_NUM_THREADS"] = "1"
    from qulacs import ParametricQuantumCircuit, QuantumCircuit, QuantumState, gate
    from qulacs.circuit import QuantumCircuitOptimizer

    qubits, gates, angles_of = layout(name, features)
    template = ParametricQuantumCircuit(qubits)
    for kind, on, constants in gates:
        if kind == "h":
            template.add_H_gate(*on)
        elif kind == "u":
            template.add_U3_gate(*on, *constants, 0)
        elif kind == "rz":
            template.add_parametric_RZ_gate(*on, 0)
        elif kind == "rzz":
            template.add_parametric_multi_Pauli_rotation_gate(on, [3, 3], 0)
    columns = [column for kind, _, column in gates if kind in ("rz", "rzz")]

    def fill(angles, out):
        state = QuantumState(qubits)
        for row, target in zip(angles, out, strict=True):
            state.set_zero_state()
            for k, angle in enumerate((-row[columns]).tolist()):
                template.set_parameter(k, angle)
            template.update_quantum_state(state)
            if name == "heisenberg":
                step = QuantumCircuit(qubits)
                for q, angle in enumerate(row):
                    step.add_gate(gate.DenseMatrix([q, q + 1], bond(angle)))
                if block:
                    QuantumCircuitOptimizer().optimize(step, block)
                for _ in range(STEPS):
                    step.update_quantum_state(state)
            target[:] = state.get_vector()

    def states(X):
        angles, shape = angles_of(X), (len(X), 2**qubits)
        if not processes:
            fill(angles, out := np.empty(shape, complex))
            return out
        out = np.frombuffer(mmap.mmap(-1, 16 * shape[0] * shape[1]), complex).reshape(shape)
        shares = zip(*(np.array_split(a, os.cpu_count()) for a in (angles, out)), strict=True)
        workers = [multiprocessing.get_context("fork").Process(target=fill, args=s) for s in shares]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        return out

    return states


def aer(name, features):
    from qiskit.circuit import ParameterVector, QuantumCircuit
    from qiskit_aer import AerSimulator

    qubits, gates, angles_of = layout(name, features)
    theta = ParameterVector("theta", angles_of(np.zeros((1, features))).shape[1])
    circuit = QuantumCircuit(qubits)
    for kind, on, column in gates:
        if kind in ("h", "u"):
            getattr(circuit, kind)(*([] if kind == "h" else [*column, 0]), *on)
        else:
            for rotation in ("rxx", "ryy", "rzz") if kind == "bond" else (kind,):
                getattr(circuit, rotation)(theta[column], *on)
    circuit.save_statevector()
    simulator = AerSimulator(
        method="statevector", runtime_parameter_bind_enable=True, max_parallel_experiments=0
    )

    def states(X):
        binds = dict(zip(theta, angles_of(X).T.tolist(), strict=True))
        result = simulator.run(circuit, parameter_binds=[binds], shots=1).result()
        return np.array([result.data(i)["statevector"].data for i in range(len(X))])

    return states


def pennylane(name, features):
    import jax
    import pennylane as qml

    jax.config.update("jax_enable_x64", True)
    qubits, gates, angles_of = layout(name, features)

    @qml.qnode(qml.device("default.qubit", wires=qubits), interface="jax", diff_method=None)
    def circuit(angles):
        for kind, on, column in gates:
            if kind == "h":
                qml.Hadamard(on)
            elif kind == "u":
                qml.U3(*column, 0, on)
            elif kind == "bond":
                qml.QubitUnitary(bond(angles[column], jax.numpy), on)
            else:
                (qml.RZ if kind == "rz" else qml.IsingZZ)(angles[column], on)
        return qml.state()

    batched = jax.jit(jax.vmap(circuit))
    size = 1000 if qubits <= 8 else 40 if qubits <= 14 else 8  # batches that stay in cache

    def states(X):
        batches = np.split(np.resize(X, (-(-len(X) // size) * size, features)), -(-len(X) // size))
        return np.concatenate([batched(angles_of(batch)) for batch in batches])[: len(X)]

    return states


def hermitian_product(states):
    from scipy.linalg.blas import zherk

    upper = zherk(1.0, states.T, trans=2)
    K = upper.real**2 + upper.imag**2
    K = K + K.T
    np.fill_diagonal(K, 1)
    return K


def general_product(states):
    overlaps = states.conj() @ states.T
    return overlaps.real**2 + overlaps.imag**2
