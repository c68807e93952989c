import signal
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, refusal, rows, run, smoke

from qksweep import feature_map, fidelity_kernel
from qksweep.backends.ibm import simulation
from qksweep.backends.ibm.backend import ibm
from qksweep.models.variational import VariationalClassifier
from qksweep.simulate import CompiledCircuit

CIRCUIT = CompiledCircuit(feature_map("zz", 3, reps=1))
X = 0.25 * np.random.default_rng(0).normal(size=(24, 3))
SHOTS, LAYOUT = 2000, [12, 3, 7]  # no two of these qubits are neighbours


@pytest.fixture
def backend(tmp_path):
    defaults = {"shots": SHOTS, "layout": LAYOUT, "fake": "noiseless", "ledger": str(tmp_path)}
    return lambda **options: ibm(**defaults | options)


def z_scores(measured, exact, shots=SHOTS):
    return (measured - exact) / np.sqrt(exact * (1 - exact) / shots)


def test_errors_are_binomial_and_independent(backend, monkeypatch):
    monkeypatch.setattr(simulation, "MAX_CIRCUITS", 60)
    device = backend()
    # Nearly equal rows: any noise shared between entries or jobs would show as equal errors.
    train = X[:1] + 1e-6 * np.arange(10)[:, None]
    unseen = X[1:2] + 1e-6 * np.arange(24)[:, None]
    kernel = device.kernel(CIRCUIT, train)
    z = z_scores(kernel.against(unseen, None), fidelity_kernel(CIRCUIT, unseen, train)).reshape(
        4, 60
    )
    assert abs(z.mean()) < 0.25 and 0.85 < z.std() < 1.15
    assert np.abs(np.corrcoef(z)[np.triu_indices(4, 1)]).max() < 0.45
    assert abs(np.corrcoef(z[:, 1:].ravel(), z[:, :-1].ravel())[0, 1]) < 0.25
    found = device.findings()
    assert (found.metrics["qpu_jobs"], found.details["layout"]) == (4, LAYOUT)


def test_no_pair_is_measured_twice(backend):
    device, train = backend(), X[[0, 1, 2, 3, 1]]
    kernel = device.kernel(CIRCUIT, train)
    K = kernel.gram()
    np.testing.assert_allclose(K, fidelity_kernel(CIRCUIT, train), atol=0.05)
    assert np.linalg.eigvalsh(K).min() > -1e-12
    crossed = kernel.against(X[[2, 9, 9]], np.array([1, 2, 4]))[:, [1, 2, 4]]
    np.testing.assert_allclose(
        crossed, fidelity_kernel(CIRCUIT, X[[2, 9, 9]], X[[1, 2, 1]]), atol=0.05
    )
    assert crossed[0, 1] == 1
    assert [job["circuits"] for job in device.findings().details["jobs"]] == [6, 2]


def test_twirling_and_decoupling_keep_the_kernel_and_count_real_shots(backend):
    device = backend(shots=1000, twirling=True, dynamical_decoupling=True)
    np.testing.assert_allclose(
        device.kernel(CIRCUIT, X[:3]).gram(), fidelity_kernel(CIRCUIT, X[:3]), atol=0.06
    )
    assert device.findings().metrics["shots_min"] == 1008


def test_the_depolarising_correction_helps(backend):
    errors = []
    for correct in (False, True):
        device = backend(fake="noisy", depolarising_correction=correct)
        device.kernel(CIRCUIT, X[:6]).gram()
        errors.append(device.findings().metrics["kernel_rmse"])
    assert errors[1] < errors[0] / 2


@pytest.mark.parametrize("readout", ["first", "parity"])
def test_variational_models_are_scored_on_the_device(backend, readout):
    model = VariationalClassifier(CIRCUIT, 1.0, readout, iterations=12).fit(X, X[:, 0] > 0)
    exact = model.predict_proba(X)[:, 1]
    z = z_scores(model.set_params(backend=backend()).predict_proba(X)[:, 1], exact)
    assert 0 < np.abs(z).max() < 4


def test_backends_stand_side_by_side(folder):
    printed = run("-m", *smoke(), "backend=exact,shots,ibm_fake").out
    assert "Plan for fake_guadalupe: up to 124 circuits" in printed
    _, shots, fake = rows("benchmark")
    assert 0 < shots["kernel_rmse"] < fake["kernel_rmse"] < 0.2


def test_the_first_hardware_run_fits_the_default_budget_without_a_warning(folder):
    printed = run("+experiment=ibm_smoke", "dry_run=true").out
    assert "1,044 circuits" in printed and "about 41 QPU" in printed and "Warning" not in printed


def test_plans_and_refusals_need_no_account(folder):
    assert "124 circuits" in run(*smoke(), "dry_run=true").out
    line = refusal(run, "-m", *smoke(), "scale=0.2,0.5")  # either alone would fit
    assert (
        "more than backend.budget=60" in line
        and "train_rows=4 test_rows=4 val_rows=4 would fit" in line
    )
    noisy = run(*smoke(), "dry_run=true", "map=zz", "features=9", "scale=1").out
    assert "noise will drown the kernel" in noisy and "shot noise of" in noisy
    assert "folds=0" in refusal(run, *smoke(), "folds=2")
    assert not (folder / "qpu").exists()
    uncalibrated = ("backend=ibm_fake", "backend.device=fake_almaden")
    assert "how long its operations take" in refusal(run, *smoke(), *uncalibrated)


@pytest.mark.parametrize(
    "settings",
    [
        ("backend.device=ibm_miami",),
        ("backend=ibm_fake", "backend.device=fake_miami", "backend.fake=noiseless"),
    ],
)
def test_a_slow_device_is_priced_by_its_own_delay(folder, settings):
    printed = run(*smoke(), "dry_run=true", *settings).out
    assert "124 circuits" in printed and "about 512 QPU seconds" in printed
    assert "waits 4 ms between shots" in printed


@pytest.mark.slow
def test_a_long_simulation_tells_its_progress_and_stops_when_told(folder):
    command = [sys.executable, ROOT / "src" / "run.py", "backend=ibm_fake", "train_rows=200"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        news = next(line for line in process.stderr if line.startswith("Simulated"))
        assert "of 19,900 circuits" in news and "will take about" in news
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 130
    finally:
        process.kill()
        process.stderr.close()
    assert list(folder.glob("qpu/*/*.counts.json"))
