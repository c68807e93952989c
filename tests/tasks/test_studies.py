"""Whole studies of several classes and of a quantity: sweeps, tables, verdicts and the report."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from support import ask, refusal, rows, run

import qksweep
from qksweep import InputError, query

pytestmark = pytest.mark.usefixtures("folder")


def engineered(unit):
    """A quantity that the custom kernel at scale 1 can learn, and an RBF kernel hardly can."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(130, 3))
    X = np.vstack([X, -X]) / X.std(axis=0)
    signal = qksweep.fidelity_kernel(qksweep.feature_map("custom", 3), 1.5 * X)
    y = signal @ rng.normal(size=len(X))
    return qksweep.Dataset(X, unit * y / y.std(), published_order=True)


@pytest.mark.parametrize(("unit", "scales", "verdict"), [(1e-4, 1.5, "better"), (1e4, 9, "worse")])
def test_a_verdict_has_the_right_direction_and_margin_in_every_metric(unit, scales, verdict):
    grid = [0.5, 1, scales] if verdict == "better" else [scales, 20, 40, 80, 160]
    shared = {"features": 3, "C": 30.0, "protocol": "nested", "protocol__inner": 2}
    data = engineered(unit)
    qksweep.sweep(data, model="qsvm", map="custom", tune__scale=grid, **shared)
    qksweep.sweep(data, model="rbf_svm", tune__scale=[0.3, 1, 2, 5, 15], **shared)
    for metric, sign in (("r2", 1), ("rmse", -1), ("mae", -1)):
        row = query.compare(metric=metric).iloc[-1]
        assert row["verdict"] == verdict
        assert row["difference"] == pytest.approx(row["quantum_score"] - row["rival_score"])
        assert row["difference_ci_low"] < row["difference"] < row["difference_ci_high"]
        assert (sign * row["difference"] > 0) == (verdict == "better")
        assert row["margin"] == pytest.approx(0.02 * (1 if sign > 0 else unit), rel=0.06)
    shown = ask("compare", "--metric=rmse").out
    assert "(lower is better)" in " ".join(shown.split())
    assert "0.000 " not in shown
    assert query.compare(metric="rmse", margin=9 * unit).iloc[-1]["verdict"] == "equivalent"


def test_tables_choose_the_lowest_error():
    run("-m", "data=diabetes", "model=rbf_svm", "scale=0.01,1,30", "seed=0,1")
    table = query.ablation(metric="rmse", seed=0)
    assert table["chosen"].idxmax() == table["val_rmse"].idxmin()
    assert table.loc[~table["chosen"], ["test_rmse", "test_r2"]].isna().all(axis=None)
    (row,) = rows("seeds", "--metric=mae")
    assert row["test_mae_ci_high"] > row["test_mae"] > 30
    assert "Choose from: r2, rmse, mae. Or, in a mixed study, filter by task=binary" in refusal(
        ask, "ablation", "--metric=f1"
    )


def test_every_query_serves_a_study_of_mixed_tasks():
    small = ("features=3", "train_rows=60", "C=auto", "scale=0.1,0.5", "map=custom")
    models = "model=qsvm,surrogate_svm,rbf_svm,logreg,ridge"
    out = run("-m", "data=iris,diabetes", models, *small).out
    assert "val_balanced_accuracy" in out
    assert "val_r2" in out
    made = {(row["data"], row["model"]) for row in rows("runs")}
    assert {("iris", "logreg"), ("diabetes", "ridge")} <= made
    assert len(made) == 8
    run("-m", "data=iris,diabetes", "backend=shots", "backend.shots=10000", *small)
    for name in ("ablation", "benchmark", "seeds", "feasibility", "compare"):
        text = ask(name).out
        assert "test rows of 3 classes" in text
        assert "whose target has a standard deviation" in text
    assert "One class has only 10 test rows" in " ".join(text.split())
    assert all(row["ok"] for row in rows("verify"))
    ask("report")
    figures = {path.stem for path in Path("report/default").glob("*.png")}
    assert {"confusion-iris", "predicted_against_true-diabetes"} <= figures
    assert not {"confusion-diabetes", "roc_and_pr-iris"} & figures


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("data=diabetes", "model=qsvm,logreg"), "logreg does not serve a regression.*ridge"),
        (("data=wine", "model=qsvm,vqc"), "vqc does not serve a multiclass target, which wine"),
        (("data=wine", "model=ridge"), "ridge does not serve a multiclass"),
        (("data=diabetes", "C=1,cv_auc"), "cv_auc' cannot be used for a regression.*auto"),
        (("data=diabetes", "choose_on=f1"), "choose_on.*r2, rmse, mae"),
        (("data=digits", "train_rows=8"), "train_rows=8 is too few for 10 classes. Use 20"),
    ],
)
def test_what_does_not_serve_a_task_is_refused_before_any_work(arguments, message):
    assert re.search(message, refusal(run, "-m", *arguments))
    assert "has no runs" in refusal(ask, "runs")


def test_estimators_serve_the_task_that_they_are_made_for():
    runs = qksweep.sweep("diabetes", model=[LinearRegression(), qksweep.QuantumSVR("custom")])
    assert (runs["test_r2"] > 0.3).all()
    assert list(runs["side"]) == ["classical", "quantum"]
    assert qksweep.sweep("wine", model=KNeighborsClassifier())["test_accuracy"].item() > 0.9
    for data, model in (("diabetes", qksweep.QuantumSVC()), ("wine", LinearRegression())):
        with pytest.raises(InputError, match="does not serve"):
            qksweep.sweep(data, model=model)
    with pytest.warns(UserWarning, match="scores pairs of classes"):
        qksweep.sweep("wine", model=SVC(decision_function_shape="ovo"))


def test_a_trained_kernel_is_not_better_until_a_classical_one_is_trained_too():
    """One input in six matters. Training finds it, and that is no quantum benefit."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 6))
    np.savetxt("one.csv", np.column_stack([X, np.cos(2 * X[:, 0])]), delimiter=",")
    shared = ("-m", "data=table", "data.path=one.csv", "data.header=false", "data.target=-1")
    shared += ("C=10", "protocol.validation=holdout", "protocol.test_share=0.5")
    run(*shared, "model=aligned_qsvm", "map.reps=1", "model.iterations=40", "scale=0.1,0.3")
    run(*shared, "model=rbf_svm", "scale=0.1,0.5,1,3,10")
    token = ("model=aligned_rbf_svm", "model.learning_rate=1e-4", "model.iterations=20")
    run(*shared, *token, "scale=0.5,1")
    row = query.compare().iloc[-1]
    assert row["difference_ci_low"] > 0
    assert row["verdict"] == "inconclusive"
    assert "no tuned classical kernel was trained" in row["conclusion"]
    for command in row["remedy"].split(" && "):
        run(*shlex.split(command)[1:])
    row = query.compare().iloc[-1]
    assert "aligned_rbf_svm" in row["rival_models"]
    assert row["rival_score"] > 0.9
    assert row["verdict"] != "better"


def test_an_option_that_only_the_quantum_side_had_gives_no_better():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    data = qksweep.Dataset(X, X[:, 0] + X[:, 1] + 0.01 * rng.normal(size=400))
    shared = {"features": 2, "C": 100.0, "scale": [0.03, 0.1, 1, 10], "map": "iqp"}
    qksweep.sweep(data, model="qsvm", model__epsilon=0.001, **shared)
    qksweep.sweep(data, model="rbf_svm", model__epsilon=2, **shared)
    row = query.compare(metric="mae").iloc[-1]
    assert "scores better, but only the quantum side tried model.epsilon=0.001" in row["conclusion"]
    eval(row["remedy"])
    assert query.compare(metric="mae").iloc[-1]["verdict"] != "better"
