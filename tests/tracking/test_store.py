import contextlib
import gc
import json
import shutil
import sqlite3
import zipfile
from pathlib import Path

import mlflow.db
import pytest
from support import ROOT, SMALL, ask, client, refusal, rows, run, smoke

from qksweep import query
from qksweep.data.public import breast_cancer
from qksweep.tracking import encoding, experiments, looks, store
from qksweep.tracking.location import without_password

STORES = sorted((ROOT / "tests" / "stores").glob("v*.zip"))


def unpack(archive):
    with zipfile.ZipFile(archive) as files, contextlib.closing(sqlite3.connect("mlflow.db")) as db:
        files.extractall()
        db.executescript(Path("mlflow.sql").read_text())
    mlflow.db.commands(["upgrade", f"sqlite:///{Path.cwd()}/mlflow.db"], standalone_mode=False)


def scored_configurations():
    return sorted(look.configuration for look in looks.looks_in_store())


@pytest.mark.parametrize("archive", STORES, ids=lambda path: path.stem)
def test_stores_of_released_versions_open_whole(tmp_path, monkeypatch, archive):
    monkeypatch.chdir(tmp_path)
    unpack(archive)
    chosen = query.benchmark().query("chosen").set_index("model")
    assert chosen.loc["qsvm", "test_roc_auc"] == pytest.approx(0.7982)
    assert chosen.loc["qsvm", "rbf_correlation"] == pytest.approx(0.93, abs=0.01)
    assert "inconclusive" in ask("compare").out
    by_sql = scored_configurations()
    with monkeypatch.context() as patch:
        patch.setattr(looks, "_from_sqlite", lambda file: looks._from_server(f"sqlite:///{file}"))
        assert by_sql == scored_configurations() != []
    assert query.report().with_name("losses.png").exists()
    table = query.verify()
    repeated = run("-m", "model=qsvm,rbf_svm", "map=custom", "scale=0.1,1").out
    if archive.stem == "v1":  # the SVMs have been revised since
        assert set(table["result"]) == {"DIFFERENT (revised)", "same"}
        assert table.query("name.str.startswith('vqc')")["ok"].all()
        for texts in table.query("not ok")["differences"]:
            assert any("was revised from 1 to 2, which explains" in text for text in texts)
        assert "Repeating 4 that finished before, because" in repeated
        assert "model revision was 1, is 2" in repeated
    else:
        assert table["ok"].all() and "4 skipped" in repeated


def test_the_first_release_gives_the_same_tables_and_its_counts_are_kept(tmp_path, monkeypatch):
    """The archive holds the tables as that release printed them, and a `qpu` folder."""
    monkeypatch.chdir(tmp_path)
    unpack(ROOT / "tests" / "stores" / "mixed-v1.zip")
    for name, expected in json.loads(Path("tables.json").read_text()).items():
        found = rows(*name.split())
        assert [{key: row[key] for key in expected[0]} for row in found] == expected, name
    jobs = sorted(Path("qpu").rglob("*.job.json"))
    (checked,) = query.verify(study="ibm_smoke")["differences"]
    assert not any("kernel" in text or "cannot" in text for text in checked)
    assert query.verify(model="boosting")["ok"].all()
    run(*smoke(train_rows=4, test_rows=4), "backend=ibm_fake", "rerun=true")
    assert sorted(Path("qpu").rglob("*.job.json")) == jobs != []


def test_each_record_version_has_a_sample_store():
    assert [path.stem for path in STORES] == [f"v{i + 1}" for i in range(encoding.RECORD_VERSION)]


def test_records_are_paged(headline, monkeypatch):
    monkeypatch.setattr(experiments, "PAGE", 4)
    assert len({row["run_id"] for row in rows("ablation")}) == 15


@pytest.mark.parametrize("was_on", [True, False])
def test_reading_leaves_the_garbage_collector_as_it_was(headline, was_on):
    try:
        (gc.enable if was_on else gc.disable)()
        assert len(list(store.Store().records("default"))) == 15
        assert gc.isenabled() == was_on
    finally:
        gc.enable()


def test_a_newer_record_is_refused(headline):
    client().set_tag(rows("runs")[0]["run_id"], "record_version", "99")
    assert "Upgrade qksweep" in refusal(ask, "runs")


@pytest.mark.parametrize(
    ("revision", "remedy"), [("451aebb31d03", "mlflow db upgrade"), ("f0f0f0", "--upgrade mlflow")]
)
def test_another_mlflows_schema_gets_the_right_remedy(folder, revision, remedy):
    with contextlib.closing(sqlite3.connect("mlflow.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = ?", (revision,))
    assert remedy in refusal(ask, "runs")


def test_missing_stores_studies_and_artifacts_are_explained(headline, monkeypatch):
    assert "Its other studies: default" in refusal(ask, "ablation", "--study=nope")
    run("dry_run=true")  # so that the copy no longer names the original's artifacts
    shutil.rmtree("mlruns")
    assert "rerun=true" in refusal(ask, "report")
    monkeypatch.chdir("multirun")
    assert "There is no store" in refusal(ask, "runs")
    assert not Path("mlflow.db").exists()
    Path("mlflow.db").write_text("not a database" * 99)
    assert "Cannot use the store" in refusal(ask, "runs")


@pytest.mark.parametrize(
    "uri", ["postgresql://me:s3%2Fcret@db/x", "postgresql://db/x?password=s3%2Fcret&a=1"]
)
def test_passwords_are_hidden(uri):
    assert "cret" not in without_password(f"cannot reach {uri} with s3/cret", uri)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_queries_change_no_byte_of_a_moved_store(headline, monkeypatch, tmp_path):
    run("-m", "model=rbf_svm", "scale=0.1,1")
    monkeypatch.chdir(moved := shutil.move(headline, tmp_path / "moved"))
    before = contents(moved)
    for name in ("runs", "ablation", "seeds", "compare", "verify"):
        ask(name)
    query.report(out=tmp_path / "page")
    assert contents(moved) == before


@pytest.mark.parametrize("name", ["a%20b", "what?", "x#1 y"])
@pytest.mark.parametrize("uri", ["", "sqlite:///x.db?timeout=60"])
def test_odd_folder_names_and_options_make_one_store(tmp_path, empty_store, monkeypatch, name, uri):
    (folder := tmp_path / name).mkdir()
    database = "x.db" if uri else "mlflow.db"
    if uri or name != "what?":  # one case creates its store, which is slow
        shutil.copy(empty_store, folder / database)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    run(*SMALL)
    assert "1 of 1" in ask("verify").out
    assert list(tmp_path.iterdir()) == [folder]
    assert {path.name for path in folder.iterdir()} == {database, "mlruns", "outputs"}


def test_settings_too_long_for_mlflow_are_kept_whole(folder):
    data = breast_cancer()
    names = [f"a_rather_long_column_name_{i}" for i in range(500)]
    wide = data.X.iloc[:, [i % 30 for i in range(500)]].set_axis(names, axis=1)
    wide.assign(y=data.y).to_csv("t.csv", index=False)
    run(*SMALL, "data=table", "data.path=t.csv", "data.target=y", f"data.keep=[{','.join(names)}]")
    assert "1 of 1" in ask("verify").out
    (facts,) = rows("provenance", rows("runs")[0]["run_id"])
    assert names[-1] in facts["repeat"] and facts["repeat"].endswith("rerun=true")


def test_a_sweep_stores_its_id_and_plan_before_any_run(folder, monkeypatch):
    def interrupt(run):
        raise KeyboardInterrupt

    run("-m", *SMALL, "scale=1,2")
    monkeypatch.setattr("qksweep.engine.engine.evaluate", interrupt)
    run("-m", *SMALL, "scale=range(1,400)", ok=False)
    cut_off, whole = store.Store().plans("default")
    assert [(len(plan.runs), plan.ended) for plan in (whole, cut_off)] == [(2, True), (399, False)]
    assert {each.tags["sweep"] for each in store.Store().records("default")} == {whole.sweep}
    assert query.ablation().attrs["notes"][0].endswith("(NOT RUN); and 389 more.")
    assert store.Store().studies() == ["default"]
