"""Scalers, and signal that preparation must not lose."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from qksweep import Dataset
from qksweep.data.protocol import Design, Matched, Protocol

ROWS = 600


def noise(seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(ROWS, 8))).add_prefix("x"), rng.random(ROWS) < 0.4, rng


def splits(X, y, features=2, **settings):
    matched = Matched(features, ROWS, ROWS, ROWS, False, 0) if features else None
    return Design(Dataset(X, y), Protocol(**settings), 0, matched).splits()


def score(s):
    model = LogisticRegression().fit(s.train.X, s.train.y)
    return roc_auc_score(s.test.y, model.decision_function(s.test.X))


@pytest.mark.parametrize(
    ("settings", "scaler"),
    [
        ({}, StandardScaler()),
        ({"scaler": "minmax"}, MinMaxScaler((-1, 1))),
        ({"scaler": "none"}, FunctionTransformer()),
        ({"standardise": False}, FunctionTransformer()),
        ({"standardise": False, "scaler": "standard"}, StandardScaler()),
    ],
)
def test_scalers_agree_with_scikit_learn(settings, scaler):
    X, y, rng = noise()
    X = X.assign(x0=rng.exponential(size=ROWS), x1=rng.poisson(0.05, ROWS))  # skewed, not wild
    s = splits(X, y, None, **settings)
    raw = X[s.columns].to_numpy()
    expected = scaler.fit(raw[s.train.rows]).transform(raw[s.test.rows])
    np.testing.assert_allclose(s.test.X, expected, atol=1e-12)


def test_the_quantile_scaler_gives_ranks():
    X, y, _ = noise()
    X["x0"] = np.exp(X["x0"]).round(1).clip(0.3, 5)
    s = splits(X, y, None, scaler="quantile")
    train = X[s.columns].iloc[s.train.rows]
    expected = 2 * (train.rank() - 1) / (len(train) - 1) - 1
    expected = expected.mask(train == train.min(), -1).mask(train == train.max(), 1)
    np.testing.assert_allclose(s.train.X, expected, atol=1e-12)
    assert np.abs(s.test.X).max() == 1


def test_the_category_that_sorts_first_can_be_picked():
    X, y, rng = noise()
    X["ward"] = np.where(y, "acute", rng.choice(list("bcdefghijklm"), ROWS))
    s = splits(X, y, 1)
    assert (s.columns, score(s)) == (["ward"], 1)
    assert score(splits(X, y, 1, preparation="plain")) < 0.7


@pytest.mark.parametrize("values", [np.arange(ROWS) % 7.0, ["a", "a", "b"] * 200, ["yes"] * ROWS])
def test_missingness_is_an_input(values):
    X, y, _ = noise()
    X["lab"] = pd.Series(values).mask(y)
    s = splits(X, y, 1)
    assert (s.columns, score(s)) == (["lab (missing)"], 1)
    assert score(splits(X, y, 1, preparation="plain")) < 0.8


def test_columns_that_are_missing_together_share_an_input():
    X, y, rng = noise()
    X.loc[y & (rng.random(ROWS) < 0.6), ["x3", "x1", "x2"]] = np.nan
    X["x0"] += y
    X.loc[:3, "x4"] = np.nan  # too few to be an input
    assert splits(X, y, 2).columns == ["x1 (missing)", "x0"]
    assert len(splits(X, y, None).columns) == 9


@pytest.mark.parametrize("scaler", ["standard", "minmax", "quantile", "none"])
@pytest.mark.parametrize("wild", [[9999, 9999], [-999, 1e6, 1e300], [-999] * 12])
@pytest.mark.parametrize("flag", [False, True])
def test_a_few_wild_cells_cost_little(scaler, wild, flag):
    X, y, _ = noise()
    X["x5"] += 2.5 * y
    if flag:
        X["x5"] = (X["x5"] > 1.25) * 1.0
    clean = splits(X, y, 1, scaler=scaler)
    X.loc[clean.train.rows[: len(wild)], "x5"] = wild
    s = splits(X, y, 1, scaler=scaler)
    assert s.columns == ["x5"]
    assert score(s) > score(clean) - 0.02
    assert s.test.X[:, 0].std() > 0.3 * clean.test.X[:, 0].std()


def test_extreme_values_that_mark_a_rare_class_stay_extreme():
    X, _, _ = noise()
    y = np.arange(ROWS) < 15
    X.loc[y, "x2"] = 5000
    assert score(splits(X, y, 1)) == 1
