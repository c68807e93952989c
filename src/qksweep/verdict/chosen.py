"""The runs whose test scores the queries show. Validation scores alone decide which they are."""

from qksweep.tables.study import Study
from qksweep.tables.tuning import Tuning, tunings_of
from qksweep.tracking.record import Record
from qksweep.verdict.conditions import conditions_of
from qksweep.verdict.field import fields_of
from qksweep.verdict.pair import entrants_named


def chosen_runs(study: Study) -> list[Record]:
    """Those of `benchmark`, `seeds`, `feasibility`, `compare` and `rank`, oldest first."""
    options = study.options or {}
    metric, pair = options.get("metric"), options.get("pair")
    tunings: list[Tuning] = []
    for records in study.contexts():
        own = tunings_of(records, metric, study.tuned)
        tunings += own
        tunings += [twin for kernel in conditions_of(own) for twin in kernel.surrogates]
    entrants = [entrant for field in fields_of(study, metric) for entrant in field.everyone]
    if pair:
        entrants += entrants_named(study, metric, pair)
    tunings += [tuning for entrant in entrants for tuning in entrant.tunings]
    chosen = {tuning.chosen for tuning in tunings}
    return [run for run in study.finished if run in chosen]
