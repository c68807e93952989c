"""Read rows that a data set never had, by the rules that made its own columns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qksweep.data import cells
from qksweep.data.dataset import Dataset, is_categorical, levels_of
from qksweep.data.features import Reading
from qksweep.data.header import NoHeader, key, one_line
from qksweep.data.reader import as_saved, read_file
from qksweep.data.source import Layout, Table
from qksweep.errors import InputError

_PLAIN_FILE = Layout(target=0, header=True, sheet=None, encoding="utf-8", decimal=None)


@dataclass(frozen=True)
class Origin:
    """The table that a data set was made of. `layout` is None if that was no file."""

    columns: Sequence[str]
    target: str | None
    readings: Mapping[str, Reading]
    layout: Layout | None


@dataclass(frozen=True)
class Cells:
    """New rows as they were written, and how their numbers are."""

    frame: pd.DataFrame
    named: bool
    decimal: cells.Decimal = "point"
    thousands: bool = False


class NewRows:
    """Turns them into the `needed` of the data set's columns. Other columns are ignored."""

    def __init__(self, data: Dataset, needed: Sequence[str]) -> None:
        self.origin = data.origin or Origin(list(data.columns), None, {}, None)
        self.needed = list(needed)
        written = {str(name): values for name, values in data.X.items()}
        self.levels = {
            name: levels_of(written[name]) for name in needed if is_categorical(data.columns[name])
        }

    def from_file(self, path: Path, **options: Any) -> Cells:
        """`options` are the fields of a `Layout` in which it differs from the original file."""
        original = self.origin.layout or _PLAIN_FILE
        layout = replace(original, sheet=None, text=())
        layout = replace(layout, **options)
        named = layout.header and original.header
        table = self._read(path, layout)
        places = self._places(table.written, named)
        # Alone in a file, the category 001 would pass for a number, and NA for a gap.
        text = tuple(table.written.columns[places[name]] for name in self._text_columns())
        if text:
            table = self._read(path, replace(layout, text=text))
        return Cells(table.written, named, table.decimal, layout.decimal is not None)

    def from_memory(self, rows: Any) -> Cells:
        """An array has no names, and nor has a DataFrame whose columns are just counted."""
        if np.ndim(rows) != 2:
            raise InputError(f"The rows have shape {np.shape(rows)}. Give a table or a matrix.")
        frame = pd.DataFrame(rows).infer_objects()
        named = not isinstance(frame.columns, pd.RangeIndex)
        return Cells(as_saved(frame) if self.origin.target else frame, named)

    def columns(self, new: Cells) -> tuple[dict[str, np.ndarray], list[str]]:
        """As in `Dataset.columns`, with notes on categories that the data set never had."""
        frame = new.frame.set_axis(pd.RangeIndex(1, len(new.frame) + 1))
        columns, notes = {}, []
        for name, place in self._places(frame, new.named).items():
            values = self._values(name, frame.iloc[:, place], new)
            if name not in self.levels:
                columns[name] = values.to_numpy(float, na_value=np.nan)
                continue
            columns[name] = _codes(values, self.levels[name])
            if unseen := np.count_nonzero(columns[name] == len(self.levels[name])):
                notes.append(
                    f"{one_line(name)} has a category that the run's data never had in {unseen} of "
                    f"{len(frame)} rows. It matches none of the known ones."
                )
            empty = values.isna().sum()
            if empty and "na" in map(cells.word, self.levels[name]):
                notes.append(
                    f"{one_line(name)} is empty in {empty} rows, and the run's data had a category "
                    "NA. pandas reads that as empty, unless it is given keep_default_na=False."
                )
        return columns, notes

    def _places(self, frame: pd.DataFrame, named: bool) -> dict[str, int]:
        """Where each needed column is. Its exact name counts before any other spelling."""
        names = list(frame.columns) if named else self._by_position(frame.shape[1])
        by_name = {key(name): i for i, name in enumerate(names)}
        by_name |= {str(name): i for i, name in enumerate(names)}
        places, absent = {}, []
        for name in self.needed:
            place = by_name.get(name, by_name.get(key(name)))
            if place is None:
                absent.append(one_line(name))
            else:
                places[name] = place
        if absent:
            garbled = "" if "".join(absent).isascii() else " If they are there, set data.encoding."
            raise InputError(
                f"The new rows lack columns that this run uses: {', '.join(absent)}. Add them, "
                f"under the same names; an empty cell is a missing value.{garbled}"
            )
        return places

    def _text_columns(self) -> list[str]:
        readings = self.origin.readings
        return [name for name in self.levels if name not in readings or readings[name].is_text]

    def _read(self, path: Path, layout: Layout) -> Table:
        """A needed column marks the header. If it is absent, the header is found by its place."""
        try:
            with suppress(InputError):
                return read_file(path, "FILE", replace(layout, target=self.needed[0]))
            return read_file(path, "FILE", replace(layout, target=0))
        except NoHeader:
            raise InputError(
                f"The first row of {path} looks like data. Add a header, or set data.header=false."
            ) from None

    def _by_position(self, width: int) -> list[str]:
        everything = list(self.origin.columns)
        features = [name for name in everything if name != self.origin.target]
        if width not in (len(everything), len(features)):
            raise InputError(
                f"The new rows have {width} columns without names, and the run's data has "
                f"{len(features)} besides its target. Give the same columns, in the same order."
            )
        return features if width == len(features) else everything

    def _values(self, name: str, written: pd.Series, new: Cells) -> pd.Series:
        if name not in self.origin.readings and name in self.levels:
            return written.mask(written.astype("string").str.strip() == "")
        read = self.origin.readings.get(name, Reading("numbers"))
        plain = cells.plain_column(written.rename(name))
        return read(plain, new.decimal, new.thousands, "remove the row")


def _codes(values: pd.Series, levels: pd.Index) -> np.ndarray:
    """-1 for a missing value, and the number after the last for an unknown category."""
    known = {cells.word(level): code for code, level in enumerate(levels)}
    known |= {level: code for code, level in enumerate(levels)}
    codes, texts = pd.factorize(values.astype("string"))
    found = [known.get(text, known.get(cells.word(text), len(levels))) for text in texts]
    return np.array([*found, -1], np.int32)[codes]
