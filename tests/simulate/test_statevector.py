import tracemalloc

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate, QFTGate, RYGate, UnitaryGate
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector, random_clifford, random_unitary
from support import qiskit_kernel, random_circuit

from qksweep import InputError, feature_map, fidelity_kernel, resources
from qksweep.simulate import CompiledCircuit, Statevectors, loops, overlaps
from qksweep.simulate.lanes import from_lanes
from qksweep.simulate.program import Program


@pytest.mark.parametrize("seed", range(40))
def test_random_circuits_agree_with_qiskit(seed):
    rng = np.random.default_rng(seed)
    circuit = random_circuit(rng, qubits=1 + seed % 11, inputs=1 + seed % 4, gates=40)
    X, Y = (rng.normal(size=(n, circuit.num_parameters)) for n in (9, 3))
    np.testing.assert_allclose(fidelity_kernel(circuit, X), qiskit_kernel(circuit, X), atol=1e-10)
    expected = qiskit_kernel(circuit, Y, X)
    np.testing.assert_allclose(fidelity_kernel(circuit, Y, X), expected, atol=1e-10)


def test_a_state_beyond_the_cache_agrees_with_qiskit():
    rng = np.random.default_rng(0)
    circuit = random_circuit(rng, qubits=17, inputs=3, gates=60)
    X = 0.2 * rng.normal(size=(3, 3))
    np.testing.assert_allclose(fidelity_kernel(circuit, X), qiskit_kernel(circuit, X), atol=1e-10)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_composite_operations_agree_with_qiskit():
    x = ParameterVector("x", 3)
    impostor = QuantumCircuit(1, name="rx")
    impostor.ry(x[0], 0)
    circuit = QuantumCircuit(4, global_phase=x[1])
    circuit.append(impostor.to_gate(), [2])
    circuit.append(UnitaryGate(random_unitary(8, seed=1)), [3, 0, 2])
    circuit.barrier()
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XIZ", "ZZY"], [0.3, 1]), x[1]), [0, 1, 3])
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XI", "ZZ"]), x[0]), [2, 1])
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XI", "ZZ"]), 0.4), [0, 1])
    circuit.append(RYGate(x[2].abs().exp()).control(2, ctrl_state=1, annotated=False), [1, 2, 0])
    circuit.append(RYGate(x[2]).control(1, annotated=True), [3, 1])
    circuit.append(random_clifford(3, seed=2), [0, 1, 2])
    circuit.append(QFTGate(3), [1, 2, 3])
    circuit.rx(x[0].arctan() * x[2].cos(), range(4))
    X = np.random.default_rng(0).normal(size=(5, 3))
    np.testing.assert_allclose(fidelity_kernel(circuit, X), qiskit_kernel(circuit, X), atol=1e-10)


def test_agrees_with_fidelity_quantum_kernel():
    from qiskit_machine_learning.kernels import FidelityQuantumKernel

    circuit, X = feature_map("pauli", 3), np.random.default_rng(0).normal(size=(6, 3))
    expected = FidelityQuantumKernel(feature_map=circuit, enforce_psd=False).evaluate(X)
    np.testing.assert_allclose(fidelity_kernel(circuit, X), expected, atol=1e-10)


def test_columns_follow_qiskits_order_whatever_the_names():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("x2") + 2 * Parameter("x10") + 3 * Parameter("y) or exit(1"), 0)
    K = fidelity_kernel(circuit, np.eye(3), np.zeros((1, 3)))
    np.testing.assert_allclose(K[:, 0], np.cos(np.array([2, 1, 3]) / 2) ** 2)


@pytest.mark.parametrize(("qubits", "rows"), [(3, 300), (9, 1100), (13, 20)])
def test_every_tiling_gives_the_closed_form(qubits, rows):
    X = 0.3 * np.random.default_rng(0).normal(size=(rows, qubits))
    expected = np.prod(np.cos(X[:, None] - X) ** 2, axis=2)
    circuit = feature_map("product", qubits)
    K = fidelity_kernel(circuit, X)
    np.testing.assert_allclose(K, expected, atol=1e-12)
    np.testing.assert_array_equal(K, K.T)
    np.testing.assert_allclose(fidelity_kernel(circuit, X[3:], X), expected[3:], atol=1e-12)
    np.testing.assert_allclose(fidelity_kernel(circuit, X, precision="single"), expected, atol=1e-4)


def test_blocks_stay_within_the_budget_and_change_nothing(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    circuit = CompiledCircuit(feature_map("iqp", 16, entanglement="linear"))
    X, Y = np.split(0.1 * np.random.default_rng(0).normal(size=(120, 16)), [90])
    whole = fidelity_kernel(circuit, np.vstack([X, Y]), X)
    tracemalloc.start()
    states = Statevectors(circuit, X, memory=50 / 1024)  # the states of X alone are 90 MiB
    blocked = np.vstack([states.gram(), states.against(Y)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(blocked, whole, atol=1e-12)
    assert peak < 50 * 2**20


@pytest.mark.parametrize(
    ("qubits", "rows", "options"),
    [
        (12, 300, {}),
        (12, 300, {"precision": "single"}),
        (14, 90, {"memory": 25 / 1024}),
        (17, 9, {}),
    ],
    ids=["whole", "through BLAS", "in blocks", "threads share a block"],
)
def test_any_number_of_threads_gives_the_same_bits(monkeypatch, qubits, rows, options):
    circuit = CompiledCircuit(feature_map("iqp", qubits))
    X = 0.1 * np.random.default_rng(0).normal(size=(rows, qubits))
    monkeypatch.setattr(resources, "cores", lambda: 16)
    kernels = set()
    for threads in ("1", "3", "16"):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        states = Statevectors(circuit, X, **options)
        kernels.add(states.gram().tobytes() + states.against(X[:20] / 2).tobytes())
    assert len(kernels) == 1


@pytest.mark.parametrize(
    ("qubits", "shape"), [(12, (1000, 1000)), (16, (1000, 1000)), (22, (16, 96))]
)
def test_a_product_has_several_tasks_for_each_of_many_cores(qubits, shape):
    mirror = shape[0] == shape[1]
    size, slab = overlaps._cut(shape, mirror, 2**qubits, by_blas=False)
    assert len(overlaps._tiles(shape, mirror, size)) * (2**qubits // slab) >= 128


@pytest.mark.parametrize("by_blas", [False, True])
def test_both_products_agree_with_numpy_over_tiles_and_slabs(monkeypatch, by_blas):
    monkeypatch.setattr(overlaps, "_suits_blas", lambda *_: by_blas)
    monkeypatch.setattr(overlaps, "_cut", lambda *_: (24, 128))
    lanes = np.random.default_rng(0).normal(size=(7, 512, 2, 8)) / 32
    states = from_lanes(lanes)
    expected = np.abs(states.conj() @ states.T) ** 2
    gram, cross = np.empty((53, 53)), np.empty((13, 53))
    overlaps.write_fidelities(lanes, None, gram)
    overlaps.write_fidelities(lanes[2:4], lanes, cross)
    np.testing.assert_allclose(gram, expected[:53, :53], atol=1e-14)
    np.testing.assert_allclose(cross, expected[16:29, :53], atol=1e-14)


def test_each_row_is_simulated_once(monkeypatch):
    simulated, states = [], Program.states
    monkeypatch.setattr(
        Program, "states", lambda p, X, **k: simulated.append(len(X)) or states(p, X, **k)
    )
    kernel = Statevectors(CompiledCircuit(feature_map("zz", 4)), np.ones((30, 4)))
    kernel.gram(), kernel.against(np.zeros((7, 4)))
    assert simulated == [30, 7]


def test_speed_comes_from_structure():
    passes = [loop for loop, _ in CompiledCircuit(feature_map("zz", 8)).program.from_zero[1]]
    assert passes == [
        loops.prepare_product,
        loops.apply_phases,
        loops.apply_gates,
        loops.apply_phases,
    ]

    own, t = QuantumCircuit(2), Parameter("t")
    own.rzz(t / 7, 1, 0), own.rxx(t / 7, 0, 1), own.ryy(t / 7, 0, 1)
    (gate,) = CompiledCircuit(own).gates
    assert [gate.matrix.leaves_alone(state) for state in range(4)] == [True, False, False, True]


def test_bloch_vectors_agree_with_qiskit():
    rng = np.random.default_rng(1)
    circuit, X = random_circuit(rng, 4, 2, 30), rng.normal(size=(19, 2))
    states = [Statevector(circuit.assign_parameters(x)) for x in X]
    expected = [
        [[s.expectation_value(Pauli(p), [q]) for p in "XYZ"] for q in range(4)] for s in states
    ]
    np.testing.assert_allclose(
        Statevectors(CompiledCircuit(circuit), X).bloch_vectors(), expected, atol=1e-10
    )


def test_bad_input_is_explained():
    circuit = feature_map("zz", 2)
    with pytest.raises(InputError, match=r"shape \(3, 5\).*2 parameters"):
        fidelity_kernel(circuit, np.zeros((3, 5)))
    with pytest.raises(InputError, match="Y holds NaN"):
        fidelity_kernel(circuit, [[0, 0]], [[0, np.nan]])
    with pytest.raises(InputError, match="'measure'"):
        fidelity_kernel(circuit.measure_all(inplace=False), [[0, 0]])
    with pytest.raises(InputError, match="40 qubits needs 256 TiB"):
        fidelity_kernel(feature_map("product", 40), np.zeros((2, 40)))
    circuit.rx(circuit.parameters[0].log(), 0)
    with pytest.raises(InputError, match="not a finite real number"):
        fidelity_kernel(circuit, [[-1, 0]])
