"""Figures against the scale and against the number of features."""

import textwrap
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps

from qksweep.content import grouped
from qksweep.report.figures.style import (
    COLOURS,
    GREY,
    Drawn,
    Subject,
    grid,
    legend_below,
    log_axis,
    look,
)
from qksweep.tables import variance
from qksweep.tables.tuning import Tuning

Points = Iterable[tuple[float, float]]

_BANDS = " Lines are means over the splits, and bands run from the lowest to the highest."


def _line(axes: Any, points: Points, average: Callable = np.mean, **style: Any) -> bool:
    """The mean at each x, in a band if there are several. Returns whether there were."""
    groups = sorted(grouped(points, lambda point: point[0]).items())
    x, ys = [x for x, _ in groups], [[y for _, y in members] for _, members in groups]
    axes.plot(x, [average(y) for y in ys], **style)
    if banded := any(len(y) > 1 for y in ys):
        axes.fill_between(
            x, [*map(min, ys)], [*map(max, ys)], color=style["color"], alpha=0.1, lw=0
        )
    return banded


def _by_scale(tunings: list[Tuning], metric: str) -> list[tuple[float, float]]:
    curves = (tuning.curve.items() for tuning in tunings)
    return [
        (s, run.metrics[metric]) for curve in curves for s, run in curve if metric in run.metrics
    ]


def _features(tuning: Tuning) -> int:
    return int(tuning.chosen.params.get("features", 0))


def against_scale(subject: Subject) -> Drawn:
    tuned = [tuning for tuning in subject.tunings if len(tuning.scales) > 1]
    if not tuned:
        return None
    split = "Test" if tuned[0].chosen.params["protocol"] == "paper" else "Validation"
    score = f"{'test' if split == 'Test' else 'val'}_{subject.metric}"
    sizes = sorted(set(map(_features, tuned)))
    facets = dict(list(variance.families(tuned).items())[:4]) if len(sizes) > 1 else {"": tuned}
    count, banded = len(facets), False
    figure, panels = grid(2 * count, max(count, 2), 3.5 if count < 3 else 2.8, 2.9, sharex=True)
    for top, bottom, (name, members) in zip(panels, panels[count:], facets.items(), strict=False):
        for label, tunings in grouped(members, lambda tuning: tuning.label).items():
            style = subject.look(label)
            if len(sizes) > 1:
                shade = colormaps["viridis"](
                    0.85 * sizes.index(_features(tunings[0])) / (len(sizes) - 1)
                )
                label, style = f"{_features(tunings[0])} features", {"color": shade, "marker": "o"}
            banded |= _line(top, _by_scale(tunings, score), **style, label=label)
            _line(bottom, _by_scale(tunings, "offdiag_mean"), **style)
            if level := tunings[0].chosen.metrics.get("offdiag_random"):
                colour = style["color"] if len(sizes) > 1 else GREY
                name_once = {"label": "2⁻ⁿ, random states"} if len(sizes) == 1 else {}
                bottom.axhline(level, linestyle=":", lw=1, color=colour, **name_once)
        top.set(ylabel=f"{split} {subject.metric_name}", title=textwrap.fill(name, 36))
        bottom.set(ylabel="Off-diagonal mean of the kernel", xlabel="Scale")
        top.set_xlabel("Scale" if count == 1 else "")
        means = [mean for _, mean in _by_scale(members, "offdiag_mean") if mean > 0]
        if means:
            levels = [c.chosen.metrics.get("offdiag_random", 1) for c in members]
            # A classical kernel can fall far below the levels that this panel is about.
            bottom.set_ylim(max(min(*means, *levels), min(*levels, 0.01) / 10, 1e-12) / 1.5, 1.4)
            log_axis(bottom.yaxis)
        else:
            bottom.set_axis_off()
        scales = sorted({scale for tuning in members for scale in tuning.scales})
        log_axis(top.xaxis, scales if len(scales) <= 5 else None)
    legend_below(figure, 6)
    return figure, (
        f"{split} score and mean kernel value against the input scale. Dotted lines are 2⁻ⁿ, the "
        f"fidelity of random states on n qubits.{_BANDS * banded}"
    )


def against_features(subject: Subject) -> Drawn:
    families = _size_series(subject)
    if not families:
        return None
    figure, (score, kernel) = grid(2, 2, 3.5, 2.9, sharex=True)
    levels: dict[int, float] = {}
    banded = False
    for number, (label, tunings) in enumerate(families.items()):
        style = look(number, tunings[0])
        tests = [(_features(c), c.chosen.metrics[f"test_{subject.metric}"]) for c in tunings]
        banded |= _line(score, tests, **style, label=label + _fixed_scale(tunings))
        runs = [(c, r) for c in tunings for r in c.runs if "offdiag_random" in r.metrics]
        chosen = [(_features(c), r.metrics["offdiag_median"]) for c, r in runs if r is c.chosen]
        at_one = [
            (_features(c), r.metrics["offdiag_median"]) for c, r in runs if r.params["scale"] == 1
        ]
        _line(kernel, chosen, **style)
        _line(kernel, at_one, **style, mfc="white", lw=0.8)
        levels |= {_features(c): 0.5 ** _features(c) for c, _ in runs}
    _line(kernel, levels.items(), color=GREY, linestyle=":", label="2⁻ᵈ for d features")
    score.set(xlabel="Features", ylabel=f"Test {subject.metric_name}")
    kernel.set(xlabel="Features", ylabel="Median off-diagonal entry")
    log_axis(kernel.yaxis)
    kernel.set_ylim(max(kernel.get_ylim()[0], 1e-12), 2)
    _size_axis(score, families)
    legend_below(figure)
    return figure, (
        "Test score and kernel value against the number of features. Filled marks are at the scale "
        "chosen on validation rows unless it is named, and open ones at scale 1." + _BANDS * banded
    )


def scaling(subject: Subject) -> Drawn:
    families = _size_series(subject)
    fits = {
        label: fit for label, tunings in families.items() if (fit := variance.fit_scaling(tunings))
    }
    fits = {label: fit for label, fit in fits.items() if fit["n_seeds"] > 1}  # one seed is noise
    if not fits:
        return None
    figure, panels = grid(2, 2, 3.5, 3.3, sharex=True, sharey=True)
    picks = {"best": variance.best_scale, "usable": variance.largest_usable_scale}
    for axes, (kind, pick) in zip(panels, picks.items(), strict=True):
        for label, fit in fits.items():
            slope, low, high = (fit[f"{kind}_exponent{end}"] for end in ("", "_ci_low", "_ci_high"))
            text = f"{label}: {slope:.2f} [{low:.2f}, {high:.2f}]"
            points = [(_features(tuning), pick(tuning)) for tuning in families[label]]
            style = look(list(families).index(label), families[label][0])
            _line(axes, points, lambda y: np.exp(np.log(y).mean()), **style, label=text)
        axes.set(
            xlabel="Features", title="Best scale" if kind == "best" else "Largest usable scale"
        )
        axes.legend(title="Fitted exponent", loc="upper center", bbox_to_anchor=(0.5, -0.2))
    panels[0].set_ylabel("Scale")
    log_axis(panels[0].yaxis)
    _size_axis(panels[0], families, log=True)
    return figure, (
        "The scale with the best validation score, and the largest within "
        f"{variance.USABLE_LOSS} of that score. The exponent a in scale ∝ featuresᵃ is fitted for "
        "each seed; brackets are the 95% interval of its mean. Lines are geometric means."
    )


def _fixed_scale(tunings: list[Tuning]) -> str:
    if any(len(tuning.scales) != 1 for tuning in tunings):
        return ""
    if len(scales := {tuning.scales[0] for tuning in tunings}) == 1:
        return f", scale {scales.pop():g}"
    ratios = {f"{_features(tuning) / tuning.scales[0]:.3g}" for tuning in tunings}
    return f", scale d/{ratios.pop()}" if len(ratios) == 1 else ", scale not tuned"


def _size_series(subject: Subject) -> dict[str, list[Tuning]]:
    families = variance.families([tuning for tuning in subject.tunings if _features(tuning)])
    return {
        label: tunings
        for label, tunings in families.items()
        if len(set(map(_features, tunings))) > 1
    }


def _size_axis(axes: Any, families: dict[str, list[Tuning]], log: bool = False) -> None:
    sizes = sorted({_features(tuning) for tunings in families.values() for tuning in tunings})
    if log or sizes[-1] > 10 * sizes[0]:
        log_axis(axes.xaxis, sizes)
    else:
        axes.set_xticks(sizes[:: -(-len(sizes) // 12)])


def overfitting(subject: Subject) -> Drawn:
    """Only for the paper's protocol: elsewhere, test scores at unchosen scales stay hidden."""
    tunings = [
        c for c in subject.panels if len(c.scales) > 1 and c.chosen.params["protocol"] == "paper"
    ]
    if not tunings:
        return None
    figure, panels = grid(len(tunings), 3, 2.6 if len(tunings) > 1 else 5, 2.5, sharey=True)
    for axes, tuning in zip(panels, tunings, strict=True):
        for number, (split, name) in enumerate({"train": "Training", "test": "Test"}.items()):
            points = _by_scale(subject.by_label[tuning.label], f"{split}_{subject.metric}")
            _line(axes, points, color=COLOURS[number], marker="o", label=name)
        axes.set(xlabel="Scale", title=textwrap.fill(tuning.label, 32))
        log_axis(axes.xaxis)
    for axes in panels[::3]:
        axes.set_ylabel(subject.metric_name[0].upper() + subject.metric_name[1:])
    legend_below(figure)
    return (
        figure,
        "Training and test scores against the scale: wide kernels underfit, narrow ones overfit.",
    )
