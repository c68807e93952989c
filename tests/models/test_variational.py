import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes
from qiskit_machine_learning.algorithms import VQC
from qiskit_machine_learning.neural_networks import SamplerQNN
from qiskit_machine_learning.primitives import QMLSampler
from sklearn.metrics import log_loss
from support import SMALL, client, rows, run

from qksweep import feature_map
from qksweep.backends.simulated import Shots
from qksweep.models.variational import VariationalClassifier, loss_slope, shift_gradient
from qksweep.simulate.program import Program

rng = np.random.default_rng(0)
X, WEIGHTS = rng.normal(size=(40, 3)), rng.normal(size=9)
y = (np.abs(X[:, 0]) > 0.7).astype(int)


@pytest.mark.parametrize("readout", ["first", "parity"])
def test_probabilities_agree_with_qiskit_machine_learning(readout):
    encoding, ansatz = feature_map("zz", 3), real_amplitudes(3, reps=2)
    if readout == "first":
        network = VQC(feature_map=encoding, ansatz=ansatz, sampler=QMLSampler()).neural_network
    else:
        network = SamplerQNN(
            circuit=encoding.compose(ansatz),
            input_params=encoding.parameters,
            weight_params=ansatz.parameters,
            interpret=lambda outcome: outcome.bit_count() % 2,
            output_shape=2,
            sampler=QMLSampler(),
        )
    model = VariationalClassifier("zz", 0.5, readout)
    model.weights_ = WEIGHTS
    np.testing.assert_allclose(
        model.predict_proba(X), network.forward(0.5 * X, WEIGHTS), atol=1e-10
    )


@pytest.mark.parametrize("readout", ["first", "parity"])
def test_both_gradients_are_that_of_the_loss_in_bits(readout):
    reader, labels = VariationalClassifier("zz", 0.5, readout).reader(X[:37]), y[:37]
    step = 1e-6 * np.eye(9)
    up, down = ([log_loss(labels, p) for p in reader(WEIGHTS + s)] for s in (step, -step))
    expected = np.subtract(up, down) / 2e-6 / np.log(2)
    adjoint = reader.differentiate(WEIGHTS, lambda p: loss_slope(p, labels))
    for p, gradient in (adjoint, shift_gradient(reader, WEIGHTS, labels)):
        np.testing.assert_allclose(p, reader(WEIGHTS[None])[0], atol=1e-12)
        np.testing.assert_allclose(gradient, expected, atol=1e-7)


def test_only_shots_pay_for_two_circuits_a_weight(monkeypatch):
    settings, evolve = [], Program.evolve
    monkeypatch.setattr(
        Program, "evolve", lambda p, s, w: settings.append(len(w)) or evolve(p, s, w)
    )
    VariationalClassifier(optimizer="adam", iterations=2).fit(X, y)
    assert settings == [1]  # the training scores
    VariationalClassifier(optimizer="adam", iterations=2, backend=Shots(100)).fit(X, y)
    assert settings == [1, 19, 19, 1]


def test_adam_learns_and_rows_are_encoded_once(monkeypatch):
    calls, states = [], Program.states
    monkeypatch.setattr(Program, "states", lambda p, X: calls.append(len(X)) or states(p, X))
    model = VariationalClassifier("product", 0.7, optimizer="adam", iterations=60).fit(X, y)
    assert calls == [40]
    assert model.loss_curve_[-1] < 0.6 < model.loss_curve_[0]
    assert model.score(X, y) > 0.8


def test_both_seeds_matter_and_nothing_else_does():
    def curve(weights, shots):
        model = VariationalClassifier(iterations=15, backend=Shots(256, shots), seed=weights)
        return model.fit(X, y).loss_curve_

    assert curve(1, 1) == curve(1, 1)
    assert curve(1, 1) != curve(1, 2) != curve(2, 2)


def test_runs_have_the_articles_circuits_and_log_the_loss(folder):
    run("-m", *SMALL, "model=vqc,qnn", "model.iterations=14")
    found = rows("runs")
    assert [(r["map"], r["map.reps"]) for r in found] == [("zz", 2), ("pauli", 1)]
    history = client().get_metric_history(found[0]["run_id"], "loss")
    assert sorted(point.step for point in history) == list(range(14))
