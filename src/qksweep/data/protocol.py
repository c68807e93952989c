"""From a data set to the matrices that a model sees."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from qksweep.content import Cache, digest
from qksweep.data.audit import leaks
from qksweep.data.dataset import Dataset
from qksweep.data.folds import Purpose, folds_of
from qksweep.data.layout import NO_ROWS, Layout, Rows, layout_of
from qksweep.data.matrices import SPLITS, Inputs, Part, Splits, prepare
from qksweep.data.options import Matched, Protocol
from qksweep.data.preprocess import Preprocessor
from qksweep.data.sampling import Noted, paper_rows, shrink, split_notes, whole_splits
from qksweep.errors import InputError

__all__ = ["SPLITS", "Design", "Matched", "Part", "Protocol", "Splits"]

T = TypeVar("T")


@dataclass(frozen=True)
class Design:
    """Everything that decides the matrices. Without `matched`, they hold all rows and columns."""

    data: Dataset
    protocol: Protocol
    seed: int
    matched: Matched | None
    cache: Cache = field(default_factory=Cache, compare=False)
    fold: int = field(default=0, kw_only=True)

    @property
    def outer_folds(self) -> int:
        """`protocol.outer`, or fewer if the rarest class cannot fill them. It is 1 with an
        official test split, and under the other protocols."""
        return len(self._whole_splits()) if self.protocol.split == "nested" else 1

    @property
    def units(self) -> np.ndarray | None:
        """A number for each row, shared by the rows of a group and by copies. None if none is."""
        layout = self._layout()
        return layout.units if layout.groups is not None or "copies" in layout.notes else None

    @property
    def width(self) -> int:
        """The most `features` that its training rows give."""
        return self._preprocessor(self._rows()[0]).width(self.protocol.reduce)

    def splits(self) -> Splits:
        """If `val` is empty, as under a nested protocol, the `inner` folds stand in for it."""

        def make() -> Splits:
            rows, notes = self._rows()
            self._preprocessor(rows).require(self._features, self.protocol.reduce)
            key = (self.data, digest(rows.pool, rows.val, rows.test))
            found = self.cache.get("leaks", key, lambda: leaks(self.data, rows), keep=64)
            return self._prepare(rows, self.data.notes | notes | found)

        return self._matrices("splits", None, make)

    def inputs(self) -> Inputs:
        """What made the matrices of `splits`."""
        return self._inputs(self._rows()[0])

    def inner(self) -> list[Splits]:
        """The folds to choose settings on: `protocol.inner`, or as many as hold every class.

        If the training rows allow none, the validation split is the only fold.
        """

        def make() -> list[Splits]:
            rows = self._rows()[0]
            folds = self._fold_rows(self.protocol.inner, "inner")
            if not folds and not len(rows.val):
                raise InputError(
                    f"The {len(rows.train)} training rows have too little of one class for inner "
                    "folds. Raise train_rows, or add rows of that class."
                )
            folds = folds or [Rows(rows.pool, rows.train, rows.val, NO_ROWS)]
            return [self._prepare(fold, {}) for fold in folds]

        return self._matrices("inner", None, make)

    def folds(self, count: int) -> list[Splits]:
        """Exactly `count` folds of the training rows, each preprocessed without its `val`."""

        def make() -> list[Splits]:
            folds = self._fold_rows(count, "score")
            if len(folds) < count:
                possible = len(folds) if len(folds) > 1 else 0
                raise InputError(
                    f"folds={count} exceeds the number of folds of the training rows that can "
                    f"hold every class. Use folds={possible}."
                )
            return [self._prepare(fold, {}) for fold in folds]

        return self._matrices("folds", count, make)

    @property
    def _features(self) -> int | None:
        return self.matched.features if self.matched else None

    def _matrices(self, kind: str, count: int | None, make: Callable[[], T]) -> T:
        if self.matched is None:
            return self.cache.get(f"full {kind}", (self, count), make, keep=2)
        return self.cache.get(kind, (self, count), make, keep=32)

    def _layout(self) -> Layout:
        nested = self.protocol.split == "nested"
        in_order = nested and self.protocol.shuffle is False
        key = (self.data, self.protocol.robust, not nested, in_order)
        return self.cache.get("layout", key, lambda: layout_of(*key), keep=4)

    def _whole_splits(self) -> list[Rows]:
        key = (self._layout(), self.protocol, self.seed)
        return self.cache.get("whole splits", key, lambda: whole_splits(*key), keep=16)

    def _rows(self) -> Noted:
        return self.cache.get("rows", self, self._choose_rows, keep=64)

    def _choose_rows(self) -> Noted:
        if not 0 <= self.fold < self.outer_folds:
            raise InputError(
                f"There is no outer fold {self.fold}. Use 0 to {self.outer_folds - 1}."
            )
        layout = self._layout()
        if self.protocol.split == "counts":
            rows = paper_rows(self.data, layout, self.protocol, self.seed, self.matched)
            if rows is not None:
                return rows, {}
        splits = self._whole_splits()
        notes = split_notes(layout, self.protocol, splits, self.fold)
        if self.matched is None:
            return splits[self.fold], notes
        rows, cuts = shrink(layout, splits, self.fold, self.matched)
        return rows, notes | cuts

    def _fold_rows(self, most: int, purpose: Purpose) -> list[Rows]:
        return folds_of(self._layout(), self._rows()[0], most, self.seed, purpose)

    def _preprocessor(self, rows: Rows) -> Preprocessor:
        data, protocol = self.data, self.protocol
        encoding_rows = np.arange(len(data)) if protocol.impute_on == "all" else rows.pool
        return self.cache.get(
            "preprocessor",
            (data, digest(rows.pool), protocol.impute_on, protocol.scaling, protocol.robust),
            lambda: Preprocessor(data, rows.pool, encoding_rows, protocol.scaling, protocol.robust),
            keep=64,
        )

    def _prepare(self, rows: Rows, warnings: dict[str, str]) -> Splits:
        return prepare(self._inputs(rows), rows, warnings)

    def _inputs(self, rows: Rows) -> Inputs:
        return Inputs(self._preprocessor(rows), self._features, self.protocol.reduce)
