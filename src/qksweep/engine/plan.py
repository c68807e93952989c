"""Check a whole sweep before any work, and find what is left to do."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from qksweep.backends.base import Sweep
from qksweep.engine.outcome import Failure, Listener, Outcome
from qksweep.engine.run import Run
from qksweep.errors import InputError
from qksweep.spec.run import RunSpec
from qksweep.tracking.record import Record


@dataclass(frozen=True)
class Job:
    """A run to do, and its place among those of its sweep.

    If a user's code crashed while it was checked, it is stored as failed and never started: its
    cost is unknown, so nobody has approved it.
    """

    spec: RunSpec
    number: int
    failure: Failure | None
    quick: bool


@dataclass
class Plan:
    runs: list[Record] = field(default_factory=list)  # all that the sweep is to have, as yet empty
    finished: list[Outcome] = field(default_factory=list)
    todo: list[Job] = field(default_factory=list)


def make_plan(
    specs: Sequence[RunSpec],
    sweep: Sweep,
    finished_in: Callable[[str], Iterable[Record]],
    listener: Listener,
) -> Plan:
    """Bad input raises here. `finished_in` gives the finished runs of a study, newest first."""
    studies = {spec.settings.study: _Earlier() for spec in specs}
    for name, earlier in studies.items():
        earlier.learn(finished_in(name))

    plan, seen = Plan(), set()
    costs: dict[Any, list] = defaultdict(list)
    changes: Counter[str] = Counter()
    runs = _in_sharing_order(Run(spec, sweep) for spec in specs)  # so each table is loaded once
    runs = _in_sharing_order(
        each for run in runs for each in _attempt(run.on_each_fold)[0] or [run]
    )
    models = {spec.parts["model"].name for spec in specs}
    points = len(runs)
    for run in listener.watch(runs, "Checking"):
        if _attempt(partial(_is_stood_in_for, run, models))[0]:
            points -= 1
            continue
        spec, earlier = run.spec, studies[run.settings.study]
        failure = _attempt(lambda run=run: run.meaning)[1]  # type: ignore[misc]
        blank = Record(spec.name, spec.params, run.meaning_so_far())
        key = (run.settings.study, blank.request if failure else blank.meaning.identity)
        if key in seen:
            continue
        seen.add(key)
        plan.runs.append(blank)
        twin = earlier.by_identity.get(blank.meaning.identity)
        if twin and not run.settings.rerun:
            plan.finished.append(twin)
            continue
        if not failure:
            checked, failure = _attempt(run.check)
        if not failure and checked[1]:
            costs[type(checked[0])].append(checked[1])
        if not (failure or twin):
            changes[earlier.what_changed(blank)] += 1
        plan.todo.append(Job(spec, len(plan.todo) + 1, failure, not failure and run.is_quick))

    for note in _notes(plan, points, changes):
        listener.note(note)
    for backend, of_runs in costs.items():
        for note in backend.approve(of_runs, any(spec.settings.dry_run for spec in specs)):
            listener.note(note)
    return plan


class _Earlier:
    """The runs that a study already has."""

    def __init__(self) -> None:
        self.by_identity: dict[str, Outcome] = {}
        self._by_request: dict[str, Record] = {}

    def learn(self, records: Iterable[Record]) -> None:
        for record in records:
            outcome = Outcome("skipped", record)
            self.by_identity.setdefault(record.meaning.identity, outcome)
            self._by_request.setdefault(record.request, outcome.record)

    def what_changed(self, blank: Record) -> str:
        """Why a run that was asked for before must be done again. Empty for a new run."""
        before = self._by_request.get(blank.request)
        return "; ".join(blank.meaning.changes_since(before.meaning).values()) if before else ""


def _notes(plan: Plan, points: int, changes: Counter[str]) -> Iterator[str]:
    if len(plan.runs) < points:
        yield (
            f"{points} combinations make {len(plan.runs)} runs, since a setting that a model "
            "ignores is no part of its run."
        )
    if plan.finished:
        yield f"Skipping {len(plan.finished)} already finished (rerun=true forces the work)."
    del changes[""]
    for change, count in changes.most_common(10):
        yield f"Repeating {count} that finished before, because {change}."


def _is_stood_in_for(run: Run, models: Collection[str]) -> bool:
    """Whether it is a logistic regression on a quantity, say, in a sweep that has ridge too."""
    return run.parts["model"].declaration.counterpart in models and not run.serves_its_task()


def _attempt(step: Callable[[], Any]) -> tuple[Any, Failure | None]:
    """Bad input stops the sweep. A crash in a user's code fails only its own run."""
    try:
        return step(), None
    except InputError:
        raise
    except Exception as error:
        return None, Failure.of(error)


def _in_sharing_order(runs: Iterable[Run]) -> list[Run]:
    first_seen: dict[tuple, int] = {}

    def place(run: Run) -> list[int]:
        keys = run.sharing
        return [first_seen.setdefault(keys[: i + 1], len(first_seen)) for i in range(len(keys))]

    return sorted(runs, key=place)
