"""Get counts for a set of entries, paying for none of them twice."""

import contextlib
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from qiskit_ibm_runtime import Batch, Session

from qksweep.backends.base import Sweep
from qksweep.backends.ibm.circuits import REGISTER
from qksweep.backends.ibm.experiment import Experiment
from qksweep.backends.ibm.ledger import Counts, Entry
from qksweep.backends.ibm.services import ServiceError, explained
from qksweep.errors import InputError, ResultsPending

Mode = Literal["batch", "job", "session"]

POLL_SECONDS = 10.0
SETTLE_SECONDS = 30.0  # by then, a job that the service accepted shows in its list
RATE_SECONDS, RATE_JOBS = 61.0, 5
ATTEMPTS = 3


@dataclass
class Collector:
    experiment: Experiment
    sweep: Sweep
    budget: float
    mode: Mode
    wait: bool

    def __post_init__(self) -> None:
        self.ledger, self.service = self.experiment.ledger, self.experiment.service
        self._failure = ""

    def measure(self, wanted: dict[str, np.ndarray]) -> None:
        """Returns when the ledger has counts for every key. Values are what each key binds."""
        for _ in range(ATTEMPTS + 1):  # the first round may only find that old jobs have failed
            if self.missing(wanted):
                with self.ledger.lock():
                    self.settle()
                    covered = self.ledger.covered()
                    self._submit({key: v for key, v in wanted.items() if key not in covered})
            self._collect(set(wanted))
            if not self.missing(wanted):
                return
        raise InputError(f"Jobs keep failing ({self._failure}). Repeat the command to try again.")

    def missing(self, wanted: dict[str, np.ndarray]) -> set[str]:
        done = (job.keys for job in self.ledger.jobs() if job.state == "done")
        return set(wanted).difference(*done)

    def settle(self) -> None:
        """Under the lock: learn the fate of each job whose submission was cut short."""
        for job in self.ledger.jobs():
            if job.state == "intended" and not self._adopt(job):
                self.ledger.forget(job)

    def _adopt(self, job: Entry) -> bool:
        """Find the job by its tag. The client's own retry after a 5xx can make twins."""
        found = self.service.find(job.tag)
        if not (found or job.job_id) and self.service.paid:
            time.sleep(max(job.sent + SETTLE_SECONDS - time.time(), 0))
            found = self.service.find(job.tag)
        if not (found or job.job_id):
            return False
        if job.job_id in (None, *(twin.job_id() for twin in found)):
            job.job_id = found[0].job_id()  # the oldest is the likeliest to have started
        job.state = "submitted"
        for twin in found:
            if twin.job_id() != job.job_id:
                with contextlib.suppress(ServiceError), explained():  # too late if it has run
                    twin.cancel()
        self.ledger.save(job)
        return True

    def _submit(self, wanted: dict[str, np.ndarray]) -> None:
        if not wanted:
            return
        self._require_budget(self.experiment.cost(len(wanted))[1])  # before any connection
        circuit, facts = self.experiment.transpiled()
        self._require_budget(self.experiment.cost(len(wanted), facts["duration"])[1])
        self.ledger.pin(circuit, facts)
        size, keys = self.experiment.job_size(facts["duration"]), list(wanted)
        with contextlib.ExitStack() as stack:
            mode = stack.enter_context(self._open_mode())
            for part in (keys[first : first + size] for first in range(0, len(keys), size)):
                values = np.array([wanted[key] for key in part])
                for attempt in range(1, ATTEMPTS + 1):
                    try:
                        self._send(mode, circuit, part, values, facts["duration"])
                        break
                    except ServiceError as error:
                        if attempt == ATTEMPTS:
                            raise
                        time.sleep(RATE_SECONDS if error.status == 429 else 0)
                        mode = stack.enter_context(self._open_mode())  # the batch may have closed

    def _send(
        self, mode: Any, circuit: Any, keys: list[str], values: np.ndarray, duration: float
    ) -> None:
        if self.service.paid:
            recent = [job.sent for job in self.ledger.all_jobs()[-RATE_JOBS:]]
            if len(recent) == RATE_JOBS:
                time.sleep(max(recent[0] + RATE_SECONDS - time.time(), 0))
        with explained():
            calibrated = getattr(self.experiment.device.properties(), "last_update_date", None)
        estimate = self.experiment.cost(len(keys), duration)[1] if self.service.paid else 0
        job = Entry(uuid.uuid4().hex, self.sweep.id, keys, estimate)
        job.calibrated = calibrated and calibrated.isoformat()
        self.ledger.save(job)
        try:
            with explained():
                handle = self.experiment.send(mode, circuit, values, job.tag)
        except ServiceError:
            job.sent = time.time()
            if self._adopt(job):  # only the answer was lost
                return
            self.ledger.forget(job)
            raise
        self.service.submitted(handle, job.tag)
        job.job_id, job.sent = handle.job_id(), time.time()
        self.ledger.save(job)
        if self.service.paid:
            self.sweep.tell(f"Submitted job {job.job_id}: {len(keys)} circuits")
        with contextlib.suppress(ServiceError):  # the job is safe, and `settle` looks again
            self._adopt(job)

    @contextlib.contextmanager
    def _open_mode(self) -> Iterator[Any]:
        if self.mode == "job":
            yield self.experiment.device
            return
        with explained():
            mode = (Batch if self.mode == "batch" else Session)(self.experiment.device)
        try:
            yield mode
        finally:
            with contextlib.suppress(ServiceError), explained():
                mode.close()  # its queued jobs still run

    def _require_budget(self, seconds: float) -> None:
        spent = sum(job.seconds for job in self.ledger.all_jobs() if job.sweep == self.sweep.id)
        if self.service.paid and spent + seconds > self.budget:
            raise InputError(
                f"The next jobs need {seconds:.0f} QPU seconds, and this sweep has used "
                f"{spent:.0f} of backend.budget={self.budget:g}. Repeat the command, with a larger "
                "budget if need be: what was measured is kept."
            )

    def _collect(self, wanted: set[str]) -> None:
        outages = 0
        while True:
            jobs = [
                j for j in self.ledger.jobs() if j.state == "submitted" and wanted & set(j.keys)
            ]
            try:
                waiting = [job for job in jobs if not self._finish(job)]
                outages = 0
            except ServiceError:
                waiting, outages = jobs, outages + 1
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
        handle = self.service.job(job.tag, job.job_id)
        with explained():
            status = "CANCELLED" if handle is None else handle.status()
            if self.service.paid and status not in ("DONE", "ERROR", "CANCELLED"):
                return False
            if self.service.paid:
                with contextlib.suppress(ServiceError), explained():
                    job.usage = handle.usage()
            if status in ("ERROR", "CANCELLED"):
                reason = handle.error_message() if status == "ERROR" else "cancelled"
                self._failure = f"job {job.job_id}: {reason}"
                self.sweep.tell(f"Lost {self._failure}")
                job.state = "failed"
                self.ledger.save(job)
                return True
            result = handle.result()
        if result is None:
            raise InputError(
                f"Job {job.job_id} finished, but the service returned no result. Repeat the "
                f"command later. To pay again, delete {self.ledger.folder / job.tag}.job.json."
            )
        bits = result[0].data[REGISTER].reshape(len(job.keys))
        counts: list[Counts] = [
            {str(outcome): int(n) for outcome, n in bits.get_int_counts(i).items()}
            for i in range(len(job.keys))
        ]
        self.ledger.save_counts(job, counts)
        return True
