"""The quantum side of one field against its classical side: the verdict, and its reason."""

from dataclasses import replace
from functools import cached_property

from qksweep.tables.study import Study
from qksweep.tasks import METRICS
from qksweep.verdict import rules
from qksweep.verdict.field import Entrant, Field, fields_of
from qksweep.verdict.remedy import Remedy
from qksweep.verdict.scores import Paired, Scoreboard, Side

_MEANING = {
    "better": "The quantum side does better than the tuned classical rivals.",
    "worse": "The quantum side does worse than the tuned classical rivals.",
    "equivalent": "The two sides differ by less than the margin of {margin:g}.",
    "inconclusive": "No quantum benefit is shown, but a difference of {margin:g} is not ruled out.",
}


class Contest:
    """`contests` is how many the study has. Every interval is corrected for that number."""

    def __init__(self, study: Study, field: Field, margin: float | None, contests: int) -> None:
        self.study, self.field, self.contests = study, field, contests
        self.board = Scoreboard(study, field.entrants)
        self.margin = METRICS[self.board.metric].margin(
            margin, (r.metrics for r in self.board.runs)
        )

    @cached_property
    def verdict(self) -> tuple[str, str]:
        """The word, and the sentence that explains it."""
        if doubt := self.doubt(self.overall):
            return "inconclusive", doubt
        if reasons := self._withheld(self._suggested, self.field.quantum, self.field.rivals):
            because = "; and ".join(reasons)
            return "inconclusive", f"The quantum side scores {self._suggested}, but {because}."
        return self._suggested, _MEANING[self._suggested].format(margin=self.margin)

    def verdict_on(self, quantum: list[Entrant], rivals: list[Entrant], paired: Paired) -> str:
        """For a row above the verdict, which has one entrant in the place of a whole side."""
        alone = quantum[0] if len(quantum) < len(self.field.quantum) else rivals[0]
        most = max(entrant.tried for entrant in self.field.entrants)
        tuned_less = "scale" in alone.example.params and alone.tried < most / rules.IMBALANCE
        verdict = paired.difference.verdict(self.margin)
        if tuned_less or self.doubt(paired) or self._withheld(verdict, quantum, rivals):
            return "withheld"
        return verdict

    @cached_property
    def remedy(self) -> str:
        """With a filter, it is the filter that has to go."""
        if self.study.filters:
            return ""
        remedy, field = Remedy(self.study, self.field), self.field
        if self.verdict[0] == self._suggested or self.doubt(self.overall):
            return remedy.for_gaps() if field.missing or field.holes else ""
        return remedy.for_better() if self._suggested == "better" else remedy.for_worse()

    def paired(self, quantum: list[Entrant], rivals: list[Entrant], comparisons: int) -> Paired:
        return self.board.paired(Side.of(quantum), Side.of(rivals), comparisons)

    @cached_property
    def overall(self) -> Paired:
        return self.paired(self.field.quantum, self.field.rivals, self.contests)

    @property
    def _suggested(self) -> str:
        return self.overall.difference.verdict(self.margin)

    def doubt(self, paired: Paired) -> str:
        """Why these scores support no verdict at all."""
        if not paired.informative:
            return f"Neither side beats a constant guess on {self.board.metric}."
        if all(entrant.tried == 1 for entrant in self.field.entrants):
            return "Neither side was tuned: sweep over scale."
        return self.board.too_few

    def _withheld(self, verdict: str, quantum: list[Entrant], rivals: list[Entrant]) -> list[str]:
        """Why `verdict` cannot stand, though the interval gives it."""
        if verdict == "worse":
            return list(filter(None, [rules.undertuned(self.field, quantum)]))
        if verdict != "better":
            return []
        reasons = [*self._gaps, *rules.unequal_tuning(self.field, quantum)]
        # If validation picked badly among the rivals, that is no quantum benefit.
        unbeaten = [e.label for e in rivals if self.paired(quantum, [e], 1).difference.mean <= 0]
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
        if self.study.whole and not self._better_in(self.study.whole):
            gaps.append("the study does not show that without the filter")
        return gaps

    def _better_in(self, whole: Study) -> bool:
        """Its other tasks count as comparisons, though the metric may not serve them."""
        task = self.board.runs[0].meaning.task
        alike = replace(whole, finished=[r for r in whole.finished if r.meaning.task == task])
        (unfiltered,) = (f for f in fields_of(alike, self.board.metric) if f.key == self.field.key)
        return _says_better(whole, unfiltered, self.margin, count_contests(fields_of(whole, None)))


def count_contests(fields: list[Field]) -> int:
    """Lost runs count, or losing one field's rivals would narrow the intervals of the others."""

    def sides(field: Field) -> set[str]:
        runs = [*(e.example for e in field.everyone), *(each.run for each in field.lost)]
        return {run.meaning.side for run in runs}

    return sum(len(sides(field)) == 2 for field in fields)


def _says_better(study: Study, field: Field, margin: float, contests: int) -> bool:
    if rules.refusal(field):
        return False
    return Contest(study, field, margin, contests).verdict[0] == "better"
