"""Tables across seeds: how much a score varies, and how the best scale moves with size."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from qksweep.content import grouped
from qksweep.errors import InputError
from qksweep.stats.paired import mean_interval
from qksweep.tables import notes
from qksweep.tables.frames import Row, as_frame, pooled_row, title
from qksweep.tables.sealing import require_open
from qksweep.tables.study import Study
from qksweep.tables.tuning import SEEDS, Tuning, labels_of, tunings_of
from qksweep.tasks import METRICS

USABLE_LOSS = 0.02


def seeds(
    study: str | None = None, metric: str | None = None, tuned: Sequence[str] = (), **filters: Any
) -> pd.DataFrame:
    """Each model's test score across seeds, with its scale chosen inside each seed."""
    return seeds_table(Study.load(study, filters, tuned, metric=metric), metric)


def seeds_table(study: Study, metric: str | None) -> pd.DataFrame:
    rows, remarks, shown = [], list(notes.about_study(study)), ["label", "n_seeds", "n_folds"]
    for records in study.contexts():
        tunings = tunings_of(records, metric, study.tuned)
        remarks += notes.about_tunings(tunings, study.several)
        require_open(study, (tuning.chosen for tuning in tunings))
        name = f"test_{tunings[0].metric}"
        shown += [name, f"{name}_std", "bootstrap"]
        for group in grouped(tunings, _sizes).values():
            heading = title([tuning.chosen for tuning in group])
            for label, members in grouped(group, lambda tuning: tuning.label).items():
                rows.append({"group": heading, "label": label} | _across_seeds(members, name))
    shares = [f"variance_share_{key.removeprefix('seeds.')}" for key in SEEDS]
    return as_frame(rows, [*shown, "scale_wins", *shares], remarks)


def _sizes(tuning: Tuning) -> tuple:
    return tuple(map(tuning.chosen.params.get, ("inputs", "train_rows", "test_rows", "balance")))


def _across_seeds(tunings: list[Tuning], name: str) -> Row:
    chosen = [tuning.chosen for tuning in tunings]
    scores = {tuning: tuning.chosen.metrics[name] for tuning in tunings}
    # The folds of one seed share their training rows, so together they are one measurement.
    folds = grouped(tunings, lambda tuning: _others(tuning, "fold")).values()
    means = np.array([np.mean([scores[tuning] for tuning in each]) for each in folds])
    mean, spread, low, high = mean_interval(means)
    row_sets = {frozenset(tuning.chosen.rows for tuning in each) for each in folds}
    if len(set(means)) == 1 and len(row_sets) == 1:
        spread = low = high = np.nan  # these seeds changed nothing, so they show nothing
    row: Row = {"n_seeds": len(folds), "metric": name}
    row |= {name: mean, f"{name}_std": spread, "bootstrap": mean}
    metric = METRICS[tunings[0].metric]
    low, high = np.clip([low, high], metric.lowest, metric.highest)
    row |= {f"{name}_ci_low": low, f"{name}_ci_high": high}
    if "fold" in chosen[0].params:
        row["n_folds"] = max(map(len, folds))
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


def _others(tuning: Tuning, key: str) -> tuple:
    return tuple(seed for name, seed in zip(SEEDS, tuning.seeds, strict=True) if name != key)


def _variance_by_seed(scores: dict[Tuning, float]) -> Iterator[tuple[str, float]]:
    """For each kind of seed, the pooled variance among runs that differ in that seed alone."""
    for key in (key for key in SEEDS if key != "fold"):
        alike = grouped(scores, partial(_others, key=key)).values()
        sets = [[scores[tuning] for tuning in tunings] for tunings in alike]
        if freedom := sum(len(values) - 1 for values in sets):
            squares = sum(np.var(values) * len(values) for values in sets)
            yield key.removeprefix("seeds."), float(squares / freedom)


def scaling(
    study: str | None = None, metric: str | None = None, tuned: Sequence[str] = (), **filters: Any
) -> pd.DataFrame:
    """The exponent a in scale ∝ features^a, for the best scale and for the largest usable one."""
    table = scaling_table(Study.load(study, filters, tuned, metric=metric), metric)
    if table.empty:
        raise InputError(
            "scaling needs a model at three or more values of both features and scale. "
            "+experiment=bandwidth_scaling is such a sweep."
        )
    return table


def scaling_table(study: Study, metric: str | None) -> pd.DataFrame:
    rows, remarks = [], list(notes.about_study(study))
    for records in study.contexts():
        tunings = tunings_of(records, metric, study.tuned)
        remarks += notes.about_tunings(tunings, study.several)
        for label, members in families(tunings).items():
            if fit := fit_scaling(members):
                used = [run for tuning in members for run in tuning.runs]
                rows.append({"group": title(records), "label": label} | fit | pooled_row(used))
    return as_frame(rows, ["label", "n_seeds", "best_exponent", "usable_exponent"], remarks)


def families(tunings: list[Tuning]) -> dict[str, list[Tuning]]:
    """Tunings by a label that leaves the number of features out."""
    models = list(dict.fromkeys(tuning.model for tuning in tunings))
    labels = labels_of(models, without=("features", "circuit"))
    return grouped(tunings, lambda tuning: labels[tuning.model])


def fit_scaling(tunings: list[Tuning]) -> Row:
    """One slope for each seed, and the interval of their mean."""
    tuned = [
        tuning
        for tuning in tunings
        if len(tuning.scales) > 2 and "features" in tuning.chosen.params
    ]
    by_seed = grouped(tuned, lambda tuning: tuning.seeds).values()
    series = [sizes for sizes in by_seed if len(sizes) > 2]
    if not series:
        return {}
    row: Row = {}
    for name, pick in (("best", best_scale), ("usable", largest_usable_scale)):
        slopes = [_exponent(sizes, pick) for sizes in series]
        mean, _, low, high = mean_interval(np.array(slopes))
        key = f"{name}_exponent"
        row |= {"n_seeds": len(series), key: mean, f"{key}_ci_low": low, f"{key}_ci_high": high}
    return row


def _exponent(tunings: list[Tuning], pick: Callable[[Tuning], float]) -> float:
    features = [tuning.chosen.params["features"] for tuning in tunings]
    scales = [pick(tuning) for tuning in tunings]
    return float(np.polyfit(np.log(features), np.log(scales), 1)[0])


def best_scale(tuning: Tuning) -> float:
    return float(tuning.chosen.params["scale"])


def largest_usable_scale(tuning: Tuning) -> float:
    """Where, above the best scale, the validation score has fallen by USABLE_LOSS.

    The best scale lies anywhere on a plateau. Its upper end is much better defined.
    """
    curve = [
        (np.log(scale), tuning.validation(run))
        for scale, run in tuning.curve.items()
        if scale >= best_scale(tuning)
    ]
    floor = curve[0][1] - USABLE_LOSS * tuning.unit
    last = max(i for i, (_, score) in enumerate(curve) if score >= floor)
    (x0, y0), (x1, y1) = curve[last], curve[min(last + 1, len(curve) - 1)]
    return float(np.exp(np.interp(floor, [y1, y0], [x1, x0])))
