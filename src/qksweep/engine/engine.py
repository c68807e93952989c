"""The one object behind a command or a call: it owns the caches, the store and the QPU budget."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache

from qksweep.backends.base import Sweep
from qksweep.content import grouped
from qksweep.engine.evaluate import blank_record, evaluate
from qksweep.engine.outcome import Failure, Listener, Outcome
from qksweep.engine.plan import Job, Plan, make_plan
from qksweep.engine.run import Run
from qksweep.errors import InputError, ResultsPending
from qksweep.spec.run import RunSpec
from qksweep.tracking.location import store_exists
from qksweep.tracking.record import LONGEST_TAG, Record, StoredPlan
from qksweep.tracking.store import PLANS, Store

Launch = Callable[[list[Job]], Iterable[Outcome]]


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
        """Do what is not yet done. `launch` calls `run` for each job, perhaps in other processes.

        A dry run only lists the work, and gives no outcomes.
        """
        if any(spec.settings.study == PLANS for spec in specs):
            raise InputError(f"The name {PLANS!r} is taken. Give the study another.")
        plan = make_plan(specs, self.shared, self._finished_in, self.listener)
        if any(spec.settings.dry_run for spec in specs):
            names = [job.spec.name for job in plan.todo]
            self.listener.note("\n  ".join([f"Dry run: {len(names)} to run.", *names]))
            return []
        handles = self._begin(plan)
        if launch is None:
            done = [self.run(job, len(plan.todo)) for job in plan.todo]
        else:
            done = list(launch(plan.todo)) if plan.todo else []
        for handle in handles:
            self.store.end_plan(handle)
        return plan.finished + done

    def run(self, job: Job, total: int) -> Outcome:
        """A failure of the run becomes a FAILED record. A failure of the store is raised."""
        self.listener.started(job.spec.name)
        try:
            outcome = self._outcome(Run(job.spec, self.shared), job.failure)
        finally:
            self.listener.stopped()
        self.listener.finished(job.number, total, outcome)
        return outcome

    def _outcome(self, run: Run, failure: Failure | None) -> Outcome:
        if not failure:
            try:
                record = evaluate(run)
            except ResultsPending as pending:
                return Outcome("waiting", blank_record(run, run.meaning), str(pending))
            except Exception as error:
                failure = Failure.of(error)
        if failure:
            self.listener.failed(failure)
            record = blank_record(run, run.meaning_so_far())
            record.status, record.tags["error"] = "FAILED", failure.stored_cause
        record.tags["command"] = self.command[:LONGEST_TAG]
        stored = self.store.write(record, replace=run.settings.rerun or bool(failure))
        return Outcome("failed", stored, failure.cause) if failure else Outcome("done", stored)

    def _finished_in(self, study: str) -> Iterable[Record]:
        return self.store.records(study, status="FINISHED") if store_exists() else ()

    def _begin(self, plan: Plan) -> list[str]:
        """Store the plan before any work, so that queries know what an interruption has cost."""
        handles = []
        for study, runs in grouped(plan.runs, lambda run: run.params["study"]).items():
            self.store.close_abandoned(study, {run.meaning.identity for run in runs})
            if plan.todo:
                stored = StoredPlan(self.shared.id, self.command, runs)
                handles.append(self.store.write_plan(study, stored))
        return handles


@lru_cache(1)
def engine_of(command: str, listener: type[Listener], id: str) -> Engine:
    """A process keeps one engine, and so its caches, for all the jobs of a sweep."""
    return Engine(command, listener(), id)
