import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from qksweep import InputError
from qksweep.models.inner_splits import inner_splits
from qksweep.models.kernel_svc import RbfSVC
from qksweep.models.linear import Logistic
from qksweep.models.penalty import C_GRID
from qksweep.resources import one_thread_pool


def visits(seed, patients=40):
    """Three near-copies of each patient, at about the same time."""
    rng = np.random.default_rng(seed)
    centres, groups = rng.normal(size=(patients, 3)), np.repeat(np.arange(patients), 3)
    y = (centres[:, 0] + rng.normal(size=patients) > 0.5).astype(int)[groups]
    X = centres[groups] + 0.01 * rng.normal(size=(len(groups), 3))
    return X, y, groups, groups // 2 + rng.integers(0, 3, len(groups))


@pytest.mark.parametrize("seed", range(5))
def test_groups_stay_whole_and_training_comes_first(seed):
    X, y, groups, times = visits(seed)
    for given in (None, times):
        splits = inner_splits(y, groups, given, seed, X)
        assert len(splits) >= 4
        for fitted, held in splits:
            assert not set(groups[fitted]) & set(groups[held])
            assert given is None or times[fitted].max() < times[held].min()


@pytest.mark.parametrize("grouped", [False, True])
def test_folds_are_stratified_and_follow_the_rows_contents(grouped):
    X, y, groups, _ = visits(0)
    order = np.random.default_rng(1).permutation(len(y))
    plain = inner_splits(y, groups if grouped else None, None, 3, X)
    renamed = 99 - groups[order] if grouped else None
    moved = inner_splits(y[order], renamed, None, 3, X[order, ::-1] * [1, -50, 0.1] + 7)
    assert sorted(np.concatenate([held for _, held in plain])) == list(range(len(y)))
    assert np.ptp([y[held].sum() for _, held in plain]) <= (3 if grouped else 1)
    for (_, held), (_, same) in zip(plain, moved, strict=True):
        assert set(held) == set(order[same])


@pytest.mark.parametrize("name", ["groups", "times"])
@pytest.mark.parametrize(("rule", "scoring"), [("cv", "accuracy"), ("cv_auc", "roc_auc")])
@pytest.mark.parametrize(
    ("ours", "theirs"), [(RbfSVC(), SVC(tol=1e-8)), (Logistic(), LogisticRegression(tol=1e-10))]
)
def test_the_search_for_c_uses_them(ours, theirs, rule, scoring, name):
    X, y, groups, times = visits(2, patients=60)
    given = {"groups": None, "times": None} | {name: groups if name == "groups" else times}
    if isinstance(theirs, SVC):
        theirs.set_params(gamma=1 / (3 * X.var()))
    splits = inner_splits(y, *given.values(), 42, X)
    with one_thread_pool():  # on rows this few, L-BFGS would mostly wait for BLAS's threads
        search = GridSearchCV(theirs, {"C": C_GRID}, cv=splits, scoring=scoring).fit(X, y)
    chosen = list(C_GRID).index(ours.set_params(C=rule).fit(X, y, **given).C_)
    assert search.cv_results_["mean_test_score"][chosen] == pytest.approx(search.best_score_)


def test_unusable_groups_and_times_are_named():
    X, y, groups, _ = visits(0)
    with pytest.raises(InputError, match=r"no split of the 120 training rows.*number for C"):
        RbfSVC(C="cv_auc").fit(X, y, groups=["one site"] * 120)
    with pytest.raises(InputError, match=r"groups has shape \(5,\)"):
        RbfSVC().fit(X, y, groups=groups[:5])
    with pytest.raises(InputError, match="times has missing values"):
        Logistic().fit(X, y, times=np.full(120, np.nan))
