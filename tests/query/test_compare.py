import re
import shlex

import pytest
from support import ROOT, SMALL, ask, refusal, rows, run

from qksweep import query


def follow(line):
    for command in line.split("To fill the gap: ")[1].split(" && "):
        run(*shlex.split(command)[1:])


def test_the_articles_one_sided_comparison_is_refused_until_the_gap_is_filled(headline):
    assert "no classical rival" in refusal(ask, "compare")
    run("model=rbf_svm", "scale=1")
    line = refusal(ask, "compare")
    assert "quantum side tried 5 settings and the classical side 1" in line
    follow(line)
    *others, verdict = rows("compare")
    assert (verdict["verdict"], verdict["primary"]) == ("inconclusive", True)
    chosen = {r["label"]: r["test_roc_auc"] for r in rows("benchmark") if r["chosen"]}
    assert verdict["difference"] == pytest.approx(chosen["qsvm custom"] - chosen["rbf_svm"])
    assert [(r["verdict"], r["comparisons"]) for r in others[:2]] == [("worse", 3)] * 2
    assert others[2]["difference_ci_low"] < verdict["difference_ci_low"]
    assert "Verdict: equivalent" in ask("compare", "--margin=0.1").out


@pytest.mark.parametrize(
    ("rival", "reason"),
    [
        ("seed=2", "same rows"),
        ("inputs=full model=logreg", "same rows"),
        ("model=qsvm map=product", "no classical rival"),
        ("C=cv", "C was tuned on one side"),
    ],
)
def test_other_unfair_fields_are_refused_and_can_be_mended(folder, rival, reason):
    run("-m", *SMALL, "scale=0.1,1")
    run("-m", *SMALL, "scale=0.1,1", "model=rbf_svm", *rival.split())
    line = refusal(ask, "compare")
    assert reason in line
    follow(line)
    assert "Verdict:" in ask("compare").out


def test_untuned_models_get_no_win_or_loss(folder):
    run("-m", "model=qsvm,rbf_svm", "scale=1")
    (row,) = rows("compare")
    assert row["difference_ci_high"] < 0 and row["verdict"] == "inconclusive"


def test_a_few_test_rows_give_no_win_or_loss(folder):
    run("-m", "model=qsvm,rbf_svm", "scale=1,2", "test_rows=20")
    assert "Verdict: inconclusive. One class has only 10 test rows" in ask("compare").out


def test_engineered_labels_give_better_and_shuffled_ones_do_not(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import calibration

    assert calibration.verdict("engineered", 0)[0] == "better"
    assert calibration.verdict("shuffled", 0)[0] == "inconclusive"


def test_the_report_opens_with_the_verdict_and_has_every_figure(folder):
    grid = (
        "scale=0.05,0.2,1",
        "features=2,3,4",
        "seed=1,2",
        "protocol=paper",
        "C=1",
        "data=breast_cancer",
    )
    run("-m", *SMALL, *grid, "model=qsvm,rbf_svm")
    run(*SMALL, *grid[3:], "seed=1", "features=4", "model=vqc", "model.iterations=14")
    page = query.report()
    html = page.read_text()
    assert html.index("Verdict: ") < html.index("<h2>")
    assert not re.search(r'(src|href)="(?!data:)', html)
    names = {"forest", "against_scale", "against_features", "scaling", "overfitting", "seed_spread"}
    names |= {"roc_and_pr", "confusion", "kernels", "losses"}
    for kind in ("png", "pdf"):
        assert {path.stem for path in page.parent.glob(f"*.{kind}")} == names
    assert all(row["run_id"] in html for row in rows("runs"))
    assert [row["comparisons"] for row in rows("compare") if row["primary"]] == [3] * 3
    assert [row["label"] for row in rows("scaling")] == ["qsvm zz", "rbf_svm"]
