"""The figure that shows the answer."""

import textwrap
from typing import Any

from matplotlib.figure import Figure

from qksweep.content import grouped
from qksweep.report.figures.style import COLOURS, GREY, Drawn
from qksweep.tables.frames import Row
from qksweep.tasks import METRICS


def differences(rows: list[Row]) -> Drawn:
    """From the rows of `compare`. One verdict is shown with the pairs of models behind it."""
    verdicts = [row for row in rows if row["primary"]]
    # An error is in the units of its own data set, so it shares no axis with another.
    panels = list(grouped(verdicts, lambda row: (row["metric"], row["margin"])).values())
    caption = (
        "Each dot is a difference in test score, and its line is the 95% interval. The grey band "
        "holds differences too small to matter. The word beside a line is its verdict, which also "
        "depends on whether both sides were tuned alike."
    )
    if len(verdicts) == 1 and len(rows) > 1:
        panels.append(rows[:-1])
        caption += " The upper panel is the answer, and the lower takes one model at a time."
    heights = [len(own) + 1 for own in panels]
    figure = Figure((9, 0.7 * len(panels) + 0.22 * sum(heights)), layout="constrained")
    all_axes = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, own in zip(all_axes, panels, strict=True):
        _panel(axes, own)
        names = [row["case"] if len(verdicts) > 1 else _pair(row) for row in own]
        axes.set_yticks(range(len(own)), [textwrap.fill(name, 64) for name in names])
    return Drawn(figure, "Quantum minus classical", caption)


def _pair(row: Row) -> str:
    return f"{row['quantum']} − {row['rival']}"


def _panel(axes: Any, rows: list[Row]) -> None:
    metric, margin = METRICS[rows[0]["metric"].removeprefix("test_")], rows[0]["margin"]
    axes.axvspan(-margin, margin, color=GREY, alpha=0.15, lw=0)
    axes.axvline(0, color="black", lw=0.8)
    for y, row in enumerate(rows):
        colour, weight = (COLOURS[1], 2.6) if row["primary"] else (COLOURS[0], 1.3)
        axes.hlines(y, row["difference_ci_low"], row["difference_ci_high"], colour, lw=weight)
        axes.plot(row["difference"], y, "o", color=colour, ms=2 + 2 * weight)
        axes.text(1.01, y, row["verdict"], transform=axes.get_yaxis_transform(), va="center")
    reach = max(map(abs, axes.get_xlim()))
    axes.set(xlim=(-reach, reach), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlabel(f"Quantum minus classical, in test {metric.title}")
    axes.locator_params("x", nbins=6)
    left, right = ("Quantum", "Classical") if metric.is_error else ("Classical", "Quantum")
    axes.set_title(f"← {left} is better", loc="left")
    axes.set_title(f"{right} is better →", loc="right")
