"""Check a whole sweep before any work, and find what is left to do."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from qksweep.backends.base import Backend, Sweep
from qksweep.content import grouped, natural, some
from qksweep.engine.narrow import narrowed
from qksweep.engine.outcome import Failure, Listener, Outcome
from qksweep.engine.run import Run
from qksweep.engine.seals import Seals
from qksweep.errors import InputError, InputErrors, StoreError
from qksweep.spec.run import RunSpec
from qksweep.tracking.record import FAMILY, Record
from qksweep.tracking.store import Store

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """A run to do, and its place among those of its sweep.

    If a user's code crashed while it was checked, it is stored as failed and never started: its
    cost is unknown, so nobody has approved it.

    Attributes:
        title: What messages call it.
        note: What planning has changed in its spec.
        replaces: Whether it is stored even if the study has a run of its identity.
        opens: The sealed record whose test rows it scores.
    """

    spec: RunSpec
    number: int
    failure: Failure | None
    quick: bool
    title: str
    note: str
    replaces: bool
    opens: Record | None = None


@dataclass
class Plan:
    runs: list[Record] = field(default_factory=list)  # all that the sweep is to have, as yet empty
    finished: list[Outcome] = field(default_factory=list)
    todo: list[Job] = field(default_factory=list)
    families: dict[str, str] = field(default_factory=dict)  # new ones, by a finished run's id


def make_plan(
    specs: Sequence[RunSpec],
    sweep: Sweep,
    store: Store | None,
    listener: Listener,
) -> Plan:
    """Bad input raises here. `store` is None if there is none yet."""
    studies = {spec.settings.study: _Earlier() for spec in specs}
    for name, earlier in studies.items():
        earlier.learn(store.records(name, status="FINISHED") if store else ())

    in_order = _in_sharing_order(Run(spec, sweep) for spec in specs)
    by_data = list(grouped(in_order, lambda run: run.sharing[0]).values())
    planner = _Planner(studies, Seals(specs, store), named=len(by_data) > 1)
    if len(by_data) == 1:
        planner.add(by_data.pop(), listener)
    else:
        _add_each(planner, by_data, listener)

    for note in planner.notes():
        listener.note(note)
    planner.costs.approve(any(spec.settings.dry_run for spec in specs), listener)
    return planner.plan


def _add_each(planner: "_Planner", by_data: list[list[Run]], listener: Listener) -> None:
    """It goes on past a bad data set, so that one message can name them all."""
    refused = []
    for runs in listener.watch(by_data, "Checking"):
        try:
            planner.add(runs, Listener())
        except StoreError:
            raise
        except InputError as error:
            refused.append((_as_asked_for(runs[0].spec), str(error)))
        runs.clear()  # they hold their candidates
    if refused:
        causes = grouped(refused, lambda each: each[1])
        lines = [f"{', '.join(name for name, _ in sets)}: {why}" for why, sets in causes.items()]
        heading = f"{len(refused)} of the {len(by_data)} data sets cannot be used, so nothing ran."
        raise InputErrors(heading, lines)


def _as_asked_for(spec: RunSpec) -> str:
    """What to call a data set that may not load."""
    data = spec.parts["data"]
    if data.options.get("id"):
        return f"{data.name} {data.options['id']}"
    return str(data.options.get("name") or data.options.get("path") or data.name)


class _Planner:
    """Takes one data set at a time. If they are `named`, messages say which one they are about."""

    def __init__(self, studies: dict[str, "_Earlier"], seals: Seals, named: bool) -> None:
        self.studies, self.seals, self.named, self.plan = studies, seals, named, Plan()
        self.costs = Costs()
        self._points = 0
        self._seen: dict[tuple, Record] = {}
        self._changes: Counter[str] = Counter()
        self._about_data: dict[str, set[str]] = defaultdict(set)  # note -> data sets

    def add(self, runs: list[Run], listener: Listener) -> None:
        models = {run.parts["model"].name for run in runs}
        runs = [each for run in runs for each in _unless_it_crashes(run.on_each_fold, [run])]
        notes = _unless_it_crashes(partial(narrowed, runs), dict.fromkeys(runs, ""))
        for run in listener.watch(_in_sharing_order(notes), "Checking"):
            if not _unless_it_crashes(partial(_is_stood_in_for, run, models), False):
                self._add(run, notes[run])

    def _add(self, run: Run, note: str) -> None:
        spec, earlier = run.spec, self.studies[run.settings.study]
        _, failure = attempt(lambda: run.meaning)
        blank = Record(spec.name, spec.params, run.meaning_so_far())
        name = blank.meaning.data_name if blank.meaning.data_hash else _as_asked_for(spec)
        if note:
            self._about_data[note].add(name)
        key = (run.settings.study, blank.request if failure else blank.meaning.identity)
        if same := self._seen.get(key):
            if (other := same.meaning.data_name) != blank.meaning.data_name:
                self._about_data[f"It holds the same rows as {other}, so it is left out."].add(name)
            else:
                self._points += 1
            return
        self._points += 1
        self._seen[key] = blank
        self.plan.runs.append(blank)

        twin = earlier.by_identity.get(blank.meaning.identity)
        breaks_seal = bool(twin and twin.record.sealed and not run.settings.sealed)
        replaces = run.settings.rerun or breaks_seal
        if twin and not replaces:
            self._skip(run, name, twin)
            return
        if not failure:
            self.seals.protect_from(run, blank)
        failure = failure or self.costs.check(run)
        if not (failure or twin):
            self._changes[earlier.what_changed(blank)] += 1
        title = f"{name}: {spec.name}" if self.named else spec.name
        quick = not failure and run.is_quick
        number = len(self.plan.todo) + 1
        self.plan.todo.append(Job(spec, number, failure, quick, title, note, replaces))

    def _skip(self, run: Run, data_name: str, twin: Outcome) -> None:
        self.plan.finished.append(twin)
        if (kept := twin.record.meaning.data_name) != data_name:  # data counts by its content
            renamed = f"Its finished runs keep the name {kept}, unless rerun=true."
            self._about_data[renamed].add(data_name)
        if run.data.family not in ("", twin.record.tags.get(FAMILY)):
            self.plan.families[twin.record.run_id] = run.data.family

    def notes(self) -> Iterator[str]:
        plan = self.plan
        for note, names in self._about_data.items():
            yield f"{some(sorted(names, key=natural))}: {note}"
        if len(plan.runs) < self._points:
            yield (
                f"{self._points} combinations make {len(plan.runs)} runs, since a setting that a "
                "model ignores is no part of its run."
            )
        if plan.finished:
            yield f"Skipping {len(plan.finished)} already finished (rerun=true forces the work)."
        del self._changes[""]
        for change, count in self._changes.most_common(10):
            yield f"Repeating {count} that finished before, because {change}."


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


def _is_stood_in_for(run: Run, models: Collection[str]) -> bool:
    """Whether it is a logistic regression on a quantity, say, in a sweep that has ridge too."""
    return run.parts["model"].declaration.counterpart in models and not run.serves_its_task()


def attempt(step: Callable[[], T]) -> tuple[T | None, Failure | None]:
    """Bad input stops the sweep. A crash in a user's code fails only its own run."""
    try:
        return step(), None
    except InputError:
        raise
    except Exception as error:
        return None, Failure.of(error)


def _unless_it_crashes(step: Callable[[], T], otherwise: T) -> T:
    """For a step whose crash will come again when the run is checked, and be stored then."""
    return attempt(step)[0] or otherwise


class Costs:
    """What runs will spend. Each kind of backend approves its own, all at once."""

    def __init__(self) -> None:
        self._by_backend: dict[type[Backend], list] = defaultdict(list)

    def check(self, run: Run) -> Failure | None:
        """Refuse the run if it is bad input, and otherwise note its cost."""
        checked, failure = attempt(run.check)
        backend, cost = checked or (None, None)
        if backend and cost:
            self._by_backend[type(backend)].append(cost)
        return failure

    def approve(self, dry_run: bool, listener: Listener) -> None:
        for backend, costs in self._by_backend.items():
            for note in backend.approve(costs, dry_run):
                listener.note(note)


def _in_sharing_order(runs: Iterable[Run]) -> list[Run]:
    first_seen: dict[tuple, int] = {}

    def place(run: Run) -> list[int]:
        keys = run.sharing
        return [first_seen.setdefault(keys[: i + 1], len(first_seen)) for i in range(len(keys))]

    return sorted(runs, key=place)
