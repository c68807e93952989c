"""Figures of each model's answers on the test rows. Each suits only some tasks."""

import json
import textwrap
from typing import Any

import numpy as np

from qksweep.report.figures.style import GREY, Drawn, Subject, grid, legend_below, with_scale
from qksweep.tasks import BINARY, REGRESSION
from qksweep.tracking.record import DETAILS

MOST_COUNTS = 10  # with more classes, a confusion matrix has only its colours
LONGEST_NAME = 10


def roc_and_pr(subject: Subject) -> Drawn:
    from sklearn.metrics import precision_recall_curve, roc_curve

    if subject.task is not BINARY:
        return None
    figure, (roc, pr) = grid(2, 2, 3.5, 3.2)
    for tuning in subject.panels:
        table = subject.study.predictions(tuning.chosen)
        style = subject.look(tuning.label) | {"marker": ""}
        roc.plot(
            *roc_curve(table["label"], table["score"])[:2],
            **style,
            lw=1.1,
            label=with_scale(tuning),
        )
        precision, recall, _ = precision_recall_curve(table["label"], table["score"])
        pr.step(recall, precision, where="post", **style, lw=1.1)
    roc.plot([0, 1], [0, 1], ":", color=GREY, lw=1)
    pr.axhline(table["label"].mean(), linestyle=":", color=GREY, lw=1)
    roc.set(xlabel="False positive rate", ylabel="True positive rate")
    pr.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.03))
    legend_below(figure)
    return (
        figure,
        f"ROC and precision-recall curves on the test rows; dotted is chance. {subject.seed_note}",
    )


def confusion(subject: Subject) -> Drawn:
    if not subject.task.has_classes:
        return None
    details = json.loads(subject.study.artifact(subject.panels[0].chosen, DETAILS))
    names = [_cut(name) for name in details.get("classes", "01")]
    size = float(np.clip(1.1 + 0.22 * len(names), 1.7, 3.2))
    figure, panels = grid(len(subject.panels), min(int(9.7 / size), 5), size, size + 0.3)
    for axes, tuning in zip(panels, subject.panels, strict=True):
        table = subject.study.predictions(tuning.chosen)
        counts = np.zeros((len(names), len(names)), int)
        np.add.at(counts, (table["label"], table["predicted"]), 1)
        _matrix(axes, counts, names)
        axes.set_title(textwrap.fill(with_scale(tuning), int(10 * size)), fontsize=8)
    return figure, (
        "How many test rows of each true class got each call. The shade is their share of the "
        f"true class. {subject.seed_note}"
    )


def _matrix(axes: Any, counts: np.ndarray, names: list[str]) -> None:
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="Predicted", ylabel="True", xticks=[], yticks=[])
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


def predicted_against_true(subject: Subject) -> Drawn:
    if subject.task is not REGRESSION:
        return None
    columns = 4
    figure, panels = grid(len(subject.panels), columns, 2.2, 2.3, sharex=True, sharey=True)
    for number, (axes, tuning) in enumerate(zip(panels, subject.panels, strict=True)):
        table = subject.study.predictions(tuning.chosen)
        style = subject.look(tuning.label) | {"linestyle": "none", "mew": 0, "ms": 3}
        axes.plot(table["label"], table["predicted"], **style, alpha=0.6)
        axes.plot(*[[table["label"].min(), table["label"].max()]] * 2, ":", color=GREY, lw=1)
        axes.set_title(textwrap.fill(with_scale(tuning), 26), fontsize=8)
        axes.locator_params(nbins=3)
        if number % columns == 0:
            axes.set_ylabel("Predicted")
        if number >= len(panels) - columns:
            axes.set_xlabel("True")
            axes.tick_params(labelbottom=True)
    return figure, (
        "Each test row's prediction against its true value. A perfect model would lie on the "
        f"dotted line. {subject.seed_note}"
    )
