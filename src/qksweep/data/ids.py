"""Recognise a column of ids, by its name or by its values."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtrc

from qksweep.data.cells import NUMBER_GAPS, holds_numbers, is_text, plain, without
from qksweep.data.header import one_line
from qksweep.errors import InputError

MIN_GROUPS = 10
MOSTLY = 0.75  # of an id's repeated values have one label. Others may hold a wrong label

_GLANCE = 500  # most columns fail a test in their first rows, which spares reading the rest
_ID = r"(.*[^a-z])?(id|uuid|guid|mrn)|id[^a-z].*|index|row|row.?(no|number)|unnamed\W+\d+|#"
_WHO = "patient|subject|subj|participant|person|individual|customer|client|user|donor|speaker"
_WHAT = "sample|record|case|account|visit|session|household|family|animal|device|student|employee"
_NUMBERED = r"[\W_]?(id|identifier|no\.?|nr|num|number|code|key|name|#)"
_LIKELY_ID = f"({_WHO})|({_WHO}|{_WHAT}){_NUMBERED}|u?subjid|identifier"


def is_id(name: str, values: pd.Series) -> bool:
    """By its name. `subject` may also be a school subject or a measure, so its values count."""
    spaced = plain(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", one_line(name)))
    if re.fullmatch(_ID, spaced):
        return True
    if not re.fullmatch(_LIKELY_ID, spaced) or values.nunique() < MIN_GROUPS:
        return False
    values = _plain_numbers(values)
    return is_text(values) or _whole(values.dropna())


def all_distinct_integers(values: pd.Series) -> bool:
    if is_text(values):
        return False
    head = values.array[:_GLANCE]
    return len(head.unique()) == len(head) and _whole(values) and bool(values.is_unique)


def is_row_number(values: pd.Series) -> bool:
    """Whole numbers so close together that measurements would not all be distinct."""
    values = _plain_numbers(values)
    if not all_distinct_integers(values):
        return False
    numbers = np.sort(values.to_numpy(float))
    steps = np.diff(numbers)
    if not steps.any() or steps.max() > 2**53:
        return False
    span = np.ptp(numbers) / np.gcd.reduce(steps.astype(np.int64))
    expected_ties = len(numbers) ** 2 / (2 * span)
    return bool(span < 2 * len(numbers) or expected_ties > 15)


def refuse_unnamed_id(name: str, values: pd.Series, y: np.ndarray, free_text: bool) -> None:
    """A column that repeats like an id, without an id's name, may as well be a category."""
    if free_text and _repeats_like_an_id(values):
        evidence, leave_out = "has many values that repeat", "list it in data.drop"
    elif _fixes_the_label(_plain_numbers(values), y):
        evidence = "has many values that repeat, nearly always with the same label"
        leave_out = "set data.group=false"
    else:
        return
    raise InputError(
        f"Column {name!r} {evidence}, as an id would. If it is one, set data.group to it, so that "
        f"its rows stay on one side of a split. If not, {leave_out}, or list it in data.include "
        "to use it."
    )


def _plain_numbers(values: pd.Series) -> pd.Series:
    """A column of numbers is still text if it has padding, or a word for its gaps."""
    if is_text(values) and holds_numbers(values):
        return pd.to_numeric(values.str.replace(",", "."), errors="coerce").astype(float)
    return values


def _whole(values: ArrayLike) -> bool:
    numbers = np.asarray(values, float)
    return all((part == part.round()).all() for part in (numbers[:_GLANCE], numbers))


def _repeats_like_an_id(text: pd.Series) -> bool:
    """Remarks repeat a few stock phrases. Names repeat many values, and codes rarely by chance."""
    counts = without(text, NUMBER_GAPS).value_counts()
    repeated = counts[counts > 1]
    if repeated.empty or len(counts) < MIN_GROUPS or counts.index.str.match(r"\d\d?:\d\d").all():
        return False
    if np.mean(repeated.index.str.fullmatch(r"\S*\d\S*")) > 0.5:
        return True
    return len(repeated) >= MIN_GROUPS and repeated.sum() >= counts.sum() / 10


def _fixes_the_label(values: pd.Series, y: np.ndarray) -> bool:
    """Whether many repeated values each have one class, by neither chance nor thresholds."""
    for rows in (slice(_GLANCE), slice(None)):
        codes, levels = pd.factorize(values.iloc[rows], sort=not is_text(values))
        if not is_text(values) and not _whole(levels):
            return False
        filled = codes >= 0
        counts = np.zeros((len(levels), int(y.max()) + 1), int)
        np.add.at(counts, (codes[filled], y[rows][filled].astype(int)), 1)
        counts = counts[counts.sum(axis=1) > 1]
        sizes = counts.sum(axis=1)
        pure = np.count_nonzero(counts.max(axis=1) == sizes)
        if pure < MOSTLY * len(sizes):
            return False
    if len(sizes) < 2 * MIN_GROUPS:
        return False
    shares = np.bincount(y) / len(y)
    pure_by_chance = np.mean(np.sum(shares ** sizes[:, None], axis=1))
    chance_of_so_many = bdtrc(pure - 1, len(sizes), min(pure_by_chance, 1))
    if chance_of_so_many > 1e-6:
        return False
    if is_text(values):
        return True
    changes = np.count_nonzero(np.diff(counts.argmax(axis=1)))  # a threshold gives one
    changes_at_random = len(sizes) * float(1 - shares @ shares)
    return bool(changes >= max(3 + len(shares), changes_at_random / 2))
