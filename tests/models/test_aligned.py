import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from support import (
    SMALL,
    ask,
    client,
    qiskit_kernel,
    reference_file,
    refusal,
    rows,
    run,
)

import qksweep
from qksweep import AlignedQuantumSVC, InputError, QuantumSVC, feature_map
from qksweep.backends.base import Sweep
from qksweep.config.call import Call
from qksweep.engine.evaluate import evaluate
from qksweep.engine.outcome import Listener
from qksweep.engine.run import Run
from qksweep.models.aligned import AlignedRbfSVC, rbf_gradient
from qksweep.models.alignment import Alignment, align
from qksweep.models.kernel_svc import RbfSVC

GRAPH = [[0, 2], [3, 4], [2, 5], [1, 4], [2, 3], [4, 6]]

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 4))
y = (np.abs(X[:, 0]) > 0.7).astype(int)  # the other three features are noise


def alignment_by_its_definition(K, T):
    H = np.eye(len(K)) - 1 / len(K)
    A, B = H @ K @ H, H @ T @ T.T @ H
    return np.trace(A @ B) / np.sqrt(np.trace(A @ A) * np.trace(B @ B))


def run_of(data=None, **settings):
    (spec,) = Call(data=data or qksweep.Dataset(X, y), **{"features": 4} | settings).specs(
        Listener()
    )
    return Run(spec, Sweep("test"))


@pytest.mark.parametrize("T", [np.eye(2)[y[:20]], np.eye(3)[np.arange(20) % 3], 50 + X[:20, :1]])
def test_the_rbf_loss_and_its_gradient_follow_the_definition_for_any_target(T):
    def defined(weights):
        return alignment_by_its_definition(rbf_kernel(X[:20] * np.exp(weights), gamma=1), T)

    weights = np.array([-1.0, -0.5, -2.0, 0.1])
    value, gradient = rbf_gradient(X[:20], weights, Alignment(T))
    assert value == pytest.approx(defined(weights), abs=1e-12)
    expected = [(defined(weights + h) - defined(weights - h)) / 2e-6 for h in 1e-6 * np.eye(4)]
    np.testing.assert_allclose(gradient, expected, atol=1e-8)


def test_closed_forms_of_the_alignment():
    T = np.eye(2)[y]
    assert Alignment(T)(3 + T @ T.T)[0] == pytest.approx(1)
    assert Alignment(T)(np.eye(150))[0] == pytest.approx(1 / np.sqrt(149))
    value, slope = Alignment(T)(np.ones((150, 150)))
    assert value == 0 and not slope.any()


def test_training_keeps_the_best_weights_even_if_it_then_overshoots():
    training = align(lambda w: (-float(w @ w), -2 * w), np.array([0.1]), iterations=1, rate=1)
    assert training.curve == pytest.approx([-0.01, -0.81])
    assert training.weights == [0.1]


def test_the_svm_is_scikit_learns_on_qiskits_kernel_at_the_trained_weights():
    circuit = feature_map("reuploading", 4, qubits=2, reps=1)
    model = AlignedQuantumSVC(circuit, 0.3, iterations=10, weighting="none").fit(X[:30], y[:30])
    trained = circuit.assign_parameters(model.findings().details["weights"])
    K = qiskit_kernel(trained, 0.3 * X[:40])
    reached = alignment_by_its_definition(K[:30, :30], np.eye(2)[y[:30]])
    assert reached == pytest.approx(max(model.training_.curve), abs=1e-5)
    assert reached > model.training_.curve[0] + 0.05
    expected = SVC(kernel="precomputed", tol=1e-9).fit(K[:30, :30], y[:30])
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(
        restored.decision_function(X[30:40]), expected.decision_function(K[30:, :30]), atol=1e-4
    )
    np.testing.assert_array_equal(clone(model).fit(X[:30], y[:30]).gram_, model.gram_)


def test_the_rival_starts_as_the_rbf_kernel_and_learns_which_feature_matters():
    plain, trained = (model(1.0).fit(X[:60], y[:60]) for model in (RbfSVC, AlignedRbfSVC))
    assert trained.training_.curve[0] == pytest.approx(plain.findings().metrics["alignment"])
    assert max(trained.training_.curve) == pytest.approx(
        trained.findings().metrics["alignment"], abs=1e-5
    )
    assert trained.training_.weights[0] > 1 + trained.training_.weights[1:].max()
    assert trained.score(X[60:], y[60:]) > plain.score(X[60:], y[60:]) + 0.05


def accuracies_from_random_starts(X, y):
    circuit = feature_map("covariant", 14, edges=GRAPH)
    models = (AlignedQuantumSVC(circuit, 1, seed=seed).fit(X[:20], y[:20]) for seed in range(10))
    return [model.score(X[20:40], y[20:40]) for model in models]


def test_glicks_accuracy_is_reached_on_their_data():
    table = np.loadtxt(reference_file("dataset_graph7.csv"), delimiter=",")
    X, y = table[:, :-1], table[:, -1]
    poor = feature_map("covariant", 14, edges=GRAPH).assign_parameters({"w": 0.1})
    assert (
        QuantumSVC(poor, 1, weighting="none").fit(X[:20], y[:20]).score(X[20:40], y[20:40]) == 0.55
    )
    assert accuracies_from_random_starts(X, y).count(1.0) >= 9


def test_glicks_accuracy_is_reached_on_cosets_of_the_graph_states_stabiliser():
    """Xᵢ, with Z on the neighbours of i, fixes the graph state. One class has three more Z."""
    rng, adjacent = np.random.default_rng(1), np.zeros((7, 7), int)
    adjacent[tuple(np.transpose(GRAPH))] = 1
    y, flips = np.arange(40) % 2, rng.integers(2, size=(40, 7))
    phases = (flips @ (adjacent + adjacent.T) + np.outer(y, [1, 0, 0, 1, 0, 0, 1])) % 2
    X = np.pi / 2 * np.stack([flips, phases], axis=2).reshape(40, 14) + rng.normal(0, 0.1, (40, 14))
    assert accuracies_from_random_starts(X, y).count(1.0) >= 9


@pytest.mark.parametrize("model", ["aligned_qsvm", "aligned_rbf_svm"])
def test_no_unseen_row_reaches_the_weights(model):
    def weights(X, y):
        record = evaluate(run_of(qksweep.Dataset(X, y), model=model, model__iterations=3))
        return json.loads(record.artifacts["details.json"])["weights"]

    splits = run_of(model=model).design.splits()
    unseen, seen = X.copy(), X.copy()
    unseen[[*splits.val.rows, *splits.test.rows]] *= -2
    seen[splits.train.rows[0]] *= -2
    assert weights(unseen, y) == weights(X, y) != weights(seen, y)


def test_each_inner_fold_trains_weights_of_its_own():
    settings = {"protocol": "nested", "fold": 0, "protocol__inner": 2, "scale": 0.3}
    run = run_of(model="aligned_qsvm", tune={"model.iterations": [1, 8]}, **settings)

    def score(iterations, fold):
        model = AlignedQuantumSVC(scale=0.3, iterations=iterations).fit(fold.train.X, fold.train.y)
        return roc_auc_score(fold.val.y, model.decision_function(fold.val.X))

    expected = [np.mean([score(steps, fold) for fold in run.design.inner()]) for steps in (1, 8)]
    found = [trial["metrics"]["inner_roc_auc"] for trial in evaluate(run).search]
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("model", ["aligned_qsvm", "aligned_rbf_svm"])
@pytest.mark.parametrize(
    "target", [np.array(list("abc"))[np.digitize(X[:, 0], [-0.5, 0.5])], np.sin(2 * X[:, 0])]
)
def test_classes_and_quantities_are_aligned_to_as_well(model, target):
    metrics = evaluate(run_of((X, target), model=model, scale=0.5, model__iterations=15)).metrics
    assert metrics["alignment"] == pytest.approx(metrics["alignment_trained"], abs=1e-5)
    assert metrics["alignment_trained"] > metrics["alignment_untrained"] + 0.1


def test_every_backend_measures_the_kernel_that_the_simulator_trained(folder):
    common = ("model=aligned_qsvm", "map.qubits=2", "map.reps=1", "model.iterations=10")
    sizes = ("features=3", "scale=0.5", "train_rows=6", "val_rows=4", "test_rows=4")
    run("-m", *common, *sizes, "backend=exact,shots,mps,noisy,ibm_fake")
    found = {row["backend"]: client().get_run(row["run_id"]) for row in rows("runs")}
    exact = found["exact"].data.metrics
    assert exact["alignment"] > exact["alignment_untrained"] + 0.2
    for each in found.values():
        assert each.data.metrics["alignment_trained"] == exact["alignment_trained"]
        assert each.data.metrics["alignment"] == pytest.approx(exact["alignment"], abs=0.1)
    assert len(client().get_metric_history(found["exact"].info.run_id, "alignment_curve")) == 11
    assert "5 of 5 runs gave the same results" in ask("verify").out


def test_the_plan_prices_the_trained_circuit_that_the_device_then_runs(tmp_path):
    sizes = {"train_rows": 4, "val_rows": 4, "test_rows": 4, "map__qubits": 2, "map__reps": 1}
    sizes["protocol__validation"] = "holdout"
    run = run_of(model="aligned_qsvm", backend="ibm_fake", backend__ledger=tmp_path, **sizes)
    _, demands = run.check()
    evaluate(run)
    (measured,) = {frozenset(demand.collector.ledger.covered()) for demand in demands}
    assert demands[0].keys <= measured <= set().union(*(demand.keys for demand in demands))


def test_feasibility_does_not_set_a_trained_kernel_against_the_untrained_surrogate(folder):
    run("-m", *SMALL, "model=qsvm,aligned_qsvm,surrogate_svm", "map=covariant")
    untrained = next(row for row in rows("runs") if row["model"] == "qsvm")
    (exact,) = (row for row in rows("feasibility") if row["primary"])
    assert exact["run_ids"] == [untrained["run_id"]]


def test_what_cannot_be_trained_is_refused_before_any_work(folder):
    def refused(*settings):
        return refusal(run, *SMALL, "model=aligned_qsvm", *settings)

    assert "this map has none. Use map=reuploading" in refused("map=zz")
    assert "Training a kernel of 20 rows on 70 qubits" in refused("map.qubits=70", "backend=mps")
    assert "budget is 20.48 MiB" in refused("map.qubits=16", "memory=0.02")
    assert "model.learning_rate=0 is not valid" in refused("model.learning_rate=0")
    with pytest.raises(InputError, match="iterations must be a whole number"):
        AlignedRbfSVC(iterations=0).fit(X, y)
