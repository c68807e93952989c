"""The card's kernels in Numba's CUDA simulator, against the CPU's results."""

import json
import os
import pickle
import subprocess
import sys
from functools import cache

import numba
import numpy as np
import pytest
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import random_unitary
from support import random_circuit

import qksweep
from qksweep import InputError, QuantumSVC, feature_map, fidelity_kernel
from qksweep.backends.noisy.backend import Noisy
from qksweep.backends.simulated import Exact, Shots
from qksweep.models.quantum_svc import ProjectedSVC
from qksweep.simulate import CompiledCircuit, Statevectors, accelerator
from qksweep.simulate.accelerator import Load, Machine
from qksweep.tables.study import open_store

SIMULATOR = "Numba's CUDA simulator"
# A few qubits then span several tiles and several blocks, as 20 do on a card.
TINY = {"THREAD_QUBITS": 1, "THREADS": 2, "STEP_QUBITS": 2, "STEPS": 4, "SPAN": 8}
TINY |= {"TILE_QUBITS": 4, "TILE": 16, "TILE_SHARE": 8, "LOW_QUBITS": 0}
LARGE = Load(qubits=22, gates=44, rows=1000, pairs=10**6, least_bytes=0)
X = np.random.default_rng(0).normal(size=(12, 2))
y = X[:, 0] > np.median(X[:, 0])


@pytest.fixture(scope="module", autouse=True)
def card():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)  # the simulator polls its threads at each barrier
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_ENABLE_CUDASIM", "1")
        numba.config.reload_config()
        from qksweep.simulate.gpu import card, loops

        for name, value in TINY.items():
            patch.setattr(loops, name, value)
        for name, value in {"LAUNCH_ROWS": 8, "TILE_ROWS": 8, "PACKED": 64}.items():
            patch.setattr(card, name, value)
        patch.setattr(accelerator, "_lack", accelerator._lack.__wrapped__)
        patch.setattr(accelerator, "_fault", cache(accelerator._fault.__wrapped__))
        yield card
    numba.config.reload_config()
    sys.setswitchinterval(interval)


@pytest.fixture
def seems_real(monkeypatch):
    """`auto` never takes the simulator for a card."""
    monkeypatch.setattr(accelerator, "_in_simulator", lambda: False)
    monkeypatch.setattr(accelerator, "_card_count", lambda: 1)
    monkeypatch.setattr(accelerator, "find_spec", lambda name: True)
    monkeypatch.setattr(accelerator, "threads", lambda: 4)


def assert_agree(compute, atol=1e-10):
    np.testing.assert_allclose(compute("gpu"), compute("cpu"), rtol=0, atol=atol)


@pytest.mark.parametrize("qubits", [1, 2, 3, 4, 5])
def test_random_circuits_agree_with_the_cpu(qubits):
    circuit = random_circuit(np.random.default_rng(qubits), qubits, inputs=2, gates=12)
    assert_agree(lambda on: fidelity_kernel(circuit, X[:5], accelerator=on))


def test_phases_on_every_pair_and_bloch_vectors_agree_with_the_cpu():
    circuit = CompiledCircuit(feature_map("iqp", 5, reps=1))
    rows = np.random.default_rng(0).normal(size=(3, 5))
    assert_agree(lambda on: Statevectors(circuit, rows, accelerator=on).bloch_vectors())


def test_a_dense_gate_across_tiles_agrees_in_single_precision():
    circuit = QuantumCircuit(5)
    circuit.ry(x := Parameter("x"), range(5))
    circuit.append(UnitaryGate(random_unitary(8, seed=1)), [4, 0, 2])
    circuit.rx(x, 4)
    rows = X[:3, :1]
    assert_agree(
        lambda on: fidelity_kernel(circuit, rows, precision="single", accelerator=on), 1e-5
    )


def test_states_that_exceed_the_card_go_in_blocks(card, monkeypatch):
    circuit, asked = CompiledCircuit(feature_map("product", 2)), []
    rows = np.random.default_rng(0).normal(size=(20, 2))
    expected = np.prod(np.cos(rows[:, None] - rows) ** 2, axis=2)
    empty = card.Card.empty_states
    monkeypatch.setattr(card.Card, "empty_states", lambda *a: asked.append(a[1]) or empty(*a))
    np.testing.assert_allclose(fidelity_kernel(circuit, rows, accelerator="gpu"), expected)
    assert max(asked) == 3

    asked.clear()
    least = 8 * 20 * 20 + card.Card(None).workspace_bytes(4, 20) + 2 * (8 * 4 * 16)
    monkeypatch.setattr(card, "_free_bytes", lambda: least)
    states = Statevectors(circuit, rows, accelerator="gpu")
    np.testing.assert_allclose(states.gram(), expected)
    assert max(asked) == 1
    np.testing.assert_allclose(states.against(rows[:3]), expected[:3])
    with pytest.raises(InputError, match=f"2 qubits in {SIMULATOR} needs"):
        states.against(np.zeros((21, 2)))


@pytest.mark.parametrize("model", [QuantumSVC, ProjectedSVC])
@pytest.mark.parametrize("backend", [Exact, Shots, Noisy])
def test_models_agree_on_every_backend_and_name_the_card(model, backend):
    cards = {}

    def scores(on):
        fitted = model("custom", 0.5, backend=backend(), accelerator=on).fit(X[:8], y[:8])
        cards[on] = fitted.backend.findings().details.get("card")
        return fitted.decision_function(X[8:])

    assert_agree(scores, 1e-8)
    assert cards == {"gpu": SIMULATOR, "cpu": None}


def test_a_model_fitted_on_a_card_predicts_without_one(monkeypatch):
    model = QuantumSVC("product", 0.5, accelerator="gpu").fit(X[:8], y[:8])
    scores = model.decision_function(X[8:])
    monkeypatch.delattr(accelerator, "_open")
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).decision_function(X[8:]), scores)


def test_the_record_names_the_card_and_the_cpu_repeats_no_run(folder, monkeypatch):
    settings = {"features": 2, "map": "product", "train_rows": 8, "val_rows": 8, "test_rows": 8}
    (run_id,) = qksweep.sweep("icu", accelerator="gpu", **settings)["run_id"]
    assert json.loads(open_store().artifact(run_id, "details.json"))["card"] == SIMULATOR
    assert list(qksweep.sweep("icu", accelerator="cpu", **settings)["run_id"]) == [run_id]
    monkeypatch.delattr(accelerator, "_open")
    assert qksweep.query.verify(run_id)["result"].tolist() == ["same"]


@pytest.mark.parametrize("model", [QuantumSVC, qksweep.QuantumSVR])
def test_an_estimators_accelerator_is_no_part_of_the_identity(folder, model):
    data = (np.tile(X, (4, 1)) + np.arange(48)[:, None] / 100, np.tile(y, 4))
    if model is not QuantumSVC:
        data = (data[0], data[0][:, 0])
    runs = [
        qksweep.sweep(data, model=model("product", accelerator=on), features=2)["run_id"].item()
        for on in ("cpu", "auto")
    ]
    assert runs[0] == runs[1]


@pytest.mark.parametrize(
    ("qubits", "lanes", "least_bytes", "expected"),
    [(22, 4224, 0, SIMULATOR), (12, 4224, 0, None), (22, 64, 0, None), (22, 4224, 2**31, None)],
    ids=["large", "too small to pay", "a slow card", "too large for the card"],
)
def test_auto_takes_a_card_only_where_it_is_faster(
    card, seems_real, monkeypatch, qubits, lanes, least_bytes, expected
):
    monkeypatch.setattr(card.Card, "double_lanes", lanes)
    load = Load(qubits, gates=2 * qubits, rows=1000, pairs=10**6, least_bytes=least_bytes)
    assert Machine("auto", None).processor(load).card == expected
    assert Machine("cpu", None).processor(load).card is None


@pytest.mark.parametrize(
    ("cards", "message"), [(0, "no NVIDIA card was found"), (1, r"pip install '\.\[gpu\]'")]
)
def test_what_is_missing_is_named(seems_real, monkeypatch, cards, message):
    monkeypatch.setattr(accelerator, "_card_count", lambda: cards)
    monkeypatch.setattr(accelerator, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=f"^accelerator=gpu cannot be used: .*{message}.*auto.$"):
        QuantumSVC(accelerator="gpu").fit(X, y)
    assert Machine("auto", None).processor(LARGE).card is None


def test_a_card_that_miscalculates_is_not_used(card, seems_real, monkeypatch):
    cross = card._cross
    monkeypatch.setattr(card, "_cross", lambda a, b: cross(a, b) + 1e-9)
    monkeypatch.setattr(accelerator, "_fault", cache(accelerator._fault.__wrapped__))
    with pytest.raises(InputError, match="differ from the CPU's by 1e-09"):
        fidelity_kernel(feature_map("zz", 2), X, accelerator="gpu")
    with pytest.warns(match="The CPU is used, as the card failed its trial"):
        assert Machine("auto", None).processor(LARGE).card is None


def test_auto_imports_nothing_of_cuda_without_a_card():
    code = (
        "import sys; from qksweep.simulate.accelerator import Load, Machine\n"
        f"print(Machine('auto', None).processor({LARGE}).card)\n"
        "print(*[name for name in sys.modules if 'cuda' in name or 'cupy' in name])"
    )
    env = os.environ | {"NUMBA_ENABLE_CUDASIM": "0", "CUDA_VISIBLE_DEVICES": ""}
    output = subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()
    assert output[0] == "None" and not {"numba.cuda", "cupy"} & set(output)


def test_an_unknown_accelerator_is_refused():
    with pytest.raises(InputError, match=r"accelerator 'cuda'\. Choose from: auto, cpu, gpu"):
        fidelity_kernel(feature_map("zz", 2), X, accelerator="cuda")
