"""One alignment step against PennyLane under JAX and sQUlearn, and a whole fit against Qiskit's.

A step is the centred alignment of 200 rows and its gradient by all weights of `map=reuploading`,
with one qubit for each feature and three repetitions, in double precision. Each time is the best of
several, and leaves out compiling. Every peer's answer is checked against ours.
"""

import argparse
import time
from itertools import pairwise

import numpy as np

from qksweep import AlignedQuantumSVC, feature_map
from qksweep.maps.weights import compile_map, weights_of
from qksweep.models.alignment import Alignment
from qksweep.resources import one_thread_pool
from qksweep.simulate.kernel_gradient import fidelity_gradient

ROWS, REPS = 200, 3
TARGETS = {6: 3, 12: 5}  # qubits -> how many times faster than the best peer
EDGES = [[0, 2], [3, 4], [2, 5], [1, 4], [2, 3], [4, 6]]


def fastest(work, seconds=2.0):
    """(the shortest time, the result), from a first call and then for about `seconds`."""
    result, times, end = work(), [], None
    while end is None or time.perf_counter() < end:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        end = end or start + seconds
    return min(times), result


def centred_alignment(K, y, xp=np):
    K, y = K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean(), y - y.mean()
    return y @ K @ y / (xp.sqrt((K * K).sum()) * (y @ y))


def pennylane(X, y, fused):
    """jit, grad and vmap on states. `fused` multiplies each qubit's rotations into one gate."""
    import jax
    import jax.numpy as jnp
    import pennylane as qml

    jax.config.update("jax_enable_x64", True)
    qubits = X.shape[1]

    @qml.qnode(qml.device("default.qubit", wires=qubits), interface="jax", diff_method="backprop")
    def state(x, weights):
        for layer, of_layer in enumerate(weights.reshape(REPS, qubits, 3)):
            for pair in pairwise(range(qubits)) if layer else ():
                qml.CZ(pair)
            for qubit, (a, b, c) in enumerate(of_layer):
                turns = [(qml.RY, a), (qml.RZ, b), (qml.RX, c * x[qubit])]
                if fused:
                    A, B, C = (gate.compute_matrix(angle) for gate, angle in turns)
                    qml.QubitUnitary(C @ B @ A, qubit)
                else:
                    for gate, angle in turns:
                        gate(angle, qubit)
        return qml.state()

    def alignment(weights, X, y):
        states = jax.vmap(state, (0, None))(X, weights)
        overlaps = states.conj() @ states.T
        return centred_alignment(overlaps.real**2 + overlaps.imag**2, y, jnp)

    step, X, y = jax.jit(jax.value_and_grad(alignment)), jnp.asarray(X), jnp.asarray(y, float)
    return lambda weights: jax.block_until_ready(step(weights, X, y))


def squlearn(X, y):
    """The alignment alone, on qulacs statevectors."""
    from qiskit.circuit import ParameterVector
    from squlearn import Executor
    from squlearn.encoding_circuit import QiskitEncodingCircuit
    from squlearn.kernel import FidelityKernel

    circuit = feature_map("reuploading", X.shape[1], qubits=X.shape[1], reps=REPS)
    weights = weights_of(circuit)
    circuit.assign_parameters(
        dict(zip(weights, ParameterVector("p", len(weights)), strict=True)), inplace=True
    )
    kernel = FidelityKernel(QiskitEncodingCircuit(circuit), Executor("qulacs"))
    kernel.evaluate(X[:2])

    def alignment(weights):
        kernel.assign_parameters(weights)
        return centred_alignment(kernel.evaluate(X), y)

    return alignment


def one_step(qubits):
    rng = np.random.default_rng(0)
    X = 0.3 * rng.normal(size=(ROWS, qubits))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    circuit = compile_map(feature_map("reuploading", qubits, qubits=qubits, reps=REPS), seed=0)
    weights, loss = circuit.values, Alignment(np.eye(2)[y])
    with one_thread_pool():
        ours, (value, gradient) = fastest(
            lambda: fidelity_gradient(circuit.trainable, X, weights, loss)
        )
    print(f"{qubits} qubits, {len(weights)} weights\n  qksweep: {1e3 * ours:.2f} ms", flush=True)

    peers = {}
    for name, fused in (("PennyLane + JAX", False), ("PennyLane + JAX, fused gates", True)):
        step = pennylane(X, y, fused)
        peers[name], theirs = fastest(lambda step=step: step(weights))
        np.testing.assert_allclose([theirs[0], *theirs[1]], [value, *gradient], atol=1e-11)

    # Its statevector kernel has no derivatives, and its other kernel simulates every pair of rows.
    # So its quickest gradient is by forward differences, with one more kernel for each weight.
    alignment, direction = squlearn(X, y), 1e-6 * rng.normal(size=len(weights))
    values, times = [], []
    for point in (weights, weights + direction, weights - direction):  # it caches repeated ones
        start = time.perf_counter()
        values.append(alignment(point))
        times.append(time.perf_counter() - start)
    slope = (values[1] - values[2]) / 2
    np.testing.assert_allclose([values[0], slope], [value, gradient @ direction], rtol=1e-5)
    peers[f"sQUlearn, {len(weights) + 1} x {1e3 * min(times):.0f} ms"] = (len(weights) + 1) * min(
        times
    )

    for name, seconds in peers.items():
        print(f"  {name}: {1e3 * seconds:,.1f} ms, {seconds / ours:,.1f}x")
    print(
        f"  against the best: {min(peers.values()) / ours:.1f}x (target {TARGETS[qubits]}x)",
        flush=True,
    )


def coset_rows(rng, rows):
    """Glick et al.'s task: two cosets of the graph state's stabiliser, with noise on the angles."""
    adjacent = np.zeros((7, 7), int)
    adjacent[tuple(np.transpose(EDGES))] = 1
    y, flips = np.arange(rows) % 2, rng.integers(2, size=(rows, 7))
    phases = (flips @ (adjacent + adjacent.T) + np.outer(y, [1, 0, 0, 1, 0, 0, 1])) % 2
    X = np.pi / 2 * np.stack([flips, phases], axis=2).reshape(rows, 14)
    return X + 0.1 * rng.normal(size=X.shape), y


def whole_fit(rows):
    """Training, then the SVM. Qiskit's trainer gets our loss and steps, by its own SPSA."""
    from qiskit_machine_learning.algorithms import QSVC
    from qiskit_machine_learning.kernels import TrainableFidelityStatevectorKernel
    from qiskit_machine_learning.kernels.algorithms import QuantumKernelTrainer
    from qiskit_machine_learning.optimizers import SPSA
    from qiskit_machine_learning.utils import algorithm_globals
    from qiskit_machine_learning.utils.loss_functions import KernelLoss

    class Misalignment(KernelLoss):
        def evaluate(self, parameter_values, quantum_kernel, data, labels):
            quantum_kernel.assign_training_parameters(parameter_values)
            return -centred_alignment(quantum_kernel.evaluate(data), labels)

    rng = np.random.default_rng(0)
    (X, y), test = coset_rows(rng, rows), coset_rows(rng, 100)
    circuit = feature_map("covariant", 14, edges=EDGES)
    model = AlignedQuantumSVC(circuit, scale=1)
    ours, _ = fastest(lambda: model.fit(X, y))

    algorithm_globals.random_seed = 0
    start = time.perf_counter()
    kernel = TrainableFidelityStatevectorKernel(
        feature_map=circuit, training_parameters=weights_of(circuit)
    )
    trainer = QuantumKernelTrainer(
        quantum_kernel=kernel,
        loss=Misalignment(),
        optimizer=SPSA(maxiter=model.iterations, learning_rate=0.5, perturbation=0.05),
        initial_point=compile_map(circuit, model.seed).values,
    )
    trained = trainer.fit(X, y)
    peer = QSVC(quantum_kernel=trained.quantum_kernel).fit(X, y)
    theirs = time.perf_counter() - start
    print(f"A whole fit: map=covariant on 7 qubits, {rows} rows, {model.iterations} steps")
    for name, seconds, alignment, fitted in (
        ("qksweep", ours, max(model.training_.curve), model),
        ("QuantumKernelTrainer", theirs, -trained.optimal_value, peer),
    ):
        print(
            f"  {name}: {seconds:.3f} s, {seconds / ours:.0f}x; alignment {alignment:.4f}, "
            f"test accuracy {fitted.score(*test):.2f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, nargs="*", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--fit-rows", type=int, default=ROWS, help="0 skips the whole fit")
    arguments = parser.parse_args()
    for count in arguments.qubits:
        one_step(count)
    if arguments.fit_rows:
        whole_fit(arguments.fit_rows)
