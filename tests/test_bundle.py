"""A bundle is made from a project with much to hide, and checked where that project is gone."""

import contextlib
import hashlib
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from qiskit import qasm3, qpy
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from support import ROOT, SMALL, ask, client, refusal, rows, run, smoke

import qksweep
from qksweep import query
from qksweep.bundle import archive
from qksweep.bundle.places import Places
from qksweep.tracking import provenance
from qksweep.tracking.store import Store

HOST, USER, TOKEN, OTHER = (
    "labpc-17.example.org",
    "adalovelace",
    "s3cr3t-t0ken-value",
    "unpublished",
)

RING = """
from qiskit.circuit import ParameterVector, QuantumCircuit
from ring_parts.gates import entangle

# Drafted by {user} on {host}, in {home}/drafts
def ring(features: int, twist: float = 1.0):
    circuit, x = QuantumCircuit(features), ParameterVector("x", features)
    for i in range(features):
        circuit.ry(x[i], i)
    entangle(circuit, twist * x[0])
    return circuit
"""
FILES = {
    "parts/own_ring.py": RING,
    "ring_parts/__init__.py": "",
    "ring_parts/gates.py": "def entangle(circuit, angle):\n    circuit.rzz(angle, 0, 1)\n",
    "parts/map/ring.yaml": "defaults: [round]\ntwist: 0.5\n",
    "parts/map/round.yaml": "_target_: own_ring.ring\n",
    "parts/data/mine.yaml": "_target_: qksweep.data.table.table\npath: {table}\ntarget: target\n",
    "parts/experiment/paper.yaml": "# @package _global_\nC: 2\n",
    f"parts/experiment/{OTHER}.yaml": f"# @package _global_\nstudy: {OTHER}\n",
    f"parts/{OTHER}.py": "",
}


def forget_own_modules():
    for name in [name for name in sys.modules if name.startswith(("own_", "ring_parts"))]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    """No module of one folder may stand in for that of another."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    forget_own_modules()


@pytest.fixture
def no_report(monkeypatch):
    """Drawing it takes most of a bundle's time."""
    monkeypatch.setattr(archive, "report", lambda study, out: None)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def unpack(file, folder):
    with zipfile.ZipFile(file) as files:
        files.extractall(folder)
    return folder


def everything_in(folder):
    """Names and bytes, and the plans, which the store holds compressed."""
    files = contents(folder)
    with contextlib.chdir(folder):
        store = Store()
        plans = [plan for study in store.studies() for plan in store.plans(study)]
    texts = [str(path.relative_to(folder)) for path in files]
    texts += [str([plan.command, [vars(each) for each in plan.runs]]) for plan in plans]
    return b"\n".join([*files.values(), *(text.encode() for text in texts)])


@pytest.fixture(scope="module")
def made(tmp_path_factory, empty_store):
    """Two bundles of one study, and what its store said before all of it was deleted."""
    top = tmp_path_factory.mktemp("author")
    home = top / "home" / USER
    project, table = home / "project", home / "my données" / "patients.csv"
    for name, text in FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text.format(user=USER, host=HOST, home=home, table=table))
    table.parent.mkdir()
    load_breast_cancer(as_frame=True).frame[::3].to_csv(table, index=False)
    (home / "line.qasm").write_text(qasm3.dumps(qksweep.feature_map("custom", 3)))
    shutil.copy(empty_store, project)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project)
        patch.setattr(sys, "path", list(sys.path))
        patch.setattr("platform.node", lambda: HOST)
        for name, value in {"HOME": home, "LOGNAME": USER, "SOME_TOKEN": TOKEN}.items():
            patch.setenv(name, str(value))
        provenance.environment.cache_clear()
        sweep = [f"--config-dir={project}/parts", "-m", *SMALL, "data=mine", "study=paper"]
        both = [f"study=paper,{OTHER}", f"hydra.sweep.dir={top}/scratch/{USER}"]
        run(
            *sweep[:-1], *both, "+experiment=paper", "model=qsvm,rbf_svm", "map=ring", "scale=0.3,1"
        )
        run(*sweep, "map=file", "map.path='~/line.qasm'", "scale=0.1,0.2")
        run(*sweep, "model=vqc", "model.iterations=2", "model.optimizer=adam")
        newest, deleted = (row["run_id"] for row in rows("runs", "study=paper")[:-3:-1])
        client().delete_run(deleted)
        client().set_tag(newest, "remark", f"ask {USER}@{HOST} for {TOKEN}, see {home}/notes")
        provenance.environment.cache_clear()

        tables = {name: rows(name, "study=paper") for name in ("runs", "ablation", "seeds")}
        notes = query.ablation(study="paper").attrs["notes"]
        before = contents(project)
        ask("bundle", "--output", top / "full.zip", "--study=paper", "--with-data")
        with mock.patch.object(archive, "report"):
            query.bundle(top / "bare.zip", study="paper")
        untouched = contents(project) == before
    forget_own_modules()
    shutil.move(table, top)
    shutil.rmtree(top / "home")
    return SimpleNamespace(top=top, tables=tables, notes=notes, untouched=untouched)


@pytest.fixture
def unpacked(made, tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(made.top / "full.zip", tmp_path))
    return tmp_path


def test_a_bundle_verifies_alone_and_fails_with_one_score_altered(unpacked):
    command = [Path(sys.executable).with_name("qksweep-query"), "verify"]
    checked = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "6 of 6 runs gave the same results" in checked.stdout
    assert "was" not in checked.stdout.split()  # not even the hash of the user's code differs
    run_id = rows("runs")[0]["run_id"]
    with contextlib.closing(sqlite3.connect("mlflow.db")) as db, db:
        change = "UPDATE latest_metrics SET value = value - 0.001 WHERE run_uuid = ? AND key = ?"
        db.execute(change, (run_id, "test_roc_auc"))
    printed = ask("verify", ok=False).out
    assert "5 of 6" in printed and "test_roc_auc was" in printed


def test_tables_keep_their_ids_and_numbers_and_the_store_is_untouched(made, unpacked):
    def without_paths(table):
        return [{k: v for k, v in row.items() if not k.endswith(".path")} for row in table]

    assert made.untouched
    for name, table in made.tables.items():
        assert without_paths(rows(name)) == without_paths(table)
    lost = [note for note in made.notes if "DELETED" in note]
    assert lost and set(lost) <= set(query.ablation().attrs["notes"])
    run_id = made.tables["runs"][0]["run_id"]
    for words in (["benchmark"], ["predict", run_id, "outside/1/patients.csv"]):
        ask(*words)
    (facts,) = rows("provenance", run_id)
    assert "--config-dir=parts " in facts["repeat"]
    assert "data.path='outside/1/patients.csv'" in facts["repeat"].replace("'\"'\"'", "'")
    assert len(Store().plans("paper")) == 3


def test_nothing_private_and_no_other_study_is_in_any_byte(made, unpacked):
    found = everything_in(unpacked)
    folders = (made.top, "données", f"{Path.home()}/.cache", f"{tempfile.gettempdir()}/qksweep")
    for private in ("labpc", "example.org", USER, TOKEN, OTHER, *map(str, folders)):
        assert private.encode() not in found, private
    assert b"host withheld" in found


def test_it_holds_the_files_that_the_study_used(unpacked):
    names = {path.relative_to(unpacked).as_posix() for path in contents(unpacked)}
    expected = {name for name in FILES if OTHER not in name}
    expected |= {"README.md", "requirements.txt", "mlflow.db"}
    expected |= {"outside/1/patients.csv", "outside/2/line.qasm"}
    assert {n for n in names if not n.startswith(("mlruns/", "report/", "circuits/"))} == expected
    pins = Path("requirements.txt").read_text().splitlines()
    assert f"qiskit=={provenance.versions()['qiskit']}" in pins
    assert all(line.count("==") == 1 and "/" not in line for line in pins)
    (facts,) = rows("provenance", rows("runs", "map=ring")[0]["run_id"])
    with Path("circuits", f"{facts['circuit_hash'][:8]}-ring.qpy").open("rb") as file:
        assert qpy.load(file)[0].count_ops() == {"ry": 3, "rzz": 1}


def test_mlflow_finds_the_artifacts_and_a_reader_can_add_runs(unpacked):
    run_id = rows("runs")[0]["run_id"]
    assert "config.yaml" in [each.path for each in client().list_artifacts(run_id)]
    assert client().get_run(run_id).inputs.dataset_inputs[0].dataset.name == "patients"
    again = ["--config-dir=parts", "-m", *SMALL, "data=mine", "study=paper", "+experiment=paper"]
    assert "Skipping 2" in run(*again, "map=ring", "scale=0.3,1,2").out


def test_without_data_the_note_says_where_to_put_it(made, tmp_path, monkeypatch):
    monkeypatch.chdir(unpack(made.top / "bare.zip", tmp_path))
    table = (made.top / "patients.csv").read_bytes()
    assert table.splitlines()[1] not in everything_in(tmp_path)
    note = Path("README.md").read_text()
    assert f"{hashlib.sha256(table).hexdigest()}  outside/1/patients.csv" in note
    assert rows("runs")[0]["data_hash"] in note and "not included" in note
    assert "outside/1/patients.csv" in ask("verify", "model=rbf_svm", ok=False).out
    Path("outside/1").mkdir(exist_ok=True)
    Path("outside/1/patients.csv").write_bytes(table)
    ask("verify", "model=rbf_svm")


def test_version_1_and_only_its_own_counts(tmp_path, monkeypatch, no_report):
    monkeypatch.chdir(unpack(ROOT / "tests" / "stores" / "mixed-v1.zip", tmp_path / "old"))
    with contextlib.closing(sqlite3.connect("mlflow.db")) as db:
        db.executescript(Path("mlflow.sql").read_text())
    upgrade("mlflow.db")
    tables = {study: rows("runs", f"study={study}") for study in ("default", "ibm_smoke")}
    for study, table in tables.items():
        folder = unpack(query.bundle(tmp_path / f"{study}.zip", study), tmp_path / study)
        assert len(list(folder.glob("qpu/*/*.counts.json"))) == (2 if study == "ibm_smoke" else 0)
        with contextlib.chdir(folder):
            assert rows("runs") == table
    with contextlib.chdir(tmp_path / "default"):
        assert query.verify(model="boosting")["ok"].all()
    shutil.rmtree("qpu")
    assert "Put that folder back" in refusal(ask, "bundle", "--output=x.zip", "study=ibm_smoke")


def upgrade(database):
    from mlflow.db import commands

    commands.main(["upgrade", f"sqlite:///{database}"], standalone_mode=False)


def test_hardware_runs_verify_without_the_account(folder, tmp_path_factory, monkeypatch, no_report):
    import mock_ibm

    elsewhere = tmp_path_factory.mktemp("elsewhere")
    instance, server = mock_ibm.CRN.format("free"), mock_ibm.Service()
    with pytest.MonkeyPatch.context() as patch, server:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        mock_ibm.point_client_at(server.url, patch.setattr)
        words = [f"backend.instance='{instance}'", f"backend.ledger={elsewhere}/ledger"]
        run(*smoke(train_rows=4, test_rows=4), *words)
        server.shutdown()
    monkeypatch.chdir(unpack(query.bundle("out.zip"), tmp_path_factory.mktemp("reader")))
    shutil.rmtree(elsewhere)
    found = everything_in(Path.cwd())
    assert not [x for x in (instance, mock_ibm.TOKEN, str(elsewhere)) if x.encode() in found]
    assert "1 of 1" in ask("verify").out


def test_bad_input_gets_one_line_and_loses_nothing(folder, no_report):
    assert "has no runs" in refusal(ask, "bundle", "--output=a.zip")
    run(*SMALL, "model=logreg")
    zipfile.ZipFile("data.zip", "w").close()
    before = contents(folder)
    for words, remedy in [
        ([], "Add --output"),
        (["--output=mlflow.db"], "must end in .zip"),
        (["--output=data.zip"], "is not a bundle"),
        (["--output=no/a.zip"], "Make it first"),
        (["--output=a.zip", "--study=nope"], "Its other studies: default"),
        (["--output=a.zip", "map=zz"], "whole study"),
    ]:
        assert remedy in refusal(ask, "bundle", *words)
    assert "takes no --with-data" in refusal(ask, "runs", "--with-data")
    assert contents(folder) == before
    for _ in range(2):  # an earlier bundle is replaced
        assert "Wrote a.zip" in ask("bundle", "--output=a.zip").out


def test_private_code_is_refused_and_edited_code_is_reported(folder, no_report):
    code = "from sklearn.svm import SVC\ndef make():\n    return SVC()\n"
    Path("model").mkdir()
    Path("model/own.yaml").write_text("_target_: own_model.make")
    Path("own_model.py").write_text(code)
    run("--config-dir=.", *SMALL, "model=own")
    for line in ('token = "abcdef123456"', 'CACHE = "/home/grace/cache"'):
        Path("own_model.py").write_text(f"{code}{line}\n")
        printed = refusal(ask, "bundle", "--output=a.zip")
        assert "own_model.py holds a credential or a path" in printed and "abcdef" not in printed
    assert not Path("a.zip").exists()
    Path("own_model.py").write_text(code.replace("SVC()", "SVC(C=2)"))
    assert "changed since the runs were made (model code" in ask("bundle", "--output=a.zip").err
    forget_own_modules()
    Path("own_model.py").unlink()
    assert "own_model, which cannot be found" in refusal(ask, "bundle", "--output=a.zip")


def test_a_table_is_never_rewritten(folder, monkeypatch, no_report):
    monkeypatch.setattr("platform.node", lambda: "target")  # also the name of a column
    table = load_breast_cancer(as_frame=True).frame[::5].assign(scan=f"{Path.home()}/a.png")
    table.to_csv("t.csv", index=False)
    run(*SMALL, "model=logreg", "data=table", "data.path=t.csv", "data.target=target")
    assert "t.csv holds the home path" in refusal(ask, "bundle", "--output=a.zip", "--with-data")
    assert "so it stays: target." in ask("bundle", "--output=a.zip").err
    Path("t.csv").unlink()
    assert "data.path=t.csv is not there" in refusal(ask, "bundle", "--output=a.zip", "--with-data")


def test_objects_from_python_are_named_as_lacking(folder, no_report):
    sizes = {key: int(value) for key, value in (each.split("=") for each in SMALL)}
    qksweep.sweep("breast_cancer", model=LogisticRegression(), study=["a", OTHER], **sizes)
    with pytest.warns(archive.BundleWarning, match="model as Python objects"):
        reader = unpack(query.bundle("a.zip", "a"), folder / "reader")
    assert 'given={"model": ...}' in (reader / "README.md").read_text()
    assert OTHER.encode() not in everything_in(reader)


def test_each_spelling_of_a_path_moves_with_it(tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setenv("HOME", str(tmp_path))
    places = Places()
    for written in ("../a/t.csv", f"{tmp_path}/b/t.csv", f"{work}/in/t.csv", "own.csv"):
        places.add(written)
    moved = {
        f"data.path={tmp_path}/a/t.csv,~/b/t.csv": "data.path=outside/1/t.csv,outside/2/t.csv",
        "data.path='../a/*.csv'": "data.path='outside/1/*.csv'",
        f"{work}/in/t.csv {work}/own.csv": "in/t.csv own.csv",
        "../ab/t.csv mg/dL": "../ab/t.csv mg/dL",
    }
    assert {text: places.moved(text) for text in moved} == moved
