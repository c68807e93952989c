"""Turn a table's target column into labels of 0 and 1."""

import numpy as np
import pandas as pd

from qksweep.data.cells import GAP_WORDS, as_words, word
from qksweep.errors import InputError

Label = bool | int | float | str

_POSITIVE_WORDS = ("1", "true", "yes", "y", "positive")
_GAP_OR_CLASS = ("na", ".", "--", "-")  # the likeliest gap first: + and - are often classes
_LISTED = 10


def class_names(column: pd.Series, positive: Label | None) -> tuple[pd.Series, dict[str, str]]:
    """Each row's class, or a missing value where it has none, with a note that counts those."""
    words = as_words(column)
    classes = set(words.dropna().unique())
    wanted = None if positive is None else word(positive)
    gaps = classes & {"?", *GAP_WORDS} - {wanted}
    for mark in _GAP_OR_CLASS:
        if mark in classes and mark != wanted and len(classes - gaps) > 2:
            gaps.add(mark)
    words = words.mask(words.isin(gaps))
    if not words.hasnans:
        return words, {}
    spelled = " or ".join(["empty", *map(repr, sorted(gaps))])
    note = f"Left out {words.isna().sum()} of {len(words)} rows, whose label is {spelled}."
    return words, {"unlabelled": note}


def binary_labels(
    words: pd.Series, positive: Label | None, test: np.ndarray
) -> tuple[np.ndarray, dict[str, str]]:
    """True for the positive class, which is chosen without the `test` rows, and notes on it."""
    name = words.name
    counts = words[~test].value_counts().sort_index()
    if len(counts) < 2:
        found = f"only one class ({_listed(counts)})" if len(counts) else "no labels"
        raise InputError(f"The target {name!r} has {found}. Two classes are needed.")
    if positive is None and len(counts) > 2:
        raise InputError(
            f"The target {name!r} has {len(counts)} classes ({_listed(counts)}). "
            "Set data.positive to the one to detect; the others become the negative class."
        )
    notes = {}
    usual = [each for each in _POSITIVE_WORDS if each in counts]
    if positive is not None:
        chosen = word(positive)
    else:
        chosen = usual[0] if usual else counts.idxmin()
        if not usual or "2" in counts:
            notes["positive"] = (
                f"The positive class is taken to be {chosen!r}. Set data.positive to change it."
            )
    if chosen not in counts:
        raise InputError(f"data.positive={positive} is not a class of {name!r}: {_listed(counts)}.")

    y = (words == chosen).to_numpy(bool)
    if test.any():
        _check_test_classes(words[test], counts, chosen, pooling=positive is not None)
    others = words[~y].value_counts().sort_index()
    if len(others) > 1 or others.index[0] in _GAP_OR_CLASS:
        notes["pooled"] = f"The negative class is made of: {_listed(others)}."
    return y, notes


def _check_test_classes(words: pd.Series, training: pd.Series, chosen: str, pooling: bool) -> None:
    counts = words.value_counts().sort_index()
    unseen = not set(counts.index) <= set(training.index)
    if chosen not in counts or len(counts) < 2 or (unseen and not pooling):
        raise InputError(
            f"The test rows' classes are {_listed(counts)}, but the training rows' are "
            f"{_listed(training)}. Both need {chosen!r} and a negative class, spelled alike."
        )


def _listed(counts: pd.Series) -> str:
    shown = [f"{label!r} in {count} rows" for label, count in counts.head(_LISTED).items()]
    if len(counts) > _LISTED:
        shown.append(f"and {len(counts) - _LISTED} more")
    return ", ".join(shown)
