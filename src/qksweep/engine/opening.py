"""Check sealed runs before any of them is opened, and price what that takes on hardware."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from qksweep.backends.base import Sweep
from qksweep.engine.again import run_again, stored_config
from qksweep.engine.outcome import Failure, Listener
from qksweep.engine.plan import Costs, Job, attempt
from qksweep.engine.run import Run
from qksweep.errors import InputError
from qksweep.tracking.record import Record
from qksweep.tracking.store import Store

_USERS_EDITS = {"model code", "map code", "circuit", "circuit_hash"}


@dataclass(frozen=True)
class Terms:
    """
    Attributes:
        given: For each group, the objects that may stand for those of a Python session.
        budget: The QPU seconds that may be spent. A sweep's own budget was for that sweep.
    """

    given: Mapping[str, Any]
    budget: float | None
    dry_run: bool


def plan_opening(
    store: Store, sealed: Sequence[Record], terms: Terms, sweep: Sweep, listener: Listener
) -> list[Job]:
    jobs: list[Job] = []
    costs = Costs()
    by_data = sorted(sealed, key=lambda stored: stored.meaning.data_hash)  # one is kept in memory
    several = len({stored.meaning.data_hash for stored in sealed}) > 1
    for stored in listener.watch(by_data, "Checking"):
        run = _unsealed(store, stored, terms, sweep)
        edit, crash = attempt(partial(_edit_since, run, stored))
        if not (failure := edit or crash):
            _require_budget(run, terms)
            failure = costs.check(run)
        title = f"{stored.meaning.data_name}: {stored.name}" if several else stored.name
        job = Job(run.spec, len(jobs) + 1, failure, False, title, "", replaces=True, opens=stored)
        jobs.append(job)
    try:
        costs.approve(terms.dry_run, listener)
    except InputError as error:
        raise InputError(f"{error} An opening takes its budget from --budget.") from None
    return jobs


def _unsealed(store: Store, stored: Record, terms: Terms, sweep: Sweep) -> Run:
    config = stored_config(store, stored)
    config["sealed"] = False
    if "backend.budget" in stored.params:
        budget = stored.params["backend.budget"] if terms.budget is None else terms.budget
        config["backend"]["budget"] = budget
    call = f"qksweep.unseal({stored.params['study']!r}, {{}})"
    return run_again(stored, config, sweep, terms.given, call)


def _edit_since(run: Run, stored: Record) -> Failure | None:
    """A study may hold several edits of a user's code, and only one is at hand at a time. So
    that fails one run, while any other change stops the opening before a test row is scored."""
    changes = run.meaning.changes_since(stored.meaning)
    if not changes:
        return None
    listed = "; ".join(changes.values())
    if changes.keys() <= _USERS_EDITS:
        remedy = "Restore that version, and repeat this command."
        return Failure.of(InputError(f"Your code has changed since ({listed}). {remedy}"))
    raise InputError(
        f"Run {stored.run_id[:8]} ({stored.name}) cannot be made as it was: {listed}. Nothing was "
        "opened. Undo that change, or repeat the sealed sweep in another study."
    )


def _require_budget(run: Run, terms: Terms) -> None:
    backend = run.backend()
    if backend and backend.spends and terms.budget is None and not terms.dry_run:
        raise InputError(
            "Scoring these test rows takes QPU time, so nothing was opened. Add --dry-run for the "
            "price, and --budget SECONDS to allow it (in Python, dry_run=True and budget=)."
        )
