"""Several classes and quantities, against scikit-learn on Qiskit's kernel."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import datasets, linear_model
from sklearn import metrics as reference
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import check_estimator
from support import qiskit_kernel

import qksweep
from qksweep.backends.base import Sweep
from qksweep.config.call import Call
from qksweep.engine.evaluate import evaluate
from qksweep.engine.outcome import Listener
from qksweep.engine.run import Run
from qksweep.models.linear import Logistic, Ridge
from qksweep.models.penalty import C_GRID
from qksweep.models.solver import solve_regression
from qksweep.tasks import MULTICLASS, REGRESSION, Scored

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes")


def of_classes(y, scores):
    called, present = scores.argmax(axis=1), np.unique(y)
    return {
        "roc_auc": np.mean([reference.roc_auc_score(y == c, scores[:, c]) for c in present]),
        "pr_auc": np.mean(
            [reference.average_precision_score(y == c, scores[:, c]) for c in present]
        ),
        "accuracy": reference.accuracy_score(y, called),
        "balanced_accuracy": reference.balanced_accuracy_score(y, called),
        "f1": reference.f1_score(y, called, average="macro"),
    }


def of_quantity(y, predicted):
    return {
        "r2": reference.r2_score(y, predicted),
        "rmse": reference.root_mean_squared_error(y, predicted),
        "mae": reference.mean_absolute_error(y, predicted),
    }


def answers(task, seed, n):
    rng = np.random.default_rng(seed)
    if task is REGRESSION:
        y = 1e4 + 30 * rng.standard_t(3, n)
        return y, y + rng.normal(5, 20, n), of_quantity
    y = rng.choice(4, n, p=[0.5, 0.3, 0.15, 0.05])
    return y, (np.eye(4)[y] + rng.normal(size=(n, 4))).round(seed % 3), of_classes


def svr(**settings):
    machine = SVR(tol=1e-9, **settings)
    return TransformedTargetRegressor(machine, transformer=StandardScaler())


def run_of(**settings):
    (spec,) = Call(**settings).specs(Listener())
    return Run(spec, Sweep("test"))


@pytest.mark.parametrize("task", [MULTICLASS, REGRESSION])
@pytest.mark.parametrize("seed", range(6))
def test_metrics_agree_with_scikit_learn(task, seed):
    y, scores, expected = answers(task, seed, 8 + 15 * seed)
    assert task.measure(y, task.called(scores, None)) == pytest.approx(expected(y, scores))


def test_a_target_that_does_not_vary_has_scikit_learns_r2():
    y = np.full(5, 0.1)
    for predicted in (y, y + 1):
        found = REGRESSION.score("r2", y, Scored(predicted, predicted))
        assert found == (predicted is y)


@pytest.mark.parametrize(("task", "metric"), [(MULTICLASS, "f1"), (REGRESSION, "r2")])
def test_intervals_agree_with_a_plain_loop_over_groups(task, metric):
    y, scores, _ = answers(task, 1, 36)
    groups, rng, samples = np.arange(36) // 2, np.random.default_rng(7), []
    for _ in range(1000):
        rows = (2 * rng.integers(0, 18, 18)[:, None] + [0, 1]).ravel()
        if task is REGRESSION:
            samples.append(1 - np.mean((y - scores)[rows] ** 2) / y[rows].var())
        else:
            samples.append(reference.f1_score(y[rows], scores[rows].argmax(1), average="macro"))
    found = task.bounds(y, task.called(scores, None), 7, groups)
    bounds = [found[f"{metric}_ci_low"], found[f"{metric}_ci_high"]]
    assert bounds == pytest.approx(np.percentile(samples, [2.5, 97.5]))


@pytest.mark.parametrize(
    ("data", "weighting"), [("wine", "none"), ("wine", "balanced"), ("diabetes", "none")]
)
def test_a_run_equals_scikit_learn_on_qiskits_kernel(data, weighting):
    sizes = {"features": 3, "train_rows": 70, "test_rows": 30}
    run = run_of(data=data, map="custom", scale=0.4, C=3.0, model__weighting=weighting, **sizes)
    record, splits = evaluate(run), run.design.splits()
    circuit, train, test = qksweep.feature_map("custom", 3), splits.train, splits.test
    K = qiskit_kernel(circuit, 0.4 * train.X)
    cross = qiskit_kernel(circuit, 0.4 * test.X, 0.4 * train.X)
    if data == "wine":
        weights = "balanced" if weighting == "balanced" else None
        theirs = SVC(kernel="precomputed", C=3, tol=1e-9, class_weight=weights).fit(K, train.y)
        scores = theirs.decision_function(cross)
        expected, T = of_classes(test.y, scores), np.eye(3)[train.y]
    else:
        scores = svr(kernel="precomputed", C=3).fit(K, train.y).predict(cross)
        expected, T = of_quantity(test.y, scores), train.y[:, None]
    table = pd.read_csv(io.BytesIO(record.artifacts["predictions.csv"])).query("split == 'test'")
    np.testing.assert_allclose(Scored.from_table(table).scores, scores, rtol=1e-4, atol=1e-4)
    assert {k: record.metrics[f"test_{k}"] for k in expected} == pytest.approx(expected, rel=1e-4)
    H = np.eye(70) - 1 / 70
    a, b = H @ K @ H, H @ T @ T.T @ H
    alignment = (a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b)
    assert record.metrics["alignment"] == pytest.approx(alignment)


@pytest.mark.parametrize(
    ("data", "choose_on", "scoring"),
    [
        ("wine", None, "balanced_accuracy"),
        ("diabetes", None, "r2"),
        ("diabetes", "mae", "neg_mean_absolute_error"),
    ],
)
def test_a_nested_run_equals_a_grid_search(data, choose_on, scoring):
    X, y = getattr(datasets, f"load_{data}")(return_X_y=True)
    classes, scales, penalties = data == "wine", [0.07, 0.6, 5.0], [0.2, 4.0]
    folds = (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=3)
    train, test = list(folds.split(X, y))[1]
    machine = SVC(tol=1e-9, break_ties=True) if classes else svr()
    prefix = "svc__" if classes else "transformedtargetregressor__regressor__"
    pipeline = make_pipeline(
        StandardScaler(),
        SelectKBest(f_classif if classes else f_regression, k=4),
        FunctionTransformer(lambda X: X / 2),  # γ is over the number of features
        machine,
    )
    grid = {f"{prefix}gamma": np.square(scales), f"{prefix}C": penalties}
    theirs = GridSearchCV(pipeline, grid, scoring=scoring, cv=folds).fit(X[train], y[train])

    settings = {"protocol": "nested", "protocol__preparation": "plain", "fold": 1, "seed": 3}
    settings |= {"tune": {"scale": scales, "C": penalties}, "choose_on": choose_on}
    run = run_of(data=data, model="rbf_svm", model__weighting="none", features=4, **settings)
    record, sign = evaluate(run), -1 if choose_on else 1
    metric = record.meaning.metric
    assert record.params["scale"] ** 2 == pytest.approx(theirs.best_params_[f"{prefix}gamma"])
    assert record.metrics[f"val_{metric}"] == pytest.approx(sign * theirs.best_score_, rel=1e-4)
    expected = sign * theirs.score(X[test], y[test])
    assert record.metrics[f"test_{metric}"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_the_regression_solver_agrees_with_libsvm_along_the_path(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 3))
    X[:4] = X[4:8]  # copies, with other targets
    y = 10.0 ** (seed - 4) * (np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=40) + 50)
    if seed > 7:
        y = y * (y > np.quantile(y, 0.8))  # mostly zeros
    K, epsilon = reference.pairwise.rbf_kernel(X, gamma=10 ** rng.uniform(-2, 1)), seed % 3 / 10
    ours = solve_regression(K, y, C_GRID[:14], epsilon).scores(K)
    for C, found in list(zip(C_GRID, ours, strict=False))[1::3]:
        theirs = svr(kernel="precomputed", C=C, epsilon=epsilon).fit(K, y).predict(K)
        np.testing.assert_allclose(found, theirs, rtol=0, atol=2e-3 * y.std())


def test_the_linear_models_agree_with_scikit_learn():
    X, y = datasets.load_diabetes(return_X_y=True)
    theirs = linear_model.Ridge(alpha=1 / 8).fit(X, y).predict(X)
    np.testing.assert_allclose(Ridge(8.0).fit(X, y).predict(X), theirs)
    X, y = datasets.load_wine(return_X_y=True)
    theirs = linear_model.LogisticRegression(C=0.1, tol=1e-10).fit(scale(X), y)
    path = Logistic().scores_along_c(scale(X), y, scale(X), [0.01, 0.1])
    np.testing.assert_allclose(path.held_out[1], theirs.predict_proba(scale(X)), atol=1e-5)


def test_quantum_svr_is_a_scikit_learn_regressor_that_ignores_units():
    excused = {"check_regressors_train": "one feature of ten counts, which needs a tuned scale"}
    check_estimator(qksweep.QuantumSVR("custom"), expected_failed_checks=excused, on_skip=None)
    X, y = datasets.make_friedman1(120, 5, random_state=0)
    model = qksweep.QuantumSVR("custom", 0.4, "auto")
    first = model.fit(scale(X)[:90], y[:90]).predict(scale(X)[90:])
    assert stats.pearsonr(first, y[90:]).statistic > 0.8
    again = model.fit(scale(X)[:90], 1e-6 * y[:90] + 3).predict(scale(X)[90:])
    np.testing.assert_allclose((again - 3) * 1e6, first, rtol=1e-4)


@pytest.mark.parametrize("data", ["iris", "diabetes"])
@pytest.mark.parametrize("backend", ["shots", "mps", "noisy", "ibm_fake"])
def test_every_backend_serves_every_task(data, backend, folder):
    settings = {"data": data, "map": "custom", "scale": 0.5, "features": 2}
    settings |= {"train_rows": 6, "val_rows": 4, "test_rows": 4, "protocol__validation": "holdout"}
    options = {"backend__shots": 4000} if backend in ("shots", "ibm_fake") else {}
    runs = run_of(**settings), run_of(**settings, backend=backend, **options)
    assert runs[1].check()
    tables = [pd.read_csv(io.BytesIO(evaluate(r).artifacts["predictions.csv"])) for r in runs]
    exact, other = (table["predicted"].to_numpy() for table in tables)
    np.testing.assert_allclose(other, exact, rtol=0.1)


@pytest.mark.parametrize(
    "model", ["rbf_svm", "ridge", "mlp", "column", "random_forest", "boosting"]
)
def test_no_model_depends_on_the_units_of_the_target(model):
    X, y = datasets.make_friedman1(120, 5, random_state=0)

    def r2(target):
        data = qksweep.Dataset(X, target)
        record = evaluate(run_of(data=data, model=model, features=3, protocol__inner=2))
        return record.metrics["test_r2"]

    assert [r2(1e-10 * y), r2(y + 1e12)] == pytest.approx([r2(y)] * 2, abs=0.03)
