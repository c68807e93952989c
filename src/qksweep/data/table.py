"""A user's own table: which column is the label, and which columns are features."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from qksweep.data.dataset import Dataset
from qksweep.data.reader import Decimal, as_numbers, plain, read_table, tidy
from qksweep.errors import InputError, unknown

Names = list[str] | str | None
Label = bool | int | float | str

MAX_CATEGORIES = 50
_POSITIVE_WORDS = ("1", "true", "yes", "y", "positive")
_ID_NAME = r"(.*[^a-z])?(id|uuid|guid|mrn)|id[^a-z].*|index|row|row.?(no|number)|unnamed\W+\d+|#"


def table(
    path: str | None = None,
    target: str | None = None,
    positive: Label | None = None,
    keep: Names = None,
    drop: Names = None,
    categorical: Names = None,
    group: str | None = None,
    time: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
) -> Dataset:
    if path is None or target is None:
        raise InputError("data=table needs data.path=FILE and data.target=COLUMN.")
    frame, mark = read_table(Path(path).expanduser(), target, sheet, encoding, decimal)
    columns = (target, positive, keep, drop, categorical, group, time)
    data = _dataset(frame, *columns, mark, thousands=decimal is not None)
    data.name = Path(path).stem
    return data


def from_frame(
    frame: pd.DataFrame,
    target: str,
    positive: Label | None = None,
    keep: Names = None,
    drop: Names = None,
    categorical: Names = None,
    group: str | None = None,
    time: str | None = None,
) -> Dataset:
    """A table in memory, read by the same rules as a file. Its index is not used."""
    names = [str(name).strip() for name in frame.columns]
    if len(set(map(plain, names))) < len(names):
        raise InputError("Two columns of the DataFrame have the same name. Rename one.")
    own = tidy(frame.set_axis(names, axis=1).reset_index(drop=True))
    columns = (target, positive, keep, drop, categorical, group, time)
    return _dataset(own, *columns, "point", thousands=False)


def _dataset(
    frame: pd.DataFrame,
    target: str,
    positive: Label | None,
    keep: Names,
    drop: Names,
    categorical: Names,
    group: str | None,
    time: str | None,
    mark: Decimal,
    thousands: bool,
) -> Dataset:
    label, groups, times = (
        _find(frame, f"data.{key}", name)
        for key, name in (("target", target), ("group", group), ("time", time))
    )
    kept, categories = (
        _find(frame, "data.keep", keep),
        _find(frame, "data.categorical", categorical),
    )
    excluded = {*label, *groups, *_find(frame, "data.drop", drop)} | (set(times) - set(kept))
    y, notes = _labels(frame[label[0]], positive)

    features, left_out = {}, []
    for name in frame.columns:
        if name in excluded or (kept and name not in kept) or not frame[name].count():
            continue
        chosen = name in kept or name in categories
        if not chosen and _is_id_name(name):
            left_out.append(f"{name} (an id)")
            continue
        values = _words(frame[name]) if name in categories else frame[name]
        values = values if name in categories else as_numbers(values, mark, thousands)
        if not chosen and (reason := _unfit(values)):
            left_out.append(f"{name} ({reason})")
        else:
            features[name] = values
    X = pd.DataFrame(features, index=frame.index, copy=False)
    return Dataset(
        X,
        y,
        groups=frame[groups[0]] if groups else None,
        times=_times(frame[times[0]]) if times else None,
        notes=notes | _column_notes(X, left_out),
    )


def _find(frame: pd.DataFrame, setting: str, names: Names) -> list[str]:
    columns = {plain(name): name for name in frame.columns}
    wanted: Sequence[str] = [names] if isinstance(names, str) else names or []
    for name in wanted:
        if plain(name) not in columns:
            raise unknown(f"column in {setting}", name, frame.columns[:40])
    return [columns[plain(name)] for name in wanted]


def _word(value: object) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", plain(value))  # 1.0 and 1 are one label


def _words(column: pd.Series) -> pd.Series:
    return column.map({value: _word(value) for value in column.dropna().unique()}).astype("string")


def _labels(column: pd.Series, positive: Label | None) -> tuple[np.ndarray, dict[str, str]]:
    name = column.name
    if (missing := column.isna()).any():
        raise InputError(
            f"The target {name!r} is empty in {missing.sum()} rows, first in data row "
            f"{missing.argmax() + 1}. Fill these in or remove them."
        )
    words = _words(column)
    counts = words.value_counts().sort_index()
    classes = ", ".join(counts.index[:10]) + (", ..." if len(counts) > 10 else "")
    if len(counts) < 2:
        raise InputError(f"The target {name!r} has only one class ({classes}). Two are needed.")
    if positive is None and len(counts) > 2:
        raise InputError(
            f"The target {name!r} has {len(counts)} classes ({classes}). "
            "Set data.positive to the one to detect; the others become the negative class."
        )
    usual = [word for word in _POSITIVE_WORDS if word in counts]
    word = _word(positive) if positive is not None else usual[0] if usual else counts.idxmin()
    if word not in counts:
        raise InputError(f"data.positive={positive} is not a class of {name!r}: {classes}.")
    guessed = positive is None and not (usual and "2" not in counts)
    note = f"The positive class is taken to be {word!r}. Set data.positive to change it."
    return (words == word).to_numpy(bool), {"positive": note} if guessed else {}


def _is_id_name(name: str) -> bool:
    return bool(re.fullmatch(_ID_NAME, plain(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", name))))


def _all_distinct_integers(values: pd.Series) -> bool:
    head = values.head(100).to_numpy(float, na_value=np.nan)
    return bool((head == head.round()).all() and values.is_unique)


def _unfit(values: pd.Series) -> str | None:
    if not pd.api.types.is_numeric_dtype(values):
        distinct = values.nunique()
        return "free text" if distinct > min(MAX_CATEGORIES, max(values.count() / 2, 2)) else None
    if _all_distinct_integers(values):
        ordered = values.is_monotonic_increasing or values.is_monotonic_decreasing
        return "a row number" if ordered or np.ptp(values) < 2 * len(values) else None
    return None


def _column_notes(X: pd.DataFrame, left_out: list[str]) -> dict[str, str]:
    numeric = [name for name in X.columns if pd.api.types.is_numeric_dtype(X[name])]
    lists = {
        "left_out": ("Left out: {}. Name a column in data.keep to use it.", left_out),
        "categories": (
            "Read as categories: {}.",
            [f"{n} ({X[n].nunique()} levels)" for n in X.columns if n not in numeric],
        ),
        "possible_id": (
            "Used, though every value is a distinct whole number: {}. Put ids in data.drop.",
            [name for name in numeric if _all_distinct_integers(X[name])],
        ),
    }
    return {key: text.format(", ".join(names)) for key, (text, names) in lists.items() if names}


def _times(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    times = pd.to_numeric(column, errors="coerce")
    if times.count() < column.count():
        times = pd.to_datetime(column.str.upper(), format="ISO8601", errors="coerce", utc=True)
    if (unread := times.isna() & column.notna()).any():
        raise InputError(
            f"data.time: {column.iloc[unread.argmax()]!r} in data row {unread.argmax() + 1} is "
            "neither a number nor a date like 2024-03-31. Other date formats are ambiguous."
        )
    return times
