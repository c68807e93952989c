"""A sealed study against the same sweep without a seal, in a store of its own."""

import contextlib
import shlex
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from support import SMALL, ask, client, refusal, rows, run

import qksweep
from qksweep import query
from qksweep.engine.engine import Engine
from qksweep.tables.seen import is_blind
from qksweep.tables.study import Study

TABLE = ("data=table", "data.path=mine.csv", "data.target=y", "features=3")
ACROSS = ("-m", *TABLE, "protocol.validation=holdout", "model=qsvm,rbf_svm", "scale=0.03,0.3,1")
NESTED = ("-m", *TABLE, "protocol=nested", "protocol.outer=2", "protocol.inner=2", "C=auto")
NESTED += ("model=qsvm,rbf_svm", "+tune.scale=[0.03,0.3,1]")
ONE = (*TABLE, "protocol.validation=holdout", "model=logreg")


def table():
    X, y = make_classification(200, 4, flip_y=0.2, n_redundant=0, random_state=0)
    return pd.DataFrame(X, columns=list("abcd")).assign(y=y)


@pytest.fixture
def mine(folder):
    table().to_csv("mine.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def sealed_store(tmp_path_factory, empty_store):
    with contextlib.chdir(source := tmp_path_factory.mktemp("sealed")):
        shutil.copy(empty_store, source)
        table().to_csv("mine.csv", index=False)
        run(*ACROSS, "sealed=true")
    return source


@pytest.fixture
def sealed(sealed_store, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sealed_store, tmp_path / "copy"))


def scored():
    """The runs with a test metric, by MLflow's own tables. They are those with test predictions."""
    with contextlib.closing(sqlite3.connect("mlflow.db")) as db:
        ids = {id for (id,) in db.execute("SELECT run_uuid FROM metrics WHERE key LIKE '%test%'")}
    files = Path("mlruns").rglob("predictions.csv")
    assert ids == {file.parts[-3] for file in files if "\ntest," in file.read_text()}
    return ids


def notes(**options):
    count, blindness = query.runs(**options).attrs["notes"]
    return count, blindness


def follow(message):
    return run(*shlex.split(message.partition("To open it: qksweep ")[2]))


def numbers(frame):
    frame = frame[frame["chosen"]] if "chosen" in frame else frame
    kept = frame.select_dtypes("number").filter(regex="^(?!seconds)")
    return kept.astype(float).sort_index(axis=1).reset_index(drop=True)


@pytest.mark.parametrize(
    ("sweep", "chosen", "configurations"),
    [(ACROSS, 2, 6), (NESTED, 4, 2), ((*ACROSS, "backend=shots"), 2, 6)],
    ids=["across runs", "nested", "shots"],
)
def test_an_opened_study_gives_what_an_unsealed_one_does(mine, sweep, chosen, configurations):
    printed = run(*sweep, "sealed=true").out
    assert not scored()
    assert "test_roc_auc" not in printed
    assert Study.load(None, {}).sealed
    assert notes()[0] == "0 configurations in this store were scored on these test rows."

    assert "Blind: " in follow(refusal(ask, "compare")).out
    assert len(scored()) == chosen
    assert ("had drawn on them" in notes()[1]) == (sweep is NESTED)
    assert query.verify()["ok"].all()

    run(*sweep, "study=plain")
    for name in ("compare", "benchmark", "seeds", "ablation"):
        ours, theirs = (getattr(query, name)(study) for study in ("default", "plain"))
        pd.testing.assert_frame_equal(numbers(ours), numbers(theirs), atol=1e-12)
        assert list(ours.get("conclusion", [])) == list(theirs.get("conclusion", []))
        assert any(note.startswith("Blind: ") for note in ours.attrs["notes"])
        assert any(note.startswith("Not blind: ") for note in theirs.attrs["notes"])
    assert notes(study="default")[0].startswith(f"{configurations} configurations in this store")


def test_no_model_gets_a_test_row_or_depends_on_its_label(folder):
    given = []

    class Spy(LogisticRegression):
        def decision_function(self, X):
            given.append(len(X))
            return super().decision_function(X)

    frame, held_out = table(), np.arange(200) >= 137
    results = []
    for y in (frame["y"], frame["y"] ^ held_out):
        data = qksweep.Dataset(frame.drop(columns="y"), y, held_out=held_out)
        result = qksweep.sweep(data, model=lambda: Spy(), features=3, sealed=True)
        results.append(numbers(result))
    pd.testing.assert_frame_equal(*results)
    before = sum(given)
    qksweep.sweep(data, model=lambda: Spy(), features=3, study="plain", sealed=False)
    assert sum(given) - before == before / 2 + held_out.sum()


def test_queries_on_a_sealed_study(sealed):
    before = Path("mlflow.db").read_bytes()
    for words in (["benchmark"], ["seeds"], ["compare", "--pair", "qsvm", "rbf_svm"]):
        assert "is sealed, so it has no test scores" in refusal(ask, *words)
    assert "To open it: qksweep unseal --study=default\n" in ask("ablation").out
    ablation = rows("ablation")
    assert len(ablation) == 6
    assert "sealed=true" in rows("provenance", ablation[0]["run_id"])[0]["repeat"]
    assert "is sealed" in refusal(ask, "predict", ablation[0]["run_id"], "mine.csv")
    assert "6 of 6 runs gave the same results" in ask("verify").out
    assert "2 of 6 runs to open" in run("unseal", "--dry-run").out
    assert Path("mlflow.db").read_bytes() == before


def test_the_report_says_whether_the_test_rows_were_seen(sealed, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())

    def page():
        return query.report().read_text()

    before = page()
    assert "No answer yet" in before and "Test rows were not scored." in before
    assert "against_scale.pdf" in before and "qksweep unseal" in before and not scored()
    run("unseal")
    assert "Blind: " in (opened := page()) and "No test score was computed until" in opened
    assert "2 configurations in this store were scored" in opened
    run(*ONE, "sealed=true")
    run("unseal")
    assert "Not blind: " in (again := page()) and "The study was not blind" in again


def test_a_sweep_cannot_break_the_seal_by_accident(sealed):
    assert "Add sealed=true" in refusal(run, *ACROSS)
    shutil.copy("mine.csv", "copy.csv")
    assert "'default' is sealed" in refusal(run, *ONE, "study=other", "data.path=copy.csv")
    assert "sealed cannot be swept" in refusal(run, *ACROSS, "sealed=true,false")
    assert not scored()
    run("unseal")
    assert "2 skipped, 4 done" in run(*ACROSS).out
    assert len(scored()) == 6
    assert notes()[1].startswith("Not blind: besides the chosen runs")


def test_an_interrupted_opening_resumes_and_stays_blind(sealed, monkeypatch):
    def only_one(engine, jobs):
        engine.run(jobs[0], len(jobs))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Engine, "run_here", only_one)
        run("unseal", ok=False)
    assert "1 skipped, 1 done" in follow(refusal(ask, "compare")).out
    assert "2 skipped\n" in run("unseal").out
    assert len(scored()) == 2
    assert is_blind(Study.load(None, {}))


def test_tuning_after_the_opening_is_not_blind(sealed):
    run("unseal")
    first = scored()
    run(*ACROSS[:-1], "scale=1000", "sealed=true")  # it wins nothing
    assert notes()[1] == "Not blind: runs were added or removed after the study was opened."
    run(*ONE, "sealed=true")
    assert "Not blind: the study was opened again" in follow(refusal(ask, "compare")).out
    for run_id in first:  # that hides nothing
        client().delete_run(run_id)
    run("unseal")
    assert notes()[0].startswith("3 configurations")
    assert not is_blind(Study.load(None, {}))


@pytest.mark.parametrize(
    "words", [("benchmark", "scale=0.03"), ("compare", "--pair", "qsvm scale=1", "qsvm scale=0.03")]
)
def test_a_query_that_chooses_otherwise_names_its_own_opening(sealed, words):
    run("unseal")
    assert "Not blind" in follow(refusal(ask, *words)).out
    ask(*words)


@pytest.mark.parametrize(
    ("change", "count"),
    [
        ("C=2", "3 configurations in this store were scored on these test rows."),
        ("seed=1", "2 configurations in this store were scored on these test rows, and 1 more"),
        ("data.drop=[d]", "2 configurations in this store were scored on these test rows, and 1 m"),
    ],
)
def test_a_deleted_run_of_another_study_has_seen_them_too(sealed, change, count):
    run(*ONE, "study=other", change, "sealed=false")
    assert "It will not be blind" in run("unseal", "--dry-run", "--study=default").out
    client().delete_experiment(client().get_experiment_by_name("other").experiment_id)
    run("unseal")
    assert notes()[0].startswith(count)
    assert notes()[1].startswith("Not blind: 1 configuration had been scored")


def test_a_table_with_other_numbers_and_the_same_labels_has_too(sealed):
    table().round(2).to_csv("rounded.csv", index=False)
    run(*ONE, "study=other", "data.path=rounded.csv", "sealed=false")
    assert "Not blind: 1 configuration" in run("unseal", "--study=default").out


def test_only_the_question_that_it_was_opened_with_is_blind(mine, monkeypatch):
    run(*NESTED, "map=zz,custom", "sealed=true")
    for slip in ("--margin=2", "--family=nothing", "--metric=rmse"):
        refusal(run, "unseal", slip)
    printed = run("unseal", "--margin=0.05").out
    assert "qksweep-query compare --margin=0.05" in printed and "benchmark\n" in printed

    def blindness(function, **options):
        (note,) = (text for text in function(**options).attrs["notes"] if "lind: " in text)
        return note

    assert blindness(query.benchmark).startswith("Blind")
    assert blindness(query.compare, margin=0.05, metric="roc_auc").startswith("Blind")
    assert "opened with --margin=0.05" in blindness(query.compare)
    for choice in ({"metric": "f1"}, {"map": "zz"}, {"fold": 1}, {"tuned": ["map"]}):
        assert blindness(query.compare, margin=0.05, **choice).startswith("Not blind: this is")
    assert blindness(query.compare, pair=["qsvm zz", "rbf_svm"]).startswith("Not blind")
    run("unseal", "--margin=0.05", "--metric=f1")  # all that it needs is open already
    assert blindness(query.compare, margin=0.05, metric="f1").startswith("Not blind")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())
    page = query.report(margin=0.05, metric="f1").read_text()
    assert "The study was not blind" in page and "by ROC-AUC on inner folds" in page


def test_a_bundle_holds_the_report_that_the_study_was_opened_for(mine, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())
    run(*ACROSS, "map.reps=1,2", "map=zz,custom", "sealed=true")
    run("unseal", "--tuned=map.reps", "map=zz")
    assert "still sealed" in refusal(ask, "report") and not Path("report").exists()
    shutil.unpack_archive(query.bundle("study.zip", with_data=True), "unpacked")
    monkeypatch.chdir("unpacked")
    page = Path("report/report.html").read_text()
    assert "With map=zz --tuned=map.reps" in page and "Blind: " in page

    opened = next(row for row in rows("runs") if row["seal"] == "opened")
    twin = client().get_run(opened["run_id"]).data.tags["opens"]
    names = [client().get_run(each).info.run_name for each in (opened["run_id"], twin)]
    assert [name.split()[1] for name in names] == ["opened", "sealed"]
    client().log_metric(twin, "val_roc_auc", 0.3, step=1)
    assert query.verify().query("not ok")["run_id"].tolist() == [twin]


def test_other_data_has_not(sealed):
    run(*SMALL, "model=logreg", "study=other")
    run("unseal", "--study=default")
    assert notes(study="default")[1].startswith("Blind")


def test_changed_data_opens_nothing(sealed):
    table().iloc[1:].to_csv("mine.csv", index=False)
    assert "Nothing was opened" in refusal(run, "unseal")
    assert not scored()


def test_python_objects_and_several_data_sets(folder):
    data = {"first": table(), "second": table().assign(y=lambda t: t["a"] ** 2 + t["b"])}
    models = {"model": ["qsvm", "rbf_svm"], "scale": [0.1, 1], "protocol__validation": "holdout"}
    qksweep.sweep(data, "y", features=2, sealed=True, **models)
    with pytest.raises(qksweep.InputError) as refused:
        query.rank()
    call = str(refused.value).partition("To open it: ")[2]
    assert len(eval(call, {"qksweep": qksweep, "data": data})) == len(scored()) == 4
    assert any(note.startswith("Blind") for note in query.rank().attrs["notes"])
