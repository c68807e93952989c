"""`compare`: a verdict for each field of a study, or the reason why there is none."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from qksweep.errors import InputError
from qksweep.tables import notes
from qksweep.tables.frames import Row, as_frame
from qksweep.tables.sealing import require_open
from qksweep.tables.study import Study
from qksweep.tables.tuning import tunings_of
from qksweep.verdict import rules
from qksweep.verdict.contest import Contest, count_contests
from qksweep.verdict.field import Entrant, Field, fields_of
from qksweep.verdict.grids import strongest
from qksweep.verdict.pair import pair_table
from qksweep.verdict.wording import refusal_of, remarks_on, rows_of


class Unfair(InputError):
    pass


def compare(
    study: str | None = None,
    metric: str | None = None,
    margin: float | None = None,
    pair: Sequence[str] = (),
    tuned: Sequence[str] = (),
    **filters: Any,
) -> pd.DataFrame:
    """Paired test differences, quantum minus classical. The row with `primary` is the verdict.

    With `pair`, it is the difference of the two entrants named there, and there is no verdict.
    Raises InputError, with the command that fills the gap, if the comparison would be unfair.
    """
    if pair:
        return pair_table(Study.load(study, filters, tuned, metric=metric, pair=pair), metric, pair)
    loaded = Study.load(study, filters, tuned, metric=metric, margin=margin)
    return verdict_table(loaded, metric, margin)


def verdict_table(study: Study, metric: str | None, margin: float | None = None) -> pd.DataFrame:
    remarks = list(notes.about_study(study))
    for records in study.contexts():
        remarks += notes.about_tunings(tunings_of(records, metric, study.tuned), study.several)
    fields = fields_of(study, metric)
    classical = [field for field in fields if not any(each.quantum for each in field.everyone)]
    reasons = {field: rules.refusal(field) for field in fields if field not in classical}
    if not reasons:
        raise Unfair("No verdict: the study has no quantum model. Run qksweep -m +experiment=fair.")

    def about(field: Field, texts: Iterable[str]) -> list[str]:
        return notes.naming(field.everyone[0].example, study.several, texts)

    if all(reasons.values()):
        field, reason = reasons.popitem()
        raise Unfair(*about(field, [refusal_of(study, field, reason)]))

    rows: list[Row] = []
    shown_apart, count = set(), count_contests(fields)
    for field, reason in reasons.items():
        if not reason:
            contest, full = Contest(study, field, margin, count), _full_rival(field, classical)
            if full:
                require_open(study, (tuning.chosen for tuning in full.tunings))
            rows += rows_of(contest, full)
            remarks += about(field, remarks_on(contest))
            shown_apart.add(full and full.label)
        elif all(entrant.tried == 1 for entrant in field.everyone):
            names = notes.some(entrant.example.name for entrant in field.everyone)
            remarks += about(field, [f"Not compared, as they are untuned trial runs: {names}."])
        else:
            remarks += about(field, [refusal_of(study, field, reason)])
    for field in classical:
        if labels := [each.label for each in field.everyone if each.label not in shown_apart]:
            features = field.everyone[0].example.params.get("features", "all")
            why = f"no quantum model shares their rows and {features} features"
            if features == "all":
                why = "they had all rows and columns (inputs=full), and no quantum model did"
            remarks += about(field, [f"Not compared, as {why}: {notes.some(labels)}."])
    if count > 1:
        remarks.append(f"There are {count} comparisons, each corrected for that number.")
    verdicts = [row["conclusion"] for row in rows if row["primary"]]
    shown = ["quantum", "rival", "quantum_score", "rival_score", "difference", "verdict"]
    return as_frame(rows, shown, [*remarks, *verdicts])


def _full_rival(field: Field, others: list[Field]) -> Entrant | None:
    """The strongest model with `inputs=full` that ran on the same splits, before subsampling."""
    wanted = {(seed, fold) for seed, _, fold in field.splits}
    entrants = [each for other in others if other.key[0] == field.key[0] for each in other.everyone]
    complete = []
    for entrant in (each for each in entrants if each.example.params["inputs"] == "full"):
        splits = [split for split in entrant.splits if (split[0], split[2]) in wanted]
        if len(splits) == len(wanted):
            complete.append(entrant.on(splits))
    return strongest(complete) if complete else None
