import tracemalloc

import numpy as np
import pytest
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp
from support import qiskit_kernel, random_circuit

from qksweep import InputError, feature_map, fidelity_kernel
from qksweep.maps.weights import compile_map
from qksweep.models.alignment import Alignment
from qksweep.simulate import CompiledCircuit, loops
from qksweep.simulate.kernel_gradient import fidelity_gradient, gradient_bytes
from qksweep.simulate.weighted import TrainableCircuit

STEP = 1e-6


def require_finite_differences(circuit, columns, X, kernel):
    """For the loss Σ W ∘ K², where `columns` of X are replaced by weights."""
    rng = np.random.default_rng(0)
    W = rng.normal(size=(len(X), len(X)))
    W, weights = W + W.T, rng.uniform(0.2, 0.9, len(columns))

    def loss_at(values):
        rows = X.copy()
        rows[:, columns] = values
        return (W * kernel(rows) ** 2).sum()

    trainable = TrainableCircuit(circuit, [circuit.parameters[i] for i in columns])
    features = np.delete(X, columns, axis=1)
    value, gradient = fidelity_gradient(
        trainable, features, weights, lambda K: ((W * K**2).sum(), 2 * W * K)
    )
    steps = STEP * np.eye(len(columns))
    expected = [(loss_at(weights + step) - loss_at(weights - step)) / (2 * STEP) for step in steps]
    assert np.abs(expected).max() > 1e-3
    assert value == pytest.approx(loss_at(weights), abs=1e-10)
    np.testing.assert_allclose(gradient, expected, atol=1e-6)


@pytest.mark.parametrize("qubits", [1, 2, 3, 4, 5])
def test_gradients_of_random_circuits_agree_with_finite_differences_on_qiskits_states(qubits):
    """Three of six parameters are weights, so gates share them and multiply them by features."""
    rng = np.random.default_rng(qubits)
    circuit, X = random_circuit(rng, qubits, 6, 30), 0.3 * rng.normal(size=(5, 6))
    require_finite_differences(circuit, [4, 0, 3], X, lambda rows: qiskit_kernel(circuit, rows))


def test_gradients_hold_across_tiles_merged_phases_and_blocks_of_rows():
    rng = np.random.default_rng(0)
    circuit = random_circuit(rng, 10, 10, 25)
    circuit.compose(feature_map("iqp", 10).assign_parameters(circuit.parameters), inplace=True)
    compiled = CompiledCircuit(circuit)
    used = {loop for loop, _ in compiled.program.from_zero[1]}
    assert used == {loops.prepare_product, loops.apply_phases, loops.apply_gates}
    X = 0.05 * rng.normal(size=(43, 10))
    require_finite_differences(circuit, [0, 6, 8, 9], X, lambda at: fidelity_kernel(compiled, at))


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_evolutions_and_any_formula_of_weights_are_differentiated():
    circuit, (a, b), (x, y) = QuantumCircuit(2), ParameterVector("w", 2), ParameterVector("x", 2)
    circuit.ry(abs(a * x) + b.exp(), 0)
    circuit.rx((a * y).sin() / b, 1)
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XZ", "ZI", "YY"]), a * b * x), [0, 1])
    circuit.cry(b**2 * y, 1, 0)
    X = np.random.default_rng(0).normal(size=(4, 4))
    X[0, 2] = 0  # the kink of abs
    require_finite_differences(circuit, [0, 1], X, lambda rows: qiskit_kernel(circuit, rows))


def test_an_angle_with_no_derivative_is_refused():
    circuit, w = QuantumCircuit(1), Parameter("w")
    circuit.rx(w.sign() * Parameter("x"), 0)
    with pytest.raises(InputError, match=r"cannot differentiate .* by w"):
        _ = TrainableCircuit(circuit, [w]).adjoint


def step_of(qubits, rows, reps=2):
    start = compile_map(feature_map("reuploading", 4, qubits=qubits, reps=reps), seed=0)
    X = np.random.default_rng(0).normal(size=(rows, 4))
    return start.trainable, lambda: fidelity_gradient(
        start.trainable, X, start.values, Alignment(X[:, :1])
    )


@pytest.mark.parametrize(
    ("qubits", "rows", "reps"), [(2, 500, 2), (13, 30, 2), (10, 500, 2), (2, 40, 60)]
)
def test_a_step_stays_within_the_memory_that_it_asks_for(qubits, rows, reps):
    trainable, step = step_of(qubits, rows, reps)
    step()  # compiles
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= gradient_bytes(trainable, rows) < 3 * peak


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    _, step = step_of(10, 50)
    _, several = step()
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    np.testing.assert_array_equal(step()[1], several)
