"""Impute, one-hot encode, standardise and reduce.

It works column by column, so a wide table is never copied whole just to pick six inputs from it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from qksweep.data.dataset import Dataset, is_categorical
from qksweep.errors import InputError

Reduction = Literal["anova", "pca"]


@dataclass(frozen=True)
class Input:
    """One numeric column, or one level of a categorical column."""

    column: str
    fill: float
    level: int | None
    mean: float
    spread: float
    relevance: float  # squared correlation with the label, which ranks inputs as ANOVA F does

    def values(self, data: Dataset, rows: np.ndarray) -> np.ndarray:
        return (
            _encode(data.columns[self.column][rows], self.fill, self.level) - self.mean
        ) / self.spread


class Preprocessor:
    """Fill values and categories are learned from `impute_rows`, and all else from `rows`."""

    def __init__(
        self, data: Dataset, rows: np.ndarray, impute_rows: np.ndarray, standardise: bool
    ) -> None:
        self.data, self.rows = data, np.sort(rows)  # sorted, to read memory in order
        self.inputs = list(self._learn(np.sort(impute_rows), standardise))

    def transform(
        self, rows: np.ndarray, features: int | None, reduction: Reduction
    ) -> tuple[np.ndarray, list[str]]:
        """The matrix for `rows` and its column names. Without `features`, it has every input."""
        limit = len(self.inputs) if reduction == "anova" else min(len(self.inputs), len(self.rows))
        if (features or 1) > limit:
            raise InputError(
                f"features={features} is more than the data gives: {limit} usable columns. "
                f"Use features={limit} or less."
            )
        if features and reduction == "pca":
            centred = self._matrix(self.inputs, rows) - self._pca.mean_
            names = [f"component {i + 1}" for i in range(features)]
            return centred @ self._pca.components_[:features].T, names
        ranked = np.argsort([each.relevance for each in self.inputs], kind="stable")
        kept = [self.inputs[i] for i in np.sort(ranked[-(features or limit) :])]
        # Names leave the level out: it is a value from the user's rows.
        return np.ascontiguousarray(self._matrix(kept, rows)), [each.column for each in kept]

    def _matrix(self, inputs: list[Input], rows: np.ndarray) -> np.ndarray:
        matrix = np.empty((len(inputs), len(rows)))
        for line, each in zip(matrix, inputs, strict=True):
            line[:] = each.values(self.data, rows)
        return matrix.T

    @cached_property
    def _pca(self) -> Any:
        from sklearn.decomposition import PCA

        solver = "covariance_eigh" if len(self.rows) > len(self.inputs) else "full"  # both exact
        return PCA(svd_solver=solver, copy=False).fit(self._matrix(self.inputs, self.rows))

    def _learn(self, impute_rows: np.ndarray, standardise: bool) -> Iterator[Input]:
        y = self.data.y[self.rows] - self.data.y[self.rows].mean()
        y /= np.sqrt(y @ y * len(y))
        for name, column in sorted(self.data.columns.items(), key=lambda c: is_categorical(c[1])):
            fill, levels = _fill_and_levels(column, impute_rows)
            raw = column[self.rows]
            for level in levels:
                values = _encode(raw, fill, level)
                if values.min() < values.max():
                    mean, spread = float(values.mean()), float(values.std())
                    relevance = float((values - mean) @ y / spread) ** 2
                    scaling = (mean, spread) if standardise else (0.0, 1.0)
                    yield Input(name, fill, level, *scaling, relevance)


def _fill_and_levels(column: np.ndarray, rows: np.ndarray) -> tuple[float, list]:
    if is_categorical(column):
        counts = np.bincount(column[rows] + 1, minlength=2)[1:]
        return int(counts.argmax()), np.flatnonzero(counts)[1:].tolist()
    if not np.isnan(column).any():
        return 0.0, [None]  # nothing to fill, so skip the median
    known = column[rows]
    known = known[~np.isnan(known)]
    return (float(np.median(known, overwrite_input=True)), [None]) if len(known) else (0.0, [])


def _encode(raw: np.ndarray, fill: float, level: int | None) -> np.ndarray:
    """A category that training never saw matches no level, like the dropped first one."""
    if level is None:
        return np.where(np.isnan(raw), fill, raw)
    return (np.where(raw < 0, fill, raw) == level).astype(float)
