"""Open a sealed study: score the runs that validation has chosen, and no others."""

import json
import math
from dataclasses import replace

from qksweep.engine.engine import Engine
from qksweep.engine.opening import Terms, plan_opening
from qksweep.engine.outcome import Outcome
from qksweep.errors import InputError
from qksweep.spec.text import counted
from qksweep.tables.notes import about_lost
from qksweep.tables.seen import opening_of, seen_in
from qksweep.tables.study import Study, open_store
from qksweep.tables.tuning import metric_for
from qksweep.tasks import METRICS
from qksweep.tracking import record as formats
from qksweep.tracking.record import Record
from qksweep.verdict.chosen import chosen_runs
from qksweep.verdict.families import require_members


def open_study(engine: Engine, study: Study, terms: Terms) -> list[Outcome]:
    """One outcome for each chosen run. A dry run only lists the work, and gives none."""
    if terms.budget is not None and not 0 <= terms.budget < math.inf:
        raise InputError(f"The budget is {terms.budget:g}. Give 0 or more QPU seconds.")
    if not any(run.sealed for run in (study.whole or study).everything):
        raise InputError(
            f"The study {study.name!r} has no sealed runs, so there is nothing to open. "
            "Name another study, or start one with sealed=true."
        )
    chosen = chosen_runs(study)
    sealed = _marked(study, chosen, engine.command)
    _check_options(study, chosen)
    for note in about_lost(study):
        engine.listener.note(note)
    jobs = plan_opening(study.store or open_store(), sealed, terms, engine.shared, engine.listener)
    if terms.dry_run:
        heading = f"Dry run: {len(jobs)} of {counted(len(study.finished), 'run')} to open."
        engine.listener.note("\n  ".join([heading, *(job.title for job in jobs)]))
        if any(int(run.tags[formats.SEEN_BEFORE]) for run in sealed):
            engine.listener.note("It will not be blind: this data's test rows were scored before.")
        return []
    engine.store.close_abandoned(study.name, {run.meaning.identity for run in sealed})
    skipped = [Outcome("skipped", run) for run in chosen if not run.sealed]
    return skipped + engine.run_here(jobs)


def _check_options(study: Study, chosen: list[Record]) -> None:
    """A slip in one would only show after the opening, when it can no longer be mended."""
    options = study.options or {}
    require_members(study.question.get("family") or (), (study.whole or study).everything)
    if options.get("margin") is not None:
        metric = METRICS[metric_for(chosen, options.get("metric"))]
        metric.margin(options["margin"], ())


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
            formats.OPENED_WITH: json.dumps(study.question),
            formats.SEEN_BEFORE: str(seen[run.meaning.data_hash]),
        }
        marked.append(replace(run, tags=run.tags | tags))
    return marked
