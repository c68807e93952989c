"""The tables whose rows are single runs."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from qksweep.errors import unknown
from qksweep.query import notes
from qksweep.query.frames import Row, as_frame, distinct, run_row, title
from qksweep.query.study import SEEDS, Cell, Study, cells_of, grouped, metric_for, rows_of
from qksweep.stats.kernels import RIDGE, correlation, geometric_difference
from qksweep.tracking.record import TUNED, Record, param_text


def runs(
    study: str | None = None, metric: str | None = None, show: Sequence[str] = (), **filters: Any
) -> pd.DataFrame:
    """Every run, failed and unfinished ones too, oldest first."""
    records = Study.load(study, filters, strict=True).everything[::-1]
    rows = [run_row(r) | {"status": r.status, "error": r.tags.get("error")} for r in records]
    for row in rows:
        row["group"] = f"data {row.get('data')}{' (synthetic)' * bool(row['synthetic'])}"
    shown = [
        "run_id",
        "status",
        "name",
        "seed",
        "offdiag_mean",
        f"val_{metric_for(records, metric)}",
    ]
    return as_frame(rows, [*shown, *_checked(show, records), "kernel_flag", "error"], [])


def ablation(
    study: str | None = None,
    metric: str | None = None,
    show: Sequence[str] = (),
    by: Sequence[str] = (),
    **filters: Any,
) -> pd.DataFrame:
    """Every scale of every model. Test scores stand only at the chosen scale and at 1."""
    return tuning_table(Study.load(study, filters), metric, show, by, every_scale=True)


def benchmark(
    study: str | None = None,
    metric: str | None = None,
    show: Sequence[str] = (),
    by: Sequence[str] = (),
    **filters: Any,
) -> pd.DataFrame:
    """Test scores of every model at its chosen scale and at 1, grouped by the rows scored."""
    return tuning_table(Study.load(study, filters), metric, show, by, every_scale=False)


def tuning_table(
    study: Study, metric: str | None, show: Sequence[str], by: Sequence[str], every_scale: bool
) -> pd.DataFrame:
    rows: list[Row] = []
    headings: set[str] = set()
    remarks, metrics = list(notes.about_study(study)), []
    by = _checked(by, study.finished)
    for records in study.contexts():
        cells = cells_of(records, metric)
        remarks += notes.about_cells(cells)
        metrics.append(cells[0].metric)

        def group_of(cell: Cell) -> tuple:
            return rows_of(cell.chosen), *(param_text(cell.chosen.params.get(key)) for key in by)

        for group in grouped(cells, group_of).values():
            heading = title([run for cell in group for run in cell.runs], by)
            if heading in headings:  # the same words, but other rows
                heading = heading.replace("\n", f", split {rows_of(group[0].chosen)[0][:8]}\n")
            headings.add(heading)
            for cell in group:
                shared = {"group": heading, "seeds": _own_seeds(cell, group)}
                rival = _against_rbf(study, cell, group)
                rows += [shared | row for row in _cell_rows(cell, rival, every_scale)]
    varied = [k for k in TUNED[1:] if len(distinct(study.finished, k)) > 1]
    shown = ["label", "seeds", "scale", *varied, "choice"]
    shown += ["offdiag_mean", *(f"val_{m}" for m in metrics)] if every_scale else []
    shown += [f"{split}_{m}" for split in ("test", "cv") for m in metrics]
    shown += ["rbf_correlation", "kernel_rmse", *_checked(show, study.finished)]
    return as_frame(rows, [*shown, "kernel_flag", "run_id"], remarks)


def _own_seeds(cell: Cell, peers: list[Cell]) -> str | None:
    """The seeds that tell this cell from the same model's others on the same rows."""
    twins = zip(SEEDS, *(peer.seeds for peer in peers if peer.label == cell.label), strict=True)
    differing = [key for key, *values in twins if len(set(values)) > 1]
    return (
        " ".join(f"{k.removeprefix('seeds.')}={cell.chosen.params.get(k)}" for k in differing)
        or None
    )


def _cell_rows(cell: Cell, against_rbf: Row, every_scale: bool) -> Iterator[Row]:
    for run in cell.runs:
        chosen = run is cell.chosen
        tested = chosen or run.params.get("scale") == 1
        row = {"label": cell.label} | run_row(run) | (against_rbf if chosen else {})
        row |= {"chosen": chosen, "edge": chosen and cell.at_edge, "settings_tried": len(cell.runs)}
        if chosen and len(cell.runs) > 1:
            row["choice"] = "chosen (edge)" if cell.at_edge else "chosen"
        elif chosen and cell.scales:
            row["choice"] = "untuned"
        if tested:
            yield row
        elif every_scale:
            hidden = [key for key in run.metrics if key.startswith("test_")]
            yield row | dict.fromkeys(set(hidden) - {"test_size", "test_positive_rate"})


def _against_rbf(study: Study, cell: Cell, peers: list[Cell]) -> Row:
    """How a quantum kernel relates to the tuned RBF kernel on the same rows and features."""
    run = cell.chosen
    rivals = [
        peer.chosen
        for peer in peers
        if peer.chosen.params["model"] == "rbf_svm"
        and len(peer.scales) > 1
        and peer.chosen.params.get("features") == run.params.get("features")
    ]
    if not (rivals and "map" in run.params and "offdiag_mean" in run.metrics):
        return {}
    quantum, classical = study.kernel(run), study.kernel(rivals[0])
    return {
        "rbf_correlation": correlation(quantum, classical),
        "geometric_difference": geometric_difference(classical, quantum),
        "geometric_difference_limit": len(quantum) ** 0.5,
        "geometric_difference_ridge": RIDGE,
        "rbf_run_id": rivals[0].run_id,
    }


def _checked(names: Sequence[str], records: list[Record]) -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    known = {"geometric_difference", "geometric_difference_limit"}
    known = known.union(*(r.params for r in records), *(r.metrics for r in records))
    for name in set(names) - known:
        raise unknown("setting or metric", name, sorted(k for k in known if "_ci_" not in k))
    return names
