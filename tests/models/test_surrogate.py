import numpy as np
import pytest
from support import qiskit_kernel, qiskit_states, random_circuit, rows, run

from qksweep import feature_map
from qksweep.models.surrogate import SurrogateSVC, fubini_study_metric
from qksweep.simulate import CompiledCircuit
from qksweep.stats.kernels import correlation


@pytest.mark.parametrize("seed", range(5))
def test_the_metric_is_the_real_part_of_the_geometric_tensor(seed):
    rng = np.random.default_rng(seed)
    circuit, point, step = random_circuit(rng, 4, 3, 15), rng.normal(size=3), 1e-5 * np.eye(3)
    (state,) = qiskit_states(circuit, [point])
    slopes = (qiskit_states(circuit, point + step) - qiskit_states(circuit, point - step)) / 2e-5
    along = slopes.conj() @ state
    expected = (slopes.conj() @ slopes.T - np.outer(along, along.conj())).real
    found = fubini_study_metric(CompiledCircuit(circuit), point)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_product_maps_surrogate_is_the_plain_gaussian():
    X = np.random.default_rng(0).normal(3, 1, (40, 4))
    model = SurrogateSVC("product", 0.3).fit(X[:30], X[:30, 0] > 3)
    expected = np.exp(-(0.3**2) * ((X[:, None] - X[:30]) ** 2).sum(axis=2))
    np.testing.assert_allclose(model.kernel_.against(X, None), expected, atol=1e-6)


def test_it_is_the_maps_kernel_near_the_training_mean_and_only_there():
    X = np.random.default_rng(0).normal(size=(30, 3))
    for scale, low, high in ((0.003, 0.9999, 1), (1, -1, 0.9)):
        X = X - X.mean(axis=0) + 1.3 / scale  # far from 0, where the metric is another
        exact = qiskit_kernel(feature_map("zz", 3), scale * X)
        assert (
            low
            < correlation(SurrogateSVC("zz", scale).fit(X, np.arange(30) % 2).gram_, exact)
            <= high
        )


def test_on_the_icu_data_it_does_what_the_custom_kernel_does(folder):
    run("-m", "model=qsvm,surrogate_svm", "map=custom")
    quantum, classical = rows("runs")
    assert (quantum["side"], classical["side"]) == ("quantum", "classical")
    assert classical["test_roc_auc"] == pytest.approx(0.799, abs=1e-3)
    assert rows("feasibility")[0]["surrogate_correlation"] == pytest.approx(1, abs=5e-4)
