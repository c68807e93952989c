"""What the text in a table's cells means: gaps, numbers, dates and categories.

A table's index holds each row's number in its file, so that a message can point to it.
"""

import re
import unicodedata
from typing import Literal

import numpy as np
import pandas as pd

from qksweep.errors import InputError

Decimal = Literal["point", "comma"]

GAP_WORDS = ("n/a", "nan", "null", "#n/a")
GAPS = ("na", *GAP_WORDS)
NUMBER_GAPS = (*GAPS, "?", "-", "--", ".")
OR_NO_NUMBER = "list the column in data.categorical or data.drop"

_BOOLEANS = ("true", "false")
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)"
_DRESSED_NUMBER = r"[-+(<>]?[$€£]? ?-?\d[\d.,' ]*[%$€£)]?"
_NUMBERLIKE = f"{_NUMBER}|{_DRESSED_NUMBER}"
_DOTTED_CODE = r"\d{1,2}\.\d{1,2}\.\d{2,4}"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])",
    r"\d\d?[-/]\d\d?[-/](?:\d\d){1,2}",
    r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d",
    rf"\d\d?[-/. ]*{_MONTH}[-/, ]*\d{{2,4}}",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
_DATE = rf"(?:{'|'.join(_DAYS)})(?:[t, ]+\d\d?:\d\d.*)?"


def plain(text: object) -> str:
    """Names, labels and categories are compared without regard to case or outer spaces."""
    return unicodedata.normalize("NFKC", str(text)).strip().lower()


def word(value: object) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", plain(value))  # 1.0 and 1 are one word


def is_text(column: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(column)


def is_numberlike(cell: str) -> bool:
    return bool(re.fullmatch(_NUMBERLIKE, cell.replace("\u2212", "-")))


def tidy(table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """A new table with its text in plain form and its rows numbered from 1, and which rows it
    kept: those that are not empty."""
    table = table.reset_index(drop=True)
    empty = np.ones(len(table), bool)
    for name in table.columns:
        if is_text(table[name]):
            table[name] = plain_column(table[name])
        if empty.any():
            empty &= table[name].isna().to_numpy()
    if empty.any():
        table = table[~empty]
    table.index = pd.RangeIndex(1, len(table) + 1)
    return table, ~empty


def plain_column(column: pd.Series) -> pd.Series:
    if not is_text(column):
        return column
    codes, texts = _distinct(column)
    words = pd.array([plain(text) or None for text in texts.tolist()], "string")
    return pd.Series(words.take(codes, allow_fill=True), column.index, name=column.name)


def without(column: pd.Series, gaps: tuple[str, ...]) -> pd.Series:
    """`column`, with missing values in place of these words."""
    if is_text(column) and (found := column.isin(gaps)).any():
        return column.mask(found)
    return column


def as_words(column: pd.Series) -> pd.Series:
    return column.map({value: word(value) for value in column.dropna().unique()}).astype("string")


def gaps_among_categories(known: pd.Series) -> tuple[str, ...]:
    """The words that stand for a missing value in a text column, given its training rows.

    NA may be North America, so it is a level unless the others are numbers. A word such as N/A is
    a gap where it is the column's only kind of gap, since that merges no two levels.
    """
    if _share(_counts(known, GAPS), _NUMBER) == 1:
        return GAPS
    kinds = known[known.isin(GAP_WORDS)].nunique() + int(known.hasnans)
    return () if kinds > 1 else GAP_WORDS


def holds_dates(column: pd.Series) -> bool:
    return is_text(column) and _share(_counts(column, NUMBER_GAPS), _DATE) > 0.5


def holds_numbers(column: pd.Series) -> bool:
    """Whether at least half of it is numbers, in which case all of it must be."""
    if not is_text(column):
        return True
    counts = _counts(column, GAPS)
    if counts.index.isin(_BOOLEANS).all():
        return True
    counts = counts[~counts.index.isin(NUMBER_GAPS)]
    counts.index = counts.index.str.replace("\u2212", "-")
    return counts.empty or _share(counts, _NUMBERLIKE) - _share(counts, _DOTTED_CODE) >= 0.5


def as_numbers(
    column: pd.Series, decimal: Decimal, thousands: bool, remedy: str = OR_NO_NUMBER
) -> pd.Series:
    """`column` as numbers. Anything else in it is refused."""
    if not is_text(column):
        return column
    text = without(column, NUMBER_GAPS).str.replace("\u2212", "-")
    if text.dropna().isin(_BOOLEANS).all():
        return (text == "true").astype("Float64").astype(float)
    if decimal == "comma":
        text = text.str.translate(str.maketrans(",.", ".,"))
    if thousands:
        grouped = text.str.fullmatch(r"[-+]?\d{1,3}(?:[,' ]\d{3})+(?:\.\d*)?").fillna(False)
        text = text.mask(grouped, text.str.replace("[,' ]", "", regex=True))
    stray = (~text.str.fullmatch(_NUMBER)).fillna(False)
    if stray.any():
        raise InputError(
            f"Column {column.name!r} is read as numbers, but {first(column, stray)}. Make it a "
            "plain number or empty; or set data.decimal=comma or point if that settles it; or "
            f"{remedy}."
        )
    return text.astype("float64[pyarrow]").astype(float)


def iso_dates(column: pd.Series) -> pd.Series:
    """The cells that are dates like 2024-03-31. Other cells are missing."""
    return pd.to_datetime(column.str.upper(), format="ISO8601", errors="coerce", utc=True)


def as_dates(column: pd.Series) -> pd.Series:
    text = without(column, NUMBER_GAPS)
    dates = iso_dates(text)
    unread = dates.isna() & text.notna()
    if unread.any():
        raise InputError(
            f"Column {column.name!r} needs dates like 2024-03-31, but {first(column, unread)}. "
            "Rewrite it so, since other date formats are ambiguous."
        )
    return dates


def first(column: pd.Series, wrong: pd.Series) -> str:
    """For a message: the first of the `wrong` cells, and where it is."""
    at = wrong.argmax()
    value = column.iloc[at]
    found = "is empty" if pd.isna(value) else f"holds {str(value)!r}"
    return f"data row {column.index[at]} {found}"


def _distinct(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    try:
        codes, texts = pd.factorize(column)
    except TypeError:  # cells that hold lists, as Parquet allows
        codes, texts = pd.factorize(column.map(str, na_action="ignore"))
    return codes, texts


def _counts(column: pd.Series, gaps: tuple[str, ...]) -> pd.Series:
    counts = column.value_counts(sort=False)
    return counts[~counts.index.isin(gaps)]


def _share(counts: pd.Series, pattern: str) -> float:
    """The share of the counted cells that match `pattern`."""
    matching = counts[np.asarray(counts.index.str.fullmatch(f"(?:{pattern})"), bool)]
    return float(matching.sum() / max(counts.sum(), 1))
