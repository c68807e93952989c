import dataclasses
import errno
import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from mlflow import MlflowClient
from support import HEADLINE, QKSWEEP, ROOT, SMALL, ask, client, refusal, rows, run

from qksweep import query
from qksweep.data.protocol import Protocol
from qksweep.data.public import breast_cancer
from qksweep.engine import engine, evaluate
from qksweep.models.quantum_svc import QuantumSVC
from qksweep.spec.declaration import declaration_of
from qksweep.tracking import provenance
from qksweep.tracking.record import COMMIT


def results(**filters):
    table = query.ablation(**filters).set_index(["map", "scale"]).sort_index()
    return table.filter(regex="^(train|val|test|offdiag)_").sort_index(axis=1)


def test_only_new_runs_run(headline, monkeypatch):
    before, done = results(), []
    monkeypatch.setattr(
        engine, "evaluate", lambda run: done.append(run.spec.name) or evaluate.evaluate(run)
    )
    assert "Skipping 15 already finished" in run(*HEADLINE).out
    wider = ("-m", "scale=1.0,2", "map=zz", "memory=1")
    assert "Dry run: 1 to run.\n  qsvm zz scale=2.0" in run(*wider, "dry_run=true").out
    assert done == []
    run(*wider)
    assert done == ["qsvm zz scale=2.0"]
    run(*HEADLINE, "rerun=true")
    assert (len(done), len(rows("runs"))) == (16, 31)
    pd.testing.assert_frame_equal(results().drop(("zz", 2)), before, check_exact=True)


def test_changed_data_is_never_reused_or_merged(folder):
    data = breast_cancer()
    table = data.X.assign(y=data.y)
    table.to_csv("a.csv", index=False)
    arguments = (*SMALL, "data=table", "data.target=y")
    run(*arguments, "data.path=a.csv")
    assert "1 skipped" in run(*arguments, f"data.path={shutil.copy('a.csv', 'b.csv')}").out
    table.iloc[0, 0] += 1
    table.to_csv("a.csv", index=False)
    printed = run(*arguments, "data.path=a.csv").out
    assert "1 done" in printed and "finished before, because data_hash was" in printed
    assert "data: data_hash was" in ask("verify", ok=False).out
    assert "differ in data," in ask("seeds").out
    assert [row["n_seeds"] for row in rows("seeds")] == [1, 1]


def test_a_study_survives_other_source_and_libraries(folder, monkeypatch):
    sweep = ("-m", "model=qsvm,rbf_svm", "scale=0.1,1")
    run(*sweep, "seed=1,2")
    versions = provenance.versions() | {"scikit-learn": "9.9"}
    later = {"code_hash": "f" * 32, "mlflow.source.git.commit": "e" * 40}
    later = provenance.environment() | later | {"versions": json.dumps(versions)}
    monkeypatch.setattr(evaluate, "environment", lambda: later)
    assert "8 skipped, 8 done" in run(*sweep, "seed=1,2,3,4").out
    (verdict,) = rows("compare")
    assert verdict["n_splits"] == 4
    for query_name in ("compare", "seeds", "ablation"):
        printed = " ".join(ask(query_name).out.split())
        assert f"scikit-learn {provenance.versions()['scikit-learn']} and 9.9" in printed
        assert "eeeeeeee" in printed and provenance.environment()[COMMIT][:8] in printed


def revise(monkeypatch, component):
    now = declaration_of(component)
    monkeypatch.setattr(component, "__qksweep__", dataclasses.replace(now, revision=99), False)
    return now.revision


def test_a_revised_model_is_repeated_alone_and_never_pooled(folder, monkeypatch):
    sweep = ("-m", *SMALL, "model=qsvm,logreg")
    run(*sweep, "seed=1,2")
    before = revise(monkeypatch, QuantumSVC)
    run(*sweep, "seed=3")
    assert {row["label"]: row["n_seeds"] for row in rows("seeds")} == {
        f"qsvm zz model.revision={before}": 2,
        "qsvm zz model.revision=99": 1,
        "logreg": 3,
    }
    old = rows("runs", "model=qsvm", "seed=1")[0]["run_id"]
    assert f"model=qsvm was revised from {before} to 99, with no effect" in ask("verify", old).out
    client().log_metric(old, "test_f1", 0.123)
    assert "to 99, which explains other results" in ask("verify", old, ok=False).out

    printed = run(*sweep, "seed=1,2,3").out
    assert (
        f"Repeating 2 that finished before, because model revision was {before}, is 99" in printed
    )
    assert {row["label"]: row["n_seeds"] for row in rows("seeds")} == {"qsvm zz": 3, "logreg": 3}


def test_runs_under_a_revised_protocol_stand_apart_until_all_are_repeated(folder, monkeypatch):
    run("-m", *SMALL, "seed=1,2")
    revise(monkeypatch, Protocol)
    run("-m", *SMALL, "seed=2,3")
    assert [row["n_seeds"] for row in rows("seeds")] == [2, 2]
    assert "differ in revision" in ask("seeds").out
    run("-m", *SMALL, "seed=1")
    assert [row["n_seeds"] for row in rows("seeds")] == [3]


@pytest.mark.slow
def test_a_parallel_sweep_equals_a_serial_one(headline):
    command = [
        QKSWEEP,
        *HEADLINE,
        "study=parallel",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=2",
        "+hydra.job.env_set.WORKER=1",  # or runs this small would stay in one process
    ]
    subprocess.run(command, check=True)
    pd.testing.assert_frame_equal(results(study="parallel"), results(), check_exact=True)


@pytest.mark.slow
def test_two_sweeps_at_once_on_a_new_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweeps = [subprocess.Popen([QKSWEEP, *HEADLINE]) for _ in range(2)]
    assert [sweep.wait(180) for sweep in sweeps] == [0, 0]
    assert [r["status"] for r in rows("runs")] == ["FINISHED"] * 15
    assert len(list(tmp_path.glob("multirun/*/*/runs.txt"))) == 2


@pytest.mark.slow
def test_a_run_cut_off_midway_is_closed_and_done_again(folder):
    killed = (
        "import os, mlflow, qksweep.cli.run as cli\n"
        "mlflow.MlflowClient.set_terminated = lambda *a: os.kill(os.getpid(), 9)\n"
        "cli.main()"
    )
    assert subprocess.run([sys.executable, "-c", killed, *SMALL]).returncode == -9
    assert [r["status"] for r in rows("runs")] == ["RUNNING"]
    assert "None of these runs has finished" in refusal(ask, "ablation")
    run(*SMALL)
    assert [r["status"] for r in rows("runs")] == ["KILLED", "FINISHED"]


def test_a_full_disk_stops_the_sweep_and_loses_nothing(folder, monkeypatch):
    calls, log_batch = [], MlflowClient.log_batch

    def filling(*arguments, **options):
        calls.append(arguments)
        if len(calls) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        log_batch(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_batch", filling)
        assert "the disk is full" in run("-m", *SMALL, "scale=1,2,3", ok=False).err
    assert len(calls) == 2
    assert [r["scale"] for r in rows("ablation")] == [1]
    assert "1 skipped, 2 done" in run("-m", *SMALL, "scale=1,2,3").out


@pytest.mark.slow
def test_workers_end_with_a_killed_sweep_and_its_plan_is_closed(folder):
    workers = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "+hydra.job.env_set.WORKER=1")
    command = [QKSWEEP, "-m", *SMALL, "model=logreg", "seed=range(60)", *workers]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
        seen = set()
        while len(seen) < 2:  # until both workers have begun
            assert sweep.stderr.readline()
            seen = {row.data.tags["process"] for row in client().search_runs(["1"])}
        sweep.kill()
        sweep.communicate(timeout=30)  # it returns once no worker holds the pipe
    run(*SMALL, "model=logreg", "seed=99")
    plans = client().search_runs([client().get_experiment_by_name("qksweep plans").experiment_id])
    assert [plan.info.status for plan in plans] == ["FINISHED", "KILLED"]


@pytest.mark.slow
def test_a_small_fault_campaign(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import faults

    assert faults.campaign(kills=3)["kills"] == 3


def test_a_deleted_run_is_done_again_and_a_deleted_study_is_explained(headline):
    client().delete_run(rows("runs", "map=zz", "scale=0.2")[0]["run_id"])
    assert "Not counted: qsvm zz scale=0.2 (DELETED)" in ask("ablation").out
    assert "14 skipped, 1 done" in run(*HEADLINE).out
    client().delete_experiment("1")
    for command, *arguments in ((run, *HEADLINE), (ask, "runs", "--study=default")):
        assert "mlflow experiments restore -x 1" in refusal(command, *arguments)


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_folder_keeps_to_itself(headline, monkeypatch, relocate):
    run("scale=3")
    before = sorted(headline.rglob("*"))
    monkeypatch.chdir(relocate(headline, headline.with_name("new place")))
    run("scale=4")
    assert sorted(headline.rglob("*")) == (before if relocate is shutil.copytree else [])
    assert "7 of 7" in ask("verify", "map=zz").out
    assert all("new place" in r.info.artifact_uri for r in client().search_runs(["1"]))
