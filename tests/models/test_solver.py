import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from qksweep import InputError, QuantumSVC
from qksweep.models import solver
from qksweep.models.kernel_svc import PolySVC, RbfSVC
from qksweep.models.linear import Logistic
from qksweep.models.penalty import C_GRID
from qksweep.models.quantum_svc import ProjectedSVC


def table(seed, rows=150, share=0.3, features=4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    risk = X[:, 0] + 0.5 * X[:, 1] + 0.4 * rng.normal(size=rows)
    return X, (risk > np.quantile(risk, 1 - share)).astype(int)


def rbf(A, B, scale):
    return np.exp(-(scale**2) * cdist(A, B, "sqeuclidean"))


@pytest.mark.parametrize("share", [0.03, 0.3, 0.5, 0.9])
@pytest.mark.parametrize("scale", [1e-5, 1e-3, 0.03, 0.3, 1, 10, 1e4])
def test_solutions_meet_the_conditions_for_an_optimum(scale, share):
    X, y = table(0, share=share)
    X[:20] = X[20:40]  # duplicates make the kernel singular
    K, signs = rbf(X, X, scale), 2 * y - 1
    solution = solver.solve(K, y == 1, C_GRID)
    for C, beta, scores in zip(C_GRID, solution.weights, solution.scores(K), strict=True):
        if not beta.any():
            assert scale < 0.1 and share != 0.5 and np.ptp(scores) == 0
            continue
        alpha, slack = signs * beta, signs * scores - 1
        allowed = 2e-6 * min(scores.std(), 1) + 1e-14 * np.linalg.norm(beta) + 1e-15
        assert abs(beta.sum()) < 1e-10 * C and alpha.min() >= 0 and alpha.max() <= C
        assert (slack[alpha < C * (1 - 1e-9)] >= -allowed).all()
        assert (slack[alpha > C * 1e-9] <= allowed).all()


def test_the_identity_kernel_gives_its_closed_form():
    positive = np.arange(40) < 10
    solution = solver.solve(np.eye(40), positive, [0.3, 100])
    expected = [np.where(positive, 0.3, -0.1), np.where(positive, 1.5, -0.5)]
    np.testing.assert_allclose(solution.weights, expected, atol=1e-5)
    np.testing.assert_allclose(solution.offsets, [-0.9, -0.5], atol=1e-5)


@pytest.mark.parametrize("scale", [1e-5, 1e-4, 1e-3])
def test_a_tiny_scale_ranks_as_the_linear_svm_that_is_its_limit(scale):
    X, y = table(1, share=0.1)
    linear = SVC(kernel="linear", C=1e-3, tol=1e-12).fit(X, y).decision_function(X)
    ours = RbfSVC(scale, weighting="none").fit(X, y).decision_function(X)
    assert np.corrcoef(ours, linear)[0, 1] > 1 - 1e-6


@pytest.mark.parametrize("kind", [RbfSVC, PolySVC, QuantumSVC, ProjectedSVC])
@pytest.mark.parametrize(("scale", "C"), [(0.01, 1), (0.1, 0.01), (0.1, "cv_auc"), (2, 500)])
def test_row_order_changes_nothing(kind, scale, C):
    X, y = table(2, 400, share=0.04)
    order = np.random.default_rng(0).permutation(300)
    first, second = (kind(scale=scale, C=C).fit(X[r], y[r]) for r in (np.arange(300), order))
    expected = first.decision_function(X[300:])
    assert first.C_ == second.C_ and expected.std() > 0
    found = second.decision_function(X[300:])
    np.testing.assert_allclose(found, expected, atol=1e-3 * expected.std(), rtol=0)
    np.testing.assert_array_equal(first.predict(X[300:]), second.predict(X[300:]))


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(6))
def test_a_singular_kernel_with_nothing_to_learn_is_solved(seed, precision):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(300, 2)), np.arange(300) < 30
    K = PolySVC(3.0)._fit_kernel(X).gram().astype(precision)
    assert np.abs(solver.solve(K, y, C_GRID).scores(K) + 1).max() < 0.01


def test_a_ranking_by_rounding_errors_is_not_reported():
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = QuantumSVC("custom", 1e-5, weighting="none").fit(X, np.arange(200) < 20)
    assert np.ptp(model.decision_function(X)) == 0 and not model.predict(X).any()


@pytest.mark.parametrize(
    "model", [RbfSVC(0.01), RbfSVC(2), PolySVC(), QuantumSVC(), ProjectedSVC(), Logistic()], ids=str
)
def test_the_path_equals_separate_fits(model):
    X, y = table(3)
    y = np.array(["no", "yes"])[y]
    path = clone(model).scores_along_c(X[:100], y[:100], X[100:], C_GRID).held_out
    for C, found in zip(C_GRID, path, strict=True):
        expected = clone(model).set_params(C=C).fit(X[:100], y[:100]).decision_function(X[100:])
        np.testing.assert_allclose(found, expected, atol=1e-3 * expected.std(), rtol=0)


def test_slices_of_work_do_not_change_the_solution():
    X, y = table(4)
    K = rbf(X, X, 0.3)
    expected = solver.solve(K, y == 1, C_GRID).scores(K)
    dual = solver.cold_start(K, K.min(), solver.EPSILON, y == 1, C_GRID[-1], False)
    slices = 1
    while solver.improve(dual, 2e5, 0.0) <= 0:
        slices += 1
    weights, offset = solver.weights_and_offset(dual)
    assert slices > 1
    np.testing.assert_allclose((K - K.min()) @ weights + offset, expected[-1], atol=1e-4)


def test_three_classes_agree_with_scikit_learn():
    X, y = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
    ours = RbfSVC(1.0, 3.0).fit(X[:100], y[:100])
    theirs = SVC(C=3.0, tol=1e-9, break_ties=True).fit(X[:100], y[:100])
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("features", [4, 600])
@pytest.mark.parametrize("C", [0.006, 1024])
def test_logistic_regression_has_no_gradient_left(C, features):
    X, y = table(5, share=0.05, features=features)
    model = Logistic(C).fit(X, y)
    errors = model.predict_proba(X)[:, 1] - y
    gradient = np.append(X.T @ errors + model.model_.coef_[0] / C, errors.sum())
    assert np.abs(gradient).max() < 1e-7


def test_an_svm_that_cannot_be_solved_says_so(monkeypatch):
    X, y = table(6)
    with pytest.raises(InputError, match=r"C=1e\+15 on 150 rows has no solution.*smaller C"):
        RbfSVC(1e-5, 1e15).fit(X, np.roll(y, 1))
    monkeypatch.setattr(solver, "SECONDS", 0.0)
    monkeypatch.setattr(solver, "_follow_path", lambda *arguments: 0)
    with pytest.raises(InputError, match=r"C=1 on 150 rows reached no solution in 0 seconds"):
        RbfSVC().fit(X, y)


def test_bad_input_is_named():
    X, y = table(7)
    for C in (0, -1.0, np.nan, np.inf, "best", None):
        with pytest.raises(InputError, match="cannot be used"):
            RbfSVC(C=C).fit(X, y)
    for penalties in ([], [2, 1], [0, 1], [1, np.inf]):
        with pytest.raises(InputError, match="rising order"):
            RbfSVC().scores_along_c(X, y, X, penalties)
    with pytest.raises(InputError, match="one class"):
        RbfSVC().scores_along_c(X, 0 * y, X, [1])
