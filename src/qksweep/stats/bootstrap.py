"""Percentile bootstrap intervals."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

RESAMPLES = 1000
_BATCH_CELLS = 2**22


def percentile_bounds(
    each_part: Callable[[np.ndarray], list[np.ndarray]], units: int, seed: int
) -> list[list[float]]:
    """The lower and the upper 95% bounds of some metrics' means over the parts of a split.

    `each_part` takes how often each unit is drawn, with shape (resamples, units), and gives each
    part's metrics, with shape (resamples, metrics). NaN leaves a part out of a resample.
    """

    def mean_under(weights: np.ndarray) -> np.ndarray:
        each = each_part(weights)
        with np.errstate(invalid="ignore"):
            mean: np.ndarray = np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0)
        return mean

    samples = np.concatenate([mean_under(batch) for batch in resample_counts(units, seed)])
    defined = samples[~np.isnan(samples[:, 0])]
    bounds: list = np.percentile(defined, [2.5, 97.5], axis=0).tolist()
    return bounds


def resample_counts(n: int, seed: int) -> Iterator[np.ndarray]:
    """How often each of n items is drawn by successive `integers(0, n, n)`, in batches."""
    if n * RESAMPLES <= _BATCH_CELLS:
        return iter(_small_counts(n, seed))
    return _draw(n, seed)


@lru_cache(4)
def _small_counts(n: int, seed: int) -> list[np.ndarray]:
    return list(_draw(n, seed))


def _draw(n: int, seed: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(seed)
    step = max(_BATCH_CELLS // n, 1)
    for done in range(0, RESAMPLES, step):
        draws = rng.integers(0, n, (min(step, RESAMPLES - done), n))
        draws += n * np.arange(len(draws))[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(-1, n)
        yield counts.astype(np.int32, order="F")  # the metrics read them item by item
