"""A table's official split, given as a second file or as a column."""

import re

import numpy as np
import pandas as pd

from qksweep.data.cells import Decimal, as_words, first, is_text
from qksweep.data.header import key, one_line
from qksweep.data.source import Table
from qksweep.errors import InputError

_SPELLINGS = {
    "train": ("train", "training", "tr", "trn", "learn", "learning"),
    "validation": ("validation", "validate", "valid", "val", "dev"),
    "test": ("test", "testing", "te", "tst", "holdout", "heldout"),
}
_SPLITS = {spelling: split for split, words in _SPELLINGS.items() for spelling in words}
_YES, _NO = ("1", "true", "t", "yes", "y"), ("0", "false", "f", "no", "n")


def stack(training: Table, test: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The rows of both, under the training file's columns, and the columns that `test` lacks."""
    theirs = {key(name): name for name in test.columns}
    places = pd.Index([f"{row} of data.test_path" for row in test.index], dtype=object)
    columns, lacking = {}, []
    for name, above in training.frame.items():
        if key(name) in theirs:
            below = test[theirs[key(name)]]
        else:
            below = pd.Series(np.nan, test.index)
            lacking.append(name)
        if is_text(above) or is_text(below):
            above, below = _as_text(above, training.decimal), _as_text(below, training.decimal)
        elif above.dtype != below.dtype:
            above, below = above.astype(float), below.astype(float)
        columns[name] = pd.concat([above, below], ignore_index=True)
    frame = pd.DataFrame(columns, copy=False)
    frame.index = training.frame.index.astype(object).append(places)
    return frame, lacking


def require_columns(used: list[str], lacking: list[str]) -> None:
    if absent := [one_line(name) for name in used if name in lacking]:
        raise InputError(
            f"The file in data.test_path lacks these columns of data.path: {', '.join(absent)}. "
            "Add them, under the same names, or list them in data.drop."
        )


def split_of_rows(column: pd.Series, in_test_file: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows the column marks as test rows, and which as validation rows."""
    name, own = column.name, column[~in_test_file]
    words = as_words(own).str.replace(r"[-_ ]|set$", "", regex=True)
    splits = words.map(_SPLITS | _yes_and_no(str(name)))
    if splits.hasnans:
        raise InputError(
            f"data.split: in column {name!r}, {first(own, splits.isna())}. "
            "Write train, validation or test in each row."
        )
    test = in_test_file.copy()
    validation = np.zeros(len(column), bool)
    test[~in_test_file] = splits == "test"
    validation[~in_test_file] = splits == "validation"
    if in_test_file.any() and (splits == "test").any():
        raise InputError(f"Both data.test_path and data.split={name} give test rows. Use one.")
    if not test.any() or not (splits == "train").any():
        lacking = "train" if test.any() else "test"
        raise InputError(
            f"data.split={name} marks no {lacking} rows. Mark some, "
            "or put the column in data.drop instead to have the rows split for you."
        )
    return test, validation


def _yes_and_no(name: str) -> dict[str, str]:
    """What true and false mean in a column such as `is_test` or `train`."""
    named = set(re.findall("train|test", key(name)))
    if len(named) != 1:
        return {}
    yes, no = ("test", "train") if "test" in named else ("train", "test")
    return dict.fromkeys(_YES, yes) | dict.fromkeys(_NO, no)


def _as_text(column: pd.Series, decimal: Decimal) -> pd.Series:
    if is_text(column):
        return column
    words = as_words(column)
    return words.str.replace(".", ",") if decimal == "comma" else words
