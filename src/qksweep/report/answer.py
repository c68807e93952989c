"""The answer in plain words, for a reader who has not seen the manual."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from qksweep.tables.frames import Row
from qksweep.tables.tuning import Tuning
from qksweep.tasks import METRICS
from qksweep.tracking.record import Record

MIXED = "mixed"
SEALED = "The test rows have not been scored, so this page shows validation scores only."
_HEADLINES = {
    "better": "Yes: the quantum side does better than the tuned classical models.",
    "worse": "No: the classical side does better.",
    "equivalent": "No: the two sides do equally well.",
    "inconclusive": "No benefit is shown, but this study cannot settle the question.",
    MIXED: "It depends on the case.",
    None: "No answer yet.",
}


def headline(verdict: str | None) -> str:
    return _HEADLINES[verdict]


def on_one_data_set(row: Row) -> str:
    """From the verdict's row of `compare`."""
    metric = METRICS[row["metric"].removeprefix("test_")]
    ours, theirs = metric.text(row["quantum_score"]), metric.text(row["rival_score"])
    mean, low, high = (
        metric.text(row[f"difference{end}"], "+") for end in ("", "_ci_low", "_ci_high")
    )
    return (
        f"On the test rows, the quantum side's {metric.title} is {ours} and the classical side's "
        f"is {theirs} ({'lower' if metric.is_error else 'higher'} is better). Quantum minus "
        f"classical is {mean}, with a 95% interval from {low} to {high}. A difference under "
        f"{row['margin']:g} is taken not to matter."
    )


def in_sum(verdicts: list[str]) -> tuple[str, str]:
    """The word for several verdicts together, and a sentence that counts them."""
    counts = Counter(verdicts)
    tally = ", ".join(f"{word} in {count}" for word, count in counts.most_common())
    text = f"The study makes {len(verdicts)} comparisons. The verdict is {tally}."
    return verdicts[0] if len(counts) == 1 else MIXED, text


def across_data_sets(row: Row, sets: int) -> str:
    """From the verdict's row of `rank`, in which one of the data `sets` may be several cases."""
    wins, ties, losses = (int(row[key]) for key in ("wins", "ties", "losses"))
    cases = wins + ties + losses
    where = f"{cases} cases, from {sets} data sets" if cases > sets else f"{sets} data sets"
    text = f"Of {where}, the quantum side won {wins}, tied {ties} and lost {losses}."
    if row["n_families"] < cases:
        wins, ties, losses = map(int, row["by family"].split("/"))
        text += f" With related ones counted once, it won {wins}, tied {ties} and lost {losses}."
    return (
        f"{text} If neither side were the better, a difference this clear would turn up with a "
        f"probability of {row['p']:.2g}."
    )


def why_scales_fail(tunings: list[Tuning]) -> Iterator[tuple[str, list[Record]]]:
    """For the tunings of one context: a sentence and its runs, if a quantum kernel collapsed."""
    collapsed = [
        (tuning, run)
        for tuning in tunings
        for run in tuning.curve.values()
        if run.tags.get("kernel_flag") == "concentrated" and "offdiag_random" in run.metrics
        if tuning.quantum and tuning.chosen.tags.get("kernel_flag") != "concentrated"
    ]
    if not collapsed:
        return
    scales = {run.params["scale"] for _, run in collapsed}
    scale = 1 if 1 in scales else min(scales)
    label = next(tuning.label for tuning, run in collapsed if run.params["scale"] == scale)
    own = [(t, run) for t, run in collapsed if t.label == label and run.params["scale"] == scale]
    failing = [run for _, run in own]
    chosen = [tuning.curve[tuning.chosen.params["scale"]] for tuning, _ in own]
    metric = METRICS[tunings[0].metric]

    def mean(runs: list[Record], name: str) -> float:
        return fmean(run.metrics[name] for run in runs)

    score = f"val_{metric.name}"
    text = (
        f"Why the scale matters: at scale {scale:g}, {label} finds hardly any two rows alike. Its "
        f"mean kernel value is {mean(failing, 'offdiag_mean'):.2g}, where random quantum states "
        f"would give {mean(failing, 'offdiag_random'):.2g}. So what it learns from one row says "
        f"little about another, and its validation {metric.title} is "
        f"{metric.text(mean(failing, score))}. With its scale tuned, the same model reaches "
        f"{metric.text(mean(chosen, score))}."
    )
    if len(own) > 1:
        text += f" These are means over {len(own)} splits."
    yield text, [*failing, *chosen]
