"""The test scores of two sides on the same rows, and the interval of their difference."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd

from qksweep.content import grouped
from qksweep.stats.bootstrap import resample_counts
from qksweep.stats.paired import Difference, beats, paired_difference
from qksweep.tables.sealing import require_open
from qksweep.tables.study import Study
from qksweep.tables.tuning import Tuning
from qksweep.tasks import METRICS, Metric, Scored, task_named
from qksweep.tracking.record import Record
from qksweep.verdict.field import Entrant, Split


@dataclass(eq=False)
class Side:
    """On each split, the entrants that validation prefers. Several are a tie, and are averaged."""

    fielded: dict[Split, list[Entrant]]

    @classmethod
    def of(cls, entrants: Sequence[Entrant]) -> "Side":
        fielded = {}
        for split in entrants[0].splits:
            scores = {entrant: _validation(entrant.splits[split]) for entrant in entrants}
            fielded[split] = [each for each in entrants if scores[each] == max(scores.values())]
        return cls(fielded)

    def runs(self, split: Split) -> list[list[Record]]:
        """The chosen run of each replicate, for each entrant."""
        return [[tuning.chosen for tuning in each.splits[split]] for each in self.fielded[split]]

    @property
    def all_runs(self) -> list[Record]:
        return [run for split in self.fielded for runs in self.runs(split) for run in runs]

    @property
    def ties(self) -> list[list[str]]:
        return [[each.label for each in tied] for tied in self.fielded.values() if len(tied) > 1]


@dataclass(frozen=True)
class Paired:
    """`difference` is the first side's lead: it is above 0 where that side is the better."""

    metric: Metric
    scores: tuple[float, float]
    difference: Difference
    splits: int
    informative: bool  # whether either side is shown to beat a constant guess


class Scoreboard:
    """Each run's test score, and its score under one bootstrap of all the rows that are tested."""

    def __init__(self, study: Study, entrants: Sequence[Entrant]) -> None:
        tunings = [tuning for entrant in entrants for tuning in entrant.tunings]
        self.metric, self.runs = tunings[0].metric, [tuning.chosen for tuning in tunings]
        require_open(study, self.runs)
        task = task_named(self.runs[0].meaning.task)
        tables = {run: study.predictions(run) for run in self.runs}
        tested = pd.concat(tables.values()).drop_duplicates(["group", "label"])
        self.units = np.unique(tested["group"])
        self.too_few = task.too_few(tested["group"].to_numpy(), tested["label"].to_numpy())
        self._share = fmean(r.metrics["test_size"] / int(r.tags["data_rows"]) for r in self.runs)
        self.unit = METRICS[self.metric].unit(run.metrics for run in self.runs)

        answers: dict[Record | str, tuple] = {}
        for run, table in tables.items():
            units, y = np.searchsorted(self.units, table["group"]), table["label"].to_numpy()
            answers[run] = units, y, Scored.from_table(table)
            if (rows := run.tags["test_hash"]) not in answers:  # these rows' constant guess
                answers[rows] = units, y, task.constant_guess(self.metric, y)

        # The score itself comes first, and then the resamples.
        parts: dict[Record | str, list] = {}
        for key, (_, y, scored) in answers.items():
            if isinstance(key, Record):
                parts[key] = [[key.metrics[f"test_{self.metric}"]]]
            else:
                parts[key] = [[task.score(self.metric, y, scored)]]
        for weights in resample_counts(len(self.units), seed=0):
            for key, answer in answers.items():
                parts[key].append(task.under(weights, *answer, self.metric)[:, 0])
        self._scores = {key: np.concatenate(values) for key, values in parts.items()}

    def paired(self, first: Side, second: Side, comparisons: int = 1) -> Paired:
        """Splits that hold the same rows, as under `data.time`, count as one."""
        same_rows = grouped(first.fielded, lambda split: first.runs(split)[0][0].rows)
        ours, theirs = (self._by_rows(side, same_rows) for side in (first, second))
        guess = np.array([self._scores[test_hash] for *_, test_hash in same_rows])
        metric = METRICS[self.metric]
        found = self._interval(metric.sign * (ours - theirs), comparisons)
        leads = [metric.sign * (side - guess).mean(axis=0) for side in (ours, theirs)]
        return Paired(
            metric,
            (float(ours[:, 0].mean()), float(theirs[:, 0].mean())),
            found,
            len(same_rows),
            informative=any(beats(lead[0], lead[1:]) for lead in leads),
        )

    def alone(self, side: Side) -> tuple[float, float, float]:
        """Its score, and the bounds of the same kind of interval as a difference has."""
        same_rows = grouped(side.fielded, lambda split: side.runs(split)[0][0].rows)
        found, metric = self._interval(self._by_rows(side, same_rows), 1), METRICS[self.metric]
        return found.mean, max(found.low, metric.lowest), min(found.high, metric.highest)

    def _interval(self, values: np.ndarray, comparisons: int) -> Difference:
        resampled, span = values[:, 1:].mean(axis=0), METRICS[self.metric].span
        return paired_difference(
            values[:, 0], resampled, self._share, len(self.units), comparisons, self.unit, span
        )

    def _by_rows(self, side: Side, same_rows: dict[tuple, list[Split]]) -> np.ndarray:
        def on(split: Split) -> np.ndarray:
            means = [np.mean([self._scores[run] for run in runs], 0) for runs in side.runs(split)]
            return np.mean(means, axis=0)

        return np.array([np.mean([on(s) for s in splits], axis=0) for splits in same_rows.values()])


def _validation(tunings: list[Tuning]) -> float:
    return round(float(np.mean([each.validation(each.chosen) for each in tunings])), 12)
