"""The table of paired differences, and the verdict in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from qksweep.errors import InputError
from qksweep.spec.text import counted
from qksweep.tables import notes
from qksweep.tables.frames import Row, as_frame, distinct, pooled_row, title
from qksweep.tables.study import Study
from qksweep.tables.tuning import tunings_of
from qksweep.verdict import rules
from qksweep.verdict.field import Entrant, Field, fields_of, split_names, split_of
from qksweep.verdict.grids import strongest
from qksweep.verdict.pair import difference_columns, pair_table
from qksweep.verdict.remedy import Remedy
from qksweep.verdict.scores import Paired, Scoreboard, Side

MARGIN = 0.02
MIN_TEST_ROWS = 15  # of each class; with fewer, the bootstrap cannot be trusted
FILL = "To fill the gap: "

_MEANING = {
    "better": "The quantum side scores higher than the tuned classical rivals.",
    "worse": "The quantum side scores lower than the tuned classical rivals.",
    "equivalent": "The two sides differ by less than the margin of {margin:g}.",
    "inconclusive": "No quantum benefit is shown, but a difference of {margin:g} is not ruled out.",
}


class Unfair(InputError):
    pass


def compare(
    study: str | None = None,
    metric: str | None = None,
    margin: float = MARGIN,
    pair: Sequence[str] = (),
    tuned: Sequence[str] = (),
    **filters: Any,
) -> pd.DataFrame:
    """Paired test differences, quantum minus classical. The row with `primary` is the verdict.

    With `pair`, it is the difference of the two entrants named there, and there is no verdict.
    Raises InputError, with the command that fills the gap, if the comparison would be unfair.
    """
    loaded = Study.load(study, filters, tuned)
    return pair_table(loaded, metric, pair) if pair else verdict_table(loaded, metric, margin)


def verdict_table(study: Study, metric: str | None, margin: float = MARGIN) -> pd.DataFrame:
    if not 0 < margin < 1:
        raise InputError(f"The margin must lie between 0 and 1, not {margin}.")
    remarks, refusals, contests = list(notes.about_study(study)), [], []
    for records in study.contexts():
        remarks += notes.about_tunings(tunings_of(records, metric, study.tuned))
    fields = fields_of(study, metric)
    unmatched = [field for field in fields if not any(each.quantum for each in field.everyone)]
    for field in fields:
        if field in unmatched:
            continue
        if reason := rules.refusal(field):
            refusals.append((field, reason))
        else:
            full = _full_rival(field, unmatched)
            contests.append(Contest(study, field, margin, _contested(fields), full))
    shown_apart = [contest.full.label for contest in contests if contest.full]
    for field in unmatched:
        if labels := [each.label for each in field.everyone if each.label not in shown_apart]:
            features = field.everyone[0].example.params.get("features", "all")
            remarks.append(
                f"Not compared, as no quantum model shares their rows and {features} features: "
                f"{notes.some(labels)}."
            )
    if not contests:
        no_quantum = "No verdict: the study has no quantum model. Run qksweep -m +experiment=fair."
        raise Unfair(_refusal(study, *refusals[-1]) if refusals else no_quantum)
    for field, reason in refusals:
        if all(entrant.tried == 1 for entrant in field.everyone):
            names = notes.some(entrant.example.name for entrant in field.everyone)
            remarks.append(f"Not compared, as they are untuned trial runs: {names}.")
        else:
            remarks.append(_refusal(study, field, reason))

    rows = [row for contest in contests for row in contest.rows()]
    remarks += [remark for contest in contests for remark in contest.remarks()]
    if (count := _contested(fields)) > 1:
        remarks.append(f"There are {count} comparisons, each corrected for that number.")
    verdicts = [row["conclusion"] for row in rows if row["primary"]]
    shown = ["quantum", "rival", "quantum_score", "rival_score", "difference", "verdict"]
    return as_frame(rows, shown, [*remarks, *verdicts])


class Contest:
    """The quantum side of one field against its classical side.

    `full` is a rival with all rows and columns. It is shown, but has no say in the verdict.
    """

    def __init__(
        self, study: Study, field: Field, margin: float, contests: int, full: Entrant | None = None
    ) -> None:
        self.full = full
        self.study, self.field, self.margin, self.contests = study, field, margin, contests
        self.board = Scoreboard(study, field.entrants)

    def rows(self) -> Iterator[Row]:
        quantum, rivals = self.field.quantum, self.field.rivals
        pairs = [([each], rivals) for each in quantum if len(quantum) > 1]
        pairs += [(quantum, [each]) for each in rivals if len(rivals) > 1]
        most = max(entrant.tried for entrant in self.field.entrants)
        for ours, theirs in pairs:
            paired = self._paired(ours, theirs, self.contests * len(pairs))
            alone = ours[0] if len(ours) < len(quantum) else theirs[0]
            short = "scale" in alone.example.params and alone.tried < most / rules.IMBALANCE
            verdict = paired.difference.verdict(self.margin)
            if short or self._doubt(paired) or self._withheld(verdict, ours, theirs):
                verdict = "withheld"
            yield self._row(ours, theirs, paired) | {"verdict": verdict, "primary": False}

        paired = self._paired(quantum, rivals, self.contests)
        verdict, reason = self.verdict
        row = self._row(quantum, rivals, paired) | {"verdict": verdict, "primary": True}
        if self.full:
            runs = [tuning.chosen for tuning in self.full.tunings]
            scores = [run.metrics[f"test_{self.board.metric}"] for run in runs]
            row |= {"full_rival": self.full.label, "full_score": sum(scores) / len(scores)}
            row["full_run_ids"] = [run.run_id for run in runs]
        yield row | {"conclusion": self._conclusion(row, reason), "remedy": self._remedy or None}

    @cached_property
    def verdict(self) -> tuple[str, str]:
        """The word, and the sentence that explains it."""
        if doubt := self._doubt(self._overall):
            return "inconclusive", doubt
        if reasons := self._withheld(self._suggested, self.field.quantum, self.field.rivals):
            lead = "higher" if self._suggested == "better" else "lower"
            because = "; and ".join(reasons)
            return "inconclusive", f"The quantum side scores {lead}, but {because}."
        return self._suggested, _MEANING[self._suggested].format(margin=self.margin)

    def remarks(self) -> Iterator[str]:
        for name, side in (("quantum", self.field.quantum), ("classical", self.field.rivals)):
            for tied, count in Counter(map(" = ".join, Side.of(side).ties)).items():
                where = counted(count, "split")
                yield f"Tied on validation rows in {where}, so the {name} side averages {tied}."
        yield from rules.ways_out(self.field)
        if self._remedy:
            yield FILL + self._remedy

    def _doubt(self, paired: Paired) -> str:
        """Why these scores support no verdict at all."""
        if not paired.informative:
            return f"Neither side beats a constant guess on {self.board.metric}."
        if all(entrant.tried == 1 for entrant in self.field.entrants):
            return "Neither side was tuned: sweep over scale."
        if (rows := self.board.rarer_class) < MIN_TEST_ROWS:
            return f"One class has only {rows} test rows, of {MIN_TEST_ROWS} needed."
        return ""

    def _withheld(self, verdict: str, quantum: list[Entrant], rivals: list[Entrant]) -> list[str]:
        """Why `verdict` cannot stand, though the interval gives it."""
        if verdict == "worse":
            return list(filter(None, [rules.undertuned(self.field, quantum)]))
        if verdict != "better":
            return []
        reasons = [*self._gaps, *rules.unequal_tuning(self.field, quantum)]
        # If validation picked badly among the rivals, that is no quantum benefit.
        unbeaten = [e.label for e in rivals if self._paired(quantum, [e], 1).difference.mean <= 0]
        return reasons + [f"{label} alone scores as well" for label in unbeaten[:1]]

    @cached_property
    def _gaps(self) -> list[str]:
        """A lead stands despite gaps or filters only if it also stood before them."""
        gaps = list(rules.gaps(self.field))
        added = rules.unfinished_extension(self.field)
        if added and _says_better(
            self.study, self.field.without(added), self.margin, self.contests
        ):
            gaps = []
        if whole := self.study.whole:
            fields = fields_of(whole, self.board.metric)
            (unfiltered,) = (field for field in fields if field.key == self.field.key)
            if not _says_better(whole, unfiltered, self.margin, _contested(fields)):
                gaps.append("the study does not show that without the filter")
        return gaps

    @cached_property
    def _overall(self) -> Paired:
        return self._paired(self.field.quantum, self.field.rivals, self.contests)

    @property
    def _suggested(self) -> str:
        return self._overall.difference.verdict(self.margin)

    @cached_property
    def _remedy(self) -> str:
        """With a filter, it is the filter that has to go."""
        if self.study.filters:
            return ""
        remedy, field = Remedy(self.study, self.field), self.field
        if self.verdict[0] == self._suggested or self._doubt(self._overall):
            return remedy.for_gaps() if field.missing or field.holes else ""
        return remedy.for_better() if self._suggested == "better" else remedy.for_worse()

    def _paired(self, quantum: list[Entrant], rivals: list[Entrant], comparisons: int) -> Paired:
        return self.board.paired(Side.of(quantum), Side.of(rivals), comparisons)

    def _row(self, quantum: list[Entrant], rivals: list[Entrant], paired: Paired) -> Row:
        used = [*Side.of(quantum).all_runs, *Side.of(rivals).all_runs]
        return {
            "group": title(self.board.runs, ["features"]),
            "quantum": quantum[0].label if len(quantum) == 1 else "best quantum",
            "rival": rivals[0].label if len(rivals) == 1 else "best classical",
            "metric": f"test_{self.board.metric}",
            "quantum_score": paired.scores[0],
            "rival_score": paired.scores[1],
            **difference_columns(paired),
            "margin": self.margin,
            "quantum_settings": self.field.choices(quantum),
            "rival_settings": self.field.choices(rivals),
            "quantum_models": [entrant.label for entrant in quantum],
            "rival_models": [entrant.label for entrant in rivals],
            "filters": self.study.filters,
        } | pooled_row(used)

    def _conclusion(self, row: Row, reason: str) -> str:
        data = row["data_name"] + (" (synthetic data)" if row["synthetic"] else "")
        features = ",".join(map(str, distinct(self.board.runs, "features"))) or "all"
        sentences = [
            f"Verdict: {row['verdict']}. {reason}",
            f"Difference in test {self.board.metric}: {row['difference']:+.3f} "
            f"[{row['difference_ci_low']:+.3f}, {row['difference_ci_high']:+.3f}], on "
            f"{counted(row['n_splits'], 'split')} of {data} with {features} features.",
            f"The smallest difference that this study could detect is {row['detectable']:.3f}.",
            f"The quantum side chose among {counted(row['quantum_settings'], 'setting')} "
            f"({', '.join(row['quantum_models'])}), and the classical side among "
            f"{row['rival_settings']} ({', '.join(row['rival_models'])}).",
        ]
        if self.full:
            lead = row["full_score"] - max(row["quantum_score"], row["rival_score"])
            cost = f", so shrinking the problem has cost {lead:.3f}" if lead > self.margin else ""
            sentences.append(
                f"Apart from the verdict, {self.full.label} on all rows and columns scores "
                f"{row['full_score']:.3f}, against {row['quantum_score']:.3f} (quantum) and "
                f"{row['rival_score']:.3f} (classical){cost}."
            )
        if left_out := _left_out(self.field):
            sentences.append(f"Left out as incomplete: {left_out}.")
        if self.study.filters:
            sentences.append(f"Only runs with {' and '.join(self.study.filters)} are counted.")
        return " ".join(sentences)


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


def _says_better(study: Study, field: Field, margin: float, contests: int) -> bool:
    if rules.refusal(field):
        return False
    return Contest(study, field, margin, contests).verdict[0] == "better"


def _contested(fields: list[Field]) -> int:
    """Lost runs count, or losing one field's rivals would narrow the intervals of the others."""

    def sides(field: Field) -> set[str]:
        runs = [*(e.example for e in field.everyone), *(each.run for each in field.lost)]
        return {run.meaning.side for run in runs}

    return sum(len(sides(field)) == 2 for field in fields)


def _left_out(field: Field) -> str:
    lost = {split_of(each.run) for each in field.lost}
    fielded = {entrant.label for entrant in field.entrants}
    items = split_names((field.all_splits | lost) - set(field.splits))
    items += [entrant.label for entrant in field.everyone if entrant.label not in fielded]
    items += [each.run.name for each in field.lost if split_of(each.run) in field.splits]
    return notes.some(items)


def _refusal(study: Study, field: Field, reason: str) -> str:
    if field.missing:
        reason += f"; {next(rules.gaps(field))}"
    if study.filters:
        return f"No verdict with {' and '.join(study.filters)}: {reason}. Leave the filter out."
    remedy = FILL + Remedy(study, field).for_refusal()
    return " ".join([f"No verdict: {reason}.", *rules.ways_out(field), remedy])
