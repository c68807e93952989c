"""What all figures share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from matplotlib import ticker
from matplotlib.figure import Figure

from qksweep.content import grouped
from qksweep.tables.study import Study
from qksweep.tables.tuning import Tuning
from qksweep.tasks import METRICS, Task, task_named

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
GREY = "#777777"
MAX_MODELS = len(COLOURS)

Drawn = tuple[Figure, str] | None  # the figure and its caption


@dataclass
class Subject:
    """The tunings of one context."""

    study: Study
    tunings: list[Tuning]
    margin: float | None

    @property
    def metric(self) -> str:
        return self.tunings[0].metric

    @property
    def metric_name(self) -> str:
        return METRICS[self.metric].title

    @property
    def task(self) -> Task:
        return task_named(self.tunings[0].chosen.meaning.task)

    @cached_property
    def by_label(self) -> dict[str, list[Tuning]]:
        return grouped(self.tunings, lambda tuning: tuning.label)

    @cached_property
    def first_seed(self) -> list[Tuning]:
        """One tuning for each model on the lowest split seed, at the most features that ran."""
        tunings = [
            min(members, key=lambda c: [s or 0 for s in c.seeds])
            for members in self.by_label.values()
        ]
        tunings = [
            tuning for tuning in tunings if tuning.seeds[0] == min(c.seeds[0] for c in tunings)
        ]
        most = max(tuning.chosen.params.get("features", 0) for tuning in tunings)
        return [tuning for tuning in tunings if tuning.chosen.params.get("features", most) == most]

    @cached_property
    def panels(self) -> list[Tuning]:
        """The largest set of those that share their rows."""
        return max(grouped(self.first_seed, lambda c: c.chosen.rows).values(), key=len)[:MAX_MODELS]

    @property
    def seed_note(self) -> str:
        params = self.panels[0].chosen.params
        fold = f", outer fold {params['fold']} alone" if "fold" in params else ""
        return f"Seed {params['seed']}{fold}; scales are chosen on validation rows."

    def look(self, label: str) -> dict[str, Any]:
        """A model keeps its colour in every figure. Classical ones are squares on dashed lines."""
        return look(list(self.by_label).index(label), self.by_label[label][0])


def look(number: int, tuning: Tuning) -> dict[str, Any]:
    style = {"marker": "s", "linestyle": "--"}
    if tuning.quantum:
        style = {"marker": "o", "linestyle": "-"}
    return {"color": COLOURS[number % len(COLOURS)]} | style


def grid(
    count: int, columns: int, width: float, height: float, **shared: Any
) -> tuple[Figure, list]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure((width * columns, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def log_axis(axis: Any, ticks: list | None = None) -> None:
    """Plain numbers as labels, since math text is off."""
    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _short(value)))
    axis.set_minor_formatter(ticker.NullFormatter())
    low, high = axis.get_view_interval()
    if ticks and len(ticks) <= 8:
        axis.set_major_locator(ticker.FixedLocator(ticks))
        axis.set_minor_locator(ticker.NullLocator())
    elif high < 100 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))


def _short(value: float) -> str:
    """1e4 and 1e-4, so that the labels of a long axis stay apart."""
    if 0.001 <= value <= 1000:
        return f"{value:g}"
    mantissa, exponent = f"{value:e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def legend_below(figure: Figure, columns: int = 4) -> None:
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    fit = max(1, int(figure.get_figwidth() / (0.6 + 0.065 * max(map(len, entries)))))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=min(columns, fit))
    figure.set_figheight(figure.get_figheight() + 0.18 * -(-len(entries) // min(columns, fit)))


def with_scale(tuning: Tuning) -> str:
    scale = tuning.chosen.params.get("scale")
    return tuning.label if scale is None else f"{tuning.label}, scale {scale:g}"
