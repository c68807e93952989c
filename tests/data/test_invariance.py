"""What must not change the matrices."""

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from qksweep import Dataset, QuantumSVC
from qksweep.data.preprocess import Preprocessor
from qksweep.data.protocol import Design, Matched, Protocol

ROWS = 240
HELD_OUT = np.arange(ROWS) >= 180
PROTOCOLS = [
    Protocol(),
    Protocol(reduce="pca"),
    Protocol(scaler="minmax"),
    Protocol("nested", scaler="quantile", inner=2),
]
PAPER = Protocol("counts", standardise=False, reduce="pca", preparation="plain")


def messy(seed):
    """Gaps, wild cells, equally common categories, and rare ones that tie in relevance."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "dose": rng.normal(size=ROWS),
            "cost": rng.lognormal(0, 2.5, ROWS),
            "visits": rng.poisson(0.5, ROWS).astype(float),
            "sex": rng.permutation(["f", "m"] * (ROWS // 2)),
            "ward": rng.choice(list("abcd"), ROWS),
            "town": rng.choice(list("abcdefghijklmnopqrstuvwxyz"), ROWS),
        }
    )
    y = X["dose"] + (X["sex"] == "f") + (X["ward"] == "a") + rng.normal(size=ROWS) > 0.8
    for name, share in (("dose", 0.1), ("ward", 0.1), ("town", 0.01)):
        X[name] = X[name].mask(rng.random(ROWS) < share)
    return X, y.to_numpy(), rng


def design_of(X, y, protocol, features=5, **extras):
    matched = Matched(features, 100, 30, 15, False, 0) if features else None
    return Design(Dataset(X, y, **extras), protocol, 0, matched)


def matrices(design, test=True):
    s = design.splits()
    parts = [s.train, s.val, s.test] if test else [s.train, s.val]
    parts += [part for fold in design.inner() for part in (fold.train, fold.val)]
    return np.concatenate([np.append(part.X, part.y) for part in parts])


def reordered(X, rng):
    return X.iloc[:, rng.permutation(X.shape[1])].set_axis(range(X.shape[1]), axis=1)


def renamed(X, rng):
    towns = X["town"].dropna().unique()
    return X.assign(
        sex=X["sex"].map({"f": "woman", "m": "man"}),
        ward=X["ward"].map({"a": "z", "b": "NA", "c": "y", "d": "b"}),
        town=X["town"].map(dict(zip(towns, rng.permutation(towns), strict=True))),
    )


def in_other_units(X, rng):
    numbers = ("dose", "cost", "visits")
    return X.assign(**{n: X[n] * 10 ** rng.uniform(-2, 3) + rng.normal(0, 30) for n in numbers})


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("change", [reordered, renamed, in_other_units])
def test_the_form_of_a_table_does_not_matter(protocol, change):
    for seed, features, held_out in ((0, 5, None), (1, None, None), (2, 5, HELD_OUT)):
        X, y, rng = messy(seed)
        before = design_of(X, y, protocol, features, held_out=held_out)
        after = design_of(change(X, rng), y, protocol, features, held_out=held_out)
        np.testing.assert_allclose(matrices(after), matrices(before), atol=1e-8)


def test_a_quantum_kernel_scores_a_rewritten_table_alike():
    X, y, rng = messy(3)
    scores = []
    for table in (X, reordered(renamed(in_other_units(X, rng), rng), rng)):
        s = design_of(table, y, Protocol()).splits()
        scores.append(QuantumSVC().fit(s.train.X, s.train.y).decision_function(s.test.X))
    np.testing.assert_allclose(*scores, atol=1e-6)


def test_two_components_of_equal_loadings_keep_their_signs():
    for seed in range(10):
        X, y, rng = messy(seed)
        both = [table[["cost", "visits"]] for table in (X, in_other_units(X, rng))]
        found = [matrices(design_of(table, y, Protocol(reduce="pca"), 2)) for table in both]
        np.testing.assert_allclose(*found, atol=1e-8)


def test_the_threads_of_blas_change_no_bit():
    rng = np.random.default_rng(0)
    data, rows = Dataset(rng.normal(size=(12_000, 100)), np.arange(12_000) % 2), np.arange(12_000)
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            fitted = Preprocessor(data, rows, rows, "standard", robust=False)
            relevance = [each.relevance for each in fitted.inputs]
            found.append((relevance, fitted.transform(rows[:50], 4, "pca").tolist()))
    assert found[0] == found[1]


def test_equally_common_categories_get_the_same_sign_under_either_name():
    y, first = np.arange(ROWS) % 3 == 0, np.arange(ROWS) % 2 == 0
    train = design_of(first, y, Protocol(), None).splits().train.rows
    first[train] = np.arange(len(train)) % 2 == 0
    assert first[train].mean() == 0.5
    found = []
    for names in ("ab", "ba"):
        X = pd.DataFrame({"arm": np.where(first, *names)})
        found.append(matrices(design_of(X, y, Protocol(), 1)))
    np.testing.assert_allclose(*found, atol=1e-12)


@pytest.mark.parametrize("protocol", [*PROTOCOLS, PAPER])
@pytest.mark.parametrize("columns", [slice(None), ["sex", "ward", "town"]])
def test_the_order_of_official_training_rows_does_not_matter(protocol, columns):
    X, y, rng = messy(4)
    order = np.append(rng.permutation(180), np.arange(180, ROWS))
    structures = [{}, {"groups": np.arange(ROWS) // 3}, {"times": np.arange(ROWS) // 9}]
    for extras in structures[:1] if protocol is PAPER else structures:
        moved = {key: values[order] for key, values in extras.items()}
        before = design_of(X.loc[:, columns], y, protocol, held_out=HELD_OUT, **extras)
        after = design_of(X.loc[order, columns], y[order], protocol, held_out=HELD_OUT, **moved)
        np.testing.assert_allclose(matrices(after), matrices(before), atol=1e-8)


@pytest.mark.parametrize("protocol", [*PROTOCOLS, PAPER])
@pytest.mark.parametrize("held_out", [None, HELD_OUT])
def test_test_rows_change_nothing_that_is_learned(protocol, held_out):
    X, y, rng = messy(5)
    before = design_of(X, y, protocol, held_out=held_out)
    test = before.splits().test.rows
    changed, labels = X.copy(), y.copy()
    changed.loc[test, "cost"] = rng.normal(0, 1e9, len(test))
    changed.loc[test, ["visits", "sex"]] = np.nan
    changed.loc[test, "ward"] = "A new ward that sorts first"
    if held_out is not None:  # a split that is drawn is stratified by the labels
        labels[test] = ~labels[test]
    after = design_of(changed, labels, protocol, held_out=held_out)
    np.testing.assert_array_equal(matrices(after, test=False), matrices(before, test=False))
    assert not np.allclose(after.splits().test.X, before.splits().test.X)
