"""The one object behind a command or a call: it owns the caches, the store and the QPU budget."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import cached_property, lru_cache

from qksweep.backends.base import Sweep
from qksweep.content import grouped
from qksweep.engine.evaluate import blank_record, evaluate
from qksweep.engine.opened import opened_record
from qksweep.engine.outcome import Failure, Listener, Outcome
from qksweep.engine.plan import Job, Plan, make_plan
from qksweep.engine.run import Run
from qksweep.errors import InputError, ResultsPending
from qksweep.resources import threads
from qksweep.spec.run import RunSpec
from qksweep.tracking.location import store_exists
from qksweep.tracking.record import FAMILY, LONGEST_TAG, PLANNED, Record, StoredPlan
from qksweep.tracking.store import PLANS, Store
from qksweep.tracking.writer import Writer

MANY_JOBS = 40  # fewer are stored before a second process has started

Launch = Callable[[list[Job]], Iterator[Outcome] | None]


class Engine:
    """`command` is what the user typed. It is stored with the plan and with each run."""

    def __init__(self, command: str, listener: Listener, id: str = "") -> None:
        self.command, self.listener = command, listener
        self.shared = Sweep(id or secrets.token_hex(8), tell=listener.news)

    def __reduce__(self) -> tuple:
        return engine_of, (self.command, type(self.listener), self.shared.id)

    @cached_property
    def store(self) -> Store:
        return Store(writing=True)

    def sweep(self, specs: Sequence[RunSpec], launch: Launch | None = None) -> list[Outcome]:
        """Do what is not yet done. `launch` calls `run` for each job, perhaps in other processes,
        or returns None to leave them to this one.

        A dry run only lists the work, and gives no outcomes.
        """
        if any(spec.settings.study == PLANS for spec in specs):
            raise InputError(f"The name {PLANS!r} is taken. Give the study another.")
        if any(spec.settings.dry_run for spec in specs):
            names = [job.title for job in self._plan(specs).todo]
            self.listener.note("\n  ".join([f"Dry run: {len(names)} to run.", *names]))
            return []
        with _writer_for(len(specs)) as writer:  # it loads MLflow while the sweep is planned
            plan = self._plan(specs)
            handles = self._begin(plan)
            launched = launch(plan.todo) if launch and plan.todo else None
            done = launched or self._run_each(plan.todo, writer)
        outcomes = [*plan.finished, *done]  # a launcher starts here, with the writer gone
        for handle in handles:
            self.store.end_plan(handle)
        return outcomes

    def run_here(self, jobs: list[Job]) -> list[Outcome]:
        with _writer_for(len(jobs)) as writer:
            return self._run_each(jobs, writer)

    def run(self, job: Job, total: int, writer: Writer | None = None) -> Outcome:
        """A failure of the run becomes a FAILED record. A failure of the store is raised."""
        self.listener.started(job.title)
        try:
            outcome, record = self._outcome(job)
            replace = job.replaces or outcome.state == "failed"
            if record and writer:
                writer.write(record, replace, then=outcome.keep)
            elif record:
                outcome.keep(self.store.write(record, replace))
        finally:
            self.listener.stopped()
        outcome.title = job.title
        self.listener.finished(job.number, total, outcome)
        return outcome

    def _plan(self, specs: Sequence[RunSpec]) -> Plan:
        return make_plan(specs, self.shared, self.store if store_exists() else None, self.listener)

    def _run_each(self, jobs: list[Job], writer: Writer | None) -> list[Outcome]:
        if not (writer and jobs):
            return [self.run(job, len(jobs)) for job in jobs]
        writer.begin(self.store)
        outcomes = [self.run(job, len(jobs), writer) for job in jobs]
        writer.finish()
        return outcomes

    def _outcome(self, job: Job) -> tuple[Outcome, Record | None]:
        """With the record to store, unless the run waits for hardware or stays sealed."""
        run, failure = Run(job.spec, self.shared), job.failure
        if not failure:
            try:
                record = opened_record(run, job.opens) if job.opens else evaluate(run)
            except ResultsPending as pending:
                return Outcome("waiting", blank_record(run, run.meaning), str(pending)), None
            except Exception as error:
                failure = Failure.of(error)
        if failure:
            self.listener.failed(failure)
            if job.opens:
                return Outcome("failed", job.opens, failure.cause), None
            record = blank_record(run, run.meaning_so_far())
            record.status, record.tags["error"] = "FAILED", failure.stored_cause
        record.tags.setdefault("command", self.command[:LONGEST_TAG])
        if job.note:
            record.tags[PLANNED] = job.note
        outcome = Outcome("failed", record, failure.cause) if failure else Outcome("done", record)
        return outcome, record

    def _begin(self, plan: Plan) -> list[str]:
        """Store the plan before any work, so that queries know what an interruption has cost."""
        for run_id, family in plan.families.items():
            self.store.tag(run_id, FAMILY, family[:LONGEST_TAG])
        handles = []
        for study, runs in grouped(plan.runs, lambda run: run.params["study"]).items():
            self.store.close_abandoned(study, {run.meaning.identity for run in runs})
            if plan.todo:
                stored = StoredPlan(self.shared.id, self.command, runs)
                handles.append(self.store.write_plan(study, stored))
        return handles


def _writer_for(runs: int) -> AbstractContextManager[Writer | None]:
    helps = runs >= MANY_JOBS and threads() > 1 and os.name == "posix"
    return closing(Writer()) if helps else nullcontext()


@lru_cache(1)
def engine_of(command: str, listener: type[Listener], id: str) -> Engine:
    """A process keeps one engine, and so its caches, for all the jobs of a sweep."""
    return Engine(command, listener(), id)
