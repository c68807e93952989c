"""The real client class against the loopback imitation. No real device is involved."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import mock_ibm
import pytest
from mock_ibm import CRN, TOKEN
from support import ask, refusal, rows, run, smoke

from qksweep import pricing
from qksweep.backends.ibm import submission

SMOKE = smoke(train_rows=4, test_rows=4)
ROUNDS = [6, 32]  # one triangle, then 8 unseen rows against 4 support vectors


def test_a_run_is_submitted_polled_and_recorded(service, folder):
    printed = run(*SMOKE)
    assert "Plan for ibm_idle: up to 38 circuits of 1024 shots" in printed.out
    assert service.circuits == ROUNDS
    assert {job["instance"] for job in service.jobs.values()} == {CRN.format("free")}
    assert [(b["mode"], b["open"]) for b in service.batches.values()] == [("batch", False)] * 2
    (facts,) = rows("provenance", rows("runs")[0]["run_id"])
    assert [job["job_id"] for job in facts["jobs"]] == ["job0", "job1"]
    assert facts["jobs"][0]["calibrated"].startswith("2021")
    assert (facts["device"], len(facts["layout"]), facts["shots_min"]) == ("ibm_idle", 3, 1024)
    assert facts["qpu_seconds"] == pytest.approx(4 + 0.3072 * 38)
    assert facts["kernel_rmse"] < 0.03
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert TOKEN.encode() not in stored + printed.out.encode() + printed.err.encode()


def test_counts_are_reused_without_any_connection(service, monkeypatch):
    run(*SMOKE)
    monkeypatch.setenv("QISKIT_IBM_TOKEN", "no longer valid")
    run("-m", *SMOKE, "C=0.5,1", "rerun=true")
    assert "2 of 2 runs gave the same results" in ask("verify").out
    assert service.circuits == ROUNDS


def test_predicting_never_spends(service):
    run(*SMOKE)
    asked = refusal(ask, "predict", rows("runs")[0]["run_id"], "new.csv")
    assert "new rows would cost QPU time. Repeat it with backend=noisy" in asked
    assert service.circuits == ROUNDS


def test_submit_now_and_collect_later_on_the_same_device(service):
    service.held = True
    for _ in range(2):
        assert "job0 is queued" in run(*SMOKE, "backend.wait=false").out
    service.held, service.queues["ibm_busy"] = False, 0
    run(*SMOKE)
    assert service.circuits == ROUNDS
    assert {job["backend"] for job in service.jobs.values()} == {"ibm_idle"}


@pytest.mark.parametrize("trouble", [[429], [500], [503] * 6, ["closed"], [("accept", "drop")]])
def test_trouble_at_submission_makes_no_second_job(service, trouble):
    service.on_submit = list(trouble)
    run(*SMOKE)
    assert service.circuits == ROUNDS


def test_a_twin_from_the_clients_own_retry_is_cancelled(service):
    service.on_submit = [("accept", 502)]
    run(*SMOKE)
    assert [job["outcome"] for job in service.jobs.values()] == [
        "Completed",
        "Cancelled",
        "Completed",
    ]


def test_only_lost_jobs_are_submitted_again_and_within_the_limits(service, monkeypatch):
    monkeypatch.setattr(pricing, "MAX_EXECUTIONS", 12 * 1024)
    monkeypatch.setattr(submission, "RATE_SECONDS", 2.5)
    service.outcomes = ["Failed", "Completed", "Completed", "Cancelled"]
    assert "calibration drifted" in run(*SMOKE).err
    assert service.circuits == [6, 6, 12, 12, 8, 12]
    assert service.posts[5] - service.posts[0] >= 2.5


def test_a_retry_cannot_exceed_the_budget(service):
    service.outcomes = ["Completed", "Failed"]
    assert "has used 16 of backend.budget=20" in run(*SMOKE, "backend.budget=20", ok=False).out
    assert service.circuits == ROUNDS
    run(*SMOKE, "backend.budget=20")
    assert service.circuits == [*ROUNDS, 32]


@pytest.mark.parametrize("trouble", ["empty result", "outage"])
def test_a_job_that_cannot_be_read_is_kept(service, trouble):
    service.outcomes, service.down = ["Empty"], trouble == "outage"
    assert "Repeat the command" in run(*SMOKE, ok=False).out
    service.jobs["job0"]["outcome"], service.down = "Completed", False
    run(*SMOKE)
    assert service.circuits == ROUNDS


@pytest.mark.parametrize(
    ("number", "step"), [(signal.SIGKILL, "hang"), (signal.SIGINT, "hang"), (signal.SIGKILL, 200)]
)
@pytest.mark.slow
def test_a_killed_sweep_picks_up_its_job(service, number, step):
    service.on_submit, service.held = [("accept", step)], True
    process = subprocess.Popen([sys.executable, mock_ibm.__file__, *SMOKE])
    assert service.accepted.wait(90)
    time.sleep(0.5)
    process.send_signal(number)
    assert process.wait(30) != 0
    service.held = False
    run(*SMOKE)
    assert service.circuits == ROUNDS


def test_refusals_come_before_any_job(service, monkeypatch):
    assert "ibm_busy, ibm_idle" in refusal(run, *SMOKE, "backend.device=ibm_nowhere")
    service.remaining = 10
    assert "remaining quota of 10" in refusal(run, *SMOKE)
    service.remaining = 600
    del service.plans["free"]
    assert "only if backend.instance names it" in refusal(run, *SMOKE)
    with monkeypatch.context() as patch:
        patch.setenv("QISKIT_IBM_TOKEN", "a-wrong-key")
        line = refusal(run, *SMOKE)
    assert "did not accept the API key" in line and "a-wrong-key" not in line
    assert service.circuits == []
    run(*SMOKE, "backend.instance=work", "backend.device=ibm_busy", "backend.mode=job")
    assert {(j["instance"], j["backend"]) for j in service.jobs.values()} == {
        (CRN.format("work"), "ibm_busy")
    }
    assert not service.batches


def test_a_deleted_job_is_named_and_the_remedy_works(service):
    run(*SMOKE, "backend.wait=false")
    service.jobs["job0"]["outcome"] = "Deleted"
    printed = run(*SMOKE, ok=False)
    assert "does not know job job0" in printed.out
    assert service.circuits == [6]
    (path,) = Path("qpu").resolve().glob("*/*.job.json")
    assert f"deleting {path}" in printed.out + printed.err
    path.unlink()
    run(*SMOKE)
    assert service.circuits == [6, *ROUNDS]


def test_the_free_plan_has_no_sessions(service):
    assert "Use backend.mode=batch" in refusal(run, *SMOKE, "backend.mode=session")
    named = run(*SMOKE, "backend.mode=session", "backend.instance=free", ok=False)
    assert "plan has no sessions" in named.out
    assert service.circuits == []


def test_with_no_device_online_one_can_be_named(service):
    service.online = False
    line = refusal(run, *SMOKE)
    assert "is online" in line and "backend.device: ibm_busy, ibm_idle" in line
    run(*SMOKE, "backend.device=ibm_idle")
    assert service.circuits == ROUNDS


def test_a_retired_device_is_named_and_the_remedy_works(service):
    run(*SMOKE, "backend.wait=false")
    del service.queues["ibm_idle"]
    assert "earlier jobs ran on ibm_idle" in refusal(run, *SMOKE)
    run(*SMOKE, "backend.device=ibm_busy")
    assert service.circuits == [6, *ROUNDS]


def test_a_refusal_is_not_called_a_passing_failure(service):
    service.on_submit = [403] * 3
    printed = run(*SMOKE, ok=False).out
    assert "refused a request (HTTP 403)" in printed and "Repeat the command:" not in printed


def test_twirled_jobs_give_the_kernel_and_are_priced_by_their_real_shots(service):
    printed = run(*SMOKE, "backend.twirling=true", "backend.shots=1000")
    assert "circuits of 1008 shots" in printed.out
    assert service.circuits == ROUNDS
    assert {job["program"].shots for job in service.jobs.values()} == {63}  # in 16 twirls
    (facts,) = rows("provenance", rows("runs")[0]["run_id"])
    assert facts["shots_min"] == facts["shots_max"] == 1008
    assert facts["kernel_rmse"] < 0.03
