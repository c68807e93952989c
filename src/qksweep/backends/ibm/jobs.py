"""Get counts from IBM for a set of entries, paying for none of them twice."""

import contextlib
import time
from typing import Any, NamedTuple

import numpy as np
from qiskit_ibm_runtime.exceptions import RuntimeJobFailureError, RuntimeJobMaxTimeoutError

from qksweep.backends.base import Sweep
from qksweep.backends.ibm.budget import Budget, Reserved
from qksweep.backends.ibm.experiment import Experiment, counts_of
from qksweep.backends.ibm.ledger import Entry
from qksweep.backends.ibm.refusals import ServiceError, UnknownJob, explained
from qksweep.backends.ibm.services import Cloud
from qksweep.backends.ibm.submission import ATTEMPTS, Mode, Submitter, overrun
from qksweep.errors import InputError, ResultsPending

POLL_SECONDS = 10.0
ACCOUNTING_SECONDS = 600.0  # how long a run waits for the usage of jobs that have ended


class Terms(NamedTuple):
    budget: float
    mode: Mode
    wait: bool


class Buyer:
    def __init__(self, experiment: Experiment, service: Cloud, sweep: Sweep, terms: Terms) -> None:
        self.experiment, self.ledger, self.service = experiment, experiment.ledger, service
        self.sweep, self.wait = sweep, terms.wait
        self.budget = Budget(terms.budget, sweep, self.ledger, service)
        self._submitter = Submitter(experiment, self.budget, terms.mode)
        self._failure = ""

    def settle(self) -> None:
        with self.ledger.lock():
            self._submitter.settle()

    def measure(self, wanted: dict[str, np.ndarray]) -> None:
        """Returns when the ledger has counts for every key. Values are what each key binds."""
        if self.sweep.is_stranger and self.ledger.missing(wanted):
            raise InputError(
                "The model holds an IBM backend of its own, which the sweep cannot price or "
                "record. Give the sweep a function that takes `backend` and passes it to the "
                "model, and set backend=ibm."
            )
        for _ in range(ATTEMPTS + 1):  # the first round may only find that old jobs have failed
            if self.ledger.missing(wanted):
                self._submit(wanted)
            self._collect(set(wanted))
            if not self.ledger.missing(wanted):
                return
        raise InputError(f"Jobs keep failing ({self._failure}). Repeat the command to try again.")

    def _submit(self, wanted: dict[str, np.ndarray]) -> None:
        """Waits, without the lock, while earlier jobs hold the part of the budget that it needs."""
        deadline = None
        while True:
            try:
                with self.ledger.lock():
                    self._submitter.settle()
                    self._submitter.submit(wanted)
                return
            except Reserved as reserved:
                if not self.wait:
                    raise
                if deadline is None:
                    self.sweep.tell("Waiting for IBM to report what the earlier jobs cost")
                if deadline is None or reserved.running:
                    deadline = time.monotonic() + ACCOUNTING_SECONDS
                elif time.monotonic() > deadline:
                    raise
            time.sleep(POLL_SECONDS)

    def _collect(self, wanted: set[str]) -> None:
        outages = 0
        while True:
            submitted = [job for job in self.ledger.jobs() if job.state == "submitted"]
            jobs = [job for job in submitted if wanted & set(job.keys)]
            try:
                waiting = [job for job in jobs if not self._finish(job)]
                outages = 0
            except ServiceError:
                waiting = jobs
                outages += 1
                if outages == ATTEMPTS:
                    raise
            if not waiting:
                return
            if not self.wait:
                ids = ", ".join(str(job.job_id) for job in waiting)
                raise ResultsPending(
                    f"job {ids} is queued. Repeat the command later to collect it."
                )
            time.sleep(POLL_SECONDS)

    def _finish(self, job: Entry) -> bool:
        """Store the job's counts or its failure. False while it is still to run."""
        try:
            handle = self.service.job(job.job_id)
        except UnknownJob as error:
            raise InputError(
                f"{error} If it was sent from another account or instance, name that in "
                "backend.account or backend.instance. If it was deleted, pay for it again by "
                f"deleting {self.ledger.path(job)}."
            ) from None
        with explained():
            if not handle.in_final_state():
                return False
            if not handle.done():
                self._lose(job, handle)
                return True
            result = handle.result()
        if result is None:
            raise InputError(
                f"Job {job.job_id} finished, but the service returned no result. Repeat the "
                f"command later. To pay again, delete {self.ledger.path(job)}."
            )
        self.ledger.save_counts(job, counts_of(result, len(job.keys)))
        return True

    def _lose(self, job: Entry, handle: Any) -> None:
        job.state, job.overran = "failed", _stopped_at_cap(handle)
        self.ledger.save(job)
        if job.overran:
            raise overrun(job)
        self._failure = f"job {job.job_id}: {handle.error_message() or 'cancelled'}"
        self.sweep.tell(f"Lost {self._failure}")


def _stopped_at_cap(handle: Any) -> bool:
    """The client tells this only by the kind of error that `result` raises."""
    try:
        if handle.errored():
            with contextlib.suppress(RuntimeJobFailureError):
                handle.result()
    except RuntimeJobMaxTimeoutError:
        return True
    return False
