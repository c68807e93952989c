"""Read a text, Excel, Parquet or ARFF file, or a DataFrame, into numeric and text columns."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd

from qksweep.data.header import HEAD_ROWS, column_names, first_data_row, key, position
from qksweep.data.source import Layout, Source, Table, skipped_note, unpack
from qksweep.errors import InputError

_ARFF_TYPE = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""


def read_file(path: Path, setting: str, layout: Layout) -> Table:
    """The table in a file, without empty rows. `setting` is the one that gave the path."""
    if not path.is_file():
        raise InputError(f"{setting}={path} is not a file. Give the path of your table.")
    try:
        table = _read(unpack(path), layout)
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            f"{path} is not {layout.encoding} text. Save it as UTF-8, or name its encoding, such "
            "as data.encoding=cp1252 or utf-16."
        ) from None
    except Exception as error:  # each reader has its own kinds
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"Cannot read {path}: {cause}. Check the file's format.") from None
    table = table.tidied(layout)
    if table.frame.empty:
        raise InputError(f"{path} has no rows below its header. Check that it is whole.")
    return table


def as_saved(frame: pd.DataFrame) -> pd.DataFrame:
    """A new frame with the values that `frame` would have if it were saved as CSV and read."""
    own = frame.set_axis(column_names(frame.columns.to_flat_index()), axis=1)
    for name, kind in own.dtypes.items():
        if pd.api.types.is_float_dtype(kind) and kind.itemsize < 8:
            short = own[name].to_numpy(f"float{8 * kind.itemsize}", na_value=np.nan)
            own[name] = short.astype(str).astype(float)  # 0.1, and not 0.10000000149
    return own


def _read(source: Source, layout: Layout) -> Table:
    if source.suffix in (".parquet", ".pq"):
        return Table(_read_parquet(source), layout.decimal or "point")
    if source.suffix == ".arff":
        return Table(_read_arff(source, layout.encoding), layout.decimal or "point")
    if source.suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _read_sheet(source, layout)
    from qksweep.data.delimited import read_delimited  # Arrow's reader is slow to import

    return read_delimited(source, layout)


def _read_parquet(source: Source) -> pd.DataFrame:
    frame = pd.read_parquet(source.binary())
    if any(frame.index.names):
        frame = frame.reset_index()
    frame.columns = column_names(frame.columns.to_flat_index())
    return frame


def _read_arff(source: Source, encoding: str) -> pd.DataFrame:
    # This is liac-arff, as scikit-learn ships it. SciPy's reader takes no strings or sparse rows.
    from sklearn.externals import _arff

    with source.text(encoding) as file:
        text = file.read()
    text = re.sub(_ARFF_TYPE + r"date\b.*", r"\1string", text)  # it knows no dates
    text = re.sub(_ARFF_TYPE + r"integer\b", r"\1numeric", text)  # it would cut 1.5 to 1
    content = _arff.loads(text)
    names = column_names(name for name, _ in content["attributes"])
    return pd.DataFrame(content["data"], columns=names)


def _read_sheet(source: Source, layout: Layout) -> Table:
    with pd.ExcelFile(source.binary(), engine="calamine") as book:
        sheet = layout.sheet or _sheet_with_target(book, layout)
        cells = pd.read_excel(book, sheet, header=None, keep_default_na=False)
    cells = cells[~(cells.isna() | cells.eq("")).all(axis=1)]
    rows = cells.head(HEAD_ROWS).astype("string").fillna("").to_numpy().tolist()
    start = first_data_row(rows, layout.target, layout.header)
    cells.columns = column_names(cells.iloc[start - 1] if layout.header else cells.columns)
    cells = cells.iloc[start:]
    if layout.decimal == "comma":  # real numbers must read like those that are stored as text
        cells = cells.map(_with_decimal_comma)
    notes = skipped_note(start - int(layout.header))
    return Table(cells.infer_objects(), layout.decimal or "point", notes)


def _with_decimal_comma(cell: object) -> object:
    if isinstance(cell, float) and not math.isnan(cell):
        return str(cell).replace(".", ",")
    return cell


def _sheet_with_target(book: pd.ExcelFile, layout: Layout) -> str:
    heads = pd.read_excel(book, None, header=None, nrows=HEAD_ROWS)
    sheets = [name for name, head in heads.items() if head.shape[1] > 1]
    target = key(layout.target)
    naming = [name for name in sheets if target in map(key, heads[name].to_numpy().flat)]
    at = position(layout.target)
    is_position = at is not None and any(at < heads[name].shape[1] for name in sheets)
    fitting = sheets if is_position else naming
    if len(fitting) > 1:
        raise InputError(
            f"The sheets {fitting} all have a column {layout.target!r}. Choose with data.sheet."
        )
    return str((fitting or book.sheet_names)[0])
