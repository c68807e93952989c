from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from qksweep import QuantumSVC
from qksweep.models.baselines import random_forest
from qksweep.models.calls import learn_threshold
from qksweep.models.column import Column
from qksweep.models.kernel_svc import RbfSVC
from qksweep.models.linear import Logistic
from qksweep.models.threshold import break_even
from qksweep.models.variational import VariationalClassifier
from qksweep.tasks import BINARY

MODELS = {
    "nearly constant kernel": partial(RbfSVC, 1e-4),
    "small C": partial(RbfSVC, 1.0, 0.006),
    "nearly the identity": partial(RbfSVC, 6.0),
    "quantum": partial(QuantumSVC, "zz", 0.01, 0.1),
    "logistic": partial(Logistic, 0.006),
    "slow boosting": partial(GradientBoostingClassifier, learning_rate=1e-5, n_estimators=10),
    "forest": partial(random_forest, 15),
}


def table(seed, share=0.15, rows=253):
    """Training rows, then 2,000 new ones."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + 2000, 4))
    risk = X[:, 0] + X[:, 1] + 0.5 * rng.normal(size=len(X))
    y = (risk > np.quantile(risk, 1 - share)).astype(int)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def never():
    raise AssertionError("It was refitted.")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MODELS)
def test_f1_is_near_the_best_that_the_ranking_allows(name, seed):
    X, y, new_X, new_y = table(seed)
    model = MODELS[name]().fit(X, y)
    threshold = learn_threshold(model, X, y, None, None, seed, MODELS[name])
    scores = BINARY.scores_of(model, new_X)
    best = max(f1_score(new_y, scores >= cut) for cut in np.quantile(scores, np.r_[0.6:1:0.02]))
    assert f1_score(new_y, scores > threshold) > best - 0.1


@pytest.mark.parametrize("model", [RbfSVC(1.0, "cv_auc", 1), Logistic("cv_auc", 1)], ids=str)
def test_predict_matches_a_c_that_was_chosen_for_its_ranking(model):
    X, y = load_wine(return_X_y=True)
    X, new_X, y, new_y = train_test_split(scale(X), y == 1, stratify=y, random_state=1)
    assert f1_score(new_y, model.fit(X, y).predict(new_X)) > 0.9
    assert learn_threshold(model, X, y.astype(int), None, None, 1, never) == model.threshold_


@pytest.mark.parametrize("name", ["nearly constant kernel", "nearly the identity", "logistic"])
def test_calls_do_not_depend_on_the_order_of_the_rows(name):
    X, y, new_X, _ = table(0)
    calls = []
    for rows in (np.arange(len(y)), np.random.default_rng(0).permutation(len(y))):
        model = MODELS[name]().fit(X[rows], y[rows])
        threshold = learn_threshold(model, X[rows], y[rows], None, None, 0, MODELS[name])
        calls.append(BINARY.scores_of(model, new_X) > threshold)
    np.testing.assert_array_equal(*calls)


def test_repeated_patients_do_not_hide_that_a_kernel_overfits():
    X, y, new_X, new_y = table(1, rows=150)
    groups = np.repeat(np.arange(150), 3)
    X, y = X[groups] + 1e-3 * np.random.default_rng(0).normal(size=(450, 4)), y[groups]
    model = RbfSVC(5.0).fit(X, y)
    calls = BINARY.scores_of(model, new_X) > learn_threshold(model, X, y, groups, None, 0, never)
    assert f1_score(new_y, calls) > 0.4 and f1_score(new_y, model.predict(new_X)) < 0.1


@pytest.mark.parametrize("build", [RbfSVC, Logistic, MODELS["forest"]])
def test_a_good_threshold_is_kept_and_known_scores_spare_the_refits(build):
    X, y, new_X, new_y = table(2, share=0.5)
    model = build().fit(X, y)
    known = [(new_y[:200], BINARY.scores_of(model, new_X[:200]))]
    assert learn_threshold(model, X, y, None, None, 0, build) == BINARY.own_threshold(model)
    assert learn_threshold(model, X, y, None, None, 0, never, known) == BINARY.own_threshold(model)


def test_no_backend_is_asked_again():
    from qksweep.backends.simulated import Exact

    X, y, _, _ = table(3, rows=60)
    svm = QuantumSVC(C=0.01).fit(X, y)
    svm.kernel_ = None
    variational = VariationalClassifier(iterations=20, backend=Exact()).fit(X, y)
    variational.predict_proba = never
    for model in (svm, variational):
        calls = model.training_scores() > learn_threshold(model, X, y, None, None, 0, never)
        assert 0 < calls.mean() < 2 * y.mean()


def test_a_column_keeps_its_threshold():
    X, y, _, _ = table(4)
    assert learn_threshold(Column(list("abcd")).fit(X, y), X, y, None, None, 0, never) == 0


def test_break_even_cuts_between_scores_and_parts_no_tie():
    assert break_even(np.arange(10.0), 0.3) == 6.5
    assert break_even(np.array([0, 1, 2, 3, 3 + 1e-9, 3 + 2e-9]), 0.2) == 2.5
    assert break_even(np.ones(5), 0.5) == 1
