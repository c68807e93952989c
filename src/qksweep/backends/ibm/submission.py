"""Hand jobs to IBM: each one once, within the budget, and in the ledger before it leaves."""

import contextlib
import time
import uuid
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, Literal

import numpy as np
from qiskit_ibm_runtime import Batch, Session

from qksweep.backends.ibm.budget import Budget
from qksweep.backends.ibm.experiment import Experiment, Pace
from qksweep.backends.ibm.ledger import Entry
from qksweep.backends.ibm.refusals import ServiceError, explained
from qksweep.errors import InputError

Mode = Literal["batch", "job", "session"]

SETTLE_SECONDS = 30.0  # by then, a job that the service accepted shows in its list
RATE_SECONDS, RATE_JOBS = 61.0, 5
ATTEMPTS = 3


def overrun(job: Entry) -> InputError:
    return InputError(
        f"IBM stopped job {job.job_id} after {job.cap} QPU seconds, its share of the budget. The "
        f"estimate was {job.estimate:.0f}. Repeat the command with a larger backend.budget, which "
        "raises every job's share."
    )


class Submitter:
    """Its methods are called under the ledger's lock."""

    def __init__(self, experiment: Experiment, budget: Budget, mode: Mode) -> None:
        self.experiment, self.budget, self.mode = experiment, budget, mode
        self.ledger, self.service, self.sweep = experiment.ledger, budget.service, budget.sweep

    def settle(self) -> None:
        """Learn the fate of each job whose submission was cut short."""
        for job in self.ledger.jobs():
            if job.state == "intended" and not self._adopt(job):
                self.ledger.forget(job)

    def submit(self, wanted: dict[str, np.ndarray]) -> None:
        """Send what is neither measured nor on its way."""
        covered = self.ledger.covered()
        keys = [key for key in wanted if key not in covered]
        if not keys:
            return
        experiment = self.experiment
        self.budget.cap(experiment.estimates(len(keys), Pace()))  # refuses before any connection
        circuit, facts = experiment.transpiled()
        pace = experiment.pace(facts)
        self.ledger.pin(circuit, facts)
        size = experiment.job_size(pace)
        failures = 0
        with contextlib.ExitStack() as stack:
            mode = None
            while keys:
                job = self._entry(keys[:size], experiment.estimates(len(keys), pace))
                if mode is None or self.mode == "session":  # a session is billed as one job
                    mode = stack.enter_context(self._opened(job))
                try:
                    self._send(job, mode, circuit, np.array([wanted[key] for key in job.keys]))
                    keys, failures = keys[size:], 0
                except ServiceError as error:
                    mode = None  # the batch may have closed
                    failures += 1
                    if failures == ATTEMPTS:
                        raise
                    if error.status == HTTPStatus.TOO_MANY_REQUESTS:
                        time.sleep(RATE_SECONDS)
                if self.mode == "session":
                    stack.close()

    def _entry(self, keys: list[str], estimates: list[float]) -> Entry:
        """The next job, once the rate limit allows one. `estimates` start with its own."""
        recent = [job.sent for job in self.ledger.all_jobs() if job.estimate][-RATE_JOBS:]
        if len(recent) == RATE_JOBS:
            time.sleep(max(recent[0] + RATE_SECONDS - time.time(), 0))
        cap = self.budget.cap(estimates)
        for earlier in self.ledger.jobs():
            if earlier.overran and earlier.keys == keys and earlier.cap >= cap:
                raise overrun(earlier)  # it would be paid for, and stopped, once more
        calibrated = self.experiment.calibrated()
        tag = uuid.uuid4().hex
        return Entry(tag, self.sweep.id, keys, estimates[0], calibrated=calibrated, cap=cap)

    def _send(self, job: Entry, mode: Any, circuit: Any, values: np.ndarray) -> None:
        self.ledger.save(job)
        try:
            with explained():
                handle = self.experiment.send(mode, circuit, values, job.tag, job.cap)
        except ServiceError:
            job.sent = time.time()
            if self._adopt(job):  # only the answer was lost
                return
            self.ledger.forget(job)
            raise
        job.job_id, job.sent = handle.job_id(), time.time()
        self.ledger.save(job)
        self.sweep.tell(
            f"Submitted job {job.job_id}: {len(job.keys)} circuits, capped at {job.cap} QPU seconds"
        )
        with contextlib.suppress(ServiceError):  # the job is safe, and `settle` looks again
            self._adopt(job)

    def _adopt(self, job: Entry) -> bool:
        """Find the job by its tag. The client's own retry after a 5xx can make twins."""
        found = self.service.find(job.tag)
        if not (found or job.job_id):
            time.sleep(max(job.sent + SETTLE_SECONDS - time.time(), 0))
            found = self.service.find(job.tag)
        if not (found or job.job_id):
            return False
        if job.job_id is None or job.job_id in [twin.job_id() for twin in found]:
            job.job_id = found[0].job_id()  # the oldest is the likeliest to have started
        twins = [twin for twin in found if twin.job_id() != job.job_id]
        for twin in twins:
            with contextlib.suppress(ServiceError), explained():  # too late if it has run
                twin.cancel()
        job.state = "submitted"
        job.twins = [twin.job_id() for twin in twins]
        self.ledger.save(job)
        return True

    @contextlib.contextmanager
    def _opened(self, job: Entry) -> Iterator[Any]:
        """A session is billed by the clock, so it gets the job's cap as its longest life."""
        device = self.experiment.device
        if self.mode == "job":
            yield device
            return
        with explained():
            mode = Batch(device) if self.mode == "batch" else Session(device, max_time=job.cap)
        if self.mode == "session":
            job.session = mode.session_id
        try:
            yield mode
        finally:
            with contextlib.suppress(ServiceError), explained():
                mode.close()  # its queued jobs still run
