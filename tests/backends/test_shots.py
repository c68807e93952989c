import numpy as np
import pytest
from qiskit.primitives import StatevectorSampler
from scipy import stats
from support import rows, run

from qksweep import feature_map
from qksweep.backends.simulated import Shots
from qksweep.data import icu
from qksweep.data.preprocess import Preprocessor
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.program import Program

CIRCUIT = feature_map("zz", 3)
X = 0.2 * np.random.default_rng(0).normal(size=(30, 3))


def test_the_kernel_is_real_symmetric_psd_and_seeded():
    first, again, other = (
        Shots(50, s).kernel(CompiledCircuit(CIRCUIT), X).gram() for s in (1, 1, 2)
    )
    assert first.dtype == float
    np.testing.assert_array_equal(first, first.T)
    assert np.linalg.eigvalsh(first).min() > -1e-12
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_the_distribution_is_that_of_sampled_circuits():
    shots, draws = 20, 1500
    circuit = CIRCUIT.assign_parameters(X[0]).compose(CIRCUIT.assign_parameters(X[1]).inverse())
    job = StatevectorSampler(seed=np.random.default_rng(0)).run(
        [circuit.measure_all(False)], shots=shots * draws
    )
    theirs = (job.result()[0].data.meas.array == 0).reshape(draws, shots).sum(axis=1)
    kernel = Shots(shots, 0).kernel(CompiledCircuit(CIRCUIT), X[:1])
    ours = (shots * kernel.against(X[1:2].repeat(draws, axis=0), None)[:, 0]).round()
    assert 2 < theirs.mean() < 18
    assert stats.ks_2samp(ours, theirs).pvalue > 0.05
    assert ours.var() == pytest.approx(theirs.var(), rel=0.15)


def test_a_sweep_loads_reduces_and_simulates_once(folder, monkeypatch):
    calls = []

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(name) or original(*a, **k))

    count(Program, "states"), count(Preprocessor, "_learn"), count(icu, "Dataset")
    axes = ("C=1,10", "backend=exact,shots", "backend.shots=100,200", "seeds.shots=1,2")
    run("-m", *axes, "scale=0.11,0.12", "seed=9876", "train_rows=20")
    assert len(rows("runs")) == 2 * (1 + 4) * 2
    assert sorted(calls) == [
        "Dataset",
        "_learn",
        *["states"] * 4,
    ]  # training and unseen rows, twice


def test_single_precision_is_recorded(folder):
    run("-m", "backend.precision=double,single")
    double, single = rows("runs")
    assert single["backend.precision"] == "single"
    assert 0 < abs(single["offdiag_mean"] - double["offdiag_mean"]) < 1e-5
