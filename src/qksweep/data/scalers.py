"""The scalers, and the limits that keep a few wild cells from deciding a column's scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Scaler = Literal["standard", "minmax", "quantile", "none"]

QUANTILES = 1000
WILD_WIDTHS = 6  # a cell is wild this many widths of the bulk beyond it: 21 σ in a normal column
NO_LIMITS = (-np.inf, np.inf)


@dataclass(frozen=True)
class Linear:
    centre: float
    spread: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread


@dataclass(frozen=True, eq=False)
class Quantiles:
    """Spreads the training values evenly over [-1, 1]. Equal values share their mean place."""

    knots: np.ndarray
    places: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.knots, self.places)


def fit_scaler(scaler: Scaler, values: np.ndarray) -> Linear | Quantiles:
    """`values` are training values, and are not all equal."""
    if scaler == "standard":
        return Linear(float(values.mean()), float(values.std()))
    if scaler == "minmax":
        low, high = float(values.min()), float(values.max())
        return Linear((low + high) / 2, (high - low) / 2)
    if scaler == "none":
        return Linear(0.0, 1.0)
    ranks = np.linspace(0, len(values) - 1, min(len(values), QUANTILES)).round().astype(int)
    knots, knot_of = np.unique(np.sort(values)[ranks], return_inverse=True)
    places = np.bincount(knot_of, 2 * ranks / ranks[-1] - 1) / np.bincount(knot_of)
    places[[0, -1]] = -1, 1
    return Quantiles(knots, places)


def tame_limits(ordered: np.ndarray) -> tuple[float, float]:
    """The range to clip a column to, from its sorted training values. Only wild cells move.

    The bulk is the middle 90%. It also reaches over the middle 80% of the values that differ from
    the median, so that in a column of mostly zeros the other values are not all wild. A code
    such as 9999 is no part of it, even if it fills a quarter of the cells.
    """
    middle = ordered[len(ordered) // 2]
    others = ordered[ordered != middle]
    inner = others[(ordered[0] < others) & (others < ordered[-1])]
    if len(inner) > 0.7 * len(others) and np.count_nonzero(np.diff(inner)) >= 20:
        others = np.concatenate([ordered[:1], inner, ordered[-1:]])
    trim = max(min(len(ordered) // 20, len(others) // 10), 3)
    if len(others) <= 3 * trim:
        return NO_LIMITS
    low, high = min(others[trim], middle), max(others[-1 - trim], middle)
    width = high - low
    return -_upper_limit(-ordered[::-1], -low, width), _upper_limit(ordered, high, width)


def _upper_limit(ordered: np.ndarray, edge: float, width: float) -> float:
    """Wild training cells come in to the end of the tame ones, but stay clear of the bulk."""
    fence = edge + WILD_WIDTHS * width
    tame = np.searchsorted(ordered, fence + 1e-9 * width)  # on the fence is tame, in any units
    if tame == len(ordered):
        return float(max(fence, ordered[-1]))
    return float(max(ordered[tame - 1], edge + width))
