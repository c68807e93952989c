"""A study's data sets side by side: each model's score on each, and what had to be left out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qksweep.content import grouped, natural
from qksweep.spec.run import SIZES
from qksweep.spec.text import param_text
from qksweep.stats.ranks import DIGITS, midranks
from qksweep.tables.counting import Lost
from qksweep.tables.study import Study
from qksweep.tables.tuning import ModelKey, labels_of
from qksweep.tasks import METRICS
from qksweep.tracking.record import Record
from qksweep.verdict import rules
from qksweep.verdict.contest import Contest
from qksweep.verdict.families import Families, families_of
from qksweep.verdict.field import Entrant, Field, fields_of, split_of
from qksweep.verdict.scores import Scoreboard, Side


@dataclass(eq=False)
class Case:
    """One row of the table: a data set under one protocol, with one number of features.

    Attributes:
        entrants: By labels that mean the same in every case.
        contest: None if `compare` would give no verdict on it.
    """

    name: str
    family: str
    entrants: dict[str, Entrant]
    board: Scoreboard
    contest: Contest | None

    @cached_property
    def scores(self) -> dict[str, tuple[float, float, float]]:
        """Each model's mean test score, and the bounds of its interval."""
        return {label: self.board.alone(Side.of([each])) for label, each in self.entrants.items()}

    def lead(self, first: str, second: str) -> float:
        """Positive if the first model is the better."""
        return METRICS[self.board.metric].sign * (self.scores[first][0] - self.scores[second][0])

    @property
    def task(self) -> str:
        return self.board.runs[0].meaning.task

    def ranks(self, labels: Sequence[str]) -> dict[str, float]:
        """From 1 for the best."""
        behind = [self.lead(labels[0], label) / self.board.unit for label in labels]
        return dict(zip(labels, midranks(behind).tolist(), strict=True))


class Suite:
    """
    Attributes:
        refused: The fields that have no part in the verdict, each with its name and the reason.
        apart: Trial runs, and models without an opponent, on data that the verdict has anyway.
    """

    def __init__(
        self, study: Study, metric: str | None, margin: float | None, families: Families
    ) -> None:
        self.study, self.metric, self.margin, self.asked_families = study, metric, margin, families
        self.fields = fields = fields_of(study, metric)
        reasons = {field: rules.refusal(field) for field in fields}
        judged = {_example(field).meaning.data_hash for field in fields if not reasons[field]}
        self.apart = [
            field
            for field in fields
            if reasons[field] and _example(field).meaning.data_hash in judged and _is_aside(field)
        ]
        kept = [field for field in fields if field not in self.apart]
        names = _names_of(kept)
        self.refused = [(names[field], field, reasons[field]) for field in kept if reasons[field]]

        labels = _labels_of(kept)
        related = families_of([[each.example for each in f.everyone] for f in kept], families)
        self.cases: list[Case] = []
        for field, family in zip(kept, related, strict=True):
            if entrants := field.entrants or _on_shared_splits(field):
                contest = None if reasons[field] else Contest(study, field, margin, 1)
                board = contest.board if contest else Scoreboard(study, entrants)
                own = {each.label: labels[each] for each in field.everyone}
                by_label = {own[each.label]: each for each in entrants}
                self.cases.append(Case(names[field], family, by_label, board, contest))
        self.cases.sort(key=lambda case: (natural(case.family), natural(case.name)))

    @cached_property
    def models(self) -> dict[str, bool]:
        """Whether each is quantum. Those come first."""
        sides = {label: e.quantum for case in self.cases for label, e in case.entrants.items()}
        return dict(sorted(sides.items(), key=lambda item: (not item[1], item[0])))

    @cached_property
    def contests(self) -> dict[Case, Contest]:
        return {case: case.contest for case in self.cases if case.contest}

    @property
    def never_finished(self) -> list[Lost]:
        """Planned runs that would have made a contest, had one run like them finished."""
        placed = {each for field in self.fields for each in field.lost}
        judged = {case.board.runs[0].meaning.data_hash for case in self.contests}
        return [
            each
            for each in self.study.lost
            if each not in placed
            if each.run.meaning.side == "quantum" or each.run.meaning.data_hash not in judged
        ]

    @cached_property
    def ranked(self) -> tuple[list[str], list[Case]]:
        """The fullest part of the table with no empty cell. Only there can ranks be averaged."""

        def having(lineup: frozenset[str]) -> list[Case]:
            return [case for case in self.cases if lineup <= case.entrants.keys()]

        by_task = grouped(self.cases, lambda case: case.task).values()
        serving = [{label for case in cases for label in case.entrants} for cases in by_task]
        lineups = list(
            dict.fromkeys(frozenset(c.entrants).intersection(*serving) for c in self.cases)
        )
        lineups.insert(0, frozenset.intersection(*lineups))
        fullest = max(lineups, key=lambda each: (len(each) - 1) * len(having(each)))
        return [label for label in self.models if label in fullest], having(fullest)

    @cached_property
    def mean_ranks(self) -> dict[str, float]:
        labels, cases = self.ranked
        ranks = {case: case.ranks(labels) for case in cases}
        return {
            label: float(family_means({case: ranks[case][label] for case in cases}).mean())
            for label in labels
        }

    @cached_property
    def one_scale(self) -> bool:
        """Whether differences in score can be compared from one data set to the next."""
        metric, *others = {METRICS[case.board.metric] for case in self.cases}
        return not (others or metric.is_error)

    def observations(self, leads: Mapping[Case, float]) -> np.ndarray:
        """One for each family: its mean lead, or without one scale, whether it wins or loses."""
        if self.one_scale:
            return family_means(leads)
        return np.sign(family_means(signs(leads)))


def signs(leads: Mapping[Case, float]) -> dict[Case, float]:
    """1 for a win, 0 for a tie and -1 for a loss."""
    return {case: np.sign(round(lead / case.board.unit, DIGITS)) for case, lead in leads.items()}


def family_means(values: Mapping[Case, float]) -> np.ndarray:
    families = grouped(values, lambda case: case.family).values()
    return np.round([np.mean([values[case] for case in cases]) for cases in families], DIGITS)


def _example(field: Field) -> Record:
    return field.everyone[0].example


def _is_aside(field: Field) -> bool:
    runs = [*(each.example for each in field.everyone), *(each.run for each in field.lost)]
    all_classical = all(run.meaning.side == "classical" for run in runs)
    return all_classical or (not field.lost and all(each.tried == 1 for each in field.everyone))


def _on_shared_splits(field: Field) -> list[Entrant]:
    """For a field that has one side only, or none of whose splits is complete."""
    shared = set.intersection(*(set(each.splits) for each in field.everyone))
    shared -= {split_of(each.run) for each in field.lost}
    return [each.on(sorted(shared)) for each in field.everyone] if shared else []


def _labels_of(fields: Sequence[Field]) -> dict[Entrant, str]:
    """A model is the same on every data set, whatever sizes and metric it has there."""
    keys: dict[Entrant, ModelKey] = {}
    for field in fields:
        metrics = {each.example.params.get("choose_on") for each in field.everyone}
        of_data = ("inputs", *SIZES, *(["choose_on"] if len(metrics) == 1 else []))
        for each in field.everyone:
            keys[each] = tuple(item for item in each.tunings[0].model if item[0] not in of_data)
    labels = labels_of(list(dict.fromkeys(keys.values())))
    return {entrant: labels[key] for entrant, key in keys.items()}


def _names_of(fields: Sequence[Field]) -> dict[Field, str]:
    """The data's name, and the fewest settings that tell it from others of that name."""

    def facts(field: Field) -> Iterator[tuple[str, str]]:
        run = _example(field)
        yield from (("model", run.meaning.data_name), ("data_hash", run.meaning.data_hash[:8]))
        yield "revision", str(sum(filter(None, run.context()[2])))
        for key, value in run.params.items():
            if key.partition(".")[0] in ("data", "protocol", "inputs", *SIZES):
                yield key, param_text(value)

    keys = {field: tuple(facts(field)) for field in fields}
    labels = labels_of(list(keys.values()))
    return {field: labels[key] for field, key in keys.items()}
