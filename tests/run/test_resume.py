import errno
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from mlflow import MlflowClient
from support import HEADLINE, QKSWEEP, ROOT, SMALL, ask, client, refusal, rows, run

from qksweep import query
from qksweep.data.public import breast_cancer
from qksweep.run import execute, job


def results(**filters):
    table = query.ablation(**filters).set_index(["map", "scale"]).sort_index()
    return table.filter(regex="^(train|val|test|offdiag)_").sort_index(axis=1)


def test_only_new_cells_run(headline, monkeypatch):
    before, done, evaluate = results(), [], execute.evaluate
    monkeypatch.setattr(execute, "evaluate", lambda j, r: done.append(j.name) or evaluate(j, r))
    assert "Skipping 15 already finished" in run(*HEADLINE).out
    wider = ("-m", "scale=1.0,2", "map=zz", "memory=1")
    assert "Dry run: 1 to run.\n  qsvm zz scale=2.0" in run(*wider, "dry_run=true").out
    assert done == []
    run(*wider)
    assert done == ["qsvm zz scale=2.0"]
    run(*HEADLINE, "rerun=true")
    assert (len(done), len(rows("runs"))) == (16, 31)
    pd.testing.assert_frame_equal(results().drop(("zz", 2)), before, check_exact=True)


def test_changed_data_or_code_is_never_reused_or_merged(folder, monkeypatch):
    data = breast_cancer()
    table = data.X.assign(y=data.y)
    table.to_csv("a.csv", index=False)
    arguments = (*SMALL, "data=table", "data.target=y")
    run(*arguments, "data.path=a.csv")
    assert "1 skipped" in run(*arguments, f"data.path={shutil.copy('a.csv', 'b.csv')}").out
    table.iloc[0, 0] += 1
    table.to_csv("a.csv", index=False)
    assert "1 done" in run(*arguments, "data.path=a.csv").out
    assert "data: data_hash was" in ask("verify", ok=False).out
    monkeypatch.setattr(job, "code_hash", lambda: "other")
    assert "1 done" in run(*arguments, "data.path=a.csv").out
    assert "differ in data," in ask("seeds").out


def test_a_parallel_sweep_equals_a_serial_one(headline):
    command = [
        QKSWEEP,
        *HEADLINE,
        "study=parallel",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=2",
    ]
    subprocess.run(command, check=True)
    pd.testing.assert_frame_equal(results(study="parallel"), results(), check_exact=True)


def test_two_sweeps_at_once_on_a_new_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweeps = [subprocess.Popen([QKSWEEP, *HEADLINE]) for _ in range(2)]
    assert [sweep.wait(180) for sweep in sweeps] == [0, 0]
    assert [r["status"] for r in rows("runs")] == ["FINISHED"] * 15
    assert len(list(tmp_path.glob("multirun/*/*/runs.txt"))) == 2


def test_a_run_cut_off_midway_is_closed_and_done_again(folder):
    killed = (
        "import os, mlflow, qksweep.run.cli as cli\n"
        "mlflow.MlflowClient.set_terminated = lambda *a: os.kill(os.getpid(), 9)\n"
        "cli.main()"
    )
    assert subprocess.run([sys.executable, "-c", killed, *SMALL]).returncode == -9
    assert [r["status"] for r in rows("runs")] == ["RUNNING"]
    assert "None of these runs has finished" in refusal(ask, "ablation")
    run(*SMALL)
    assert [r["status"] for r in rows("runs")] == ["KILLED", "FINISHED"]


def test_a_full_disk_stops_the_sweep_and_loses_nothing(folder, monkeypatch):
    calls, log_artifacts = [], MlflowClient.log_artifacts

    def filling(*arguments):
        calls.append(arguments)
        if len(calls) > 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        log_artifacts(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_artifacts", filling)
        assert "the disk is full" in run("-m", *SMALL, "scale=1,2,3", ok=False).err
    assert len(calls) == 2
    assert [r["scale"] for r in rows("ablation")] == [1]
    assert "1 skipped, 2 done" in run("-m", *SMALL, "scale=1,2,3").out


def test_a_small_fault_campaign(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import faults

    assert faults.campaign(kills=3)["kills"] == 3


def test_a_deleted_run_is_done_again_and_a_deleted_study_is_explained(headline):
    client().delete_run(rows("runs", "map=zz", "scale=0.2")[0]["run_id"])
    assert "Missing: qsvm zz scale=0.2" in ask("ablation").out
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
