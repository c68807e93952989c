"""Against a real `mlflow server` with proxied artifacts, on PostgreSQL.

`.ci/run` starts PostgreSQL and names it in QKSWEEP_TEST_POSTGRES.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
import urllib.request
import uuid

import pytest
from support import HEADLINE, QKSWEEP, SMALL, ask, free_port, rows

POSTGRES = os.environ.get("QKSWEEP_TEST_POSTGRES")
PASSWORD = "never-print-me"

pytestmark = pytest.mark.skipif(not POSTGRES, reason="QKSWEEP_TEST_POSTGRES names no database")


@contextlib.contextmanager
def serving(port, artifacts):
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--backend-store-uri",
        POSTGRES,
        "--workers=1",
    ]
    command += ["--artifacts-destination", str(artifacts), "--host=127.0.0.1", f"--port={port}"]
    env = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = subprocess.Popen(command, start_new_session=True, env=env)
    try:
        for _ in range(600):
            with (
                contextlib.suppress(OSError),
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health"),
            ):
                break
            time.sleep(0.2)
        yield
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.mark.slow
def test_workers_queries_and_an_outage(tmp_path, monkeypatch):
    port, study = free_port(), f"study=s{uuid.uuid4().hex}"
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{PASSWORD}@127.0.0.1:{port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    sweep = [QKSWEEP, *HEADLINE, *SMALL, study, "model=qsvm,rbf_svm", "seed=1,2"]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}

    with serving(port, tmp_path / "artifacts"):
        process = subprocess.Popen(sweep, **piped)
        printed = "".join(process.stdout.readline() for _ in range(4))
    printed += process.communicate(timeout=120)[0]
    assert (
        process.returncode == 1
        and "finished runs are kept" in printed
        and "Traceback" not in printed
    )

    with serving(port, tmp_path / "artifacts"):
        workers = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=8"]
        printed += subprocess.run([*sweep, *workers], check=True, **piped).stdout
        submitted = [
            QKSWEEP,
            "-m",
            *SMALL,
            study,
            "model=logreg",
            "seed=1,2",
            "hydra/launcher=submitit_local",
        ]
        printed += subprocess.run(submitted, check=True, **piped).stdout
        assert "already finished" in printed
        statuses = [row["status"] for row in rows("runs", study)]
        assert statuses.count("FINISHED") == 42 and "RUNNING" not in statuses
        assert len(rows("ablation", study)) == 42
        run_id = rows("benchmark", study)[0]["run_id"]
        for query in (
            ["seeds"],
            ["compare"],
            ["report"],
            ["verify", "seed=1"],
            ["provenance", run_id],
        ):
            printed += ask(*query, study).out

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not (work / "mlruns").exists() and any(path.name == "kernel.npz" for path in files)
    assert PASSWORD.encode() not in b"".join(path.read_bytes() for path in files) + printed.encode()
