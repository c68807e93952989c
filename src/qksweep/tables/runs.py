"""The tables whose rows are single runs."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from qksweep.content import grouped
from qksweep.errors import unknown
from qksweep.spec.text import param_text
from qksweep.tables import notes
from qksweep.tables.frames import Row, as_frame, data_title, distinct, run_row, title
from qksweep.tables.likeness import ClassicalKernels
from qksweep.tables.sealing import require_open
from qksweep.tables.seen import about_test_rows
from qksweep.tables.study import Study
from qksweep.tables.tuning import SEEDS, Tuning, metric_for, tuned_values, tunings_of
from qksweep.tasks import METRICS
from qksweep.tracking.record import INNER_FOLDS, Record


def runs(
    study: str | None = None, metric: str | None = None, show: Sequence[str] = (), **filters: Any
) -> pd.DataFrame:
    """Every run, failed and unfinished ones too, oldest first."""
    loaded = Study.load(study, filters, strict=True)
    table = runs_table(loaded.everything[::-1], metric, show)
    table.attrs["notes"] = about_test_rows(loaded)
    return table


def runs_table(
    records: list[Record], metric: str | None = None, show: Sequence[str] = ()
) -> pd.DataFrame:
    rows = [run_row(r) | {"status": r.status, "error": r.tags.get("error")} for r in records]
    for row, record in zip(rows, records, strict=True):
        row["group"] = f"data {data_title(row)}"
        if record.seal:
            row["seal"] = record.seal
    shown = ["run_id", "status", "seal", "name", "seed", "offdiag_mean"]
    kinds = grouped(records, lambda run: (run.meaning.task, run.meaning.metric)).values()
    shown += [f"val_{metric_for(alike, metric)}" for alike in kinds]
    return as_frame(rows, [*shown, *_checked(show, records), "kernel_flag", "error"], [])


def ablation(
    study: str | None = None,
    metric: str | None = None,
    show: Sequence[str] = (),
    by: Sequence[str] = (),
    tuned: Sequence[str] = (),
    **filters: Any,
) -> pd.DataFrame:
    """Every scale of every model. Test scores stand only at the chosen scale and at 1."""
    loaded = Study.load(study, filters, tuned, metric=metric)
    return tuning_table(loaded, metric, show, by, every_scale=True)


def benchmark(
    study: str | None = None,
    metric: str | None = None,
    show: Sequence[str] = (),
    by: Sequence[str] = (),
    tuned: Sequence[str] = (),
    **filters: Any,
) -> pd.DataFrame:
    """Test scores of every model at its chosen scale and at 1, grouped by the rows scored."""
    loaded = Study.load(study, filters, tuned, metric=metric)
    return tuning_table(loaded, metric, show, by, every_scale=False)


def tuning_table(
    study: Study,
    metric: str | None,
    show: Sequence[str],
    by: Sequence[str],
    every_scale: bool,
    with_geometry: bool = True,
) -> pd.DataFrame:
    rows: list[Row] = []
    headings: set[str] = set()
    remarks, metrics = list(notes.about_study(study)), []
    by = _checked(by, study.finished)
    for records in study.contexts():
        tunings = tunings_of(records, metric, study.tuned)
        remarks += notes.about_tunings(tunings, study.several)
        metrics.append(tunings[0].metric)
        if not every_scale:
            require_open(study, (tuning.chosen for tuning in tunings))

        def group_of(tuning: Tuning) -> tuple:
            return tuning.chosen.rows, *(param_text(tuning.chosen.params.get(key)) for key in by)

        for group in grouped(tunings, group_of).values():
            heading = title([run for tuning in group for run in tuning.runs], by)
            if heading in headings:  # the same words, but other rows
                heading = heading.replace("\n", f", split {group[0].chosen.rows[0][:8]}\n")
            headings.add(heading)
            seeds = _telling_seeds(group)
            widths = grouped(group, lambda tuning: tuning.chosen.params.get("features"))
            classical = {width: ClassicalKernels(study, peers) for width, peers in widths.items()}
            for tuning in group:
                shared = {"group": heading, "seeds": seeds[tuning]}
                kernels = classical[tuning.chosen.params.get("features")]
                rival = kernels.correlation_with(tuning.chosen)
                if with_geometry:  # this takes most of a table's time
                    rival |= kernels.nearest_to(tuning.chosen)
                rows += [shared | row for row in _tuning_rows(tuning, rival, every_scale)]
    tuned = dict.fromkeys(key for run in study.finished for key in tuned_values(run, study.tuned))
    tried = [candidate for run in study.finished for candidate in run.candidates]
    varied = [k for k in tuned if len(distinct(tried, k)) > 1]
    shown = ["label", "seeds", "scale", *varied, "choice"]
    shown += ["offdiag_mean"] if every_scale else []
    shown += [f"{kind}_{m}" for kind in ("inner", "val") for m in metrics if every_scale]
    shown += [f"{split}_{m}" for split in ("test", "cv") for m in metrics]
    shown += ["rbf_correlation", "kernel_rmse", *_checked(show, study.finished)]
    return as_frame(rows, [*shown, "kernel_flag", "run_id"], remarks)


def _telling_seeds(group: list[Tuning]) -> dict[Tuning, str | None]:
    """For each tuning, the seeds that tell it from the same model's others on the same rows."""
    texts = {}
    for twins in grouped(group, lambda tuning: tuning.label).values():
        differing = [i for i in range(len(SEEDS)) if len({each.seeds[i] for each in twins}) > 1]
        for each in twins:
            words = [f"{SEEDS[i].removeprefix('seeds.')}={each.seeds[i]}" for i in differing]
            texts[each] = " ".join(words) or None
    return texts


def _tuning_rows(tuning: Tuning, likeness: Row, every_scale: bool) -> Iterator[Row]:
    winner = tuned_values(tuning.chosen, tuning.tuned)
    for run in tuning.tried:
        chosen = tuned_values(run, tuning.tuned) == winner
        row = {"label": tuning.label} | run_row(run)
        if run not in tuning.runs:  # it was tried inside one, on the inner folds
            apart = "inner_" if run.tags["validation"] == "inner folds" else "val_"
            row = {key: x for key, x in row.items() if not (key in run.metrics and apart in key)}
        if chosen:
            row |= run_row(tuning.chosen) | likeness
        row |= {"chosen": chosen, "edge": chosen and tuning.at_edge}
        if INNER_FOLDS in run.curves:
            row[INNER_FOLDS] = run.curves[INNER_FOLDS]
        row["settings_tried"] = len(tuning.tried)
        if chosen and len(tuning.tried) > 1:
            row["choice"] = "chosen (edge)" if tuning.at_edge else "chosen"
        elif chosen and tuning.scales:
            row["choice"] = "untuned"
        if chosen or (run.params.get("scale") == 1 and run in tuning.runs and not run.sealed):
            yield row
        elif every_scale:
            scores = tuple(f"test_{name}" for name in METRICS)
            yield row | {key: None for key in run.metrics if key.startswith(scores)}


def _checked(names: Sequence[str], records: list[Record]) -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    known = {"geometric_difference", "geometric_difference_limit", "nearest_classical"}
    known = known.union(*(r.params for r in records), *(r.metrics for r in records))
    for name in set(names) - known:
        raise unknown("setting or metric", name, sorted(k for k in known if "_ci_" not in k))
    return names
