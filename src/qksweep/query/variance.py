"""Tables across seeds: how much a score varies, and how the best scale moves with size."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from qksweep.errors import InputError
from qksweep.query import notes
from qksweep.query.frames import Row, as_frame, pooled_row, title
from qksweep.query.study import SEEDS, Cell, Study, cells_of, grouped, labels_of, variant_of
from qksweep.stats.paired import mean_interval

USABLE_LOSS = 0.02


def seeds(study: str | None = None, metric: str | None = None, **filters: Any) -> pd.DataFrame:
    """Each model's test score across seeds, with its scale chosen inside each seed."""
    return seeds_table(Study.load(study, filters), metric)


def seeds_table(study: Study, metric: str | None) -> pd.DataFrame:
    rows, remarks, shown = [], list(notes.about_study(study)), ["label", "n_seeds"]
    for records in study.contexts():
        cells = cells_of(records, metric)
        remarks += notes.about_cells(cells)
        name = f"test_{cells[0].metric}"
        shown += [name, f"{name}_std", "bootstrap"]
        for group in grouped(cells, _sizes).values():
            heading = title([cell.chosen for cell in group])
            for label, members in grouped(group, lambda cell: cell.label).items():
                rows.append({"group": heading, "label": label} | _across_seeds(members, name))
    shares = [f"variance_share_{key.removeprefix('seeds.')}" for key in SEEDS]
    return as_frame(rows, [*shown, "scale_wins", *shares], remarks)


def _sizes(cell: Cell) -> tuple:
    return tuple(map(cell.chosen.params.get, ("inputs", "train_rows", "test_rows", "balance")))


def _across_seeds(cells: list[Cell], name: str) -> Row:
    chosen = [cell.chosen for cell in cells]
    scores = {cell: cell.chosen.metrics[name] for cell in cells}
    mean, spread, low, high = mean_interval(np.array(list(scores.values())))
    row = {"n_seeds": len(cells), name: mean, f"{name}_std": spread, "bootstrap": mean}
    row |= {f"{name}_ci_low": np.clip(low, 0, 1), f"{name}_ci_high": np.clip(high, 0, 1)}
    for bound in ("_ci_low", "_ci_high"):
        row[f"bootstrap{bound}"] = float(np.mean([run.metrics[name + bound] for run in chosen]))
    wins = Counter(run.params["scale"] for run in chosen if "scale" in run.params)
    variances = dict(_variance_by_seed(scores))
    total = sum(variances.values()) or 1
    return (
        row
        | {"scale_wins": {str(scale): count for scale, count in wins.most_common()}}
        | {f"variance_{kind}": value for kind, value in variances.items()}
        | {f"variance_share_{kind}": value / total for kind, value in variances.items()}
        | pooled_row(chosen)
    )


def _variance_by_seed(scores: dict[Cell, float]) -> Iterator[tuple[str, float]]:
    """For each kind of seed, the pooled variance among runs that differ in that seed alone."""
    for i, key in enumerate(SEEDS):
        others = {cell: cell.seeds[:i] + cell.seeds[i + 1 :] for cell in scores}
        sets = [
            [scores[c] for c in cells] for cells in grouped(scores, others.__getitem__).values()
        ]
        if freedom := sum(len(values) - 1 for values in sets):
            squares = sum(np.var(values) * len(values) for values in sets)
            yield key.removeprefix("seeds."), float(squares / freedom)


def scaling(study: str | None = None, metric: str | None = None, **filters: Any) -> pd.DataFrame:
    """The exponent a in scale ∝ features^a, for the best scale and for the largest usable one."""
    table = scaling_table(Study.load(study, filters), metric)
    if table.empty:
        raise InputError(
            "scaling needs a model at three or more values of both features and scale. "
            "+experiment=bandwidth_scaling is such a sweep."
        )
    return table


def scaling_table(study: Study, metric: str | None) -> pd.DataFrame:
    rows, remarks = [], list(notes.about_study(study))
    for records in study.contexts():
        cells = cells_of(records, metric)
        remarks += notes.about_cells(cells)
        for label, members in families(cells).items():
            if fit := fit_scaling(members):
                used = [run for cell in members for run in cell.runs]
                rows.append({"group": title(records), "label": label} | fit | pooled_row(used))
    return as_frame(rows, ["label", "n_seeds", "best_exponent", "usable_exponent"], remarks)


def families(cells: list[Cell]) -> dict[str, list[Cell]]:
    """Cells by a label that leaves the number of features out."""
    labels = labels_of(list({variant_of(c.chosen): 0 for c in cells}), ("features", "circuit"))
    return grouped(cells, lambda cell: labels[variant_of(cell.chosen)])


def fit_scaling(cells: list[Cell]) -> Row:
    """One slope for each seed, and the interval of their mean."""
    tuned = [cell for cell in cells if len(cell.scales) > 2 and "features" in cell.chosen.params]
    series = [members for members in grouped(tuned, lambda c: c.seeds).values() if len(members) > 2]
    row: Row = {}
    for name, pick in (("best", best_scale), ("usable", largest_usable_scale)) if series else ():
        points = (np.log([(c.chosen.params["features"], pick(c)) for c in cs]) for cs in series)
        slopes = [np.polyfit(xy[:, 0], xy[:, 1], 1)[0] for xy in points]
        mean, _, low, high = mean_interval(np.array(slopes))
        key = f"{name}_exponent"
        row |= {"n_seeds": len(series), key: mean, f"{key}_ci_low": low, f"{key}_ci_high": high}
    return row


def best_scale(cell: Cell) -> float:
    return float(cell.chosen.params["scale"])


def largest_usable_scale(cell: Cell) -> float:
    """Where, above the best scale, the validation score has fallen by USABLE_LOSS.

    The best scale lies anywhere on a plateau. Its upper end is much better defined.
    """
    curve = [
        (np.log(scale), cell.validation(run))
        for scale, run in cell.curve.items()
        if scale >= best_scale(cell)
    ]
    floor = curve[0][1] - USABLE_LOSS
    last = max(i for i, (_, score) in enumerate(curve) if score >= floor)
    (x0, y0), (x1, y1) = curve[last], curve[min(last + 1, len(curve) - 1)]
    return float(np.exp(np.interp(floor, [y1, y0], [x1, x0])))
