import re

import numpy as np
import pandas as pd
import pytest
from scipy import linalg
from sklearn.metrics.pairwise import rbf_kernel
from support import SMALL, ask, client, qiskit_kernel, refusal, rows, run

import qksweep
from qksweep import feature_map, query
from qksweep.stats.kernels import effective_rank, spectrum

SWEEP = ("+experiment=feasibility", "map=custom", "features=3", "seed=1,2", "scale=0.01,0.3")
SWEEP += ("train_rows=40", "val_rows=200", "test_rows=40")


@pytest.mark.slow
def test_the_ready_sweep_answers_for_each_condition(folder):
    run(*SWEEP)
    table = query.feasibility().set_index("condition")
    every = query.runs().round({"val_roc_auc": 12}).sort_values(["val_roc_auc", "scale"])
    sampled = every.query("backend == 'shots'").groupby(["backend.shots", "seed"]).tail(1)
    for shots, chosen in sampled.groupby("backend.shots"):
        row = table.loc[f"{shots:,} shots"]
        assert row["test_roc_auc"] == pytest.approx(chosen["test_roc_auc"].mean())
        circuits = 40 * 39 / 2 + (40 + 4) * 40
        assert row["qpu_seconds"] == pytest.approx(4 + 0.00035 * shots * circuits, rel=0.01, abs=1)
    assert {"noisy, 10,000 shots", "noisy, 10,000 shots, corrected"} < set(table.index)
    exact = table.loc["exact"]
    assert (
        exact["conclusion"].count(". ") == 1
        and exact["conclusion"] in ask("feasibility", "--format=csv").err
    )
    assert sum(exact["spectrum"]) == pytest.approx(1, abs=0.01)
    assert query.report().with_name("feasibility.png").exists()

    # The fewest shots go by validation rows alone, and no larger count may fall short.
    for shots, lead in {10: 0, 100: -0.1, 1000: -0.01, 10_000: 0, 100_000: 0}.items():
        for run_id in every.query(f"backend == 'shots' and `backend.shots` == {shots}")["run_id"]:
            client().log_metric(run_id, "val_roc_auc", exact["val_roc_auc"] + lead)
            client().log_metric(run_id, "test_roc_auc", 0.1 if shots == 1000 else 1)
    answer = query.feasibility().iloc[0]
    assert answer["fewest_shots"] == 1000 and answer["free_plan"] == (
        answer["fewest_shots_seconds"] <= 600
    )
    assert query.feasibility(margin=0.005).iloc[0]["fewest_shots"] == 10_000


def test_the_price_is_that_of_the_plan_even_if_rows_repeat(folder):
    X = np.random.default_rng(0).integers(2, size=(300, 3))
    table = pd.DataFrame(X, columns=list("abc")).assign(y=X[:, 0])
    table.to_csv("bits.csv", index=False)
    shared = ("data=table", "data.path=bits.csv", "data.target=y", "features=3", "val_rows=4")
    shared += ("protocol.validation=holdout", "protocol.preparation=plain", "backend.shots=1000")
    run("-m", *shared, "backend=exact,shots")
    plan = run(*shared, "backend=ibm", "dry_run=true").out
    planned = int(re.search(r"about (\d+) QPU", plan)[1])
    assert query.feasibility()["qpu_seconds"].max() == planned == 12  # 28 pairs of 8 rows


@pytest.mark.parametrize("seed", range(3))
def test_coin_flips_give_no_lead_and_no_price(folder, seed):
    rng = np.random.default_rng(seed)
    data = qksweep.Dataset(rng.normal(size=(400, 3)), rng.random(400) < 0.5)
    grid = {"model": ["qsvm", "surrogate_svm"], "backend": ["exact", "shots"], "scale": [0.4, 1]}
    qksweep.sweep(data, features=3, train_rows=60, **grid)
    conclusion = query.feasibility()["conclusion"][0]
    assert "not shown to beat a constant guess" in conclusion
    assert "does better" not in conclusion and "QPU" not in conclusion


def test_a_real_lead_over_the_surrogate_is_found(folder):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3))
    signal = qiskit_kernel(feature_map("zz", 3), X) @ rng.normal(size=len(X))
    data = qksweep.Dataset(X, signal > np.median(signal), published_order=True)
    models = ["qsvm", "surrogate_svm"]
    qksweep.sweep(data, features=3, protocol__scaler="none", scale=1, C=10, model=models)
    assert "does better than its classical surrogate" in query.feasibility()["conclusion"][0]


def test_runs_added_later_do_not_change_the_answer_and_are_named(folder):
    shared = ("map=custom", "features=3", "train_rows=40")
    run("-m", *shared, "scale=0.3,3", "seed=0,1", "backend=exact,shots")
    before = query.feasibility()
    run("-m", *shared, "scale=3", "seed=0,1", "backend=shots", "backend.shots=1000000")
    run("-m", *shared, "scale=0.3,3", "seed=2")
    run("-m", *shared, "scale=0.3,3", "seed=3", "backend=shots", "backend.shots=7")
    after = query.feasibility()
    pd.testing.assert_frame_equal(before, after)
    notes = " ".join(after.attrs["notes"])
    assert "exact kernel: 1,000,000 shots; 7 shots." in notes and "there: seed 2." in notes


def test_a_classical_map_has_no_geometric_difference(folder):
    run("-m", *SMALL, "map=product", "model=qsvm,surrogate_svm,rbf_svm", "scale=0.1,1")
    assert "geometric_difference" not in query.feasibility() and query.report().exists()


def test_a_study_without_conditions_says_what_to_run(headline):
    assert "+experiment=feasibility" in refusal(ask, "feasibility")


def test_the_effective_rank_counts_equal_directions():
    directions = linalg.helmert(12)[:4].T
    assert effective_rank(spectrum(1 + 1e-6 * directions @ directions.T)) == pytest.approx(
        4, abs=1e-3
    )


@pytest.mark.parametrize("inside", [False, True])
def test_the_geometric_difference_is_the_smallest_over_the_classical_kernels(folder, inside):
    rng = np.random.default_rng(0)
    X, scales = rng.normal(size=(130, 3)), [0.03, 0.3, 1.5]
    data = qksweep.Dataset(X, X[:, 0] > 0, held_out=np.arange(130) >= 100, published_order=True)
    shared = {"features": 3, "protocol": "nested", "protocol__scaler": "none", "C": 100}
    qksweep.sweep(data, scale=0.3, **shared)
    qksweep.sweep(data, model="rbf_svm", **shared, **{"tune__scale" if inside else "scale": scales})
    root = linalg.sqrtm(qiskit_kernel(feature_map("zz", 3), 0.3 * X[:100]) + 1e-12 * np.eye(100))

    def against(scale):
        K = rbf_kernel(X[:100], gamma=scale**2 / (3 * X[:100].var()))
        inverse = np.linalg.inv(K + 0.01 * np.eye(100))
        return np.linalg.norm(root @ inverse @ K @ inverse @ root, 2) ** 0.5

    quantum, rival = query.benchmark().query("chosen").to_dict("records")
    assert quantum["geometric_difference"] == pytest.approx(min(map(against, scales)), rel=0.01)
    assert quantum["geometric_difference"] < against(rival["scale"]) / 1.2


@pytest.mark.parametrize("model", ["qsvm", "projected_qsvm"])
@pytest.mark.parametrize(("scales", "measurable"), [("1e-5,1e-4", False), ("0.1,0.3", True)])
def test_the_verdict_says_when_no_shots_could_measure_its_kernel(folder, model, scales, measurable):
    run("-m", f"model={model},rbf_svm", "map=iqp", f"scale={scales}", "train_rows=40")
    assert ("could not be measured" in rows("compare")[-1]["conclusion"]) != measurable
