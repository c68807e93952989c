"""Could hardware measure a kernel, and is it quantum at all?"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from qksweep.content import grouped
from qksweep.errors import InputError
from qksweep.pricing import FREE_PLAN_SECONDS, qpu_seconds
from qksweep.stats.kernels import correlation, effective_rank, spectrum
from qksweep.tables import notes
from qksweep.tables.frames import Row, as_frame, pooled_row, title
from qksweep.tables.likeness import ClassicalKernels
from qksweep.tables.sealing import require_open
from qksweep.tables.study import Study
from qksweep.tables.tuning import Tuning, tunings_of
from qksweep.tasks import METRICS
from qksweep.tracking.record import Record
from qksweep.verdict.conditions import Conditions, conditions_of, name_of
from qksweep.verdict.feasibility_words import sentences
from qksweep.verdict.field import Entrant, split_of
from qksweep.verdict.pair import difference_columns
from qksweep.verdict.scores import Scoreboard, Side

LEADING_EIGENVALUES = 30
VAL_ROWS = 4  # on a device, where nothing is left to tune

_SHOWN = (
    *("label", "condition", "scale", "val", "test", "qpu_seconds", "fewest_shots", "free_plan"),
    *("surrogate_correlation", "geometric_difference", "effective_rank"),
)


def feasibility(
    study: str | None = None, metric: str | None = None, margin: float | None = None, **filters: Any
) -> pd.DataFrame:
    """Each fidelity kernel under shots and device noise, and beside its classical stand-in.

    The row with `primary` is the exact kernel's, and holds the answer for its map.
    """
    loaded = Study.load(study, filters, metric=metric, margin=margin)
    table = feasibility_table(loaded, metric, margin)
    if table.empty:
        raise InputError(
            "feasibility needs a qsvm that ran exactly, and also with shots, with noise or beside "
            "surrogate_svm, on the same seeds and at the same scales and C. Run qksweep "
            "+experiment=feasibility."
        )
    return table


def feasibility_table(study: Study, metric: str | None, margin: float | None) -> pd.DataFrame:
    rows, shown, remarks, answers = [], [], list(notes.about_study(study)), []
    for records in study.contexts():
        tunings = tunings_of(records, metric, study.tuned)
        named = partial(notes.naming, records[0], study.several)
        remarks += named(note for each in conditions_of(tunings) for note in each.left_out)
        for answer in answers_of(study, tunings, margin):
            rows += answer
            answers += named([answer[0]["conclusion"]])
        name = tunings[0].metric
        shown += [f"{key}_{name}" if key in ("val", "test") else key for key in _SHOWN]
    return as_frame(rows, shown, [*remarks, *answers])


def answers_of(study: Study, tunings: list[Tuning], margin: float | None) -> list[list[Row]]:
    """The rows of each map in one context. The first is the exact kernel's."""
    kernels = [each for each in conditions_of(tunings) if each.others]
    used = (each for kernel in kernels for own in (kernel.exact, *kernel.others) for each in own)
    require_open(study, (each.chosen for each in used))
    peers = grouped(tunings, lambda each: _place(each.chosen))
    margin = margin_of(tunings, margin)
    return [list(_rows(study, kernel, peers, margin, len(kernels))) for kernel in kernels]


def margin_of(tunings: list[Tuning], asked: float | None) -> float:
    return METRICS[tunings[0].metric].margin(asked, (each.chosen.metrics for each in tunings))


def _rows(
    study: Study, kernel: Conditions, peers: dict[tuple, list[Tuning]], margin: float, maps: int
) -> Iterator[Row]:
    metric = kernel.exact[0].metric
    exact = _row(kernel.exact)
    sampled = [
        _row(tunings) | {"shots": shots, "qpu_seconds": _price(tunings, shots)}
        for shots, tunings in kernel.sampled.items()
    ]
    on_devices = list(map(_row, kernel.on_devices.values()))
    surrogate = [_row(kernel.surrogates)] if kernel.surrogates else []

    def suffices(row: Row) -> bool:
        return bool(
            METRICS[metric].sign * (exact[f"val_{metric}"] - row[f"val_{metric}"]) <= margin
        )

    # A lucky count below one that fails is not enough.
    if sufficient := list(takewhile(suffices, reversed(sampled))):
        seconds = sufficient[-1]["qpu_seconds"]
        exact |= {"fewest_shots": sufficient[-1]["shots"], "fewest_shots_seconds": seconds}
        exact["free_plan"] = seconds <= FREE_PLAN_SECONDS
    exact |= _likeness(study, kernel, peers) | _evidence(study, kernel, maps)
    exact |= {"label": kernel.label, "primary": True}
    exact["conclusion"] = sentences(exact, sampled, on_devices, surrogate, metric, margin)
    group = title([each.chosen for own in (kernel.exact, *kernel.others) for each in own])
    for row in (exact, *sampled, *on_devices, *surrogate):
        yield {"group": group, "label": kernel.label} | row


def _row(tunings: list[Tuning]) -> Row:
    """Means over the replicates. `scale` is the one that most of them chose."""
    runs = [each.chosen for each in tunings]
    scales = Counter(sorted(run.params["scale"] for run in runs))
    row = pooled_row(runs) | {"scale": scales.most_common(1)[0][0], "primary": False}
    for name in (f"{split}_{tunings[0].metric}" for split in ("val", "test")):
        row[name] = float(np.mean([run.metrics[name] for run in runs]))
    return {"condition": name_of(tunings[0])} | row


def _likeness(study: Study, kernel: Conditions, peers: dict[tuple, list[Tuning]]) -> Row:
    runs = [each.chosen for each in kernel.exact]
    stored = [study.kernel(run) for run in runs]
    spectra = [spectrum(K) for K in stored]
    leading = min(LEADING_EIGENVALUES, *map(len, spectra))
    row: Row = {
        "effective_rank": float(np.mean([effective_rank(each) for each in spectra])),
        "spectrum": np.mean([each[:leading] for each in spectra], axis=0).tolist(),
    }
    if twins := [study.kernel(each.chosen) for each in kernel.surrogates]:
        row["surrogate_correlation"] = float(np.mean(list(map(correlation, stored, twins))))
    near = [ClassicalKernels(study, peers[_place(run)]).nearest_to(run) for run in runs]
    for key in ("geometric_difference", "geometric_difference_limit"):
        if all(key in each for each in near):
            row[key] = float(np.mean([each[key] for each in near]))
    return row


def _evidence(study: Study, kernel: Conditions, maps: int) -> Row:
    """Whether the exact kernel is shown to beat a constant guess, and by how much its surrogate."""
    entrants = [
        Entrant(kernel.label, grouped(tunings, lambda each: split_of(each.chosen)))
        for tunings in filter(None, (kernel.exact, kernel.surrogates))
    ]
    board, (exact, *twins) = Scoreboard(study, entrants), (Side.of([each]) for each in entrants)
    row: Row = {"beats_guess": board.paired(exact, exact).informative}
    if twins:
        paired = board.paired(exact, twins[0], maps)
        row |= difference_columns(paired) | {"beats_surrogate": paired.difference.low > 0}
    return row


def _price(tunings: list[Tuning], shots: int) -> float:
    """As `backend=ibm` plans a run: distinct rows, of which any may be a support vector."""

    def seconds(metrics: dict[str, float]) -> float:
        train = metrics.get("distinct_train_rows", metrics["train_size"])
        test = metrics["test_size"]
        unseen = (test + VAL_ROWS) * metrics.get("new_test_rows", test) / test
        return sum(qpu_seconds(round(n), shots) for n in (train * (train - 1) / 2, unseen * train))

    return float(round(np.mean([seconds(each.chosen.metrics) for each in tunings])))


def _place(run: Record) -> tuple:
    return run.rows, run.params.get("features")
