"""Tell a text file's separator and decimal mark from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from qksweep.data.cells import Decimal
from qksweep.data.header import Column, Row, key, position
from qksweep.errors import InputError

SPACES = " "
THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"

_MARKS = "\t;|,"  # the comma is last because it also occurs inside numbers
_PROOF = re.compile(rf"(?!{THOUSANDS}$)[-+]?\d*([.,])\d+(?:e[-+]?\d+)?")
_VALUE = re.compile(r'"(?:[^"\\]|\\.|"")*"(?!\S)|\S+')


def tabbed(line: str) -> str:
    """A line of values between spaces, with one tab between them. R escapes a quote as \\"."""
    return "\t".join(_VALUE.findall(line)).replace('\\"', '""') + "\n"


def records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, Row]]:
    """The rows that are not blank, each with the number of its first line."""
    if separator == SPACES:
        lines, separator = map(tabbed, lines), "\t"
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield line, row
            line = reader.line_num + 1
    except csv.Error:  # a value of over 128 KiB
        raise stray_quote(line) from None


def stray_quote(line: int) -> InputError:
    return InputError(
        f'A quote (") on line {line} is not closed there, so the rows after it would be read as '
        'one value. Delete it, or write it as "" inside a quoted value.'
    )


def separator_of(lines: Sequence[str], target: Column) -> str:
    """The mark that makes `target` a column's name, or else gives the rows one width."""
    splits = {mark: _rows(lines, mark) for mark in (*_MARKS, SPACES)}
    named = {mark: _width_naming(splits[mark], target) for mark in splits}
    even = {mark: _evenness(splits[mark]) for mark in splits}
    best = max(_MARKS, key=lambda mark: (named[mark], even[mark]))
    if not named[best] and (named[SPACES] or even[best] < min(even[SPACES], 0.5)):
        return SPACES
    aligned_by_tabs = best == "\t" and even[best] < 1 and even[SPACES] == 1
    return SPACES if aligned_by_tabs else best


def decimal_mark(rows: Iterable[Row]) -> Decimal | None:
    """The mark that some number proves. 1,234 or 1.234 alone could be a thousand."""
    proof: Counter[str] = Counter()
    for cell, count in Counter(chain.from_iterable(rows)).items():
        if number := _PROOF.fullmatch(cell.strip().lower()):
            proof[number[1]] += count
    if proof[","] > 1:
        return "comma"
    return "point" if proof["."] else None


def name_every_column(header: Row, rows: Sequence[Row]) -> Row:
    """The header, with a blank for the column that it lacks if each row has one more value.

    That is either nothing, after a closing separator, or the row names of R's write.table.
    """
    longer = [row for row in rows if len(row) == len(header) + 1]
    if 2 * len(longer) <= len(rows):
        return header
    if not any(row[-1].strip() for row in longer):
        return [*header, ""]
    firsts = {row[0] for row in longer}
    measured = sum(bool(re.fullmatch(r"-?\d*[.,]\d+", cell)) for cell in firsts)
    are_row_names = len(firsts) == len(longer) and 2 * measured < len(longer)
    return ["", *header] if are_row_names else header


def quotes_all_text(header: str, width: int, lines: Iterable[str]) -> bool:
    """Whether text is quoted and numbers are not, as R writes. A bare NA is then a gap."""
    quotes = header.count('"')
    return quotes >= 2 * width and any(0 < line.count('"') < 2 * width for line in lines)


def _rows(lines: Sequence[str], separator: str) -> list[Row]:
    rows = []
    try:
        for _, row in records(lines, separator):
            rows.append(row)
    except InputError:  # reported only if this turns out to be the separator
        pass
    return rows


def _width_naming(rows: Sequence[Row], target: Column) -> int:
    """The width of the widest row that names the target and has a table below it."""
    if position(target) is not None:
        return 0
    name = key(target)
    widths = []
    for row, below in pairwise([*rows, *rows[-1:]]):
        may_name = name in key(" ".join(row))  # far quicker than a look at each cell
        if may_name and min(len(row), len(below)) > 1 and name in map(key, row):
            widths.append(len(row))
    return max(widths, default=0)


def _evenness(rows: Sequence[Row]) -> float:
    """The share of the rows that have the commonest width of two or more."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values()) / len(rows) if widths else 0.0
