import contextlib
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import ROOT, ask, client, refusal, rows

from qksweep import query
from qksweep.tracking import store
from qksweep.tracking.location import without_password

STORES = sorted((ROOT / "tests" / "stores").glob("*.zip"))


@pytest.mark.parametrize("archive", STORES, ids=lambda path: path.stem)
def test_stores_of_released_versions_open_whole(tmp_path, monkeypatch, archive):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(archive) as files, contextlib.closing(sqlite3.connect("mlflow.db")) as db:
        files.extractall()
        db.executescript(Path("mlflow.sql").read_text())
    upgrade = [sys.executable, "-m", "mlflow", "db", "upgrade", "sqlite:///mlflow.db"]
    subprocess.run(upgrade, check=True)
    chosen = query.benchmark().query("chosen").set_index("model")
    assert chosen.loc["qsvm", "test_roc_auc"] == pytest.approx(0.7982)
    assert chosen.loc["qsvm", "rbf_correlation"] == pytest.approx(0.93, abs=0.01)
    assert "inconclusive" in ask("compare").out
    assert "5 of 5 runs gave the same results" in ask("verify").out
    assert query.report().with_name("losses.png").exists()


def test_each_record_version_has_a_sample_store():
    assert [path.stem for path in STORES] == [f"v{i + 1}" for i in range(store.RECORD_VERSION)]


def test_records_are_paged(headline, monkeypatch):
    monkeypatch.setattr(store, "PAGE", 4)
    assert len({row["run_id"] for row in rows("ablation")}) == 15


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
