"""The matrices of one split, as models get them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from qksweep.data.layout import Rows
from qksweep.data.preprocess import Preprocessor, Reduction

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
        vars(self).update(rows=rows, build=build, y=y)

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


def prepare(
    preprocessor: Preprocessor,
    rows: Rows,
    features: int | None,
    reduction: Reduction,
    warnings: dict[str, str],
) -> Splits:
    columns = preprocessor.names(features, reduction)
    is_fold = not len(rows.test)

    def part(chosen: np.ndarray) -> Part:
        build = partial(preprocessor.transform, chosen, features, reduction)
        y = preprocessor.data.y[chosen]
        if is_fold and len(chosen) * len(columns) > LARGE:
            return LargePart(chosen, build, y)
        return Part(chosen, build(), y)

    return Splits(part(rows.train), part(rows.val), part(rows.test), columns, warnings)
