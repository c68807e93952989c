from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from qksweep import Dataset, InputError, QuantumSVC
from qksweep.data.icu import icu
from qksweep.data.protocol import Design, Matched, Protocol

MATCHED = Matched(6, 200, 200, 500, True, 42)
ARTICLE = Protocol(impute_on="all", preparation="plain")
PAPER = Protocol("counts", standardise=False, reduce="pca", preparation="plain")


def random_data(rows=300, seed=0, **extras):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    return Dataset(X, X[:, 0] + rng.normal(size=rows) > 0.5, **extras)


def test_preprocessing_agrees_with_pandas_and_scikit_learn():
    data = icu()
    assert data.y.sum() == 1111
    full = Design(data, Protocol(preparation="plain"), 42, None).splits()
    train = data.X.iloc[full.train.rows]
    encoded = pd.get_dummies(data.X.fillna(train.median(numeric_only=True)), drop_first=True)
    X = StandardScaler().fit(encoded.iloc[full.train.rows]).transform(encoded)
    assert full.test.X.shape == (1000, 29)
    np.testing.assert_allclose(full.test.X, X[full.test.rows], atol=1e-10)
    matched = Design(data, Protocol(), 42, MATCHED).splits()  # clean data is left alone
    best = SelectKBest(k=6).fit(X[full.train.rows], full.train.y)
    np.testing.assert_allclose(matched.val.X, best.transform(X[matched.val.rows]), atol=1e-10)


@pytest.mark.parametrize(
    ("protocol", "leaks"),
    [(Protocol(), False), (Protocol(reduce="pca"), False), (ARTICLE, True)],
)
def test_only_the_articles_protocol_learns_from_unseen_rows(protocol, leaks):
    data = icu()
    full = Design(data, protocol, 42, None).splits()
    changed, unseen = data.X.copy(), np.concatenate([full.val.rows, full.test.rows])
    changed.loc[unseen, "age"] += 1000
    changed.loc[unseen, "ethnicity"] = "A new level that sorts first"

    def fitted(source):
        train = Design(source, protocol, 42, MATCHED).splits().train
        return np.append(train.X, QuantumSVC().fit(train.X, train.y).training_scores())

    assert np.array_equal(fitted(data), fitted(replace(data, X=changed))) != leaks


def test_each_fold_learns_without_its_held_out_rows():
    data = random_data()
    design = Design(data, Protocol(), 0, Matched(3, 100, 50, 30, False, 0))
    folds = design.folds(4)
    held = np.concatenate([fold.val.rows for fold in folds])
    assert sorted(held) == sorted(design.splits().train.rows)
    changed = data.X.copy()
    changed.iloc[folds[0].val.rows] *= 50
    again = Design(Dataset(changed, data.y), Protocol(), 0, design.matched).folds(4)
    np.testing.assert_array_equal(again[0].train.X, folds[0].train.X)
    assert not np.allclose(again[1].train.X, folds[1].train.X)


@pytest.mark.parametrize("seed", range(8))
def test_groups_stay_together_and_time_runs_forward(seed):
    rng = np.random.default_rng(seed)
    groups, times = rng.integers(400, size=600), rng.integers(50, size=600)
    for extras in ({"groups": groups}, {"times": times}, {"groups": groups, "times": times}):
        design = Design(
            random_data(600, seed, **extras), Protocol(validation="holdout"), seed, None
        )
        s = design.splits()
        pairs = [(s.train, s.val), (s.val, s.test), (s.train, s.test)]
        for earlier, later in pairs + [(fold.train, fold.val) for fold in design.folds(3)]:
            assert not set(earlier.rows) & set(later.rows)
            assert "groups" not in extras or not set(groups[earlier.rows]) & set(groups[later.rows])
            assert "times" not in extras or times[earlier.rows].max() < times[later.rows].min()


def test_subsampling_keeps_the_positive_rate_and_says_so():
    data = random_data(2000)
    splits = Design(data, Protocol(), 0, Matched(3, 100, 5000, 5000, False, 0)).splits()
    assert (len(splits.train.y), len(splits.test.y)) == (100, 400)
    assert splits.train.y.mean() == pytest.approx(data.y.mean(), abs=0.01)
    assert "100 of 1400 (train_rows)" in splits.warnings["subsampled"]


@pytest.mark.parametrize("protocol", [Protocol(), Protocol("nested"), ARTICLE, PAPER])
def test_a_column_that_gives_the_label_away_is_reported(protocol):
    data = random_data()
    matched = Matched(2, 150, 100, 100, False, 0) if protocol is PAPER else None
    assert Design(data, protocol, 0, matched).splits().warnings == {}
    X = data.X.assign(
        days_to_death=np.where(data.y, data.X[1], np.nan), ward=np.where(data.y, "a", "b")
    )
    warnings = Design(Dataset(X, data.y), protocol, 0, matched).splits().warnings
    assert "'days_to_death', 'ward'" in warnings["label_giveaway"]


def test_the_papers_validation_rows_are_seen_by_nothing_else():
    data = random_data(held_out=np.arange(300) >= 200, published_order=True)
    s = Design(data, PAPER, 0, Matched(2, 50, 30, 40, False, 0)).splits()
    assert [list(p.rows) for p in (s.train, s.test, s.val)] == [
        [*range(50)], [*range(200, 230)], [*range(230, 270)],
    ]  # fmt: skip
    with pytest.raises(InputError, match="train_rows=201"):
        Design(data, PAPER, 0, Matched(2, 201, 30, 40, False, 0)).splits()


def test_the_standard_split_is_scikit_learns():
    data = random_data()
    s = Design(data, Protocol(validation="holdout"), 3, None).splits()
    rest, test = train_test_split(np.arange(300), test_size=0.2, stratify=data.y, random_state=3)
    train, val = train_test_split(rest, test_size=0.125, stratify=data.y[rest], random_state=3)
    assert [list(p.rows) for p in (s.train, s.val, s.test)] == [[*train], [*val], [*test]]


@pytest.mark.parametrize("extras", [{}, {"times": range(300)}, {"groups": np.arange(300) // 3}])
def test_the_shares_can_be_set(extras):
    design = Design(random_data(**extras), Protocol(val_share=0.25, test_share=0.5), 0, None)
    s = design.splits()
    assert [len(p.rows) for p in (s.train, s.val, s.test)] == [75, 75, 150]
    with pytest.raises(InputError, match=r"test_share=0.85 leave too little"):
        Protocol(test_share=0.85)
