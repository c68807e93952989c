"""The matrices of one split, as models get them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from qksweep.data.encoding import Number
from qksweep.data.layout import Rows
from qksweep.data.preprocess import Columns, Preprocessor, Reduction

SPLITS = ("train", "val", "test")
LARGE = 1_000_000  # cells. A fold's matrix above this size is not kept


@dataclass(frozen=True, eq=False)
class Part:
    rows: np.ndarray  # positions in the data set, from 0
    X: np.ndarray
    y: np.ndarray


class LargePart(Part):
    """Builds its matrix each time it is read, so that five folds are not five copies of a table."""

    def __init__(self, rows: np.ndarray, build: Callable[[], np.ndarray], y: np.ndarray) -> None:
        vars(self).update(rows=rows, build=build, y=y)  # a `Part` is frozen

    @property
    def X(self) -> np.ndarray:
        matrix: np.ndarray = vars(self)["build"]()
        return matrix


@dataclass(frozen=True, eq=False)
class Splits:
    train: Part
    val: Part
    test: Part
    columns: list[str]
    warnings: dict[str, str]

    @property
    def unseen(self) -> np.ndarray:
        """Validation rows, then test rows: scored in one call, so that kernels are built once."""
        return np.concatenate([self.val.X, self.test.X])


@dataclass(frozen=True)
class Inputs:
    """The matrix that a model gets for some rows."""

    preprocessor: Preprocessor
    features: int | None
    reduction: Reduction

    @property
    def names(self) -> list[str]:
        return self.preprocessor.names(self.features, self.reduction)

    @property
    def needed(self) -> list[str]:
        return self.preprocessor.needed(self.features, self.reduction)

    def wild_cells(self, columns: Columns) -> dict[str, int]:
        """How many values of each column are so far out that they are clipped."""
        counts = {}
        for each in self.preprocessor.used(self.features, self.reduction):
            if isinstance(each.encode, Number):
                values = columns[each.column]
                low, high = each.encode.limits
                counts[each.column] = int(np.count_nonzero((values < low) | (values > high)))
        return {name: count for name, count in counts.items() if count}

    def __call__(self, rows: np.ndarray, columns: Columns | None = None) -> np.ndarray:
        return self.preprocessor.transform(rows, self.features, self.reduction, columns)


def prepare(inputs: Inputs, rows: Rows, warnings: dict[str, str]) -> Splits:
    columns = inputs.names
    is_fold = not len(rows.test)

    def part(chosen: np.ndarray) -> Part:
        y = inputs.preprocessor.data.y[chosen]
        if is_fold and len(chosen) * len(columns) > LARGE:
            return LargePart(chosen, partial(inputs, chosen), y)
        return Part(chosen, inputs(chosen), y)

    return Splits(part(rows.train), part(rows.val), part(rows.test), columns, warnings)
