"""Draw the IQP kernel against the RBF kernel in both studies, as qml_benchmarks.png."""

import sys

from matplotlib.figure import Figure

import qksweep

PANELS = {
    "published": ("qml_rbf", "The published grids"),
    "tuned": ("rbf_svm", "Both bandwidths tuned"),
}
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")


def draw() -> Figure:
    figure = Figure((8, 4.8), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, (study, (rbf, title)) in zip(panels, PANELS.items(), strict=True):
        cells = qksweep.query.rank(study).query("kind == 'score'")
        scores = cells.pivot(index=["family", "data_set"], columns="label", values="score")
        families = scores.groupby("family")
        for (family, own), colour, marker in zip(families, COLOURS, "os^Dv<", strict=False):
            look = {"color": colour, "alpha": 0.75, "ms": 5, "mew": 0}
            axes.plot(own[rbf], own["qsvm qml_iqp"], marker, label=family, **look)
        axes.axline((0.5, 0.5), slope=1, color="grey", linestyle=":", linewidth=1)
        axes.set(title=title, xlabel="Test accuracy of the RBF kernel")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="Test accuracy of the IQP kernel", xlim=(0.42, 1.02), ylim=(0.42, 1.02))
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=3, frameon=False)
    return figure


if __name__ == "__main__":
    try:
        draw().savefig("qml_benchmarks.png", dpi=110)
    except qksweep.InputError as error:
        sys.exit(f"error: {error}")
