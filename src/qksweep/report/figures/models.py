"""Figures of each model at its chosen scale."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from qksweep.content import grouped
from qksweep.report.figures.style import GREY, Drawn, Subject, grid, legend_below, with_scale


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
        size, rate = (group[0][1].metrics[f"test_{key}"] for key in ("size", "positive_rate"))
        axes.set_title(f"{size:,.0f} test rows, {rate:.1%} positive", loc="left")
        if subject.metric in ("roc_auc", "balanced_accuracy"):
            axes.axvline(0.5, color=GREY, linestyle=":", linewidth=1)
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


def roc_and_pr(subject: Subject) -> Drawn:
    from sklearn.metrics import precision_recall_curve, roc_curve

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
    figure, panels = grid(len(subject.panels), 5, 1.7, 1.9)
    for axes, tuning in zip(panels, subject.panels, strict=True):
        table = subject.study.predictions(tuning.chosen)
        counts = np.bincount(2 * table["label"] + table["predicted"], minlength=4).reshape(2, 2)
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (i, j), count in np.ndenumerate(counts):
            colour = "white" if shares[i, j] > 0.6 else "black"
            axes.text(j, i, f"{count:,}", ha="center", va="center", color=colour)
        axes.set(xticks=[0, 1], yticks=[0, 1], xlabel="Predicted", ylabel="True")
        axes.set_title(textwrap.fill(with_scale(tuning), 20), fontsize=8)
    return figure, f"Test rows, at each run's own threshold. {subject.seed_note}"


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
    for axes, (tuning, run) in zip(panels, shown, strict=True):
        K = subject.study.kernel(run)
        order = np.argsort(labels[: len(K)], kind="stable")
        low, high = np.percentile(K[np.triu_indices(len(K), 1)], [1, 99])
        image = axes.imshow(K[np.ix_(order, order)], vmin=low, vmax=high, interpolation="nearest")
        for line in (axes.axhline, axes.axvline):
            line((labels[: len(K)] == 0).sum() - 0.5, color="white", linewidth=0.6)
        bar = figure.colorbar(image, shrink=0.8, ticks=[low, high])
        digits = int(np.clip(2 - np.log10((high - low) / (abs(high) or 1) + 1e-9), 2, 8))
        bar.ax.set_yticklabels([f"{value:.{digits}g}" for value in (low, high)], fontsize=7)
        axes.set_axis_off()
        axes.set_title(
            textwrap.fill(f"{tuning.label}, scale {run.params.get('scale', 1):g}", 26), fontsize=8
        )
    return figure, (
        f"Training kernels on {len(K)} rows, negative class first. Each has its own colour range, "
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
