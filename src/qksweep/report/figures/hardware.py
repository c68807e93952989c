"""Whether hardware could measure each kernel, and how rich the kernel is."""

from typing import Any

from qksweep.report.figures.style import COLOURS, Drawn, grid, legend_below, log_axis
from qksweep.report.figures.subject import Subject
from qksweep.tables.frames import Row
from qksweep.verdict.feasibility import answers_of, margin_of

COLUMNS = 3
SMALLEST_SHARE = 1e-6  # of an eigenvalue. Below it lies the rounding of a stored kernel


def feasibility(subject: Subject) -> Drawn | None:
    if subject.study.sealed:
        return None
    kernels = answers_of(subject.study, subject.tunings, subject.margin)
    if not any(len(rows) > 2 for rows in kernels):
        return None
    test = f"test_{subject.metric}"
    figure, (*panels, spectra) = grid(len(kernels) + 1, COLUMNS, 2.7, 2.4)
    scores = [row[test] for rows in kernels for row in rows]
    margin, room = margin_of(subject.tunings, subject.margin), margin_of(subject.tunings, None)
    for number, (axes, rows) in enumerate(zip(panels, kernels, strict=True)):
        _scores(axes, rows, test)
        axes.set(
            xlabel="Shots", title=rows[0]["label"], ylim=(min(scores) - room, max(scores) + room)
        )
        if number % COLUMNS == 0:
            axes.set_ylabel(f"Test {subject.metric_name}")
        shares = [share for share in rows[0]["spectrum"] if share > SMALLEST_SHARE]
        colour = COLOURS[(number + 4) % len(COLOURS)]
        spectra.plot(range(1, len(shares) + 1), shares, color=colour, label=rows[0]["label"])
    spectra.set(xlabel="Eigenvalue, largest first", ylabel="Share of the kernel", title="Spectra")
    log_axis(spectra.yaxis)
    legend_below(figure, 5)
    return Drawn(
        figure,
        "Could hardware measure it?",
        "Test score of each map against the number of shots, with the scale tuned anew at each "
        "point. The ring marks the fewest shots whose validation score stays within "
        f"{margin:g} of the exact one. The last panel shows the eigenvalues of each "
        "centred exact kernel: a steep drop after as many as there are features means a nearly "
        "linear model.",
    )


def _scores(axes: Any, rows: list[Row], test: str) -> None:
    exact, sampled = rows[0], [row for row in rows if "shots" in row]
    axes.axhline(exact[test], color="black", lw=1, label="Exact")
    shots = [row["shots"] for row in sampled]
    axes.plot(shots, [row[test] for row in sampled], "o-", color=COLOURS[0], label="Shots only")
    marks = iter("v^<>DP" * len(rows))
    for row in rows[1:]:
        if row["condition"] == "surrogate":
            axes.axhline(row[test], color=COLOURS[2], ls="--", label="Classical surrogate")
        elif "shots" not in row and row.get("backend.shots"):
            point = (row["backend.shots"], row[test], next(marks))
            axes.plot(*point, color=COLOURS[1], ms=6, mfc="none", label=row["condition"])
        elif "shots" not in row:
            axes.axhline(row[test], color=COLOURS[1], ls=":", label=row["condition"])
        elif row["shots"] == exact.get("fewest_shots"):
            axes.plot(row["shots"], row[test], "o", ms=11, mfc="none", color=COLOURS[0])
    log_axis(axes.xaxis)
