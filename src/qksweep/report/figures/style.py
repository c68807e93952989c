"""What all figures share."""

import math
import textwrap
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from matplotlib import ticker
from matplotlib.figure import Figure

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 4,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "text.parse_math": False,  # a $ in a user's name stays a $
}
# Okabe and Ito's colour-blind-safe set, then some of Paul Tol's
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"),
    *("#882255", "#999933", "#332288", "#44AA99", "#888888", "#AA4499", "#117733", "#661100"),
)
MARKERS = "os^Dv<>P"
SIDE_COLOURS = {True: COLOURS[0], False: "#333333"}  # by whether a model is quantum
GREY = "#777777"
GUIDE: Any = {"color": GREY, "linestyle": ":", "linewidth": 1}
MOST_LINES = 10  # in one panel
MOST_TICKS = 7


class Drawn(NamedTuple):
    figure: Figure
    title: str
    caption: str


def look(number: int, quantum: bool) -> dict[str, Any]:
    """Colours and markers cycle at different rates, so 120 series all look different."""
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": MARKERS[number % len(MARKERS)],
        "linestyle": "-" if quantum else "--",
    }


def grid(
    count: int, columns: int, width: float, height: float, **shared: Any
) -> tuple[Figure, list]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure((width * columns, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def rows_of_lines(count: int, columns: int) -> tuple[Figure, Any]:
    """Rows of panels, with room for `legend_beside` each. A column shares its vertical axis."""
    figure = Figure((3.6 + 2.9 * columns, 2.8 * count), layout="constrained")
    return figure, figure.subplots(count, columns, squeeze=False, sharey="col")


def in_panels(items: list) -> list[list]:
    """Cut evenly into lists that each fit one panel."""
    size = math.ceil(len(items) / math.ceil(len(items) / MOST_LINES))
    return [items[first : first + size] for first in range(0, len(items), size)]


def log_axis(axis: Any) -> None:
    """Plain numbers as labels, since math text is off."""
    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _short(value)))
    axis.set_minor_formatter(ticker.NullFormatter())
    low, high = axis.get_view_interval()
    subs = (1, 2, 5) if high < 100 * low else (1,)
    axis.set_major_locator(ticker.LogLocator(subs=subs, numticks=MOST_TICKS))


def axis_of_values(axis: Any, values: Collection[float]) -> None:
    """Logarithmic if they span a decade. It has a tick at as many of them as have room."""
    ordered = sorted(set(values))
    places = ordered
    if ordered[0] > 0 and ordered[-1] >= 10 * ordered[0]:
        log_axis(axis)
        places = list(map(math.log, ordered))
    room = (places[-1] - places[0]) / MOST_TICKS
    ticks, last = [], -math.inf
    for value, place in zip(ordered, places, strict=True):
        if place - last >= room:
            ticks.append(value)
            last = place
    axis.set_ticks(ticks, list(map(_short, ticks)))
    axis.set_minor_locator(ticker.NullLocator())


def _short(value: float) -> str:
    """1e4 and 1e-4, so that the labels of a long axis stay apart."""
    if value == 0 or 0.001 <= abs(value) < 10_000:
        return f"{value:.4g}"
    mantissa, exponent = f"{value:e}".split("e")
    return f"{float(mantissa):.3g}e{int(exponent)}"


def legend_beside(panels: Iterable[Any]) -> None:
    """One legend for a row of panels, to their right."""
    *_, last = panels = list(panels)
    entries = _entries(panels)
    labels = [textwrap.fill(label, 42) for label in entries]
    last.legend(entries.values(), labels, loc="center left", bbox_to_anchor=(1.02, 0.5))


def legend_below(figure: Figure, columns: int = 4) -> None:
    entries = _entries(figure.axes)
    fit = max(1, int(figure.get_figwidth() / (0.6 + 0.065 * max(map(len, entries)))))
    columns = min(columns, fit)
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.18 * math.ceil(len(entries) / columns))


def _entries(panels: Iterable[Any]) -> dict[str, Any]:
    return {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
