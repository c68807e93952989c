"""Does a quantum kernel beat the classical rivals on this data?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from qksweep.errors import InputError
from qksweep.query import notes
from qksweep.query.fairness import Entrant, Unfair, fair_field
from qksweep.query.frames import Row, as_frame, pooled_row, title
from qksweep.query.study import Cell, Study, cells_of, grouped
from qksweep.stats import METRICS
from qksweep.stats.paired import paired_difference

MARGIN = 0.02
MIN_TEST_ROWS = 15  # of each class; with fewer, the bootstrap cannot be trusted
_MATCHED_ON = ("inputs", "features", "train_rows", "val_rows", "test_rows", "balance")
_MEANING = {
    "better": "The quantum side scores higher than the tuned classical rivals.",
    "worse": "The quantum side scores lower than the tuned classical rivals.",
    "equivalent": "The two sides differ by less than the margin of {margin:g}.",
    "inconclusive": "No quantum benefit is shown, but a difference of {margin:g} is not ruled out.",
}


def compare(
    study: str | None = None, metric: str | None = None, margin: float = MARGIN, **filters: Any
) -> pd.DataFrame:
    """Paired test differences, quantum minus classical. The row with `primary` is the verdict.

    Raises InputError, with the command that fills the gap, if the comparison would be unfair.
    """
    return verdict_table(Study.load(study, filters), metric, margin)


def verdict_table(study: Study, metric: str | None, margin: float = MARGIN) -> pd.DataFrame:
    if not 0 < margin < 1:
        raise InputError(f"The margin must lie between 0 and 1, not {margin}.")
    contests = []
    remarks, refusals = list(notes.about_study(study)), []
    for records in study.contexts():
        cells = cells_of(records, metric)
        remarks += notes.about_cells(cells)
        groups = grouped(cells, lambda cell: tuple(map(cell.chosen.params.get, _MATCHED_ON)))
        for group in groups.values():
            if all(cell.chosen.params.get("map", "product") == "product" for cell in group):
                labels = notes.some(cell.label for cell in group)
                remarks.append(f"Not compared, as no quantum model shares their rows: {labels}.")
                continue
            try:
                field, more = fair_field(group)
            except Unfair as refusal:
                refusals.append(refusal)
                continue
            remarks += more
            contests.append(_Contest(study, field, margin))
    if not contests:
        raise (
            refusals[-1]
            if refusals
            else Unfair(
                "No verdict: the study has no quantum model. Run qksweep -m +experiment=fair."
            )
        )
    rows = [row for contest in contests for row in contest.rows(len(contests))]
    verdicts = [row["conclusion"] for row in rows if row["primary"]]
    if len(verdicts) > 1:
        remarks.append(f"There are {len(verdicts)} verdicts, each corrected for that number.")
    shown = ["quantum", "rival", "quantum_score", "rival_score", "difference", "verdict"]
    return as_frame(rows, shown, [*remarks, *map(str, refusals), *verdicts])


class _Contest:
    """A side is a list of entrants. On each split, it fields the one that validation prefers."""

    def __init__(self, study: Study, field: list[Entrant], margin: float) -> None:
        self.field, self.margin = field, margin
        self.metric = field[0].cells[0].metric
        self.runs = [cell.chosen for entrant in field for cell in entrant.cells]
        tables = {run.run_id: study.predictions(run) for run in self.runs}
        tested = pd.concat(tables.values()).drop_duplicates(["group", "label"])
        self.units, self.rarer = np.unique(tested["group"]), tested["label"].value_counts().min()
        self.resampled = _resample(tables, self.units, self.metric)

    def rows(self, contests: int) -> Iterator[Row]:
        quantum, rivals = ([e for e in self.field if e.quantum == side] for side in (True, False))
        pairs = [([e], rivals) for e in quantum if len(quantum) > 1]
        pairs += [(quantum, [e]) for e in rivals if len(rivals) > 1]
        budget, obstacle = max(entrant.tried for entrant in self.field), ""
        if budget == 1:
            obstacle = "Neither side was tuned: sweep over scale."
        elif self.rarer < MIN_TEST_ROWS:
            obstacle = f"One class has only {self.rarer} test rows, of {MIN_TEST_ROWS} needed."
        for pair in pairs:
            short = any(
                len(s) == 1 and "scale" in s[0].params and s[0].tried < budget for s in pair
            )
            withheld = {"verdict": "withheld"} if short or obstacle else {}
            yield self._row(*pair, contests * len(pairs)) | withheld | {"primary": False}

        row = self._row(quantum, rivals, contests)
        if row["verdict"] == "better" and not obstacle:
            # If validation picked badly among the rivals, that is no quantum benefit.
            unbeaten = [e.label for e in rivals if self._row(quantum, [e], 1)["difference"] <= 0]
            obstacle = f"{unbeaten[0]} alone scores as well." if unbeaten else ""
        row["verdict"] = "inconclusive" if obstacle else row["verdict"]
        reason = obstacle or _MEANING[row["verdict"]].format(margin=self.margin)
        splits = row["n_splits"]
        row["conclusion"] = (
            f"Verdict: {row['verdict']}. {reason} Difference in test {self.metric}: "
            f"{row['difference']:+.3f} [{row['difference_ci_low']:+.3f}, "
            f"{row['difference_ci_high']:+.3f}], on {splits} split{'s' * (splits > 1)} of "
            f"{row['data']}{' (synthetic data)' * bool(row['synthetic'])} with "
            f"{row.get('features', 'all')} features. The smallest difference that this study could "
            f"detect is {row['detectable']:.3f}."
        )
        yield row | {"primary": True}

    def _row(self, quantum: list[Entrant], rivals: list[Entrant], comparisons: int) -> Row:
        ours, theirs = self._fielded(quantum), self._fielded(rivals)
        scores = [
            np.array([self._mean(cells, "test") for cells in side]) for side in (ours, theirs)
        ]
        resampled = [
            np.mean([np.mean([self.resampled[c.chosen.run_id] for c in cs], 0) for cs in side], 0)
            for side in (ours, theirs)
        ]
        share = np.mean([r.metrics["test_size"] / int(r.tags["data_rows"]) for r in self.runs])
        found = paired_difference(
            scores[0] - scores[1],
            resampled[0] - resampled[1],
            float(share),
            len(self.units),
            comparisons,
        )
        used = [cell.chosen for side in (ours, theirs) for cells in side for cell in cells]
        return {
            "group": title(self.runs, ["features"]),
            "quantum": quantum[0].label if len(quantum) == 1 else "best quantum",
            "rival": rivals[0].label if len(rivals) == 1 else "best classical",
            "metric": f"test_{self.metric}",
            "quantum_score": scores[0].mean(),
            "rival_score": scores[1].mean(),
            "difference": found.mean,
            "difference_ci_low": found.low,
            "difference_ci_high": found.high,
            "verdict": found.verdict(self.margin),
            "detectable": found.detectable,
            "margin": self.margin,
            "comparisons": comparisons,
            "n_splits": len(ours),
        } | pooled_row(used)

    def _fielded(self, side: list[Entrant]) -> list[list[Cell]]:
        return [
            max((e.splits[split] for e in side), key=lambda cells: self._mean(cells, "val"))
            for split in self.field[0].splits
        ]

    def _mean(self, cells: list[Cell], split: str) -> float:
        return float(np.mean([cell.chosen.metrics[f"{split}_{self.metric}"] for cell in cells]))


def _resample(
    tables: dict[str, pd.DataFrame], units: np.ndarray, metric: str
) -> dict[str, np.ndarray]:
    """Each run's test score under one shared bootstrap of all the rows that any split tests."""
    from qksweep.stats.metrics import metrics_under, resample_counts

    parts: dict[str, list[np.ndarray]] = {run_id: [] for run_id in tables}
    for weights in resample_counts(len(units), seed=0):
        for run_id, table in tables.items():
            columns = (table[name].to_numpy() for name in ("label", "score", "predicted"))
            values = metrics_under(weights, np.searchsorted(units, table["group"]), *columns)
            parts[run_id].append(values[:, METRICS.index(metric)])
    return {run_id: np.concatenate(values) for run_id, values in parts.items()}
