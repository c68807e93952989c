"""When no verdict can be given, and when one that the scores suggest is withheld."""

from collections import Counter
from collections.abc import Iterator, Sequence

from qksweep.content import some
from qksweep.spec.text import counted
from qksweep.verdict.field import Entrant, Field, Split, split_of
from qksweep.verdict.grids import (
    SHARED_OPTIONS,
    USUAL_RATE,
    is_tuned_nonlinear,
    main_rival,
    rising_edges,
    searches_c,
    strongest,
    trainings,
    values_tried,
)

IMBALANCE = 2  # the quantum side may choose among at most this many times the rivals' settings


def refusal(field: Field) -> str:
    """Why the sides cannot be compared at all. Empty if they can."""
    if not field.splits:
        if field.missing:
            return "there is no split on which every planned model finished"
        return "no classical rival ran with the same rows, features and seeds"
    sides = (field.quantum, field.rivals)
    if len({any(entrant.tried > 1 for entrant in side) for side in sides}) > 1:
        quantum, classical = (field.choices(side) for side in sides)
        return (
            f"only one side was tuned: the quantum side tried {counted(quantum, 'setting')} and "
            f"the classical side {classical}, and tuning alone can make either look better"
        )
    searched = [[searches_c(e) for e in side if "C" in e.example.params] for side in sides]
    if all(searched) and any(searched[0]) != any(searched[1]):
        return "C was tuned on one side only"
    return ""


def gaps(field: Field) -> Iterator[str]:
    """A run that is missing might have been the classical side's best."""
    if lost := field.missing:
        states = Counter(each.run.status.lower() for each in lost)
        listed = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
        yield f"the study lacks {counted(len(lost), 'planned run')} ({listed})"
    if field.holes:
        yield f"not every model ran on every split ({some(run.name for run, _ in field.holes)})"


def ways_out(field: Field) -> Iterator[str]:
    """For missing runs that repeating their sweep may not bring back."""
    lost = [each.run for each in field.missing]
    if errors := [run.tags["error"] for run in lost if "error" in run.tags]:
        yield (
            f"Runs failed with: {errors[0]} Mend that before you repeat their sweep. If they "
            "cannot run at all, sweep the others into another study."
        )
    if any(run.status == "DELETED" and run.meaning.code for run in lost):
        yield "If the code of deleted runs has changed since, restore them in MLflow instead."


def unfinished_extension(field: Field) -> set[Split]:
    """The splits that an interrupted sweep was adding, if that explains every gap."""
    lost = field.missing
    if field.holes or not lost or not all(each.pending for each in lost):
        return set()
    sweeps = {each.plan.sweep for each in lost if each.plan}
    earlier = {
        split
        for split, runs in field.runs.items()
        if any(run.tags.get("sweep") not in sweeps for run in runs.values())
    }
    added = {split_of(each.run) for each in lost}
    return set() if added & earlier else added | (field.all_splits - earlier)


def unequal_tuning(field: Field, quantum: Sequence[Entrant]) -> Iterator[str]:
    """Why a lead of `quantum` over the rivals might come from tuning alone."""
    if (best := main_rival(field.rivals)) is None:
        yield "no classical rival is both non-linear and tuned over a range where it bends"
    elif edges := rising_edges(best, field.tuned):
        places = ", ".join(f"{edge.setting}={edge.value:g}" for edge in edges)
        yield f"the score of {best.label} is still rising at the edge of its grid ({places})"
    if lacks_trained_rival(field.rivals, quantum):
        yield "the quantum kernel was trained, and no tuned classical kernel was trained as long"
    for option, value in withheld_options(field.rivals, quantum):
        yield f"only the quantum side tried {option}={value}"
    ours, theirs = field.choices(quantum), field.choices(field.rivals)
    if ours > IMBALANCE * theirs:
        yield f"the quantum side chose among over twice as many settings ({ours} against {theirs})"


def lacks_trained_rival(rivals: Sequence[Entrant], quantum: Sequence[Entrant]) -> bool:
    """Training can find which features matter, whether or not the kernel is a quantum one."""
    ours, theirs = trainings(quantum), trainings(filter(is_tuned_nonlinear, rivals))
    rates = {USUAL_RATE, *(rate for rate, _ in ours)}  # at another, training may do nothing
    longest = max((steps for rate, steps in theirs if rate in rates), default=0)
    return any(steps > IMBALANCE * longest for _, steps in ours)


def withheld_options(rivals: Sequence[Entrant], quantum: Sequence[Entrant]) -> list[tuple]:
    """The values of shared options that the quantum SVMs had, and no classical SVM did."""

    def svms(entrants: Sequence[Entrant]) -> list[Entrant]:
        return [each for each in entrants if "support_vectors" in each.example.metrics]

    return [
        (option, value)
        for option in SHARED_OPTIONS
        for value in sorted(
            values_tried(svms(quantum), option) - values_tried(svms(rivals), option)
        )
        if svms(rivals)
    ]


def undertuned(field: Field, quantum: Sequence[Entrant]) -> str:
    """Why a loss of `quantum` might come from tuning alone. Empty if it cannot."""
    best = strongest(quantum)
    if max(each.tried for each in quantum) >= max(each.tried for each in field.rivals):
        return ""
    rising = [edge for edge in rising_edges(best, field.tuned) if edge.setting in ("scale", "C")]
    if rising or len(best.tunings[0].scales) == 1:
        return f"{best.label} was tuned less than its rivals, and may gain from a wider grid"
    return ""
