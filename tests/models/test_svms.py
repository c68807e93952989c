import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import qiskit_kernel

import qksweep
from qksweep import QuantumSVC, feature_map
from qksweep.models.class_pairs import solve_classes
from qksweep.models.encoding import Encoding
from qksweep.models.inner_splits import inner_splits
from qksweep.models.kernel_svc import PolySVC, RbfSVC, rbf_svm
from qksweep.models.linear import Logistic
from qksweep.models.penalty import C_GRID, choose_penalty, kernel_path
from qksweep.models.quantum_svc import ProjectedSVC
from qksweep.tasks import BINARY

X, y = make_classification(80, 4, flip_y=0.15, random_state=0)


@parametrize_with_checks([QuantumSVC(), Logistic()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_quantum_svc_is_an_svc_on_qiskits_kernel():
    K = qiskit_kernel(feature_map("pauli", 4), 0.2 * X)
    svc = SVC(kernel="precomputed", tol=1e-9).fit(K[:60, :60], y[:60])
    expected = svc.decision_function(K[60:, :60])
    found = QuantumSVC("pauli", 0.2).fit(X[:60], y[:60]).decision_function(X[60:])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_grid_search_finds_that_scale_1_is_bad():
    pipeline = make_pipeline(StandardScaler(), QuantumSVC())
    search = GridSearchCV(pipeline, {"quantumsvc__scale": [0.05, 1]}).fit(X, y)
    assert search.best_params_ == {"quantumsvc__scale": 0.05}


def test_kernel_works_in_qsvc_and_qsvr():
    from qiskit_machine_learning.algorithms import QSVC, QSVR

    circuit = feature_map("custom", 4)
    K = qiskit_kernel(circuit, X)
    for ours, theirs in ((QSVC, SVC), (QSVR, SVR)):
        found = ours(quantum_kernel=qksweep.Kernel(feature_map=circuit)).fit(X, y).predict(X[:9])
        np.testing.assert_allclose(
            found, theirs(kernel="precomputed").fit(K, y).predict(K[:9]), atol=1e-6
        )


def test_classical_kernels_agree_with_scikit_learn():
    gamma = 0.3**2 / (4 * X.var())
    np.testing.assert_allclose(RbfSVC(0.3).fit(X, y).gram_, rbf_kernel(X, gamma=gamma))
    K = polynomial_kernel(X, gamma=gamma)
    np.testing.assert_allclose(
        PolySVC(0.3).fit(X, y).gram_, K / np.sqrt(np.outer(*[K.diagonal()] * 2))
    )


@pytest.mark.parametrize("free_rows", [30, 4000])
@pytest.mark.parametrize(("scale", "C"), [(1e-4, 1), (0.3, 2), (1, 100), (5, 1), (1e5, 1)])
def test_the_rbf_svm_is_the_same_without_a_stored_kernel(monkeypatch, scale, C, free_rows):
    monkeypatch.setattr("qksweep.models.large_svm.WORST_ROWS", 10)
    monkeypatch.setattr("qksweep.models.large_svm.FREE_ROWS", free_rows)
    X, y = make_classification(200, 4, flip_y=0.1, weights=[0.7], random_state=1)
    small, large = (rbf_svm(scale, C, 0, rows).fit(X, y) for rows in (200, 10**5))
    assert not hasattr(large, "gram_")
    expected = small.decision_function(X)
    np.testing.assert_allclose(large.decision_function(X), expected, atol=1e-3 * expected.std())


def test_the_projected_kernel_of_the_product_map_is_its_closed_form():
    bloch = np.hstack([np.cos(0.6 * X), np.sin(0.6 * X), 0 * X])
    expected = rbf_kernel(bloch, gamma=1 / (12 * bloch[:60].var()))
    model = ProjectedSVC("product", 0.3).fit(X[:60], y[:60])
    np.testing.assert_allclose(model.gram_, expected[:60, :60], atol=1e-10)
    np.testing.assert_allclose(model.kernel_.against(X[60:], None), expected[60:, :60], atol=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_the_c_path_agrees_with_libsvm(seed):
    X, y = make_classification(150, 5, flip_y=0.2, weights=[0.65], random_state=seed)
    K, fitted, scored = rbf_kernel(X, gamma=0.3), np.arange(120), np.arange(120, 150)
    for C, found in zip(C_GRID, kernel_path(K, y, solve_classes)(fitted, scored), strict=True):
        svc = SVC(kernel="precomputed", C=C, tol=1e-6).fit(K[:120, :120], y[:120])
        np.testing.assert_allclose(found, svc.decision_function(K[120:, :120]), atol=0.01)
    splits = {
        "cv": (ShuffleSplit(5, test_size=0.2, random_state=seed), "accuracy"),
        "cv_auc": (inner_splits(y, None, None, seed), "roc_auc"),
        "train": ([(np.arange(150),) * 2], "accuracy"),
    }
    for rule, (cv, scoring) in splits.items():
        search = GridSearchCV(svc, {"C": C_GRID}, cv=cv, scoring=scoring).fit(K, y)
        ours = list(C_GRID).index(
            choose_penalty(rule, BINARY, y, seed, kernel_path(K, y, solve_classes))
        )
        assert search.cv_results_["mean_test_score"][ours] == pytest.approx(
            search.best_score_, abs=1e-9
        )


def test_rounding_applies_to_the_control_value():
    x = np.array([[1.2345]])
    assert Encoding.of("zz", 1, 0.1, 2)(x) == pytest.approx(0.12)
    assert 2 * Encoding.of("heisenberg", 1, 0.1, 3)(x) / 40 == pytest.approx(0.006)
