"""The quantum side against the classical side across data sets: the tests, and the verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from qksweep.content import grouped, some
from qksweep.errors import InputError
from qksweep.spec.text import counted
from qksweep.stats.paired import ALPHA, mean_interval
from qksweep.stats.ranks import SignedRank, fewest_to_show, holm, signed_rank
from qksweep.verdict import rules
from qksweep.verdict.suite import Case, Suite

QUANTUM, CLASSICAL = "best quantum", "best classical"

Leads = dict[Case, float]


@dataclass
class Test:
    first: str
    second: str
    leads: Leads  # of the first over the second
    observations: np.ndarray
    result: SignedRank
    p_holm: float = np.nan


def pairwise(suite: Suite) -> list[Test]:
    """Every two models that have a mean rank."""
    labels, cases = suite.ranked
    pairs = combinations(labels, 2)
    return _corrected([_test(suite, a, b, {c: c.lead(a, b) for c in cases}) for a, b in pairs])


def _test(suite: Suite, first: str, second: str, leads: Leads) -> Test:
    observations = suite.observations(leads)
    return Test(first, second, leads, observations, signed_rank(observations))


def _corrected(tests: list[Test]) -> list[Test]:
    for test, p in zip(tests, holm([each.result.p for each in tests]), strict=True):
        test.p_holm = p
    return tests


class Across:
    """For a suite that has a contest. As in `compare`, validation picks each side's model."""

    def __init__(self, suite: Suite) -> None:
        self.suite, self.contests = suite, suite.contests
        models = {
            m: q for m, q in suite.models.items() if any(m in c.entrants for c in self.contests)
        }
        self.quantum = [label for label, quantum in models.items() if quantum]
        self.rivals = [label for label, quantum in models.items() if not quantum]
        self._ours = self.quantum[0] if len(self.quantum) == 1 else QUANTUM
        self._theirs = self.rivals[0] if len(self.rivals) == 1 else CLASSICAL

    @cached_property
    def overall(self) -> Test:
        return _corrected([self._between(self._ours, self._theirs)])[0]

    @cached_property
    def singles(self) -> list[Test]:
        """Each model against the other side."""
        pairs = [(label, self._theirs) for label in self.quantum if len(self.quantum) > 1]
        pairs += [(self._ours, label) for label in self.rivals if len(self.rivals) > 1]
        return _corrected([self._between(*pair) for pair in pairs])

    @cached_property
    def suggested(self) -> str:
        """What the scores say, before any rule."""
        if self._equivalent():
            return "equivalent"
        if self.overall.result.shows(1):
            return "better"
        return "worse" if self.overall.result.shows(-1) else "inconclusive"

    @cached_property
    def objections(self) -> list[str]:
        """Why the suggested verdict cannot stand."""
        if self.suggested == "worse":
            return list(self._too_many_doubts(-1))
        if self.suggested != "better":
            return []
        return [*self._gaps(), *self._too_many_doubts(1), *self._unbeaten(), *self._filtered()]

    @property
    def verdict(self) -> str:
        return "inconclusive" if self.objections else self.suggested

    @cached_property
    def doubts(self) -> dict[Case, str]:
        """The data sets whose scores support no verdict at all, and why."""
        found = {case: each.doubt(each.overall) for case, each in self.contests.items()}
        return {case: why for case, why in found.items() if why}

    def unfair(self, sign: int) -> dict[Case, str]:
        """The quantum wins (1) or losses (-1) that might come from tuning alone, and why."""
        found = {}
        for case, contest in self.contests.items():
            field = contest.field
            if sign * self.overall.leads[case] > 0:
                if sign > 0:
                    found[case] = next(rules.unequal_tuning(field, field.quantum), "")
                else:
                    found[case] = rules.undertuned(field, field.quantum)
        return {case: why for case, why in found.items() if why}

    def _between(self, first: str, second: str) -> Test:
        leads = {}
        for case, contest in self.contests.items():
            sides = {QUANTUM: contest.field.quantum, CLASSICAL: contest.field.rivals}
            sides |= {label: [entrant] for label, entrant in case.entrants.items()}
            if first in sides and second in sides:
                leads[case] = contest.paired(sides[first], sides[second], 1).difference.mean
        return _test(self.suite, first, second, leads)

    def _shows(self, leads: Leads, sign: int) -> bool:
        return signed_rank(self.suite.observations(leads)).shows(sign)

    def _equivalent(self) -> bool:
        """Two one-sided tests, on the data sets where there is something to learn."""
        leads = {c: lead for c, lead in self.overall.leads.items() if c not in self.doubts}
        above = {case: lead + self.contests[case].margin for case, lead in leads.items()}
        below = {case: lead - self.contests[case].margin for case, lead in leads.items()}
        if not (self._shows(above, 1) and self._shows(below, -1)):
            return False
        # Ranks cannot see that a few data sets differ by far more than the rest agree.
        observed = self.suite.observations
        return bool(observed(above).mean() > 0 > observed(below).mean())

    def _too_many_doubts(self, sign: int) -> Iterator[str]:
        """The verdict must survive the worst reading of each lead that `compare` would not trust:
        an unfair one is turned round, and one that means nothing becomes a tie."""
        leads, unfair = self.overall.leads, self.unfair(sign)
        empty = {case: why for case, why in self.doubts.items() if sign * leads[case] > 0}
        cautious = leads | dict.fromkeys(empty, 0.0) | {case: -leads[case] for case in unfair}
        if not self._shows(cautious, sign):
            doubted = empty | unfair
            first = next(iter(doubted))
            yield (
                f"that rests on {counted(len(doubted), 'data set')} where compare would not trust "
                f"it, such as {first.name}: {doubted[first].rstrip('.')}"
            )

    def _unbeaten(self) -> Iterator[str]:
        """If validation picked badly among the rivals, that is no quantum benefit."""
        if self.suite.one_scale and not mean_interval(self.overall.observations)[2] > 0:
            yield "its mean lead is within chance"
        needed = fewest_to_show(len(self.singles) or 1)
        for test in (each for each in self.singles if each.first == self._ours):
            few = len(test.observations) < needed
            if test.observations.mean() <= 0:
                yield f"{test.second} alone scores as well"
                return
            if few and len(test.leads) < len(self.contests):
                continue  # it serves only a rare kind of target, so no test could show more
            if test.p_holm > ALPHA or test.result.sign < 1:
                why = f", which takes {needed} families" if few else ""
                yield f"it is not shown to beat {test.second} alone after Holm's correction{why}"
                return

    def _gaps(self) -> Iterator[str]:
        """Whatever is missing might have been the classical side's best."""
        absent = [name for name, *_ in self.suite.refused]
        absent += [each.run.meaning.data_name for each in self.suite.never_finished]
        if absent:
            yield f"some data sets have no verdict ({some(absent)})"
        if lacking := [c.name for c, each in self.contests.items() if any(rules.gaps(each.field))]:
            yield f"runs are missing on {some(lacking)}"
        if absent := [f"{label} on {case.name}" for case, label in self.absent_rivals]:
            yield f"not every rival ran on every data set ({some(absent)})"

    @cached_property
    def absent_rivals(self) -> list[tuple[Case, str]]:
        """Each data set that lacks a rival which ran on another with the same kind of target."""
        by_task = grouped(self.contests, lambda case: case.task)
        return [
            (case, label)
            for cases in by_task.values()
            for label in self.rivals
            if any(label in case.entrants for case in cases)
            for case in cases
            if label not in case.entrants
        ]

    def _filtered(self) -> Iterator[str]:
        suite = self.suite
        if not (study := suite.study.whole):
            return
        try:
            whole = Suite(study, suite.metric, suite.margin, suite.asked_families)
        except InputError:  # the metric does not serve the tasks that the filter left out
            whole = Suite(study, None, None, suite.asked_families)
        if not whole.contests or Across(whole).verdict != "better":
            yield "the study does not show that without the filter"
