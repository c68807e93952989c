"""Read a CSV, TSV, Parquet or Excel file into numeric and text columns."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal

import pandas as pd

from qksweep.errors import InputError

Decimal = Literal["point", "comma"]

HEAD_LINES = 200
_MISSING = ["", "na", "n/a", "nan", "null", "#n/a"]
_MISSING_NUMBER = ["?", "-", "--", "."]
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)"
_DRESSED_NUMBER = r"[-+(<>]?[$€£]? ?-?\d[\d.,' ]*[%$€£)]?"
_DATE = r"\d{1,2}\.\d{1,2}\.\d{2,4}"


def plain(name: object) -> str:
    """Names, labels and categories are compared without regard to case or outer spaces."""
    return unicodedata.normalize("NFKC", str(name)).strip().lower()


def read_table(
    path: Path, target: str, sheet: str | None, encoding: str, decimal: Decimal | None
) -> tuple[pd.DataFrame, Decimal]:
    """The table below the row that names `target`, without empty rows, and its decimal mark."""
    if not path.is_file():
        raise InputError(f"data.path={path} is not a file. Give the path of your table.")
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            table, decimal = pd.read_parquet(path), decimal or "point"
            if any(table.index.names):
                table = table.reset_index()
            table.columns = _header([list(table.columns)], target)[1]
        elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            table = _read_sheet(path, target, sheet, decimal := decimal or "point")
        else:
            table, decimal = _read_text(path, target, encoding, decimal)
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding, such as "
            "data.encoding=cp1252 or utf-16."
        ) from None
    except Exception as error:  # each reader has its own kinds
        raise InputError(f"Cannot read {path}: {error}. Check the file's format.") from None
    table = tidy(table)
    if table.empty:
        raise InputError(f"{path} has no rows below its header. Check that it was saved whole.")
    return table, decimal


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with its text in plain form, and without empty rows. Its columns are replaced."""
    for name in table.columns:
        if not pd.api.types.is_numeric_dtype(table[name]):
            codes, texts = pd.factorize(table[name])
            words = [None if (word := plain(text)) in _MISSING else word for text in texts]
            table[name] = pd.array(words, "string").take(codes, allow_fill=True)
    empty = table.isna().all(axis=1)
    return table[~empty].reset_index(drop=True) if empty.any() else table


def as_numbers(column: pd.Series, decimal: Decimal, thousands: bool) -> pd.Series:
    """A text column as numbers if it is one, and unchanged if it is not. A mixture is refused."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    if column.dropna().isin(["true", "false"]).all():
        return (column == "true").astype("Float64").astype(float)
    text = column.mask(column.isin(_MISSING_NUMBER)).str.replace("\u2212", "-")
    numberlike = text.str.fullmatch(f"{_NUMBER}|{_DRESSED_NUMBER}") & ~text.str.fullmatch(_DATE)
    if decimal == "comma":
        text = text.str.translate(str.maketrans(",.", ".,"))
    if thousands:
        grouped = text.str.fullmatch(r"[-+]?\d{1,3}(?:[,' ]\d{3})+(?:\.\d*)?").fillna(False)
        text = text.mask(grouped, text.str.replace("[,' ]", "", regex=True))
    stray = (~text.str.fullmatch(_NUMBER)).fillna(False)
    if not stray.any():
        return text.astype("float64[pyarrow]").astype(float)
    if 2 * numberlike.sum() < text.count():
        return column
    row = stray.argmax()
    raise InputError(
        f"Column {column.name!r} is mostly numbers, but data row {row + 1} holds "
        f"{column.iloc[row]!r}. Make it a plain number or empty; or set data.decimal=comma or "
        "point if that settles it; or list the column in data.categorical or data.drop."
    )


def _header(rows: Sequence[Sequence[object]], target: str) -> tuple[int, list[str]]:
    """The fullest row that names the target. A title above it is narrower."""
    filled = [[plain(cell) for cell in row if not pd.isna(cell) and plain(cell)] for row in rows]
    naming = [i for i, cells in enumerate(filled) if plain(target) in cells and len(cells) > 1]
    if not naming:
        widest = max(filled, key=len, default=[])
        raise InputError(
            f"No column is named {target!r}. Set data.target to one of: {', '.join(widest[:40])}."
            if len(widest) > 1
            else "The file holds no table. It needs a header row, a label and a feature column."
        )
    at = max(naming, key=lambda i: len(filled[i]))
    if twice := [name for name, count in Counter(filled[at]).items() if count > 1]:
        raise InputError(f"Two columns are named {twice[0]!r}. Rename one.")
    names = ["" if pd.isna(cell) else str(cell).strip() for cell in rows[at]]
    return at, [name or f"unnamed {i + 1}" for i, name in enumerate(names)]


def _read_sheet(path: Path, target: str, sheet: str | None, decimal: Decimal) -> pd.DataFrame:
    with pd.ExcelFile(path, engine="calamine") as book:
        if sheet is None:
            heads = pd.read_excel(book, None, header=None, nrows=HEAD_LINES)
            naming = [
                name
                for name, head in heads.items()
                if plain(target) in map(plain, head.to_numpy().flat)
            ]
            if len(naming) > 1:
                raise InputError(
                    f"The sheets {naming} all name {target!r}. Choose with data.sheet."
                )
            sheet = (naming or book.sheet_names)[0]
        cells = pd.read_excel(book, sheet, header=None, keep_default_na=False)
    at, cells.columns = _header(cells.head(HEAD_LINES).to_numpy().tolist(), target)
    cells = cells.iloc[at + 1 :].reset_index(drop=True)
    if decimal == "comma":  # real numbers must read like those that are stored as text
        cells = cells.map(
            lambda x: str(x).replace(".", ",") if isinstance(x, float) and x == x else x
        )
    return cells.infer_objects()


def _read_text(
    path: Path, target: str, encoding: str, decimal: Decimal | None
) -> tuple[pd.DataFrame, Decimal]:
    from pyarrow import csv as arrow

    with path.open(encoding="utf-8-sig" if encoding == "utf-8" else encoding) as file:
        lines = list(islice(file, HEAD_LINES))
    splits = {
        mark: [
            next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for line in lines
        ]
        for mark in ",;\t|"
    }

    def fit(mark: str) -> tuple[bool, int]:
        rows = (row for row in splits[mark] if len(row) > 1)
        return max(((plain(target) in map(plain, r), len(r)) for r in rows), default=(False, 0))

    separator = max(splits, key=fit)
    at, names = _header(splits[separator], target)
    decimal = decimal or _decimal_mark(cell for row in splits[separator][at + 1 :] for cell in row)
    table = arrow.read_csv(
        path,
        arrow.ReadOptions(skip_rows=at + 1, column_names=names, encoding=encoding),
        arrow.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            invalid_row_handler=lambda row: "error" if row.text.strip(f" {separator}") else "skip",
        ),
        arrow.ConvertOptions(decimal_point="," if decimal == "comma" else "."),
    )
    if any(kind == "binary" for kind in map(str, table.schema.types)):
        raise UnicodeError
    return table.to_pandas(split_blocks=True, self_destruct=True), decimal


def _decimal_mark(cells: Iterable[str]) -> Decimal:
    """A comma only if some number proves it; 1,234 alone could be a thousand."""
    commas = (cell for cell in map(plain, cells) if re.fullmatch(r"[-+]?\d*,\d+(e[-+]?\d+)?", cell))
    proof = sum(not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
    return "comma" if proof > 1 else "point"
