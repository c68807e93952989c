"""How often a study's test rows were scored, and whether its result was blind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from qksweep.content import digest, grouped
from qksweep.spec.text import counted, query_words
from qksweep.tables.sealing import TO_OPEN, command_to_open, opened_with
from qksweep.tables.study import Study
from qksweep.tracking.looks import Look
from qksweep.tracking.record import OPENING, SEEN_BEFORE, Record


@dataclass(frozen=True)
class Seen:
    """How many configurations were scored on one data set of a study.

    Attributes:
        same: On the test rows of one of the study's splits.
        nearby: The others, on other splits or versions of the data. These may share rows.
    """

    data_hash: str
    same: int
    nearby: int


def about_test_rows(study: Study) -> list[str]:
    """Two notes: how many configurations were scored, and whether the study was blind."""
    if not study.finished:
        return []
    return [_count(seen_in(study.finished, study.looks)), _blindness(study)]


def is_blind(study: Study) -> bool:
    """Whether it was opened, and all its choices were made before any test score existed."""
    return not study.sealed and not any(_doubts(study))


def seen_in(runs: Iterable[Record], looks: Iterable[Look]) -> list[Seen]:
    """For each data set of `runs`."""
    by_origin: dict[tuple, list[Look]] = defaultdict(list)
    for look in looks:
        for origin in look.origins:
            by_origin[origin].append(look)
    found = []
    for data_hash, own in grouped(runs, lambda run: run.meaning.data_hash).items():
        origins = {origin for run in own for origin in Look.of(run).origins}
        related = {look for origin in origins for look in by_origin[origin]}
        rows = {run.tags["test_hash"] for run in own}
        same = {look.configuration for look in related if look.tags["test_hash"] in rows}
        nearby = {look.configuration for look in related} - same
        found.append(Seen(data_hash, len(same), len(nearby)))
    return found


def opening_of(study: Study, chosen: Iterable[Record]) -> str:
    """What there was to choose from, and what was asked and chosen.

    An opening that is resumed has the same mark, and one that follows more tuning has another.
    """
    choices = digest(_identities(chosen), {k: v for k, v in study.question.items() if v})
    return f"{_identities((study.whole or study).finished)} {choices}"


def _identities(runs: Iterable[Record]) -> str:
    return digest(sorted({run.meaning.identity for run in runs}))


def _count(sets: Sequence[Seen]) -> str:
    fewest, most = min(each.same for each in sets), max(each.same for each in sets)
    number = counted(most, "configuration")
    if fewest < most:
        number = f"{fewest:,} to {number}"
    rows = "these test rows" if len(sets) == 1 else "the test rows of each data set"
    text = f"{number} in this store {'was' if fewest == most == 1 else 'were'} scored on {rows}"
    if nearby := max(each.nearby for each in sets):
        text += (
            f", and {'up to ' if len(sets) > 1 else ''}{nearby:,} more on other splits or versions "
            "of the data, which may share rows with them"
        )
    return f"{text}."


def _blindness(study: Study) -> str:
    if study.sealed:
        return f"Sealed: these runs have validation scores only. {TO_OPEN}{command_to_open(study)}"
    if reason := next(_doubts(study), ""):
        return f"Not blind: {reason}."
    text = "Blind: the study was sealed, and all settings were chosen before it had a test score."
    by_data = grouped(study.finished, lambda run: run.meaning.data_hash).values()
    if any(len({run.tags["test_hash"] for run in runs}) > 1 for runs in by_data):
        text += (
            " The test rows of one fold or seed serve for training and validation in the others, "
            "so validation scores had drawn on them."
        )
    return text


def _doubts(study: Study) -> Iterator[str]:
    yield from _exposures(study.whole or study)
    if study.options is None or (then := opened_with(study)) is None:
        return
    now = study.question
    if changed := [key for key in now if now[key] != then.get(key)]:
        asked, declared = (_words({key: each.get(key) for key in changed}) for each in (now, then))
        yield f"this is asked with {asked}, and the study was opened with {declared}"


def _words(question: dict[str, Any]) -> str:
    return " ".join(query_words(**question)) or "no such choice"


def _exposures(study: Study) -> Iterator[str]:
    """The ways in which test scores could have guided its choices."""
    opened = [run for run in study.everything if OPENING in run.tags]
    marks = {run.tags[OPENING] for run in opened}
    if not opened:
        yield "test scores could be seen while settings were chosen (sealed=true prevents that)"
        return
    if len(marks) > 1:
        yield "the study was opened again, with other choices, after test scores were known"
    if any(mark.split()[0] != _identities(study.finished) for mark in marks):
        yield "runs were added or removed after the study was opened"
    if before := max(int(run.tags[SEEN_BEFORE]) for run in opened):
        number = counted(before, "configuration")
        yield f"{number} had been scored on test rows of the same data before it was opened"
    chosen = {run.meaning.identity for run in opened}
    if any(not run.sealed and run.meaning.identity not in chosen for run in study.finished):
        yield "besides the chosen runs, others were scored by a sweep that was not sealed"
