"""A table with its labels, as every data function returns it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from qksweep.content import digest
from qksweep.data.labels import FEW_VALUES, labels_from_array
from qksweep.errors import InputError
from qksweep.tasks import Task, task_named

if TYPE_CHECKING:
    from qksweep.data.new_rows import Origin

MARKS = 8


@dataclass(eq=False)
class Dataset:
    """
    Attributes:
        X: A DataFrame or an array. Numeric columns may hold NaN; the others are categories.
        y: For each row, 0 or 1, one of three or more classes, or a quantity.
        groups: Rows of one group never fall on both sides of a split.
        times: With these, training rows come before validation rows, and those before test rows.
        held_out: True for the rows of an official test split. All are tested, and none trains.
        synthetic: Shown in every table.
        notes: What the user should know about how the data was read.
        name: What tables call it. By default, the name that `data` was given.
        validation: True for the rows of an official validation split.
        published_order: The order of the rows and columns is part of a published method. Inputs
            then keep the columns' order, and `protocol=paper` takes the first rows of each split.
        task: "binary", "multiclass" or "regression". Needed where numbers could be either codes
            or a quantity.
        classes: The name of each class, if `y` numbers them from 0.
        origin: How a table's cells became `X`, so that new rows can be read alike.
        family: Data sets of one family are related, so `rank` counts them as one.
    """

    X: Any
    y: Any
    groups: Any = None
    times: Any = None
    held_out: np.ndarray | None = None
    synthetic: bool = False
    notes: dict[str, str] = field(default_factory=dict)
    name: str = ""
    validation: np.ndarray | None = None
    published_order: bool = False
    task: str = ""
    classes: Sequence = ()
    origin: "Origin | None" = field(default=None, repr=False)
    family: str = ""

    def __post_init__(self) -> None:
        self.X = pd.DataFrame(self.X, copy=False)
        y = np.asarray(self.y)
        if y.shape != (len(self.X),):
            raise InputError(
                f"The labels have shape {y.shape}. Give one for each of the {len(self.X)} rows."
            )
        self.task, y, self.classes = labels_from_array(y, self.task, self.classes)
        self.y = self.kind.checked(y, self.classes)
        if self.groups is not None:
            self.groups = _codes("groups", self.groups, len(y), sort=False)
        if self.times is not None:
            self.times = _codes("times", self.times, len(y), sort=True)
        if self.held_out is not None:
            self.held_out = _mask("held_out", self.held_out, len(y))
        if self.validation is not None:
            validation = _mask("validation", self.validation, len(y))
            self.validation = validation if validation.any() else None
        _check_official(self)
        self.columns = {str(name): _column(name, values) for name, values in self.X.items()}
        if not self.columns or len(self.columns) < self.X.shape[1]:
            raise InputError("The data needs at least one feature column, and distinct names.")

    def __len__(self) -> int:
        return len(self.y)

    @property
    def kind(self) -> Task:
        return task_named(self.task)

    @property
    def has_official_split(self) -> bool:
        return self.held_out is not None or self.validation is not None

    @cached_property
    def hash(self) -> str:
        extras = [self.groups, self.times, self.held_out]
        if self.validation is not None:  # only then, so that stored hashes stay valid
            extras.append(self.validation)
        return digest(list(self.columns), *self.columns.values(), self.y, *extras)

    @cached_property
    def marks(self) -> list[str]:
        """A few hashes, of which two tables of the same rows share some, whatever their labels,
        their splits and the order of their rows and columns.

        Each is of a whole column of measurements, or of all columns, and so gives no value away.
        """
        sums, measured = [], []
        for column in self.columns.values():
            sums.append(int(pd.util.hash_array(column, categorize=False).sum()))
            if not is_categorical(column) and len(np.unique(column[:2000])) > FEW_VALUES:
                measured.append(digest(sums[-1]))
        marks = [digest(sorted(sums)), *sorted(measured)[:MARKS]]
        return [mark[:12] for mark in marks]

    @cached_property
    def labels_hash(self) -> str:
        """It outlasts any edit of the features. It is empty if other data could easily share it."""
        changes = np.flatnonzero(self.y[1:] != self.y[:-1])
        is_irregular = len(changes) > FEW_VALUES and len(np.unique(np.diff(changes))) > 2
        return digest(self.y) if is_irregular or len(np.unique(self.y)) > len(self) / 2 else ""

    @cached_property
    def row_hashes(self) -> np.ndarray:
        table = pd.DataFrame(self.columns, copy=False)
        return pd.util.hash_pandas_object(table, index=False).to_numpy()


def levels_of(values: pd.Series) -> pd.Index:
    """The categories that a column's codes stand for."""
    return pd.factorize(values.astype("string"), sort=True)[1]


def is_categorical(column: np.ndarray) -> bool:
    return column.dtype.kind == "i"


def _column(name: object, values: pd.Series) -> np.ndarray:
    """Floats with NaN, or the codes of sorted categories with -1, for missing values."""
    if not pd.api.types.is_numeric_dtype(values):
        return pd.factorize(values.astype("string"), sort=True)[0].astype(np.int32)
    numbers = values.to_numpy(float, na_value=np.nan)
    if (infinite := np.isinf(numbers)).any():
        raise InputError(
            f"Column {name!r} is infinite in data row {infinite.argmax() + 1}. "
            "Replace the value, leave the cell empty, or drop the column."
        )
    return numbers


def _codes(what: str, values: Any, rows: int, sort: bool) -> np.ndarray:
    codes = pd.factorize(pd.Series(values), sort=sort)[0]
    if len(codes) != rows:
        raise InputError(f"There are {len(codes)} {what} for {rows} rows. Give one for each row.")
    if (codes < 0).any():
        raise InputError(
            f"The {what} have no value in data row {codes.argmin() + 1}. Fill it in or remove it."
        )
    return codes.astype(np.int64)


def _mask(what: str, values: Any, rows: int) -> np.ndarray:
    mask = np.asarray(values)
    if mask.shape != (rows,):
        raise InputError(
            f"{what} has shape {mask.shape}. Give True or False for each of the {rows} rows."
        )
    other = ~pd.Series(mask, dtype=object).isin([True, False]).to_numpy()
    if other.any():
        raise InputError(
            f"{what} is {mask[other.argmax()]} in data row {other.argmax() + 1}. "
            "Give True or False for each row."
        )
    return mask.astype(bool)


def _check_official(data: Dataset) -> None:
    test, val = data.held_out, data.validation
    if test is not None and val is not None and (test & val).any():
        row = (test & val).argmax() + 1
        raise InputError(f"Data row {row} is in both held_out and validation. Put it in one.")
    train = np.ones(len(data), bool)
    for mask in (test, val):
        if mask is not None:
            train &= ~mask
    for name, mask in (("test", test), ("validation", val), ("training", train)):
        if mask is None:
            continue
        present = np.unique(data.y[mask])
        lacking = [repr(each) for i, each in enumerate(data.classes) if i not in present]
        if lacking:
            raise InputError(
                f"The official {name} split has no rows of class {', '.join(lacking)}. Give it "
                "rows of every class, or use the data without its official split."
            )
        if len(present) < 2:
            raise InputError(
                f"The target does not vary in the official {name} split. Give it other rows, or "
                "use the data without its official split."
            )
