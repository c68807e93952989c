"""Figures of each model at its chosen scale."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from qksweep.content import grouped
from qksweep.report.figures.style import GREY, Drawn, Subject, grid, legend_below, with_scale
from qksweep.tracking.record import kernel_rows


def forest(subject: Subject) -> Drawn:
    name = f"test_{subject.metric}"
    groups = [
        [
            (tuning, run)
            for tuning in tunings
            for run in tuning.runs
            if run is tuning.chosen or run.params.get("scale") == 1
        ]
        for tunings in grouped(subject.first_seed, lambda tuning: tuning.chosen.rows).values()
    ]
    heights = [len(group) + 1 for group in groups]
    figure = Figure((7, 0.5 + 0.22 * sum(heights) + 0.3 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, group in zip(panels, groups, strict=True):
        for y, (tuning, run) in enumerate(group):
            style, tuned = (
                subject.look(tuning.label),
                run is tuning.chosen and len(tuning.scales) != 1,
            )
            axes.hlines(
                y, run.metrics[f"{name}_ci_low"], run.metrics[f"{name}_ci_high"], style["color"]
            )
            axes.plot(run.metrics[name], y, **style, mfc=None if tuned else "white", ms=5)
        labels = [
            c.label + (f", scale {r.params['scale']:g}" if c.scales else "") for c, r in group
        ]
        axes.set_yticks(range(len(group)), labels)
        axes.set_ylim(len(group) - 0.4, -0.6)
        metrics = group[0][1].metrics
        axes.set_title(subject.task.test_rows(metrics), loc="left")
        chance = {"roc_auc": 0.5, "balanced_accuracy": 1 / metrics.get("test_classes", 2), "r2": 0}
        if subject.metric in chance:
            axes.axvline(chance[subject.metric], color=GREY, linestyle=":", linewidth=1)
    panels[-1].set_xlabel(f"Test {subject.metric_name}")
    return figure, (
        "Test scores with 95% bootstrap intervals. Open marks were not tuned. Compare only within "
        f"a panel. {subject.seed_note}"
    )


def seed_spread(subject: Subject) -> Drawn:
    models = {label: tunings for label, tunings in subject.by_label.items() if len(tunings) > 1}
    if not models:
        return None
    figure, (axes,) = grid(1, 1, 7, 0.8 + 0.24 * len(models))
    for y, (label, tunings) in enumerate(models.items()):
        scores = [tuning.chosen.metrics[f"test_{subject.metric}"] for tuning in tunings]
        style = subject.look(label) | {"linestyle": "none"}
        axes.plot(scores, y + np.linspace(-0.2, 0.2, len(scores)), **style, alpha=0.7, mew=0)
        axes.vlines(np.mean(scores), y - 0.4, y + 0.4, "black")
    axes.set_yticks(range(len(models)), models)
    axes.set(xlabel=f"Test {subject.metric_name}", ylim=(len(models) - 0.4, -0.6))
    return figure, "One mark for each seed or outer fold, each tuned by itself. Bars are means."


def kernels(subject: Subject) -> Drawn:
    tunings = [tuning for tuning in subject.panels if "offdiag_mean" in tuning.chosen.metrics]
    shown = [(tuning, tuning.chosen) for tuning in tunings]
    untuned = [
        (c, r) for c in tunings for r in c.runs if r.params.get("scale") == 1 and r is not c.chosen
    ]
    if not tunings:
        return None
    shown += untuned if len(untuned) == len(tunings) <= 5 else []
    figure, panels = grid(len(shown), min(len(tunings), 5 if len(tunings) <= 5 else 4), 2.2, 2.0)
    labels = subject.study.predictions(tunings[0].chosen, "train")["label"].to_numpy()
    labels = labels[kernel_rows(len(labels), tunings[0].chosen.params)]
    for axes, (tuning, run) in zip(panels, shown, strict=True):
        K = subject.study.kernel(run)
        order = np.argsort(labels, kind="stable")
        low, high = np.percentile(K[np.triu_indices(len(K), 1)], [1, 99])
        image = axes.imshow(K[np.ix_(order, order)], vmin=low, vmax=high, interpolation="nearest")
        for border in np.flatnonzero(np.diff(subject.task.strata(labels[order]))) + 0.5:
            for line in (axes.axhline, axes.axvline):
                line(border, color="white", linewidth=0.6)
        bar = figure.colorbar(image, shrink=0.8, ticks=[low, high])
        digits = int(np.clip(2 - np.log10((high - low) / (abs(high) or 1) + 1e-9), 2, 8))
        bar.ax.set_yticklabels([f"{value:.{digits}g}" for value in (low, high)], fontsize=7)
        axes.set_axis_off()
        axes.set_title(
            textwrap.fill(f"{tuning.label}, scale {run.params.get('scale', 1):g}", 26), fontsize=8
        )
    return figure, (
        f"Training kernels on {len(K)} rows, sorted by target. Each has its own colour range, "
        f"from the 1st to the 99th percentile of its off-diagonal entries. {subject.seed_note}"
    )


def losses(subject: Subject) -> Drawn:
    tunings, store = (
        [c for c in subject.first_seed if "loss" in c.chosen.metrics],
        subject.study.store,
    )
    if not (tunings and store):
        return None
    figure, (axes,) = grid(1, 1, 7, 2.8)
    for tuning in tunings:
        style = subject.look(tuning.label) | {"marker": ""}
        axes.plot(store.curve(tuning.chosen.run_id, "loss"), **style, label=with_scale(tuning))
    axes.axhline(1, linestyle=":", color=GREY, lw=1)
    axes.set(xlabel="Evaluation (COBYLA) or step (Adam)", ylabel="Training loss (bits)")
    legend_below(figure)
    return (
        figure,
        f"Cross-entropy in training. Always answering 0.5 costs 1 bit. {subject.seed_note}",
    )
