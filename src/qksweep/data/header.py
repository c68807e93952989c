"""Find a table's header among its first rows, and its columns by name or position."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from qksweep.data.cells import NUMBER_GAPS, is_numberlike, plain
from qksweep.errors import InputError, unknown

Column = int | str
Row = Sequence[str]

HEAD_ROWS = 200
_LISTED = 40


class NoHeader(InputError):
    pass


def one_line(name: object) -> str:
    return " ".join(str(name).split())


def key(name: object) -> str:
    """A name as it is compared. A space stands for a line break in it."""
    return one_line(plain(name))


def position(column: Column) -> int | None:
    return int(column) if re.fullmatch(r"-?[0-9]+", str(column)) else None


def find(names: Iterable[str], setting: str, columns: Iterable[Column]) -> list[str]:
    """Each column by its name, or else by its position: 0 is the first and -1 the last."""
    names = list(names)
    by_key = {key(name): name for name in names}
    found = []
    for column in columns:
        at = position(column)
        if key(column) in by_key:
            found.append(by_key[key(column)])
        elif at is not None and -len(names) <= at < len(names):
            found.append(names[at])
        else:
            raise unknown(f"column in {setting}", column, map(one_line, names[:_LISTED]))
    return found


def column_names(cells: Iterable[object]) -> list[str]:
    stripped = ["" if pd.isna(cell) else str(cell).strip() for cell in cells]
    names = [name or f"unnamed {i + 1}" for i, name in enumerate(stripped)]
    for name, count in Counter(map(key, names)).items():
        if count > 1:
            raise InputError(f"Two columns are named {name!r}. Rename one.")
    return names


def first_data_row(rows: Sequence[Row], target: Column, header: bool) -> int:
    """Where the data begins among `rows`, none of which is blank. Any header is just above."""
    keys = {cell: key(cell) for cell in set().union(*rows)}
    rows = [[keys[cell] for cell in row] for row in rows]
    wide = [i for i, row in enumerate(rows) if _filled(row) > 1]
    if not wide and header and [key(target)] in rows[:1]:
        return 1  # new rows for a model of one input
    if not wide:
        raise InputError("The file holds no table. It needs a label and a feature column.")
    if not header:
        return next(i for i, row in enumerate(rows) if len(row) > 1)

    at = position(target)
    width = max(map(len, rows))
    naming = [i for i in wide if key(target) in rows[i]]
    is_position = at is not None and -width <= at < width
    if naming and not is_position:
        return _named_header(rows, naming, key(target)) + 1
    found = _header_above_data(rows)
    if at is None:
        names = ", ".join(filter(None, rows[found][:_LISTED]))
        raise InputError(f"No column is named {target!r}. Set data.target to one of: {names}.")
    return found + 1


def _named_header(rows: Sequence[Row], naming: list[int], target: str) -> int:
    """The fullest row that names the target. A title above it is narrower."""
    at = max(naming, key=lambda i: _filled(rows[i]))
    header, below = rows[at], rows[at + 1 :]
    column = header.index(target)
    is_a_label = any(row[column : column + 1] == [target] for row in below)
    if is_a_label and _looks_like_data(header, below):
        above = _header_above_data(rows)
        if above in naming:
            return above
        raise InputError(
            f"{target!r} is a value in the table, not a column's name. Set data.target to the "
            "name of the label column, and give the label to detect as data.positive."
        )
    if any(_looks_like_data(row, below) for row in rows[:at]):
        raise InputError(
            f"There are rows of data above the header that names {target!r}. "
            "Move the header to the top, or delete those rows."
        )
    return at


def _header_above_data(rows: Sequence[Row]) -> int:
    """The fullest row above the first that looks like data."""
    wide = [i for i, row in enumerate(rows) if _filled(row) > 1]
    start = next((i for i in wide if _looks_like_data(rows[i], rows[i + 1 :])), len(rows))
    above = [i for i in wide if i < start]
    if not above:
        raise NoHeader(
            "The table's first row looks like data, not like column names. Set data.header=false "
            "and give the label's position, such as data.target=-1 for the last column. If that "
            "row is the header, set data.target to the label's name in it."
        )
    return max(above, key=lambda i: _filled(rows[i]))


def _filled(row: Row) -> int:
    """The header of an exported index is empty, so a wide row's first cell always counts."""
    count = sum(map(bool, row))
    return count + 1 if count > 1 and not row[0] else count


def _looks_like_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether it has numbers where the rows below do, or, if they have none, their words."""
    alike = [other for other in below if len(other) == len(row)]
    if 2 * len(alike) <= len(below) or 2 * _filled(row) <= len(row) or _counts_columns(row):
        return False
    among_numbers = []
    recurring = 0
    for cell, *column in zip(row, *alike, strict=True):
        if cell and cell not in NUMBER_GAPS:
            known = [other for other in column if other and other not in NUMBER_GAPS]
            if cell in known:
                recurring += 1
            if 2 * sum(map(is_numberlike, known)) > len(known):
                among_numbers.append(is_numberlike(cell))
    if among_numbers:
        return all(among_numbers)
    return 2 * recurring > len(row)


def _counts_columns(row: Row) -> bool:
    """pandas names an array's columns 0, 1, 2 and so on."""
    numbers = [cell for cell in row if is_numberlike(cell)]
    return len(numbers) > 2 and numbers == [str(i) for i in range(len(numbers))]
