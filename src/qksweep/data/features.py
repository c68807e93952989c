"""Decide which of a table's columns are features, and read each as numbers or as categories.

Each decision looks only at rows outside the official test set, and not at their order.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from qksweep.data import cells, ids
from qksweep.data.header import one_line
from qksweep.errors import InputError

MAX_CATEGORIES = 50

ID = "an id"
FREE_TEXT = "free text"
DATE = "a date"
UNCLEAR_DATE = "a date, usable only if written like 2024-03-31"
EMPTY = "empty"


def reason_to_leave_out(name: str, known: pd.Series) -> str | None:
    """Why a column is no feature unless the user asks for it. `known` is its training rows."""
    values = cells.without(known, cells.GAPS)
    if not values.count():
        return EMPTY
    if ids.is_id(name, values):
        return ID
    if cells.holds_dates(values):
        dates = cells.without(values, cells.NUMBER_GAPS).dropna().drop_duplicates()
        return UNCLEAR_DATE if cells.iso_dates(dates).hasnans else DATE
    if cells.holds_numbers(values):
        return "a row number" if ids.is_row_number(values) else None
    few = min(MAX_CATEGORIES, max(values.count() / 2, 2))
    return FREE_TEXT if values.nunique() > few else None


@dataclass(frozen=True)
class Reading:
    """How a column's cells become numbers or categories. New rows are read by it too."""

    kind: Literal["codes", "dates", "numbers", "categories"]
    gaps: tuple[str, ...] = ()  # the words that are no category
    is_text: bool = True  # whether its categories were written as text, and not as numbers

    @classmethod
    def of(cls, known: pd.Series, categorical: bool) -> "Reading":
        if categorical:
            gaps = cells.gaps_among_categories(cells.as_words(known))
            return cls("codes", gaps, cells.is_text(known))
        if cells.holds_dates(known):
            return cls("dates")
        if cells.holds_numbers(known):
            return cls("numbers")
        return cls("categories", cells.gaps_among_categories(known))

    def __call__(
        self, column: pd.Series, decimal: cells.Decimal, thousands: bool, remedy: str
    ) -> pd.Series:
        if self.kind == "numbers":
            numbers = cells.as_numbers(column, decimal, thousands, remedy)
            _refuse_infinity(numbers, remedy)
            return numbers
        if self.kind == "codes" or not cells.is_text(column):
            column = cells.as_words(column)
        if self.kind == "dates":
            return (cells.as_dates(column) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
        return cells.without(column, self.gaps)


@dataclass
class Features:
    """Gathers the columns that are used and those that are not, and reports on both."""

    decimal: cells.Decimal
    thousands: bool
    columns: dict[str, pd.Series] = field(default_factory=dict)
    readings: dict[str, Reading] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def add(self, column: pd.Series, known: pd.Series, categorical: bool) -> None:
        name = str(column.name)
        read = Reading.of(known, categorical)
        self.readings[name] = read
        self.columns[name] = read(column, self.decimal, self.thousands, cells.OR_NO_NUMBER)

    def notes(self, asked_for: set[str]) -> dict[str, str]:
        notes = {}

        def note(topic: str, sentence: str, names: list[str]) -> None:
            if names:
                notes[topic] = one_line(sentence.format(", ".join(names)))

        unusable = [f"{name} ({why})" for name, why in self.left_out.items() if why != EMPTY]
        note("left_out", "Left out: {}. To use one as well, list it in data.include.", unusable)

        empty = [name for name, why in self.left_out.items() if why == EMPTY]
        note("empty", "Left out as empty: {}.", empty)

        categories = [
            f"{name} ({values.nunique()} levels)"
            for name, values in self.columns.items()
            if cells.is_text(values)
        ]
        note("categories", "Read as categories: {}.", categories)

        dates = [name for name, reading in self.readings.items() if reading.kind == "dates"]
        note("dates", "Dates read as a number of days: {}.", dates)

        like_ids = [
            name
            for name, values in self.columns.items()
            if name not in asked_for and ids.all_distinct_integers(values)
        ]
        note(
            "possible_id",
            "Used as measurements, though every value is a distinct whole number: {}. "
            "List any id among them in data.drop.",
            like_ids,
        )
        return notes


def _refuse_infinity(values: pd.Series, remedy: str) -> None:
    infinite = np.isinf(np.asarray(values, float))
    if infinite.any():
        raise InputError(
            f"Column {values.name!r} is infinite in data row {values.index[infinite.argmax()]}. "
            f"Replace the value, leave the cell empty, or {remedy}."
        )
