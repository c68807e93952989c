"""Nested folds, and both classes in every split."""

import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qksweep import Dataset, InputError
from qksweep.data.icu import icu
from qksweep.data.protocol import Design, Matched, Protocol
from qksweep.data.public import breast_cancer

NESTED = Protocol("nested")


def table(y, **extras):
    return Dataset(np.random.default_rng(0).normal(size=(len(y), 3)), y, **extras)


def outer(design):
    return [replace(design, fold=fold) for fold in range(design.outer_folds)]


def check(data, *parts):
    """Each part has both classes, no group of an earlier part, and only later times."""
    for part in parts:
        assert set(part.y) == {0, 1}
    units = np.arange(len(data)) if data.groups is None else data.groups
    for earlier, later in itertools.combinations(parts, 2):
        assert not set(units[earlier.rows]) & set(units[later.rows])
        if data.times is not None:
            assert data.times[earlier.rows].max() < data.times[later.rows].min()


def test_nested_scores_are_those_of_grid_search_inside_cross_validate():
    data, penalties = breast_cancer(), [0.001, 0.1, 10]
    folds = StratifiedKFold(3, shuffle=True, random_state=7)
    model = make_pipeline(StandardScaler(), SelectKBest(k=4), LogisticRegression())
    search = GridSearchCV(model, {"logisticregression__C": penalties}, scoring="roc_auc", cv=folds)
    expected = cross_validate(
        search, data.X, data.y, scoring="roc_auc", cv=folds, return_estimator=True
    )

    def score(C, train, scored):
        fitted = LogisticRegression(C=C).fit(train.X, train.y)
        return roc_auc_score(scored.y, fitted.decision_function(scored.X))

    design = Design(
        data, Protocol("nested", outer=3, inner=3), 7, Matched(4, 999, 999, 9, False, 7)
    )
    for each, fitted, test in zip(
        outer(design), expected["estimator"], expected["test_score"], strict=True
    ):
        inner = [np.mean([score(C, f.train, f.val) for f in each.inner()]) for C in penalties]
        assert inner == pytest.approx(fitted.cv_results_["mean_test_score"], abs=1e-9)
        s = each.splits()
        assert score(penalties[np.argmax(inner)], s.train, s.test) == pytest.approx(test, abs=1e-9)
        assert s.val.X.shape == (0, 4)


@pytest.mark.parametrize(("load", "test_rows"), [(icu, 200), (breast_cancer, 80)])
def test_balanced_outer_folds_lie_within_the_full_ones(load, test_rows):
    for design in outer(Design(load(), NESTED, 1, Matched(6, 200, test_rows, 57, True, 1))):
        s, full = design.splits(), replace(design, matched=None).splits()
        assert (s.train.y.sum(), len(s.train.y), 2 * s.test.y.sum()) == (100, 200, test_rows)
        assert set(s.test.rows) < set(full.test.rows) and set(s.train.rows) < set(full.train.rows)


def test_the_remedy_for_too_many_balanced_rows_serves_every_fold():
    design = Design(breast_cancer(), NESTED, 0, Matched(6, 200, 100, 57, True, 0))
    for each in outer(design):  # the folds have 42 or 43 positives
        with pytest.raises(InputError, match="Use test_rows=84 or less"):
            each.splits()
    with pytest.raises(InputError, match=r"no outer fold 5. Use 0 to 4"):
        replace(design, fold=5).splits()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kinds", [["groups"], ["times"], ["groups", "times"]])
def test_nested_folds_keep_groups_together_and_run_forward(seed, kinds):
    rng = np.random.default_rng(seed)
    extras = {"groups": rng.integers(300, size=500), "times": rng.integers(40, size=500)}
    data = table(rng.random(500) < 0.3, **{kind: extras[kind] for kind in kinds})
    tested = []
    for design in outer(Design(data, NESTED, seed, None)):
        s = design.splits()
        tested += list(s.test.rows)
        assert len(design.inner()) == 5
        for fold in design.inner():
            check(data, fold.train, fold.val, s.test)
    assert len(set(tested)) == len(tested)
    if "times" in kinds:  # all but the first sixth, which ends between two times
        first = extras["times"][tested].min()
        assert len(tested) == (extras["times"] >= first).sum() == pytest.approx(500 * 5 / 6, abs=15)
    else:
        assert len(tested) == 500


def test_thousands_of_groups_are_split_evenly():
    rng = np.random.default_rng(0)
    data = table(rng.random(9000) < 0.05, groups=rng.integers(5000, size=9000))
    for design in outer(Design(data, NESTED, 0, None)):
        s = design.splits()
        check(data, s.train, s.test)
        assert s.test.y.sum() == pytest.approx(data.y.sum() / 5, rel=0.1)


@pytest.mark.parametrize("positive_groups", [3, 4, 6])
@pytest.mark.parametrize("pure", [True, False])
def test_a_few_positive_groups_reach_every_split(positive_groups, pure):
    groups = np.arange(150) // 6
    data = table((groups < positive_groups) & (pure | (np.arange(150) % 6 > 0)), groups=groups)
    for seed in range(8):
        design = Design(data, Protocol(validation="holdout"), seed, None)
        s = design.splits()
        check(data, s.train, s.val, s.test)
        assert sorted([*s.train.rows, *s.val.rows, *s.test.rows]) == [*range(150)]
        nested = outer(replace(design, protocol=NESTED))
        assert len(nested) == min(5, positive_groups)
        for each in (design, *nested):
            assert each.inner()
            for fold in each.inner():
                check(data, fold.train, fold.val, each.splits().test)


def test_two_positive_groups_are_refused():
    groups = np.arange(150) // 6
    for protocol in (Protocol(), NESTED):
        with pytest.raises(InputError, match="only 2 of the groups"):
            Design(table(groups < 2, groups=groups), protocol, 0, None).splits()


def test_the_remedy_for_too_many_folds_works():
    groups = np.arange(150) // 6
    data = table(groups < 6, groups=groups)
    design = Design(data, Protocol(), 0, None)
    most = len(set(groups[design.splits().train.rows]) & set(range(6)))
    with pytest.raises(InputError, match=f"Use folds={most}"):
        design.folds(9)
    for fold in design.folds(most):
        check(data, fold.train, fold.val)


def test_time_is_cut_wherever_some_cuts_give_both_classes():
    outcomes = set()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        times, groups = rng.integers(7, size=80), rng.integers(70, size=80)
        y = np.argsort(np.argsort(times + 3 * rng.random(80))) < 10  # positives come early
        began = np.array([times[groups == group].min() for group in groups])
        possible = any(
            all(len(set(y[(began >= a) & (times < b)])) == 2 for a, b in itertools.pairwise(edges))
            for edges in ((0, *cuts, 7) for cuts in itertools.combinations(range(7), 2))
        )
        design = Design(
            table(y, times=times, groups=groups), Protocol(validation="holdout"), 0, None
        )
        outcomes.add(possible)
        if possible:
            s = design.splits()
            check(design.data, s.train, s.val, s.test)
        else:
            with pytest.raises(InputError, match="cannot be cut into 3 periods"):
                design.splits()
    assert outcomes == {True, False}


def test_folds_in_time_wait_for_a_late_class():
    row = np.arange(300)
    data = table((row > 150) & (row % 10 == 0), times=row)
    designs = outer(Design(data, NESTED, 0, None))
    assert len(designs) == 5
    for design in designs:
        for fold in design.inner():
            check(data, fold.train, fold.val, design.splits().test)


def test_the_papers_few_validation_rows_hold_a_rare_class():
    data = table(np.arange(1000) < 12)
    for seed in range(5):
        s = Design(data, Protocol("counts"), seed, Matched(2, 300, 100, 10, False, 0)).splits()
        check(data, s.train, s.val, s.test)
        assert len(s.val.y) == 10


def test_an_inner_fold_that_lacks_an_input_keeps_its_width():
    data = table(np.arange(100) % 2)
    lone = Design(data, NESTED, 0, None).splits().train.rows[0]
    data = Dataset(data.X.assign(flag=np.arange(100) == lone), data.y)
    folds = Design(data, NESTED, 0, Matched(4, 99, 99, 9, False, 0)).inner()
    assert {fold.train.X.shape[1] for fold in folds} == {4}
    assert sum("(constant)" in fold.columns for fold in folds) == 1


def test_folds_are_cached_without_holding_copies_of_a_large_table():
    X = np.random.default_rng(0).normal(size=(20_000, 100))
    design = Design(Dataset(X, np.arange(20_000) % 2), NESTED, 0, None)
    design.splits()
    tracemalloc.start()
    folds = design.inner()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1.5 * X.nbytes  # five whole folds are four times the table
    assert replace(design).inner() is folds and replace(design).splits() is design.splits()
    train, order = folds[0].train, [int(name) for name in folds[0].columns]
    expected = StandardScaler().fit_transform(X[train.rows][:, order])
    np.testing.assert_allclose(train.X, expected, atol=1e-10)
