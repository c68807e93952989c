import pickle
import tracemalloc
from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest
from aer_reference import Aer
from qiskit.circuit import ParameterVector, QuantumCircuit
from support import SMALL, ask, refusal, rows, run

from qksweep import InputError, QuantumSVC, feature_map, fidelity_kernel
from qksweep.backends.base import Sweep
from qksweep.backends.ibm.backend import ibm
from qksweep.backends.ibm.services import Local
from qksweep.backends.noisy import circuits
from qksweep.backends.noisy.backend import Noisy
from qksweep.maps.weights import compile_map
from qksweep.simulate import CompiledCircuit, Statevectors, channels, density
from qksweep.spec.paths import CONF

MAPS = sorted({path.stem for path in CONF.glob("map/*")} - {"file"})
# One device has CX gates and one has ECR. The layouts leave gaps, so routing adds qubits.
LAYOUTS = {"fake_guadalupe": [3, 0, 1], "fake_peekskill": [7, 1, 2]}
CIRCUIT = CompiledCircuit(feature_map("zz", 3, reps=1))
X = 0.25 * np.random.default_rng(0).normal(size=(30, 3))


@cache
def aer(device):
    return Aer(Local().device(device, 3))


def on_three_qubits(name):
    if name == "heisenberg":
        return CompiledCircuit(feature_map(name, 2, steps=3))
    if name == "covariant":
        return compile_map(feature_map(name, 5), seed=0)
    return compile_map(feature_map(name, 3, **({"qubits": 3} if name == "reuploading" else {})), 0)


def assert_agrees_with_aer(backend, circuit):
    """Returns the circuit on the device."""
    train, unseen = np.split(3 * np.hstack([X, -X])[:4, : circuit.inputs], 2)
    placed = backend.on_device("kernel", circuit)
    pairs = [np.concatenate(pair) for pair in product(unseen, train)]
    expected = aer(placed.device.name).all_zeros(placed.transpiled, pairs).reshape(2, 2)
    K = backend.kernel(circuit, train).against(unseen, None)
    np.testing.assert_allclose(K, expected, rtol=0, atol=1e-12)
    assert np.abs(K - fidelity_kernel(circuit, unseen, train)).max() > 1e-3
    return placed


@pytest.mark.parametrize("device", LAYOUTS)
@pytest.mark.parametrize("name", MAPS)
def test_entries_agree_with_aer(name, device):
    placed = assert_agrees_with_aer(Noisy(device, layout=LAYOUTS[device]), on_three_qubits(name))
    assert placed.qubits > 3 or name == "product"


@pytest.mark.parametrize("level", [0, 1, 3])
def test_every_optimization_level_agrees_with_aer(level):
    circuit = CompiledCircuit(feature_map("iqp", 3))
    assert_agrees_with_aer(Noisy(optimization_level=level, transpiler_seed=5), circuit)


def test_an_old_device_with_other_gates_agrees_with_aer():
    assert_agrees_with_aer(Noisy("fake_almaden"), CIRCUIT)


def test_halves_that_the_transpiler_interleaves_are_kept_apart():
    x = ParameterVector("x", 3)
    circuit = QuantumCircuit(4)
    circuit.ry(x[0], 1)
    circuit.cx(0, 3)
    circuit.ry(x[1], 3)
    circuit.ry(x[2], 2)
    backend = Noisy(layout=[0, 1, 2, 3], optimization_level=0)
    assert assert_agrees_with_aer(backend, CompiledCircuit(circuit)).barrier
    assert backend.findings().details["barrier"]


@pytest.mark.parametrize("device", LAYOUTS)
def test_bloch_vectors_agree_with_aer(device):
    backend = Noisy(device, layout=LAYOUTS[device])
    placed = backend.on_device("bloch_vectors", CIRCUIT)
    vectors = backend.bloch_vectors(CIRCUIT, X[:2])
    bindings = [dict(zip(CIRCUIT.circuit.parameters, row, strict=True)) for row in X[:2]]
    for column, axis in enumerate("XYZ"):
        whole = placed.turn(axis).copy_empty_like()
        for item in placed.transpiled.data:
            if item.name != "measure":
                whole.append(
                    item.operation, [placed.transpiled.find_bit(q).index for q in item.qubits]
                )
        chances = aer(device).outcomes(whole.compose(placed.turn(axis)), bindings)
        for qubit in range(3):
            zero = chances.take(0, axis=1 + qubit).sum(axis=(1, 2))
            np.testing.assert_allclose(vectors[:, qubit, column], 2 * zero - 1, rtol=0, atol=1e-10)


def test_bloch_vectors_are_the_exact_ones_shrunk():
    circuit = on_three_qubits("heisenberg")
    exact = Statevectors(circuit, X[:, :2]).bloch_vectors()
    noisy = Noisy(layout=[2, 0, 1]).bloch_vectors(circuit, X[:, :2])
    assert np.corrcoef(exact.ravel(), noisy.ravel())[0, 1] > 0.95
    assert 0.4 < noisy.std() / exact.std() < 0.95


def test_it_is_the_kernel_that_ibm_fake_measures(tmp_path):
    options = {"layout": [3, 0, 1], "depolarising_correction": True}
    train, unseen = X[[0, 1, 2, 1]], X[[2, 5]]
    fake, noisy = ibm(fake="noisy", shots=20_000, ledger=str(tmp_path), **options), Noisy(**options)
    measured, simulated = fake.kernel(CIRCUIT, train), noisy.kernel(CIRCUIT, train)
    np.testing.assert_allclose(simulated.gram(), measured.gram(), atol=0.025)
    crossed = simulated.against(unseen, np.arange(4))
    np.testing.assert_allclose(crossed, measured.against(unseen, np.arange(4)), atol=0.025)
    assert crossed[0, 2] == 1
    assert noisy.findings().details == {
        "device": "fake_guadalupe",
        "layout": [3, 0, 1],
        "barrier": False,
    }
    for key in ("circuit_depth", "two_qubit_gates", "measured_diagonal"):
        assert noisy.findings().metrics[key] == pytest.approx(
            fake.findings().metrics[key], abs=0.01
        )


def test_shots_are_binomial_and_the_training_kernel_is_repaired():
    exact = Noisy().kernel(CIRCUIT, X[:15]).against(X[15:], None)
    kernel = Noisy(shots=50).kernel(CIRCUIT, X[:15])
    z = (kernel.against(X[15:], None) - exact) / np.sqrt(exact * (1 - exact) / 50)
    assert abs(z.mean()) < 0.25 and 0.85 < z.std() < 1.15
    K = Noisy(shots=5).kernel(CIRCUIT, X).gram()
    assert (K == K.T).all() and np.linalg.eigvalsh(K).min() > -1e-12


def test_a_sweep_transpiles_once_and_simulates_each_scale_once(folder, monkeypatch):
    calls = []

    def count(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: calls.append(name) or real(*given))

    count(circuits, "transpile_for")
    count(channels, "forward")
    count(density, "real_matrices")
    count(density, "traces")
    grid = ("backend.shots=null,1000", "backend.depolarising_correction=false,true", "C=1,2")
    run("-m", *SMALL, "backend=noisy", *grid, "scale=0.1,0.2")
    assert Counter(calls) == {"transpile_for": 1, "forward": 1, "real_matrices": 2, "traces": 4}


def test_the_correction_helps():
    errors = []
    for correct in (False, True):
        backend = Noisy(depolarising_correction=correct)
        backend.kernel(CIRCUIT, X).gram()
        errors.append(backend.findings().metrics["kernel_rmse"])
    assert 0 < errors[1] < errors[0] / 2


def test_a_sweep_tells_apart_devices_and_equivalent_circuits():
    padded = CIRCUIT.circuit.copy()
    padded.x([0, 0])
    padded = CompiledCircuit(padded)
    assert padded.key == CIRCUIT.key
    sweep, diagonals = Sweep(), set()
    for device, circuit in [(None, CIRCUIT), (None, padded), ("fake_manila", padded)]:
        backend = Noisy(device, optimization_level=0, sweep=sweep)
        backend.kernel(circuit, X).gram()
        diagonals.add(backend.findings().metrics["measured_diagonal"])
    assert len(diagonals) == 3


@pytest.mark.parametrize(("name", "qubits"), [("custom", 7), ("pauli", 4)])
def test_a_small_budget_is_kept_and_changes_no_entry(name, qubits):
    """The first map has large matrices, and the second has many gates."""
    circuit = CompiledCircuit(feature_map(name, qubits))
    data = np.random.default_rng(1).normal(size=(250, qubits))
    sweep = Sweep()
    expected = Noisy(sweep=sweep).kernel(circuit, data[:11]).against(data[11:], None)
    kernel = Noisy(memory=8 / 1024, sweep=sweep).kernel(circuit, data[10::-1])
    tracemalloc.start()
    K = kernel.against(data[11:], None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2**20
    np.testing.assert_allclose(K[:, ::-1], expected, atol=1e-14)


def test_a_fitted_model_can_be_pickled():
    model = QuantumSVC(CIRCUIT, 1.0, backend=Noisy(depolarising_correction=True))
    scores = model.fit(X[:20], X[:20, 0] > 0).decision_function(X[20:])
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).decision_function(X[20:]), scores)


def test_both_kernel_models_can_be_tuned_inside_a_run(folder):
    run("-m", *SMALL, "backend=noisy", "model=qsvm,projected_qsvm", "+tune.scale=[0.1,0.5]")
    assert len(rows("benchmark")) == 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["model=vqc"], "cannot serve vqc"),
        (["features=15"], "20 rows on 15 qubits needs"),
        (["backend.layout=[0,15,9]", "memory=0.01"], "to the map's 3 qubits"),
        (["backend.layout=[0,1]"], "another backend.layout"),
        (["backend.layout=[0,1,99]"], "backend.layout"),
        (["backend.layout=[0,1,1]"], "backend.layout"),
        (["backend.device=fake_guadelupe"], "fake_guadalupe"),
    ],
)
def test_refusals_come_before_any_work(folder, settings, words):
    assert words in refusal(run, *SMALL, "backend=noisy", "dry_run=true", *settings)


def test_a_delay_is_refused():
    circuit = CIRCUIT.circuit.copy()
    circuit.delay(160, 0)
    with pytest.raises(InputError, match="delay"):
        Noisy().check("kernel", CompiledCircuit(circuit), X, 0)


def test_the_shot_seed_counts_only_with_shots(folder):
    run("-m", *SMALL, "backend=noisy", "backend.shots=null,100", "seeds.shots=1,2")
    stored = rows("runs")
    assert len(stored) == 3
    assert "barrier" in ask("provenance", stored[0]["run_id"]).out
