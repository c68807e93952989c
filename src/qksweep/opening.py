"""Open a sealed study: score the runs that validation has chosen, and no others."""

import math
from collections.abc import Sequence
from dataclasses import replace

from qksweep.engine.engine import Engine
from qksweep.engine.opening import Terms, plan_opening
from qksweep.engine.outcome import Outcome
from qksweep.errors import InputError
from qksweep.spec.text import counted
from qksweep.tables.notes import about_lost
from qksweep.tables.seen import opening_of, seen_in
from qksweep.tables.study import Study, open_store
from qksweep.tracking import record as formats
from qksweep.tracking.record import Record
from qksweep.verdict.chosen import chosen_runs


def open_study(
    engine: Engine, study: Study, metric: str | None, pair: Sequence[str], terms: Terms
) -> list[Outcome]:
    """One outcome for each chosen run. A dry run only lists the work, and gives none."""
    if terms.budget is not None and not 0 <= terms.budget < math.inf:
        raise InputError(f"The budget is {terms.budget:g}. Give 0 or more QPU seconds.")
    if not any(run.sealed for run in (study.whole or study).everything):
        raise InputError(
            f"The study {study.name!r} has no sealed runs, so there is nothing to open. "
            "Name another study, or start one with sealed=true."
        )
    chosen = chosen_runs(study, metric, pair)
    sealed = _marked(study, chosen, engine.command)
    for note in about_lost(study):
        engine.listener.note(note)
    jobs = plan_opening(study.store or open_store(), sealed, terms, engine.shared, engine.listener)
    if terms.dry_run:
        heading = f"Dry run: {len(jobs)} of {counted(len(study.finished), 'run')} to open."
        engine.listener.note("\n  ".join([heading, *(job.title for job in jobs)]))
        return []
    engine.store.close_abandoned(study.name, {run.meaning.identity for run in sealed})
    skipped = [Outcome("skipped", run) for run in chosen if not run.sealed]
    return skipped + engine.run_here(jobs)


def _marked(study: Study, chosen: list[Record], command: str) -> list[Record]:
    """The sealed ones, with the tags that their opened records will have.

    Earlier looks are counted now, so that they outlast a copy of the study to another store.
    """
    opening = opening_of(study, chosen)
    earlier = [look for look in study.looks if look.tags.get(formats.OPENING) != opening]
    seen = {each.data_hash: each.same + each.nearby for each in seen_in(chosen, earlier)}
    marked = []
    for run in (run for run in chosen if run.sealed):
        tags = {
            formats.OPENING: opening,
            formats.OPENS: run.run_id,
            formats.OPENED_BY: command[: formats.LONGEST_TAG],
            formats.SEEN_BEFORE: str(seen[run.meaning.data_hash]),
        }
        marked.append(replace(run, tags=run.tags | tags))
    return marked
