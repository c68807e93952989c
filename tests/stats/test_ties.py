import os
import platform
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from support import QKSWEEP, ask

from qksweep.models.threshold import break_even
from qksweep.stats.ties import with_ties
from qksweep.tasks import BINARY, task_named

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it names an x86 processor")


def with_rounding_errors(scores, rng):
    return scores * (1 + rng.uniform(-1e-12, 1e-12, scores.shape))


@pytest.mark.parametrize("seed", range(5))
def test_rounding_changes_no_ranking_and_no_threshold(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(90) % 3
    exact = rng.choice([-2.5, -1, -1, -1, -1, -1, -1, -1, 0.3, 1], (90, 3))
    rounded = with_rounding_errors(exact, rng)
    each = [roc_auc_score(y == c, exact[:, c]) for c in range(3)]
    assert roc_auc_score(y == 0, rounded[:, 0]) != pytest.approx(each[0])
    assert BINARY.score("roc_auc", y == 0, BINARY.called(rounded[:, 0], 0)) == pytest.approx(
        each[0]
    )
    several = task_named("multiclass")
    assert several.score("roc_auc", y, several.called(rounded, None)) == pytest.approx(
        np.mean(each)
    )
    assert break_even(rounded[:, 0], 0.5) == pytest.approx(break_even(exact[:, 0], 0.5))


@pytest.mark.parametrize(
    "scores",
    [np.linspace(-3, 3, 999), -1 + np.linspace(0, 1e-12, 999), expit(np.linspace(-200, 30, 999))],
    ids=["usual", "nearly constant", "overconfident"],
)
def test_real_differences_are_kept(scores):
    np.testing.assert_array_equal(with_ties(scores[::-1]), scores[::-1])


def test_nearly_constant_scores_tie_within_a_known_error():
    rng = np.random.default_rng(0)
    levels = rng.integers(8, size=200)
    scores = -1 + 1e-9 * levels + rng.uniform(-1e-14, 1e-14, 200)
    _, ranks = np.unique(with_ties(scores, 5e-14), return_inverse=True)
    np.testing.assert_array_equal(ranks, levels)


@pytest.mark.slow
@on_x86
@pytest.mark.parametrize("target", ["two", "three", "quantity"])
def test_binary_features_verify_under_another_processors_blas(folder, target):
    rng = np.random.default_rng(5)
    table = pd.DataFrame(rng.integers(2, size=(300, 4)), columns=list("abcd"))
    table["y"] = {
        "two": table["a"] + table["b"] + rng.normal(size=300) > 2,
        "three": rng.choice(list("pqr"), 300, p=[0.6, 0.3, 0.1]),
        "quantity": 2 * table["a"] + table["b"] * table["c"] + rng.integers(20, size=300) / 4,
    }[target]
    table.to_csv("flags.csv", index=False)
    data = ("data=table", "data.path=flags.csv", "data.target=y", "features=4")
    command = [QKSWEEP, "-m", *data, "map=zz,custom", "scale=0.001,0.3,1", "seed=2,3"]
    subprocess.run(command, check=True, env=os.environ | {"OPENBLAS_CORETYPE": "Nehalem"})
    assert "12 of 12 runs gave the same results" in ask("verify").out


@pytest.mark.slow
@on_x86
def test_a_table_with_many_equal_rows_verifies_under_another_processors_blas(folder):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(3, size=(190, 4)), columns=list("abcd"))
    table["y"] = table["a"] + table["b"] + rng.normal(size=190) > 3
    table.assign(unused=rng.normal(size=190)).to_csv("counts.csv", index=False)
    data = ("data=table", "data.path=counts.csv", "data.target=y", "features=3")
    command = [QKSWEEP, "+experiment=fair", *data, "model=rbf_svm,qsvm,mlp", "map=zz"]
    subprocess.run(command, check=True, env=os.environ | {"OPENBLAS_CORETYPE": "Nehalem"})
    assert "15 of 15 runs gave the same results" in ask("verify").out
