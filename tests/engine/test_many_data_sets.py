import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ask, refusal, rows, run

import qksweep
from qksweep import InputError, query
from qksweep.config.wildcards import data_sets_in

TABLES = ("data=table", "data.path='tables/*.csv'", "data.target=y")


def frame(seed, width=3, length=80):
    X = np.random.default_rng(seed).normal(size=(length, width))
    y = (X[:, 0] + X[:, 1] ** 2 > 0.5).astype(int)
    return pd.DataFrame(X, columns=list("abcdef"[:width])).assign(y=y)


def write(path, *arguments):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frame(*arguments).to_csv(path, index=False)


def test_wildcards_pair_and_name_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("[x]/10d.csv", "[x]/2d.csv", "[x]/2d_test.csv", "[x]/10d_test.csv", "b/c/2d.csv"):
        write(name, 0)

    def sets(path, **options):
        return data_sets_in({"path": path, "name": None} | options)

    assert sets("[x]/*.csv", test_path="[x]/*_test.csv", family="*") == [
        {"path": "[x]/2d.csv", "test_path": "[x]/2d_test.csv", "family": "2d"},
        {"path": "[x]/10d.csv", "test_path": "[x]/10d_test.csv", "family": "10d"},
    ]
    assert [each["name"] for each in sets("**/?d.csv")] == ["[x]/2d.csv", "b/c/2d.csv"]
    assert sets("b/c/2d.csv") == []
    for options, message in [
        ({"path": "*.tsv"}, "No file matches"),
        ({"path": "b/c/2d.csv", "test_path": "*.csv"}, "data.path has none"),
        ({"path": "[x]/*d.csv", "test_path": "*/*.csv"}, "a wildcard that data.path lacks"),
        ({"path": "[x]/*d.csv", "name": "mine"}, "would call 2 files 'mine'"),
    ]:
        with pytest.raises(InputError, match=message):
            sets(**options)


def test_a_study_of_several_tables(folder):
    write("tables/wide.csv", 0, 4), write("tables/narrow é.csv", 1, 2)
    sweep = ("-m", *TABLES, "features=3", "model=qsvm,rbf_svm", "+tune.scale=[0.1,1]")
    result = run(*sweep)
    assert "narrow é: features=3 is more than the data gives, so features=2" in result.out
    assert "] wide: rbf_svm" in result.err and "query rank" in result.out
    assert {(row["data_name"], row["features"]) for row in rows("runs")} == {
        ("wide", 3),
        ("narrow é", 2),
    }
    assert "Skipping 4" in run(*sweep, "data.family=mine").out
    assert query.verify(model="qsvm")["ok"].all()
    assert "Verdict on wide: " in ask("compare").out

    table = query.rank(family="*")
    stored = query.runs().set_index("run_id")["test_roc_auc"]
    cells = table[table["kind"] == "score"]
    assert cells["score"].tolist() == [stored[ids[0]] for ids in cells["run_ids"]]
    assert "narrow é: features=3 is more than" in "".join(table.attrs["notes"])
    assert "2 data sets in 1 family" in ask("rank", "--family", "wide,narrow*").out


def test_the_report_of_many_tables(folder):
    sets = {f"<set {n}>": frame(n) for n in range(5)}
    qksweep.sweep(sets, "y", features=2, model=["qsvm", "rbf_svm"], scale=[0.1, 1])
    page = query.report()
    drawn = {file.name for file in page.parent.glob("*.png")}
    assert drawn == {"critical_difference.png", "quantum_against_classical.png"}
    assert "<td>&lt;set 4&gt;</td>" in page.read_text() and 'class="best"' in page.read_text()


def test_every_bad_file_is_named_before_any_work(folder):
    write("tables/a.csv", 0), write("tables/short.csv", 1, 3, 12), write("tables/z.csv", 2)
    frame(3).drop(columns="y").to_csv("tables/unlabelled.csv")
    Path("tables/empty.csv").touch()
    heading, *lines = run(*TABLES, "model=logreg", ok=False).err.splitlines()
    assert heading == "error: 3 of the 5 data sets cannot be used, so nothing ran."
    assert [line.split(":")[0] for line in lines] == [
        f"  tables/{name}.csv" for name in ("empty", "short", "unlabelled")
    ]
    assert "no runs" in refusal(ask, "runs")


def test_test_files_follow_their_training_files(folder):
    for n, name in enumerate("ab"):
        write(f"{name}_train.csv", n), write(f"{name}_test.csv", 9, 3, 30 + n)
    paths = {"data__path": "*_train.csv", "data__test_path": "*_test.csv", "data__name": "*"}
    runs = qksweep.sweep("table", "y", model="logreg", **paths)
    assert runs[["data_name", "test_size"]].to_numpy().tolist() == [["a", 30], ["b", 31]]


def test_widths_that_a_table_lacks_make_no_runs_of_their_own(folder):
    runs = qksweep.sweep([frame(0, 3), frame(1, 4)], "y", model="logreg", features=[3, 4, 5])
    assert runs[["data_name", "features"]].to_numpy().tolist() == [
        ["table_1", 3],
        ["table_2", 3],
        ["table_2", 4],
    ]
    runs = qksweep.sweep(frame(2), "y", model="logreg", tune__features=[2, 4, 5])
    assert runs["tune.features"].tolist() == [[2, 3]]


def test_different_metrics_are_ranked_and_never_averaged(folder):
    def quantity(seed, unit):
        table = frame(seed, length=150)
        return table.assign(y=unit * (table["a"] + table["b"] ** 2))

    sets = {"classes": frame(0, length=150), "grams": quantity(1, 1000), "tons": quantity(2, 1e-3)}
    qksweep.sweep(sets, "y", model=["qsvm", "rbf_svm", "logreg", "ridge"], scale=[0.1, 1], C=10)
    table = query.rank()
    cells = table[table["kind"] == "score"]
    assert set(cells["metric"]) == {"test_roc_auc", "test_r2"} and "difference" not in table
    scores = cells.pivot(index="data_set", columns="label", values="score").dropna(axis=1)
    means = table[table["kind"] == "mean rank"].set_index("label")["rank"]
    assert means.to_dict() == pytest.approx(scores.rank(axis=1, ascending=False).mean().to_dict())
    assert "sign test" in table.iloc[-1]["conclusion"]

    errors = query.rank(metric="rmse", task="regression")
    cells = errors[errors["kind"] == "score"]
    lowest = cells.loc[cells.groupby("data_set")["score"].idxmin()]
    assert lowest["best"].all() and (lowest["rank"] == 1).all() and "difference" not in errors
    assert (cells["score_ci_low"] < cells["score"]).all()
    scores = cells.pivot(index="data_set", columns="label", values="score")
    (test,) = errors.query("kind == 'model' and second == 'rbf_svm'").itertuples()
    assert test.wins == (scores["qsvm zz"] < scores["rbf_svm"]).sum() != 1


LOADED, ALIVE = [], []


def counted_table(seed: int):
    ALIVE.append(sum(each() is not None for each in LOADED))
    table = frame(seed)
    LOADED.append(weakref.ref(data := qksweep.Dataset(table.iloc[:, :-1], table["y"])))
    return data


def test_each_data_set_is_loaded_once_and_let_go(folder, monkeypatch):
    monkeypatch.setattr(qksweep, "counted_table", counted_table, raising=False)
    Path("parts/data").mkdir(parents=True)
    Path("parts/data/counted.yaml").write_text("{_target_: qksweep.counted_table, seed: 0}")
    runs = qksweep.sweep("counted", data__seed=range(5), model="logreg", config_dir="parts")
    assert runs["data_hash"].nunique() == 5
    assert ALIVE == [0] * 5
