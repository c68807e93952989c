"""No command spends more than its budget, by the imitation's own account of what it charged."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from support import ROOT, SMALL_SMOKE, ask, refusal, rows, run, smoke

import qksweep
from qksweep import pricing
from qksweep.backends.ibm import jobs
from qksweep.backends.ibm.backend import ibm
from qksweep.models.quantum_svc import QuantumSVC
from qksweep.models.variational import VariationalClassifier

SIZES = SMALL_SMOKE | {"train_rows": 4, "test_rows": 4}
SMOKE = smoke(**SIZES)
ROUNDS = [6, 32]  # estimated at 4.2 s and 13.5 s
COST = 4 + 38 * 1024 * 0.0003  # what the imitation charges for them: 15.7 s
BASIC = ("-m", "hydra/sweeper=basic", "hydra.sweep.subdir=${hydra.job.num}")
ON_START = """
import os, sys
if not any("resource_tracker" in word for word in sys.orig_argv):
    try:
        import mock_ibm, support
        support.block_other_addresses()
        mock_ibm.point_client_at(os.environ["MOCK_IBM_URL"])
    except Exception as error:  # Python would only report it, and go on
        sys.exit(repr(error))
"""


def caps(service):
    return [job["cost"] for job in service.jobs.values()]


def recorded():
    """Of the latest run."""
    return rows("provenance", rows("runs")[-1]["run_id"])[0]


def sweep(**settings):
    sizes = {key.replace(".", "__"): value for key, value in SIZES.items()}
    return qksweep.sweep("icu", experiment="ibm_smoke", **sizes | settings)


def test_the_price_is_ibms_formula():
    assert pricing.qpu_seconds(0, 1024) == 0
    assert pricing.qpu_seconds(100, 1000) == pytest.approx(2 + 35)
    assert pricing.qpu_seconds(100, 1000, 0.004, 0.001) == pytest.approx(2 + 500)
    assert pricing.qpu_seconds(10_001, 1000) == pytest.approx(4 + 3500.35)  # too many shots for one
    assert pricing.qpu_seconds(3000, 1000, 0.004) == pytest.approx(4 + 12_000)  # too long for one


def test_a_long_repetition_delay_sets_the_price_and_the_job_size(service, monkeypatch):
    service.rep_delay = 0.004
    printed = run(*SMOKE, ok=False)
    assert "about 160 QPU seconds" in printed.out and "backend.budget=60" in printed.err
    assert service.circuits == []
    monkeypatch.setattr(pricing, "MAX_JOB_SECONDS", 85)
    run(*SMOKE, "backend.budget=180")
    assert service.circuits == [6, 20, 12]
    assert service.spent <= 180


def test_a_device_slower_than_it_says_is_stopped_and_the_remedy_works(service):
    service.slowdown = 5
    printed = run("-m", *SMOKE, "C=0.5,1", ok=False).out  # the second run wants the same entries
    assert "IBM stopped job job0" in printed and "larger backend.budget" in printed
    assert service.circuits == [6] and service.spent == caps(service)[0] < 60
    run(*SMOKE, ok=False)
    assert service.circuits == [6]  # the same cap would fail in the same way
    run(*SMOKE, "backend.budget=100")
    assert service.spent - caps(service)[0] == pytest.approx(5 * COST)


def test_pending_usage_counts_at_its_cap(service):
    service.pending_reads, service.slowdown = math.inf, 1.3
    run("-m", *SMOKE, "scale=0.2,0.5", "backend.budget=50")
    assert service.circuits == 2 * ROUNDS
    assert service.spent <= sum(caps(service)) <= 50


def test_a_retry_waits_for_pending_usage_and_a_free_failure_costs_nothing(service):
    service.pending_reads, service.outcomes = 6, ["Completed", "Failed for free"]
    assert "Waiting for IBM" in run(*SMOKE, "backend.budget=20").err
    assert service.circuits == [*ROUNDS, 32] and service.spent == pytest.approx(COST)


def test_usage_that_stays_pending_leaves_the_run_waiting(service, monkeypatch):
    monkeypatch.setattr(jobs, "ACCOUNTING_SECONDS", 0.1)
    service.pending_reads, service.outcomes = math.inf, ["Completed", "Failed"]
    assert "has not reported yet" in run(*SMOKE, "backend.budget=20").out
    assert service.circuits == ROUNDS


def test_the_record_reads_pending_usage_again(service):
    service.pending_reads = 2
    run(*SMOKE)
    first, second = recorded()["jobs"]
    assert first["usage"] == pytest.approx(service.jobs["job0"]["charge"])
    assert second["usage"] is None
    service.pending_reads = 0
    assert "1 of 1 runs gave the same results" in ask("verify").out
    run(*SMOKE, "rerun=true")
    assert recorded()["qpu_seconds"] == pytest.approx(COST)


def test_queued_jobs_share_the_budget(service):
    service.held = True
    run("-m", *SMOKE, "scale=0.2,0.4,0.6", "backend.wait=false")
    assert service.circuits == [6, 6, 6] and sum(caps(service)) <= 60 * 5 / 19


def test_a_twin_that_ran_is_charged(service):
    service.on_submit, service.outcomes = [("accept", 502)], ["Completed", "Uncancellable"]
    assert "has used 8 of" in run(*SMOKE, "backend.budget=20", ok=False).out
    assert service.circuits == [6, 6]


def test_a_session_is_budgeted_by_the_clock(service):
    session = (*SMOKE, "backend.mode=session", "backend.instance=work")
    run(*session)
    assert recorded()["qpu_seconds"] == pytest.approx(COST + 2 * service.session_idle)
    assert [each["max_ttl"] for each in service.batches.values()] == caps(service)
    assert not any(each["open"] for each in service.batches.values())
    before, service.session_idle = service.spent, 100
    assert "IBM stopped job" in run(*session, "scale=0.2", ok=False).out
    assert service.spent - before <= 60


def test_the_first_releases_ledger_is_priced_and_finished(service):
    service.rep_delay = 0.004
    run(*SMOKE, "backend.wait=false", "backend.budget=200")
    released = ("tag", "sweep", "keys", "estimate", "state", "sent", "job_id", "calibrated")
    (job,), (facts,) = (Path("qpu").glob(name) for name in ("*/*.job.json", "*/circuit.json"))
    stored = json.loads(job.read_text())
    job.write_text(json.dumps({key: stored[key] for key in released} | {"usage": 0}))
    stored = json.loads(facts.read_text())
    facts.write_text(json.dumps({key: stored[key] for key in stored if key != "rep_delay"}))
    assert "more than backend.budget=60" in refusal(run, *SMOKE)
    run(*SMOKE, "backend.budget=200")
    assert service.circuits == ROUNDS
    assert recorded()["qpu_seconds"] == pytest.approx(service.spent)


def test_another_sweeper_has_one_budget_and_starts_no_run_that_it_cannot_finish(service):
    printed = run(*BASIC, *SMOKE, "scale=0.2,0.4,0.6", "backend.budget=25", ok=False)
    assert "as this command has used 16" in printed.err
    assert service.circuits == ROUNDS


def test_a_ledger_for_each_job_is_refused(service):
    own = "backend.ledger=qpu/${scale}"
    assert "same backend.ledger" in refusal(run, "-m", *SMOKE, "scale=0.2,0.4", own)
    run(*BASIC, *SMOKE, "scale=0.2,0.4", own, "backend.budget=20", ok=False)
    assert service.circuits == ROUNDS


def test_commands_that_share_a_folder_have_a_budget_each(service):
    for scale in (0.2, 0.4):
        run(*SMOKE, "hydra.run.dir=fixed", f"scale={scale}", "backend.budget=20")
    assert service.circuits == 2 * ROUNDS


@pytest.mark.parametrize("sweeper", [("-m",), BASIC], ids=["own", "basic"])
@pytest.mark.slow
def test_joblibs_workers_share_one_budget(service, folder, sweeper):
    """Each run would fit alone. The workers' clients are pointed at the imitation as they start."""
    (folder / "sitecustomize.py").write_text(ON_START)
    service.outcomes = ["Failed"] * 3
    path = os.pathsep.join(map(str, (folder, ROOT / "tests", ROOT / "src")))
    workers = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "scale=0.2,0.4")
    done = subprocess.run(
        [sys.executable, ROOT / "src" / "run.py", *sweeper, *SMOKE, *workers, "backend.budget=38"],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert "backend.budget=38" in done.stdout + done.stderr
    assert len(service.jobs) >= 4 and service.spent <= 38


def test_each_python_sweep_has_one_budget(service):
    with pytest.raises(qksweep.InputError, match=r"more than backend\.budget=20"):
        sweep(scale=[0.2, 0.4], backend__budget=20)
    service.outcomes = ["Completed", "Failed"]
    with pytest.warns(UserWarning, match=r"backend\.budget=38"):
        sweep(scale=[0.2, 0.4], backend__budget=38)
    assert service.spent <= 38
    assert set(sweep(scale=[0.2, 0.4], backend__budget=20)["status"]) == {"FINISHED"}


def test_backends_made_by_hand_have_a_budget_each(service):
    X, y = np.random.default_rng(0).normal(size=(4, 3)), [0, 1, 0, 1]
    for scale in (0.2, 0.4):
        model = QuantumSVC(scale=scale, backend=ibm(budget=6)).fit(X, y)
    with pytest.raises(qksweep.InputError, match=r"has used 4 of backend\.budget=6"):
        clone(model).set_params(scale=0.6).fit(X, y)
    assert service.circuits == [6, 6]


def test_a_run_that_crashes_in_planning_submits_nothing(service, monkeypatch):
    crashes, check = [RuntimeError("only the first time")], QuantumSVC.check

    def fickle(self, train, unseen):
        if crashes:
            raise crashes.pop()
        check(self, train, unseen)

    monkeypatch.setattr(QuantumSVC, "check", fickle)
    assert "only the first time" in run(*SMOKE, ok=False).out
    assert service.circuits == []


def cloned(map, backend):
    return clone(make_pipeline(QuantumSVC(map, 0.5, backend=backend)))


def wrapped_variational(map, backend):
    return make_pipeline(VariationalClassifier(map, iterations=12, backend=backend))


def in_workers(map, backend):
    return BaggingClassifier(QuantumSVC(map, backend=backend), 2, bootstrap=False, n_jobs=2)


def with_its_own_backend(map):
    return QuantumSVC(map, backend=ibm())


@pytest.mark.parametrize("model", [cloned, wrapped_variational])
def test_a_wrapped_model_is_priced_and_recorded(service, capsys, model):
    sweep(model=model)
    assert f"up to {sum(service.circuits)} circuits" in capsys.readouterr().out
    assert recorded()["qpu_seconds"] == pytest.approx(service.spent) and service.spent > 0


def test_a_model_that_would_escape_the_plan_submits_nothing(service):
    with pytest.raises(qksweep.InputError, match="n_jobs=1"):
        sweep(model=in_workers, backend="ibm_fake")
    for model in (with_its_own_backend, with_its_own_backend("zz")):
        with pytest.warns(UserWarning, match="backend of its own"):
            sweep(model=model)
    assert service.circuits == []
