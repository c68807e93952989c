"""Figures across data sets."""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from qksweep.content import grouped
from qksweep.report.figures.style import (
    COLOURS,
    GUIDE,
    SIDE_COLOURS,
    Drawn,
    grid,
    legend_below,
    look,
)
from qksweep.stats.paired import ALPHA
from qksweep.stats.ranks import fewest_to_show
from qksweep.tasks import METRICS
from qksweep.verdict.across import pairwise
from qksweep.verdict.rank_words import extent
from qksweep.verdict.suite import Case, Suite

MOST_NAMED = 26


def critical_difference(suite: Suite) -> Drawn | None:
    ranks = dict(sorted(suite.mean_ranks.items(), key=lambda item: item[1]))
    if len(ranks) < 2:
        return None
    labels, places = list(ranks), list(ranks.values())
    tests = pairwise(suite)
    apart = {frozenset((each.first, each.second)) for each in tests if each.p_holm <= ALPHA}
    bars = alike_runs(labels, apart)
    half, top = (len(labels) + 1) // 2, 0.6 + 0.35 * len(bars)

    figure = Figure((7.5, 0.8 + 0.25 * (top + half)), layout="constrained")
    axes = figure.subplots()
    for i, (label, rank) in enumerate(ranks.items()):
        left, colour = i < half, SIDE_COLOURS[suite.models[label]]
        y, edge = top + (i if left else len(labels) - 1 - i), 1 if left else len(labels)
        axes.plot([rank, rank, edge], [0, y, y], color=colour, lw=1, clip_on=False)
        axes.annotate(
            f"{label}  {rank:.2f}" if left else f"{rank:.2f}  {label}",
            (edge, y),
            (-4 if left else 4, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            color=colour,
        )
    for level, (first, last) in enumerate(bars):
        ends, y = [places[first], places[last]], 0.4 + 0.35 * level
        axes.plot(ends, [y, y], color=COLOURS[1], lw=3, solid_capstyle="round", clip_on=False)
    axes.set(xlim=(1, len(labels)), ylim=(top + half - 0.5, 0), yticks=[])
    axes.set_xticks(range(1, len(labels) + 1, 1 + len(labels) // 20))
    axes.xaxis.tick_top()
    axes.set_title(f"Mean rank on {extent(suite.ranked[1])}")
    axes.spines["top"].set_visible(True)
    axes.spines[["left", "bottom"]].set_visible(False)
    needed = fewest_to_show(len(tests))
    too_few = ""
    if len(tests[0].observations) < needed:
        too_few = f": it takes {needed} unrelated data sets to show any difference"
    return Drawn(
        figure,
        "Mean ranks",
        "Rank 1 is the best, and quantum models are blue. A bar joins models of which no two are "
        "shown to differ, by Holm-corrected tests of all pairs. That does not show them "
        f"equal{too_few}.",
    )


def alike_runs(labels: list[str], apart: set[frozenset[str]]) -> list[tuple[int, int]]:
    """The first and last place of each longest run of `labels` in which no two are `apart`."""
    runs: list[tuple[int, int]] = []
    for first in range(len(labels)):
        for last in range(len(labels) - 1, runs[-1][1] if runs else 0, -1):
            pairs = map(frozenset, combinations(labels[first : last + 1], 2))
            if last > first and apart.isdisjoint(pairs):
                runs.append((first, last))
                break
    return runs


def quantum_against_classical(suite: Suite) -> Drawn | None:
    by_metric = grouped(suite.contests, lambda case: case.board.metric)
    if not by_metric:
        return None
    figure, panels = grid(len(by_metric), 3, 5.4 if len(by_metric) == 1 else 3.9, 4.2)
    named = _legend_names(list(suite.contests))
    looks = {
        name: look(i, True) | {"linestyle": ""}
        for i, name in enumerate(dict.fromkeys(named.values()))
    }
    for axes, (metric, cases) in zip(panels, by_metric.items(), strict=True):
        points = {case: suite.contests[case].overall.scores for case in cases}
        for name, own in grouped(cases, named.__getitem__).items():
            quantum, classical = np.transpose([points[case] for case in own])
            axes.plot(classical, quantum, **looks[name], ms=5.5, mew=0, alpha=0.8, label=name)
        low, high = np.min([*points.values()]), np.max([*points.values()])
        pad = max(0.06 * (high - low), *(suite.contests[case].margin for case in cases))
        limits = (low - pad, high + pad)
        axes.plot(limits, limits, **GUIDE, zorder=0)
        axes.set(xlim=limits, ylim=limits, xlabel="Classical", ylabel="Quantum")
        axes.set_title(f"Test {METRICS[metric].title}, {extent(cases)}")
    legend_below(figure)
    return Drawn(
        figure,
        "Quantum against classical",
        "One point for each data set, at each size and protocol that it ran with. Each side fields "
        "the model that validation rows chose, and on the dotted line the two score the same. "
        "Above it the quantum side has the higher value, which is better unless it is an error.",
    )


def _legend_names(cases: list[Case]) -> dict[Case, str]:
    """The data sets if there is room for them, and else their families."""
    for names in ({c: c.name for c in cases}, {c: c.family for c in cases}):
        if len(set(names.values())) <= MOST_NAMED:
            return names
    return dict.fromkeys(cases, "a data set")
