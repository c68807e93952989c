"""Encode, scale and reduce.

It works column by column, so a wide table is never copied whole just to pick six inputs from it.
BLAS is held to one thread, so that a plan and a worker get the same bits for the same run.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from qksweep.content import digest
from qksweep.data.dataset import Dataset, is_categorical
from qksweep.data.encoding import Encoding, Missing, plain_encodings, robust_encodings
from qksweep.data.scalers import Linear, Quantiles, Scaler, fit_scaler
from qksweep.errors import InputError
from qksweep.resources import one_thread_pool

Reduction = Literal["anova", "pca"]
Columns = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Input:
    """One numeric column, one level of a categorical column, or where a column is missing."""

    column: str
    encode: Encoding
    scale: Linear | Quantiles
    relevance: float  # the share of its variance that the target explains, which ranks as F does
    lot: float  # settles equal relevance, by the input's values alone

    @property
    def name(self) -> str:
        """It is stored with the run, so it leaves out the level: a value from the user's rows."""
        return f"{self.column} (missing)" if isinstance(self.encode, Missing) else self.column

    def values(self, columns: Columns, rows: np.ndarray) -> np.ndarray:
        return self.scale(self.encode(columns[self.column][rows]))


class Preprocessor:
    """Encodings are learned from `encoding_rows`, and all else from `rows`.

    If it is `robust`, the matrices do not depend on the order of the columns, the names of
    categories or, unless the scaler is `none`, the units of numbers.
    """

    def __init__(
        self,
        data: Dataset,
        rows: np.ndarray,
        encoding_rows: np.ndarray,
        scaler: Scaler,
        robust: bool,
    ) -> None:
        self.data, self.robust = data, robust
        self.rows = np.sort(rows)  # sorted, to read memory in order
        lots = np.random.default_rng(0).normal(size=len(rows))[np.argsort(rows)]
        with one_thread_pool():
            inputs = list(self._learn(encoding_rows, scaler, lots))
        if robust:
            inputs = self._without_repeats(inputs)
            self.ranked = sorted(inputs, key=lambda each: (-round(each.relevance, 10), each.lot))
        else:
            self.ranked = sorted(inputs, key=lambda each: each.relevance)[::-1]
        self.inputs = self.ranked if robust and not data.published_order else inputs

    def width(self, reduction: Reduction) -> int:
        """The most `features` that it can give."""
        return len(self.inputs) if reduction == "anova" else min(len(self.inputs), len(self.rows))

    def require(self, features: int | None, reduction: Reduction) -> None:
        limit = self.width(reduction)
        if limit == 0:
            raise InputError("No column varies among the training rows. Add one that does.")
        if features and features > limit:
            raise InputError(
                f"features={features} is more than the data gives: {limit} usable columns. "
                f"Use features={limit} or less."
            )

    def names(self, features: int | None, reduction: Reduction) -> list[str]:
        if features and reduction == "pca":
            return [f"component {i + 1}" for i in range(features)]
        names = [each.name for each in self._kept(features)]
        if features:
            names += ["(constant)"] * (features - len(names))
        return names

    def needed(self, features: int | None, reduction: Reduction) -> list[str]:
        """The columns that `transform` reads."""
        return list(dict.fromkeys(each.column for each in self.used(features, reduction)))

    def used(self, features: int | None, reduction: Reduction) -> list[Input]:
        return self.inputs if features and reduction == "pca" else self._kept(features)

    def transform(
        self,
        rows: np.ndarray,
        features: int | None,
        reduction: Reduction,
        columns: Columns | None = None,
    ) -> np.ndarray:
        """The matrix for `rows` of the data, or of other `columns`. Without `features`, it has
        every input.

        A fold can lack an input that its whole training split has. Zeros then fill its place.
        """
        if features and reduction == "pca" and self.inputs:
            with one_thread_pool():
                mean, components = self._pca
                centred = self._matrix(self.inputs, rows, columns) - mean
                matrix = centred @ components[:features].T
        else:
            matrix = np.ascontiguousarray(self._matrix(self._kept(features), rows, columns))
        if features and features > matrix.shape[1]:
            matrix = np.pad(matrix, ((0, 0), (0, features - matrix.shape[1])))
        matrix.flags.writeable = False  # shared between runs
        return matrix

    def _kept(self, features: int | None) -> list[Input]:
        best = {id(each) for each in self.ranked[:features]}
        return [each for each in self.inputs if id(each) in best]

    def _matrix(
        self, inputs: list[Input], rows: np.ndarray, columns: Columns | None = None
    ) -> np.ndarray:
        matrix = np.empty((len(inputs), len(rows)))
        for line, each in zip(matrix, inputs, strict=True):
            line[:] = each.values(columns or self.data.columns, rows)
        return matrix.T

    @cached_property
    def _pca(self) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.decomposition import PCA

        solver = "covariance_eigh" if len(self.rows) > len(self.inputs) else "full"  # both exact
        pca = PCA(svd_solver=solver, copy=False).fit(self._matrix(self.inputs, self.rows))
        components = pca.components_
        if self.robust:  # the largest loading is positive; rounding must not choose between equals
            sizes = np.abs(components)
            largest = (sizes > sizes.max(axis=1, keepdims=True) - 1e-9).argmax(axis=1)
            components *= np.sign(components[np.arange(len(components)), largest])[:, None]
        return pca.mean_, components

    def _learn(
        self, encoding_rows: np.ndarray, scaler: Scaler, lots: np.ndarray
    ) -> Iterator[Input]:
        encodings = robust_encodings if self.robust else plain_encodings
        contrasts = self.data.kind.contrasts(self.data.y[self.rows]) / np.sqrt(len(self.rows))
        numbers_first = sorted(self.data.columns.items(), key=lambda item: is_categorical(item[1]))
        for name, column in numbers_first:
            raw = column[self.rows]
            for encode in encodings(column[encoding_rows]):
                values = encode(raw)
                if values.min() == values.max():
                    continue
                scale = fit_scaler(scaler, values)
                if isinstance(scale, Quantiles):  # the others leave correlations as they are
                    values = scale(values)
                centred, spread = values - values.mean(), values.std()
                relevance = float(np.sum((centred @ contrasts / spread) ** 2))
                lot = float(centred @ lots / spread)
                yield Input(name, encode, scale, relevance, lot)

    def _without_repeats(self, inputs: list[Input]) -> list[Input]:
        """Columns that are missing in the same rows share one input, or they would crowd out
        the others."""
        flags = [each for each in inputs if isinstance(each.encode, Missing)]
        first: dict[str, Input] = {}
        for each in sorted(flags, key=lambda each: each.column):
            missing = each.encode(self.data.columns[each.column][self.rows]) > 0
            first.setdefault(digest(missing), each)
        repeats = {id(each) for each in flags} - {id(each) for each in first.values()}
        return [each for each in inputs if id(each) not in repeats]
