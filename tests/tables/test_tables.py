import csv
import io
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support import SMALL, ask, client, refusal, rows, run

from qksweep import query
from qksweep.data.public import breast_cancer
from qksweep.spec.meaning import Meaning
from qksweep.tables.tuning import Tuning
from qksweep.tables.variance import fit_scaling
from qksweep.tracking.record import Record


def test_ablation_shows_test_scores_only_where_allowed(headline):
    table = rows("ablation")
    chosen = {r["map"]: (r["scale"], r["edge"]) for r in table if r["chosen"]}
    assert chosen == {"zz": (0.05, True), "pauli": (0.05, True), "custom": (0.1, False)}
    for row in table:
        assert (row["test_f1"] is not None) == (row["chosen"] or row["scale"] == 1)
    printed = ask("ablation").out
    assert "0.798 [0.737, 0.854]" in printed and "0.804" not in printed
    assert "edge of the grid" in printed and table[0]["mlflow.source.git.commit"][:8] in printed


def test_the_choice_ignores_test_scores_and_ties_go_to_the_larger_scale(headline):
    ids = {r["scale"]: r["run_id"] for r in rows("runs", "map=zz")}
    client().log_metric(ids[0.5], "test_roc_auc", 1.0)
    for scale in (0.1, 0.2):
        client().log_metric(ids[scale], "val_f1", 0.99)
    assert query.ablation(map="zz").query("chosen")["scale"].item() == 0.05
    assert query.ablation(map="zz", metric="f1").query("chosen")["scale"].item() == 0.2
    assert "validation rows" in refusal(ask, "ablation", "--metric=test_f1")


def test_filters(headline):
    assert len(rows("ablation", "map=zz,custom", "scale=1")) == 2
    assert len(query.runs(scale=[0.1, 1], map__reps=2)) == 6
    assert "The study has: custom, pauli, zz" in refusal(ask, "runs", "map=iqp")
    assert "Unknown filter 'mpa'" in refusal(ask, "runs", "mpa=zz")
    assert "invalid choice" in refusal(ask, "ablaton")


def test_protocols_are_shown_apart(headline):
    run("-m", "scale=0.1,1", "protocol=article")
    table = query.ablation(map="zz")
    assert table.groupby("protocol")["chosen"].sum().to_dict() == {"article": 1, "standard": 1}
    assert "differ in protocol" in table.attrs["notes"][0]


def test_seeds_choose_inside_each_seed(folder):
    run("-m", *SMALL, "seed=1,2,3,4", "scale=0.05,0.2,1")
    every = query.runs().sort_values(["val_roc_auc", "scale"]).groupby("seed").tail(1)
    (row,) = rows("seeds")
    assert (row["test_roc_auc"], row["test_roc_auc_std"]) == pytest.approx(
        every["test_roc_auc"].agg(["mean", "std"]).tolist()
    )
    assert row["bootstrap_ci_low"] == pytest.approx(every["test_roc_auc_ci_low"].mean())
    assert row["scale_wins"] == every["scale"].astype(str).value_counts().to_dict()
    assert set(row["run_ids"]) == set(every["run_id"]) and row["seeds.split"] == [1, 2, 3, 4]


def test_variance_is_split_by_kind_of_seed(folder):
    run("-m", *SMALL, "backend=shots", "backend.shots=50", "seeds.split=1,2,3", "seeds.shots=1,2")
    scores = query.runs().pivot(index="seeds.split", columns="seeds.shots", values="test_roc_auc")
    (row,) = rows("seeds")
    assert row["variance_split"] == pytest.approx(scores.var(axis=0).mean())
    assert row["variance_shots"] == pytest.approx(scores.var(axis=1).mean())
    assert "variance_subsample" not in row


def test_a_known_exponent_is_recovered():
    def meaning(scale):
        return Meaning("", "", "", {}, {}, {"scale": scale}, {}, "quantum")

    def tuning(features):
        scores = {
            s: 0.9 - 0.01 * np.log(s * features**0.5) ** 2 for s in np.geomspace(1e-3, 99, 400)
        }
        runs = [
            Record("", {"scale": s, "features": features}, meaning(s), {}, {"val_f1": v})
            for s, v in scores.items()
        ]
        return Tuning(runs, "f1", "")

    fit = fit_scaling([tuning(features) for features in (4, 16, 64)])
    assert (fit["best_exponent"], fit["usable_exponent"]) == pytest.approx((-0.5, -0.5), abs=0.01)


@pytest.mark.parametrize("format", ["markdown", "csv", "json", "latex"])
@pytest.mark.parametrize("name", ["runs", "ablation", "benchmark", "seeds"])
def test_every_export_carries_its_provenance(headline, name, format):
    (row,) = rows("runs", "map=custom", "scale=0.1")
    printed = ask(name, f"--format={format}").out
    facts = (
        row["run_id"],
        row["mlflow.source.git.commit"],
        row["data_hash"],
        "git_dirty",
        "seeds.split",
    )
    assert all(fact in printed for fact in facts)
    assert "synthetic" in printed


def test_verify_finds_tampering_and_stores_nothing(headline):
    first, second, third = (row["run_id"] for row in rows("runs")[:3])
    client().set_tag(third, "code_hash", "0" * 32)
    assert "code: code_hash was 00000000" in ask("verify", third[:8]).out
    client().log_metric(first, "test_roc_auc", 0.9)
    path = next(headline.glob(f"mlruns/*/{second}/artifacts/predictions.csv"))
    path.write_text(re.sub(r",0$", ",1", path.read_text(), count=1, flags=re.M))
    printed = ask("verify", "ablation", ok=False).out
    assert "test_roc_auc was 0.9, is 0.7012" in printed and "predictions.csv differs" in printed
    assert "13 of 15" in printed and len(rows("runs")) == 15


def test_the_repeat_command_gives_the_same_run(folder):
    run(*SMALL, "model=qnn", "backend=shots", "seeds.shots=7", "model.iterations=12", "study='a b'")
    (before,) = rows("provenance", rows("runs")[0]["run_id"][:6])
    run(*shlex.split(before["repeat"])[1:])
    (after,) = rows("provenance", rows("runs")[1]["run_id"])
    assert (after["identity"], after["weights"]) == (before["identity"], before["weights"])
    assert "No qksweep run" in refusal(ask, "provenance", "xyz")


def test_users_text_stays_text(folder):
    text = "=1+1 <script>a'b\"c</script> 5% $x_$ \\input{f} |"
    data = breast_cancer()
    data.X.iloc[:, :3].set_axis(["a", "b", text], axis=1).assign(y=data.y).to_csv(
        "t.csv", index=False
    )
    quoted = "'" + text.replace("'", "\\'") + "'"
    source = (*SMALL, "data=table", "data.path=t.csv", "data.target=y", "model=column")
    run("-m", *source, f"study={quoted}", f"model.column=a,{quoted}")
    run(*source, "study='%'")
    study = f"--study={text}"
    assert [len(rows("runs", s)) for s in (study, "--study=%")] == [2, 1]
    assert rows("runs", study, f"model.column={text}")[0]["study"] == text
    assert json.loads(ask("benchmark", study, "--format=json").out)[1]["model.column"] == text

    cells = [
        c
        for line in csv.reader(io.StringIO(ask("benchmark", study, "--format=csv").out))
        for c in line
    ]
    assert f"'{text}" in cells and not any(cell.startswith("=") for cell in cells)
    assert "<script>" not in ask("benchmark", study, "--format=markdown").out
    latex = ask("benchmark", study, "--format=latex").out
    assert r"5\% \$x\_\$ \textbackslash{}input\{f\}" in latex and r"\input" not in latex
    page = query.report(text)
    assert page.resolve().is_relative_to(folder / "report")
    assert page.read_text().count("<script>") == 1 and "&lt;script&gt;" in page.read_text()


def test_any_setting_can_be_tuned(folder):
    run("-m", *SMALL, "map.reps=1,2,3", "scale=0.1,1", "seed=1,2")
    assert [row["label"] for row in rows("seeds")] == [f"qsvm zz map.reps={n}" for n in (1, 2, 3)]
    (row,) = rows("seeds", "--tuned=map.reps")
    order = {"by": ["val_roc_auc", "scale", "map.reps"], "ascending": [True, True, False]}
    best = query.runs().round({"val_roc_auc": 12}).sort_values(**order).groupby("seed").tail(1)
    assert (row["label"], set(row["run_ids"])) == ("qsvm zz", set(best["run_id"]))
    assert "Unknown setting to tune 'map.rep'" in refusal(ask, "seeds", "--tuned=map.rep")


def test_seeds_that_share_everything_get_no_interval(folder):
    data = breast_cancer()
    data.X.iloc[:, :4].assign(y=data.y, day=np.arange(569) % 50).to_csv("t.csv", index=False)
    source = ("data=table", "data.path=t.csv", "data.target=y", "data.time=day", "features=3")
    run("-m", *source, "seed=1,2,3")
    (row,) = rows("seeds")
    assert row["test_roc_auc"] > 0.8 and row["test_roc_auc_ci_low"] is None


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_verify_finds_a_small_change_to_an_error_in_any_unit(folder, unit):
    X = np.random.default_rng(0).normal(size=(120, 3))
    table = pd.DataFrame(X, columns=list("abc")).assign(y=unit * np.sin(X).sum(axis=1))
    table.to_csv("t.csv", index=False)
    run("data=table", "data.path=t.csv", "data.target=y", "features=3")
    assert "1 of 1" in ask("verify").out
    (stored,) = client().search_runs([client().get_experiment_by_name("default").experiment_id])
    client().log_metric(stored.info.run_id, "test_mae", stored.data.metrics["test_mae"] * 0.999)
    assert "test_mae was" in ask("verify", ok=False).out
