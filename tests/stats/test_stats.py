import numpy as np
import pytest
from scipy import linalg, stats
from sklearn import metrics as reference

from qksweep.stats import kernels
from qksweep.stats.bootstrap import resample_counts
from qksweep.stats.metrics import point_metrics, roc_aucs
from qksweep.stats.paired import Difference, mean_interval, paired_difference
from qksweep.tasks import BINARY, Scored
from qksweep.tracking.record import pack_kernel, unpack_kernel


def by_scikit_learn(y, scores, called):
    return {
        "roc_auc": reference.roc_auc_score(y, scores),
        "pr_auc": reference.average_precision_score(y, scores),
        "accuracy": reference.accuracy_score(y, called),
        "balanced_accuracy": reference.balanced_accuracy_score(y, called),
        "f1": reference.f1_score(y, called, zero_division=0),
    }


def intervals(y, scores, called, seed, groups):
    return BINARY.bounds(y, Scored(scores, called), seed, groups)


def predictions(seed, n):
    rng = np.random.default_rng(seed)
    y = np.append(rng.random(n - 2) < 0.2, [0, 1]).astype(int)
    scores = (y + rng.normal(size=n)).round(seed % 3)  # with ties
    return y, scores, (scores > seed % 5).astype(int)


@pytest.mark.parametrize("seed", range(15))
def test_metrics_agree_with_scikit_learn(seed):
    case = predictions(seed, 5 + 7 * seed)
    assert point_metrics(*case) == pytest.approx(by_scikit_learn(*case))
    auc = by_scikit_learn(*case)["roc_auc"]
    assert roc_aucs(case[0] == 1, np.array([case[1], -case[1]])) == pytest.approx([auc, 1 - auc])


def test_intervals_agree_with_a_plain_loop():
    case, rng = predictions(1, 11), np.random.default_rng(7)
    draws = [rng.integers(0, 11, 11) for _ in range(1000)]
    kept = [i for i in draws if 0 < case[0][i].sum() < 11]
    assert len(kept) < 1000
    samples = [reference.average_precision_score(case[0][i], case[1][i]) for i in kept]
    found = intervals(*case, seed=7, groups=None)
    assert [found["pr_auc_ci_low"], found["pr_auc_ci_high"]] == pytest.approx(
        np.percentile(samples, [2.5, 97.5])
    )


def test_batches_continue_one_stream():
    rng = np.random.default_rng(3)
    last = [rng.integers(0, 4999, 4999) for _ in range(1000)][-1]
    batches = list(resample_counts(4999, 3))
    assert len(batches) > 1
    np.testing.assert_array_equal(batches[-1][-1], np.bincount(last, minlength=4999))


def test_copies_within_a_group_add_no_certainty():
    case = predictions(2, 40)
    copied = intervals(*(a.repeat(5) for a in case), seed=0, groups=np.arange(40).repeat(5))
    assert copied == pytest.approx(intervals(*case, seed=0, groups=None))


def random_kernel(seed, n=12):
    return reference.pairwise.rbf_kernel(np.random.default_rng(seed).normal(size=(n, 4)))


def geometric_difference(classical, quantum, ridge=kernels.RIDGE):
    return kernels.geometric_differences([kernels.inverse_root(classical, ridge)], quantum)[0]


def test_diagnostics_agree_with_their_formulas():
    C, Q, y, eye = random_kernel(0), random_kernel(1), np.arange(12) % 3 == 0, np.eye(12)
    signs, inverse = 2 * y - 1, np.linalg.inv(C + 0.01 * eye)
    root_c, root_q, H = linalg.sqrtm(C), linalg.sqrtm(Q), eye - 1 / 12
    g = np.sqrt(np.linalg.norm(root_q @ root_c @ inverse @ inverse @ root_c @ root_q, 2))
    assert geometric_difference(3 * C, Q) == pytest.approx(g)
    assert geometric_difference(C, C, ridge=0) == pytest.approx(1)
    assert geometric_difference(eye, np.ones((12, 12)), ridge=0) == pytest.approx(12**0.5)
    T = BINARY.targets(y)
    assert kernels.model_complexity(C, T) == pytest.approx(signs @ inverse @ C @ inverse @ signs)
    a, b = H @ C @ H, H @ np.outer(signs, signs) @ H
    assert kernels.centred_alignment(C, T) == pytest.approx(
        (a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b)
    )
    assert kernels.diagnose(C, T, 2).metrics["identity_distance"] == pytest.approx(
        np.linalg.norm(C - eye)
    )


def test_flags_and_spread_survive_tiny_overlaps():
    K, y = random_kernel(0), BINARY.targets(np.arange(12) % 2)
    tiny = K * 1e-200 + np.eye(12)
    found = kernels.diagnose(tiny, y, qubits=1200)
    assert found.metrics["offdiag_std"] == pytest.approx(
        kernels.off_diagonal(K).std() * 1e-200, rel=1e-9, abs=0
    )
    assert found.warnings["kernel"].startswith("concentrated")
    assert kernels.correlation(unpack_kernel(pack_kernel(tiny)), K) == pytest.approx(1)
    assert kernels.diagnose(K**1e-4, y, 6).warnings["kernel"].startswith("constant")
    assert kernels.diagnose(K, y, 6).warnings == {}


def test_the_paired_interval_is_nadeau_and_bengios_or_the_bootstraps():
    d, tight = np.array([0.05, 0.01, 0.03, 0.08, 0.02]), np.array([0, 1e-6])
    found = paired_difference(d, tight, test_share=0.2, units=1000, comparisons=4)
    error = np.sqrt((1 / 5 + 1 / 4) * d.var(ddof=1))
    assert (found.low, found.high) == pytest.approx(
        stats.t.interval(1 - 0.05 / 4, 4, d.mean(), error)
    )
    same_rows = paired_difference(
        np.full(5, 0.03), np.random.default_rng(0).normal(0, 0.05, 9999), 0.2, 1000
    )
    assert (same_rows.low, same_rows.detectable) == pytest.approx(
        (0.03 - 1.96 * 0.05, 2.8 * 0.05), rel=0.03
    )
    assert mean_interval(d)[2:] == pytest.approx(stats.ttest_1samp(d, 0).confidence_interval())


def test_the_four_verdicts():
    bounds = [(0.01, 0.09), (-0.09, -0.01), (-0.01, 0.015), (-0.01, 0.05)]
    verdicts = [Difference(0, low, high, 0).verdict(0.02) for low, high in bounds]
    assert verdicts == ["better", "worse", "equivalent", "inconclusive"]
