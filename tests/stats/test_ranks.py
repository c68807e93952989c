import numpy as np
import pytest
from scipy import stats

from qksweep.stats.ranks import fewest_to_show, holm, midranks, signed_rank


@pytest.mark.parametrize("n", [1, 2, 6, 13, 30, 50, 51, 90, 900])
def test_signed_ranks_equal_scipys(n):
    differences = np.random.default_rng(n).normal(0.2, size=n)
    found, wanted = signed_rank(differences), stats.wilcoxon(differences)
    assert found.p == pytest.approx(wanted.pvalue, rel=1e-9)
    assert found.sign == np.sign(stats.rankdata(abs(differences)) @ np.sign(differences))


@pytest.mark.parametrize("n", [8, 90])
def test_ties_and_zeros_equal_scipys(n):
    rng = np.random.default_rng(n)
    right = rng.integers(40, 50, (2, n)) + np.array([[1], [0]])
    right[1, :2] = right[0, :2]
    found = signed_rank(right[0] / 60 - right[1] / 60)  # equal steps differ in their last bits
    assert found.p == pytest.approx(stats.wilcoxon(*right).pvalue, rel=1e-9)
    np.testing.assert_array_equal(midranks(right[0] / 60), stats.rankdata(right[0]))


@pytest.mark.parametrize(("wins", "ties", "losses"), [(4, 10, 0), (12, 0, 4), (9, 30, 21)])
def test_equal_steps_give_the_exact_sign_test(wins, ties, losses):
    found = signed_rank(np.repeat([1.0, 0.0, -1.0], [wins, ties, losses]))
    assert found.p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.7]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.7])
    assert holm([0.6, 0.7]) == [1, 1]
    for tests in (1, 4, 12):
        needed = fewest_to_show(tests)
        p = [tests * stats.wilcoxon(np.arange(1, n + 1)).pvalue for n in (needed - 1, needed)]
        assert p[0] > 0.05 >= p[1]
