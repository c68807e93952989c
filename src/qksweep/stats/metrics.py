"""Classification metrics with percentile bootstrap intervals."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numba import njit

from qksweep.stats import METRICS

RESAMPLES = 1000
_BATCH_CELLS = 2**22


def metrics_under(
    weights: np.ndarray, units: np.ndarray, y: np.ndarray, scores: np.ndarray, predicted: np.ndarray
) -> np.ndarray:
    """Every metric, once for each row of `weights`. Row i counts `weights[:, units[i]]` times.

    Scores are sorted once, so each resample is one pass. One that lacks a class gives NaN.
    """
    order = np.argsort(-scores, kind="stable")
    last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    truth, called = y[order].astype(float), predicted[order].astype(float)
    return _weighted(weights, units[order].astype(np.int64), truth, called, last_of_tie)


def point_metrics(y: np.ndarray, scores: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    values = metrics_under(np.ones((1, 1), np.int32), np.zeros(len(y)), y, scores, predicted)[0]
    return dict(zip(METRICS, values.tolist(), strict=True))


def intervals(
    y: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    seed: int,
    groups: np.ndarray | None,
    folds: np.ndarray | None = None,
) -> dict[str, float]:
    """95% bounds. Rows of one group are not independent, so groups are resampled whole.

    With each row's number in `folds`, they are bounds of the mean over the folds.
    """
    units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    parts = [slice(None)] if folds is None else [folds == fold for fold in np.unique(folds)]

    def mean_under(weights: np.ndarray) -> np.ndarray:
        each = [metrics_under(weights, units[p], y[p], scores[p], predicted[p]) for p in parts]
        with np.errstate(invalid="ignore"):
            mean: np.ndarray = np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0)
        return mean

    samples = np.concatenate([*map(mean_under, resample_counts(int(units.max()) + 1, seed))])
    low, high = np.percentile(samples[~np.isnan(samples[:, 0])], [2.5, 97.5], axis=0).tolist()
    bounds = {f"{name}_ci_low": value for name, value in zip(METRICS, low, strict=True)}
    return bounds | {f"{name}_ci_high": value for name, value in zip(METRICS, high, strict=True)}


def resample_counts(n: int, seed: int) -> Iterator[np.ndarray]:
    """How often each of n items is drawn by successive `integers(0, n, n)`, in batches."""
    return iter(_small_counts(n, seed)) if n * RESAMPLES <= _BATCH_CELLS else _draw(n, seed)


@lru_cache(4)
def _small_counts(n: int, seed: int) -> list[np.ndarray]:
    return list(_draw(n, seed))


def _draw(n: int, seed: int) -> Iterator[np.ndarray]:
    rng, step = np.random.default_rng(seed), max(_BATCH_CELLS // n, 1)
    for done in range(0, RESAMPLES, step):
        draws = rng.integers(0, n, (min(step, RESAMPLES - done), n))
        yield np.array([np.bincount(row, minlength=n) for row in draws], np.int32)


@njit(cache=True, nogil=True)
def _weighted(
    weights: np.ndarray, units: np.ndarray, y: np.ndarray, called: np.ndarray, last: np.ndarray
) -> np.ndarray:
    out = np.empty((len(weights), 5))
    for sample in range(len(weights)):
        pos = neg = pos_before = neg_before = area = precision = hits = false_alarms = 0.0
        for i in range(len(y)):
            weight = weights[sample, units[i]]
            pos += weight * y[i]
            neg += weight * (1 - y[i])
            hits += weight * y[i] * called[i]
            false_alarms += weight * (1 - y[i]) * called[i]
            if last[i]:
                area += (neg - neg_before) * (pos + pos_before) / 2
                precision += (pos - pos_before) * pos / max(pos + neg, 1.0)
                pos_before, neg_before = pos, neg
        row = out[sample]
        if pos == 0 or neg == 0:
            for metric in range(5):
                row[metric] = np.nan
            continue
        row[0] = area / (pos * neg)
        row[1] = precision / pos
        row[2] = (hits + neg - false_alarms) / (pos + neg)
        row[3] = (hits / pos + 1 - false_alarms / neg) / 2
        row[4] = 2 * hits / (pos + hits + false_alarms)
    return out
