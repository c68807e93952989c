"""Figures of each model's answers on the test rows. Each suits only some tasks."""

import json
import textwrap
from typing import Any

import numpy as np

from qksweep.content import grouped
from qksweep.report.figures.style import (
    GUIDE,
    SIDE_COLOURS,
    Drawn,
    grid,
    in_panels,
    legend_beside,
    rows_of_lines,
)
from qksweep.report.figures.subject import Subject, with_scale
from qksweep.tasks import BINARY, REGRESSION
from qksweep.tracking.record import DETAILS

MOST_COUNTS = 10  # with more classes, a confusion matrix has only its colours
LONGEST_NAME = 10


def roc_and_pr(subject: Subject) -> Drawn | None:
    if subject.task is not BINARY or not subject.widest:
        return None
    from sklearn.metrics import precision_recall_curve, roc_curve  # it is slow to import

    same_rows = grouped(subject.widest, lambda tuning: tuning.chosen.tags["test_hash"])
    rows = [own for tunings in same_rows.values() for own in in_panels(tunings)]
    figure, panels = rows_of_lines(len(rows), 2)
    for own, (roc, pr) in zip(rows, panels, strict=True):
        for tuning in own:
            table = subject.study.predictions(tuning.chosen)
            style = subject.look(tuning.label) | {"markevery": 0.3, "lw": 1.1}
            false, true, _ = roc_curve(table["label"], table["score"])
            roc.plot(false, true, **style, label=with_scale(tuning))
            precision, recall, _ = precision_recall_curve(table["label"], table["score"])
            pr.step(recall, precision, where="post", **style)
        roc.plot([0, 1], [0, 1], **GUIDE, label="Chance")
        pr.axhline(table["label"].mean(), **GUIDE)
        roc.set(xlabel="False positive rate", ylabel="True positive rate")
        roc.set_title(subject.task.test_rows(own[0].chosen.metrics), loc="left")
        pr.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.03))
        legend_beside([roc, pr])
    return Drawn(
        figure,
        "ROC and precision-recall curves",
        f"On the test rows. A higher curve is better. {subject.note_on(subject.widest)}",
    )


def confusion(subject: Subject) -> Drawn | None:
    if not (subject.task.has_classes and subject.widest):
        return None
    details = json.loads(subject.study.artifact(subject.widest[0].chosen, DETAILS))
    names = [_cut(name) for name in details.get("classes", "01")]
    size = float(np.clip(1.3 + 0.22 * len(names), 1.9, 3.2))
    figure, panels = grid(len(subject.widest), int(9.7 / size), size, size)
    for axes, tuning in zip(panels, subject.widest, strict=True):
        table = subject.study.predictions(tuning.chosen)
        counts = np.zeros((len(names), len(names)), int)
        np.add.at(counts, (table["label"], table["predicted"]), 1)
        _matrix(axes, counts, names)
        axes.set_title(textwrap.fill(with_scale(tuning), int(12 * size)), fontsize=8)
    figure.supxlabel("Predicted class", fontsize=9)
    figure.supylabel("True class", fontsize=9)
    return Drawn(
        figure,
        "Which classes are confused",
        "How many test rows of each true class got each prediction. The shade is their share of "
        f"the true class. {subject.note_on(subject.widest)}",
    )


def _matrix(axes: Any, counts: np.ndarray, names: list[str]) -> None:
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set(xticks=[], yticks=[])
    if len(names) > MOST_COUNTS:
        return
    for (i, j), count in np.ndenumerate(counts):
        colour, size = "white" if shares[i, j] > 0.6 else "black", 8 if len(names) < 5 else 6
        if count or len(names) < 5:
            axes.text(j, i, f"{count:,}", ha="center", va="center", color=colour, fontsize=size)
    turned = {"rotation": 45, "ha": "right"} if max(map(len, names)) > 2 else {}
    axes.set_xticks(range(len(names)), names, fontsize=7, rotation_mode="anchor", **turned)
    axes.set_yticks(range(len(names)), names, fontsize=7)


def _cut(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 4]}…{name[-3:]}"


def predicted_against_true(subject: Subject) -> Drawn | None:
    if subject.task is not REGRESSION or not subject.widest:
        return None
    columns = 4
    figure, panels = grid(len(subject.widest), columns, 2.2, 2.3, sharex=True, sharey=True)
    for number, (axes, tuning) in enumerate(zip(panels, subject.widest, strict=True)):
        table = subject.study.predictions(tuning.chosen)
        colour, ends = SIDE_COLOURS[tuning.quantum], [table["label"].min(), table["label"].max()]
        axes.plot(table["label"], table["predicted"], "o", color=colour, mew=0, ms=3, alpha=0.6)
        axes.plot(ends, ends, **GUIDE)
        axes.set_title(textwrap.fill(with_scale(tuning), 26), fontsize=8)
        axes.locator_params(nbins=3)
        if number % columns == 0:
            axes.set_ylabel("Predicted")
        if number >= len(panels) - columns:
            axes.set_xlabel("True")
            axes.tick_params(labelbottom=True)
    return Drawn(
        figure,
        "Predicted against true values",
        "One mark for each test row. A perfect model would lie on the dotted line, and quantum "
        f"models are blue. {subject.note_on(subject.widest)}",
    )
