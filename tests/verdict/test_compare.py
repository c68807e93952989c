"""The verdict on real sweeps, through the command line."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles
from support import ROOT, SMALL, ask, client, refusal, rows, run

from qksweep import query
from qksweep.engine import engine

CIRCLES = ("-m", "data=table", "data.path=circles.csv", "data.target=y", "features=2")
SCALES = "scale=0.1,0.5,2"


@pytest.fixture
def circles(folder):
    X, y = make_circles(400, noise=0.05, factor=0.4, random_state=0)
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv("circles.csv", index=False)


def said(*arguments):
    return " ".join(ask("compare", *arguments).out.split())


def verdict(*arguments):
    return rows("compare", *arguments)[-1]


def follow(text):
    for command in text.split("To fill the gap: ")[-1].split(" && "):
        run(*shlex.split(command)[1:])


def test_the_articles_one_sided_comparison_is_refused_until_the_gap_is_filled(headline):
    assert "no classical rival" in refusal(ask, "compare")
    run("model=rbf_svm", "scale=1")
    line = refusal(ask, "compare")
    assert "quantum side tried 15 settings and the classical side 1" in line
    follow(line)
    *others, found = rows("compare")
    assert (found["verdict"], found["primary"]) == ("inconclusive", True)
    chosen = {r["label"]: r["test_roc_auc"] for r in rows("benchmark") if r["chosen"]}
    assert found["difference"] == pytest.approx(chosen["qsvm custom"] - chosen["rbf_svm"])
    assert [(r["quantum"], r["comparisons"]) for r in others] == [
        (f"qsvm {name}", 3) for name in ("custom", "pauli", "zz")
    ]
    assert others[0]["difference_ci_low"] < found["difference_ci_low"]
    assert "Verdict: equivalent" in said("--margin=0.1")


@pytest.mark.parametrize(
    ("quantum", "rival", "reason"),
    [
        (SCALES, f"{SCALES} seed=2", "same rows"),
        (SCALES, "inputs=full model=logreg", "same rows"),
        (SCALES, f"{SCALES} C=cv", "C was tuned on one side"),
        (f"{SCALES} C=cv", SCALES, "C was tuned on one side"),
        ("scale=8", SCALES, "only one side was tuned"),
    ],
)
def test_the_remedy_for_an_unfair_field_works_the_first_time(circles, quantum, rival, reason):
    run(*CIRCLES, "map=iqp", *quantum.split())
    run(*CIRCLES, "model=rbf_svm", *rival.split())
    line = refusal(ask, "compare")
    assert reason in line
    follow(line)
    found = verdict()
    assert min(found["quantum_score"], found["rival_score"]) > 0.99 and found["remedy"] is None
    assert "a difference of 0.02 is not ruled out" in found["conclusion"] or (
        found["verdict"] == "equivalent"
    )


@pytest.mark.parametrize("rbf", [f"{SCALES} seed=1,2", "scale=0.5 seed=1,2,3", ""])
def test_a_missing_rival_gives_no_better(circles, rbf):
    run(*CIRCLES, "model=qsvm", "map=iqp", SCALES, "seed=1,2,3")
    run(*CIRCLES, "model=logreg", "C=0.1,1,10", "seed=1,2,3")
    if rbf:
        run(*CIRCLES, "model=rbf_svm", *rbf.split())
    assert "better" not in [row["verdict"] for row in rows("compare")]
    if remedy := verdict()["remedy"]:
        follow(remedy)
    assert (verdict()["verdict"], verdict()["n_splits"]) == ("equivalent", 3)

    for filter in ("scale=0.1,0.5", "model=qsvm,logreg"):
        assert "better" not in [row["verdict"] for row in rows("compare", filter)]
        assert f"Only runs with {filter} are counted" in said(filter)


def test_an_interrupted_seed_and_a_deleted_rival_are_left_out(circles, monkeypatch):
    sweep = (*CIRCLES, "model=qsvm,logreg,rbf_svm", "map=iqp", SCALES)
    run(*sweep, "seed=1,2,3")
    before, evaluate = verdict(), engine.evaluate

    def interrupted(run):
        if run.spec.params["model"] == "rbf_svm":
            raise KeyboardInterrupt
        return evaluate(run)

    with monkeypatch.context() as patch:
        patch.setattr(engine, "evaluate", interrupted)
        run(*sweep, "seed=1,2,3,4", ok=False)
    same = ("verdict", "difference", "difference_ci_low", "n_splits", "run_ids")
    assert [verdict()[key] for key in same] == [before[key] for key in same]
    assert "Left out as incomplete: seed 4." in said()

    for row in rows("runs", "model=rbf_svm"):
        client().delete_run(row["run_id"])
    line = refusal(ask, "compare")
    assert "lacks 12 planned runs (9 deleted, 3 not run)" in line
    follow(line)
    assert (verdict()["verdict"], verdict()["n_splits"]) == ("equivalent", 4)


def test_the_order_of_the_maps_and_repeats_change_nothing(circles):
    found = []
    for study, maps in (("a", "zz,iqp"), ("b", "iqp,zz")):
        sweep = (*CIRCLES, f"study={study}", SCALES, "seed=1,2")
        run(*sweep, "model=qsvm,rbf_svm", f"map={maps}")
        found.append(verdict(f"--study={study}")["conclusion"])
    run(*sweep, "map=iqp", "rerun=true")
    assert found == [verdict("--study=b")["conclusion"]] * 2
    assert "averages qsvm iqp = qsvm zz" in said("--study=a")


def test_a_fixed_and_a_searched_c_are_chosen_between(folder):
    run("-m", "model=qsvm,rbf_svm", "C=1,cv", "seed=0,1,2", "train_rows=60")
    assert [row["n_seeds"] for row in rows("seeds")] == [3, 3]
    every = query.runs().query("model == 'qsvm'").assign(fixed=lambda t: t["C"] == 1)
    best = every.sort_values(["val_accuracy", "fixed"]).groupby("seed").tail(1)
    found = verdict("--metric=accuracy")
    assert found["quantum_score"] == pytest.approx(best["test_accuracy"].mean())
    assert (found["n_splits"], found["quantum_settings"]) == (3, 2)


def test_a_maps_options_are_settings_of_one_entrant(circles):
    run(*CIRCLES, "map=iqp,custom", "map.reps=1,2,3", SCALES)
    run(*CIRCLES, "model=rbf_svm", SCALES)
    assert "among 18 settings (qsvm custom, qsvm iqp), and the classical side among 3" in said()


def test_a_lead_on_one_data_set_is_judged_beside_another_task(circles):
    run(*CIRCLES, "model=qsvm,logreg", "map=iqp", "C=0.5,1", SCALES)
    run("-m", *SMALL, "data=diabetes", "model=qsvm,ridge", "C=0.5,1", SCALES)
    for options in (["data=table"], ["task=binary", "--metric=f1"]):
        found = verdict(*options)
        assert found["difference_ci_low"] > 0 and found["verdict"] == "inconclusive"
        assert "does not show that without the filter" in found["conclusion"]


def test_a_trial_run_in_the_study_does_no_harm(circles):
    run(*CIRCLES[1:])
    run(*CIRCLES, "model=qsvm,rbf_svm", "map=iqp", "seed=0,1,2", SCALES)
    found = verdict()
    assert (found["verdict"], found["remedy"]) == ("equivalent", None)
    assert "seed 42" in found["conclusion"]
    run(*CIRCLES[1:], "study=other")
    run(*CIRCLES, "+experiment=fair", "model=qsvm,rbf_svm", "map=iqp", "study=other")
    printed = said("--study=other")
    assert "Verdict: equivalent" in printed and "untuned trial runs: qsvm zz" in printed


@pytest.mark.parametrize(
    "rival",
    [
        "model=boosting model.depth=1 model.learning_rate=0.03,0.1,0.3",
        "model=boosting model.learning_rate=1e-6,2e-6,4e-6 model.depth=2",
        "model=poly_svm model.degree=1 scale=0.01,0.1,1,10",
    ],
)
def test_a_rival_that_cannot_bend_is_not_beaten(folder, rival):
    X = np.random.default_rng(0).normal(size=(500, 2))
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": X[:, 0] * X[:, 1] > 0})
    frame.to_csv("circles.csv", index=False)
    run(*CIRCLES, "map=iqp", SCALES, "seed=1,2,3")
    run(*CIRCLES, *rival.split(), "seed=1,2,3")
    assert verdict()["verdict"] != "better"
    if remedy := verdict()["remedy"]:
        follow(remedy)
    assert verdict()["verdict"] != "better" and verdict()["rival_score"] > 0.85
    assert "Unknown setting to tune" in refusal(ask, "compare", "--tuned=model")


def test_untuned_models_get_no_win_or_loss(folder):
    run("-m", "model=qsvm,rbf_svm", "scale=1")
    (row,) = rows("compare")
    assert row["difference_ci_high"] < 0 and row["verdict"] == "inconclusive"


def test_a_few_test_rows_give_no_win_or_loss(circles):
    run(*CIRCLES, "model=qsvm,rbf_svm", SCALES, "test_rows=20")
    assert "Verdict: inconclusive. One class has only 10 test rows" in said()


def test_any_two_entrants_can_be_paired(folder):
    run(
        "-m",
        "backend=exact,shots",
        "backend.shots=20",
        "map=zz,custom",
        "scale=0.05,0.1",
        "seed=1,2",
    )
    (row,) = rows("compare", "--pair", "custom shots", "map=custom backend=exact")
    tested = query.benchmark(map="custom").query("chosen").groupby("backend")["test_roc_auc"].mean()
    assert row["difference"] == pytest.approx(tested["shots"] - tested["exact"])
    assert row["difference_ci_low"] < row["difference"] < row["difference_ci_high"]
    printed = said("--pair", "qsvm custom backend=exact", "zz exact")
    assert "Paired difference" in printed and not re.search("erdict|better than|worse", printed)
    assert "qsvm custom; qsvm zz" in refusal(ask, "compare", "--pair", "shots", "exact")
    assert "No entrant matches 'iqp'" in refusal(ask, "compare", "--pair", "iqp", "zz exact")
    np.testing.assert_allclose(
        query.compare(pair=("exact", "shots"), map="custom")["difference"], -row["difference"]
    )


@pytest.mark.slow
def test_engineered_labels_give_better_and_equal_models_do_not(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import calibration

    assert calibration.verdicts("engineered", 0)["whole"] == "better"
    assert calibration.verdicts("symmetric", 0)["whole"] == "inconclusive"


def test_each_number_of_features_is_a_comparison_of_its_own(folder):
    grid = (
        "scale=0.05,0.2,1",
        "features=2,3,4",
        "seed=1,2",
        "protocol=paper",
        "C=1",
        "data=breast_cancer",
    )
    run("-m", *SMALL, *grid, "model=qsvm,rbf_svm")
    assert [row["comparisons"] for row in rows("compare") if row["primary"]] == [3] * 3
    assert [row["label"] for row in rows("scaling")] == ["qsvm zz", "rbf_svm"]
