"""The bandwidth paper's figures: how the best scale moves with size, and what a bad one does."""

import textwrap
from statistics import fmean, geometric_mean

from qksweep.content import grouped
from qksweep.report.figures.style import (
    COLOURS,
    Drawn,
    axis_of_values,
    grid,
    in_panels,
    legend_below,
    legend_beside,
    log_axis,
    look,
    rows_of_lines,
)
from qksweep.report.figures.subject import Subject, features_of
from qksweep.tables import variance

_PICKS = {"best": variance.best_scale, "usable": variance.largest_usable_scale}


def scaling(subject: Subject) -> Drawn | None:
    families = variance.families([tuning for tuning in subject.tunings if features_of(tuning)])
    fits = {label: variance.fit_scaling(tunings) for label, tunings in families.items()}
    labels = [label for label, fit in fits.items() if fit.get("n_seeds", 0) > 1]  # one is noise
    if not labels:
        return None
    figure, panels = rows_of_lines(len(in_panels(labels)), 2)
    for own, row in zip(in_panels(labels), panels, strict=True):
        for axes, (kind, pick) in zip(row, _PICKS.items(), strict=True):
            for number, label in enumerate(own):
                sizes = dict(sorted(grouped(families[label], features_of).items()))
                scales = [geometric_mean(map(pick, tunings)) for tunings in sizes.values()]
                style = look(number, families[label][0].quantum)
                axes.plot(list(sizes), scales, **style, label=label)
            axes.set_xlabel("features")
            axes.set_ylabel("Best scale" if kind == "best" else "Largest usable scale")
            log_axis(axes.yaxis)
            axis_of_values(axes.xaxis, [features_of(t) for label in own for t in families[label]])
        legend_beside(row)
    return Drawn(
        figure,
        "The scale against the number of features",
        "The scale with the best validation score, and the largest that is within "
        f"{variance.USABLE_LOSS} of that score. Each mark is a geometric mean over the splits.",
    )


def overfitting(subject: Subject) -> Drawn | None:
    """Only for the paper's protocol: elsewhere, test scores at unchosen scales stay hidden."""
    shown = [
        tuning
        for tuning in subject.widest
        if len(tuning.scales) > 1 and tuning.chosen.params["protocol"] == "paper"
        if all(map(subject.is_tested, tuning.tried))
    ]
    if not shown:
        return None
    figure, panels = grid(len(shown), 3, 3 if len(shown) > 1 else 5, 2.5, sharey=True)
    for axes, tuning in zip(panels, shown, strict=True):
        curves = [each.curve for each in subject.by_label[tuning.label]]
        for number, (split, name) in enumerate({"train": "Training", "test": "Test"}.items()):
            metric = f"{split}_{subject.metric}"
            scores = [
                fmean(curve[scale].metrics[metric] for curve in curves if scale in curve)
                for scale in tuning.scales
            ]
            axes.plot(tuning.scales, scores, "o-", color=COLOURS[number], label=name)
        axes.set(xlabel="scale", title=textwrap.fill(tuning.label, 36))
        axis_of_values(axes.xaxis, tuning.scales)
    for axes in panels[::3]:
        axes.set_ylabel(subject.metric_name)
    legend_below(figure)
    return Drawn(
        figure,
        "Training against test scores",
        "Where both are low, the model underfits. Where only the training score is high, it has "
        "learned its rows by heart. Each model has the most features that it ran with.",
    )
