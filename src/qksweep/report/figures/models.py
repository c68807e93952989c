"""Figures of each model at its chosen settings."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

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
from qksweep.tables.tuning import Tuning
from qksweep.tracking.record import Record, kernel_rows


def forest(subject: Subject) -> Drawn | None:
    name = f"test_{subject.metric}"
    groups = [
        [(tuning, run) for tuning in tunings for run in _chosen_and_untuned(subject, tuning)]
        for tunings in grouped(subject.examples, lambda tuning: tuning.chosen.rows).values()
    ]
    if not groups:
        return None
    heights = [len(group) + 1 for group in groups]
    figure = Figure((8.5, 0.5 + 0.2 * sum(heights) + 0.3 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, group in zip(panels, groups, strict=True):
        for y, (tuning, run) in enumerate(group):
            colour = SIDE_COLOURS[tuning.quantum]
            filling = colour if run is tuning.chosen and _was_tuned(tuning) else "white"
            axes.hlines(y, run.metrics[f"{name}_ci_low"], run.metrics[f"{name}_ci_high"], colour)
            axes.plot(run.metrics[name], y, "o", color=colour, mfc=filling, ms=5)
        axes.set_yticks(range(len(group)), [with_scale(*each) for each in group])
        axes.set_ylim(len(group) - 0.4, -0.6)
        first = group[0][1]
        rows = f"{first.metrics['train_size']:,.0f} training rows"
        title = f"{rows}; {subject.task.test_rows(first.metrics)}"
        axes.set_title(textwrap.fill(title, 48), loc="left")
        axes.axvline(subject.chance(first, "test"), **GUIDE)
    panels[-1].set_xlabel(f"Test {subject.metric_name}")
    return Drawn(
        figure,
        "Test scores",
        "Lines are 95% intervals, and quantum models are blue. A filled mark had its settings "
        "chosen on validation rows, and an open one was not tuned. The dotted line is chance. "
        f"Compare only within a panel. {subject.note_on(subject.examples)}",
    )


def _was_tuned(tuning: Tuning) -> bool:
    return len(tuning.tried) > 1 or isinstance(tuning.chosen.params.get("C"), str)


def _chosen_and_untuned(subject: Subject, tuning: Tuning) -> list[Record]:
    """Scale 1 is what a study gets if it never thinks of the scale."""
    at_one = tuning.curve.get(1)
    if at_one and at_one is not tuning.chosen and subject.is_tested(at_one):
        return [tuning.chosen, at_one]
    return [tuning.chosen]


def seed_spread(subject: Subject) -> Drawn | None:
    models = subject.by_label
    if all(len(tunings) == 1 for tunings in models.values()):
        return None
    figure, (axes,) = grid(1, 1, 8.5, 0.8 + 0.24 * len(models))
    for y, tunings in enumerate(models.values()):
        scores = [tuning.chosen.metrics[f"test_{subject.metric}"] for tuning in tunings]
        heights = y + np.linspace(-0.2, 0.2, len(scores))
        axes.plot(scores, heights, "o", color=SIDE_COLOURS[tunings[0].quantum], alpha=0.6, mew=0)
        axes.vlines(np.mean(scores), y - 0.4, y + 0.4, "black")
    axes.set_yticks(range(len(models)), models)
    axes.set(xlabel=f"Test {subject.metric_name}", ylim=(len(models) - 0.4, -0.6))
    return Drawn(
        figure,
        "Test scores on every split",
        "One mark for each seed or outer fold. Bars are means, and quantum models are blue.",
    )


def kernels(subject: Subject) -> Drawn | None:
    tunings = [tuning for tuning in subject.widest if "offdiag_mean" in tuning.chosen.metrics]
    if not tunings:
        return None
    shown = [(tuning, run) for tuning in tunings for run in _chosen_and_untuned(subject, tuning)]
    figure, panels = grid(len(shown), 4, 2.3, 2.1)
    for axes, (tuning, run) in zip(panels, shown, strict=True):
        labels = subject.study.predictions(run, "train")["label"].to_numpy()
        labels = labels[kernel_rows(len(labels), run.params)]
        K, order = subject.study.kernel(run), np.argsort(labels, kind="stable")
        low, high = np.percentile(K[np.triu_indices(len(K), 1)], [1, 99])
        image = axes.imshow(K[np.ix_(order, order)], vmin=low, vmax=high, aspect="auto")
        for border in np.flatnonzero(np.diff(subject.task.strata(labels[order]))) + 0.5:
            axes.axhline(border, color="white", linewidth=0.6)
            axes.axvline(border, color="white", linewidth=0.6)
        bar = figure.colorbar(image, shrink=0.8, ticks=[low, high])
        digits = int(np.clip(2 - np.log10((high - low) / (abs(high) or 1) + 1e-9), 2, 8))
        bar.ax.set_yticklabels([f"{value:.{digits}g}" for value in (low, high)], fontsize=7)
        axes.set_axis_off()
        axes.set_title(textwrap.fill(with_scale(tuning, run), 26), fontsize=8)
    return Drawn(
        figure,
        "The kernels",
        "How alike each kernel finds each pair of some training rows, sorted by their target. "
        "Each has its own colour range, from the 1st to the 99th percentile of its values for "
        f"different rows. {subject.note_on(tunings)}",
    )


def losses(subject: Subject) -> Drawn | None:
    tunings = [tuning for tuning in subject.widest if "loss" in tuning.chosen.metrics]
    store = subject.study.store
    if not (tunings and store):
        return None
    figure, panels = rows_of_lines(len(in_panels(tunings)), 1)
    for own, (axes,) in zip(in_panels(tunings), panels, strict=True):
        for tuning in own:
            curve = store.curve(tuning.chosen.run_id, "loss")
            axes.plot(curve, **subject.look(tuning.label), markevery=0.2, label=with_scale(tuning))
        axes.axhline(1, **GUIDE, label="Always answering 0.5")
        axes.set(xlabel="Evaluation (COBYLA) or step (Adam)", ylabel="Training loss (bits)")
        legend_beside([axes])
    caption = f"The cross-entropy of the models that are trained. {subject.note_on(tunings)}"
    return Drawn(figure, "Training curves", caption)
