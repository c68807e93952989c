"""Read a text table with Arrow, and make sure that each of its rows arrived whole."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import compute, csv

from qksweep.data import dialect
from qksweep.data.cells import NUMBER_GAPS, is_numberlike, plain
from qksweep.data.header import HEAD_ROWS, Row, column_names, find, first_data_row
from qksweep.data.source import Layout, Source, Table, skipped_note
from qksweep.errors import InputError

# Arrow's threads abort a process that exits while they still hold a Python object, as one does
# right after refusing a small file. Such a file gains nothing from them anyway.
THREADED_BYTES = 2**23


def read_delimited(source: Source, layout: Layout) -> Table:
    with source.text(layout.encoding) as file:
        lines = list(islice(file, HEAD_ROWS))
    separator = dialect.separator_of(lines, layout.target)
    head = list(dialect.records(lines, separator))
    rows = [row for _, row in head]
    start = first_data_row(rows, layout.target, layout.header)
    if start == len(rows):
        raise InputError(f"{source.path} has no rows below its header. Check that it is whole.")

    first_line, _ = head[start]
    skip = first_line - 1
    bare_gaps = False
    if layout.header:
        line, header = head[start - 1]
        names = column_names(dialect.name_every_column(header, rows[start:]))
        bare_gaps = dialect.quotes_all_text(lines[line - 1], len(header), lines[skip:])
    else:
        names = [str(i) for i in range(len(rows[start]))]
    body = _Body(source, layout.encoding, separator, skip, names)
    if separator == dialect.SPACES:
        body = body.with_tabs()

    decimal = layout.decimal or dialect.decimal_mark(rows[start:])
    if decimal is None and separator != "," and layout.usual_decimal == "comma":
        decimal = "comma"
    table = body.read(
        decimal_point="," if decimal == "comma" else ".",
        column_types=dict.fromkeys(find(names, "data.target", layout.text), pa.string()),
        strings_can_be_null=bare_gaps,
        quoted_strings_can_be_null=not bare_gaps,
    )
    if pa.binary() in table.schema.types:
        raise UnicodeError
    _refuse_swallowed_rows(body, table)
    if decimal is None and separator != ",":
        _refuse_points_that_may_be_thousands(body, table)
    frame = table.to_pandas(split_blocks=True, self_destruct=True)
    return Table(frame, decimal or "point", skipped_note(start - int(layout.header)))


@dataclass(frozen=True)
class _Body:
    """The rows of data in a file, which follow its first `skip` lines."""

    source: Source
    encoding: str
    separator: str
    skip: int
    names: list[str]

    def with_tabs(self) -> "_Body":
        """Arrow splits at one character, so runs of spaces become tabs."""
        with self.source.text(self.encoding) as file:
            source = replace(self.source, content="".join(map(dialect.tabbed, file)).encode())
        return replace(self, source=source, encoding="utf-8", separator="\t")

    def read(self, **conversion: Any) -> pa.Table:
        def skip_if_blank(row: csv.InvalidRow) -> str:
            return "error" if row.text.strip(f" \t{self.separator}") else "skip"

        try:
            return csv.read_csv(
                self.source.binary(),
                csv.ReadOptions(
                    skip_rows=self.skip,
                    column_names=self.names,
                    encoding=self.encoding,
                    use_threads=self.source.size > THREADED_BYTES,
                ),
                csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    invalid_row_handler=skip_if_blank,
                ),
                csv.ConvertOptions(**conversion),
            )
        except pa.ArrowInvalid:
            self._refuse_uneven_row()
            raise

    def find(self, wanted: Callable[[Row], bool]) -> tuple[int, Row] | None:
        """The first such row and its line, which Arrow does not count."""
        with self.source.text(self.encoding) as file:
            for line, row in dialect.records(file, self.separator):
                if line > self.skip and wanted(row):
                    return line, row
        return None

    def _refuse_uneven_row(self) -> None:
        if found := self.find(lambda row: len(row) != len(self.names)):
            line, row = found
            if any("\n" in cell for cell in row):
                raise dialect.stray_quote(line)
            raise InputError(
                f"Line {line} of {self.source.path} has {len(row)} values, but the table has "
                f"{len(self.names)} columns. Give it one value for each, with quotes around any "
                "that holds the separator; or delete the line if it is not data."
            )


def _refuse_swallowed_rows(body: _Body, table: pa.Table) -> None:
    """A stray quote opens a value that runs on over the next rows."""
    numeric = [pa.types.is_integer(t) or pa.types.is_floating(t) for t in table.schema.types]

    def holds_rows(cell: str) -> bool:
        lines = re.split("\r\n|[\r\n]", cell)
        if len(lines) == 1:
            return False
        seam = lines[-1] + lines[0]  # the last row's start and the first row's end make one row
        return any(_is_row(part.split(body.separator), numeric) for part in [*lines[1:], seam])

    broken = list(body.names)
    for column in table.columns:
        if column.type == pa.string():
            texts = column.unique()
            broken += texts.filter(compute.match_substring_regex(texts, "[\r\n]")).to_pylist()
    if any(map(holds_rows, broken)):
        found = body.find(lambda row: any(map(holds_rows, row)))
        raise dialect.stray_quote(found[0] if found else 1)


def _is_row(cells: Row, numeric: Sequence[bool]) -> bool:
    if len(cells) != len(numeric):
        return False
    numbers = [plain(cell) for cell, is_number in zip(cells, numeric, strict=True) if is_number]
    return all(is_numberlike(cell) or cell in ("", *NUMBER_GAPS) for cell in numbers)


def _refuse_points_that_may_be_thousands(body: _Body, table: pa.Table) -> None:
    """Beside 844, 1.032 may be a thousand. If all have a point, it is only a change of unit."""
    names = [field.name for field in table.schema if field.type in (pa.float64(), pa.string())]
    if not names:
        return
    texts = body.read(include_columns=names, column_types=dict.fromkeys(names, pa.string()))
    doubts = []
    for name in names:
        cells = pd.Series(texts[name].unique().to_pylist(), dtype="string").str.strip()
        pointed = cells[cells.str.fullmatch(r"[-+]?\d*\.\d+")]
        if not pointed.str.fullmatch(dialect.THOUSANDS).all():
            return  # a number such as 0.5 proves that the point is a decimal mark
        if len(pointed) and cells.str.fullmatch(r"[-+]?[1-9]\d{0,2}").any():
            doubts.append(f"Column {name!r} holds {pointed.iloc[0]!r}")
    if doubts:
        raise InputError(
            f"{doubts[0]} among whole numbers, which is ambiguous. Set data.decimal=comma if the "
            "point separates thousands, or data.decimal=point if it is a decimal point."
        )
