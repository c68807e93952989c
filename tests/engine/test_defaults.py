"""Tables on which a careless default learns nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import qksweep
from qksweep.models.kernel_svc import RbfSVC, rbf_svm


@pytest.mark.parametrize(("low", "high"), [(0.01, 0.3), (0.12, 0.4)])
def test_svms_learn_where_no_row_is_more_likely_positive_than_not(folder, low, high):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1500, 2))
    y = rng.random(1500) < np.where(X[:, 0], high, low)
    table = qksweep.sweep((X, y), features=2, model=["qsvm", "rbf_svm", "logreg"])
    assert table["test_roc_auc"].min() > table["test_roc_auc"].iloc[-1] - 0.04 > 0.6
    assert np.ptp(RbfSVC(weighting="none").fit(X, y).decision_function(X)) == 0
    assert np.ptp(rbf_svm(1.0, 1.0, 0, rows=10**5).fit(X, y).decision_function(X)) > 1


@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_a_rare_class_is_weighted_as_by_scikit_learn(C):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = X[:, 0] + np.random.default_rng(1).normal(size=300) > 1.8
    theirs = SVC(C=C, class_weight="balanced", tol=1e-9).fit(X, y).decision_function(X)
    path = RbfSVC().scores_along_c(X, y, X, [C / 3, C]).held_out[1]
    for ours in (RbfSVC(C=C).fit(X, y).decision_function(X), path):
        # At the smallest C every row is at its bound, and any offset in a range is optimal.
        np.testing.assert_allclose(ours - ours.mean(), theirs - theirs.mean(), atol=1e-3)


def test_a_common_sentinel_does_not_hide_its_column(folder):
    X = np.random.default_rng(0).normal(size=(600, 8))
    y = X[:, 0] > 0
    X[::12, 0] = 9999
    assert qksweep.sweep((X, y), features=2, model="logreg")["test_roc_auc"].item() > 0.8


def test_one_column_calls_as_well_as_it_ranks(folder):
    X = np.random.default_rng(0).normal(size=(1000, 2))
    assert qksweep.sweep((X, X[:, 0] > 1.6), features=2, model="column")["test_f1"].item() > 0.9


def test_the_order_of_rows_within_a_day_changes_nothing(folder):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=300), "day": rng.integers(23, size=300)})
    frame["y"] = frame["a"] + rng.normal(size=300) > 0
    settings = {"data__time": "day", "features": 1, "model": "logreg", "protocol": "nested"}
    first, second = (
        qksweep.sweep(frame.sample(frac=1, random_state=seed), "y", **settings) for seed in (0, 1)
    )
    for metric in ("val_roc_auc", "test_roc_auc", "test_size"):
        np.testing.assert_allclose(first[metric], second[metric])


def test_python_tells_of_rows_that_were_left_out(folder, capsys):
    X = np.random.default_rng(0).normal(size=(100, 2))
    labels = np.where(np.arange(100) < 7, "?", np.where(X[:, 0] > 0, "yes", "no"))
    notes = qksweep.sweep((X, labels), features=2, model="logreg").attrs["notes"]
    (note,) = (each for each in notes if " 7 " in each)
    assert note in capsys.readouterr().out
