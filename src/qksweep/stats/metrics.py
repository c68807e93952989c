"""Classification metrics, for many weightings of the rows at once."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from qksweep.stats import CLASS_METRICS


def metrics_under(
    weights: np.ndarray, units: np.ndarray, y: np.ndarray, scores: np.ndarray, predicted: np.ndarray
) -> np.ndarray:
    """Every metric, once for each row of `weights`. Row i counts `weights[:, units[i]]` times.

    Scores are sorted once, so each resample is one pass. One that lacks a class gives NaN.
    """
    order = np.argsort(-scores, kind="stable")
    last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    truth, called = y[order].astype(float), predicted[order].astype(float)
    by_unit = np.ascontiguousarray(weights.T)
    return _weighted(by_unit, units[order].astype(np.int64), truth, called, last_of_tie)


def point_metrics(y: np.ndarray, scores: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    values = metrics_under(np.ones((1, 1), np.int32), np.zeros(len(y)), y, scores, predicted)[0]
    return dict(zip(CLASS_METRICS, values.tolist(), strict=True))


def roc_aucs(positive: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Of each line of scores, from the ranks of the positive rows."""
    sizes = np.count_nonzero(positive), np.count_nonzero(~positive)
    return _ranks_above(np.sort(lines[:, positive]), np.sort(lines[:, ~positive])) / np.prod(sizes)


@njit(cache=True, nogil=True)
def _ranks_above(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For sorted lines, in how many pairs the first's score is the higher. A tie counts half."""
    wins = np.zeros(len(first))
    for line in range(len(first)):
        below = up_to = 0
        for score in first[line]:
            while below < second.shape[1] and second[line, below] < score:
                below += 1
            while up_to < second.shape[1] and second[line, up_to] <= score:
                up_to += 1
            wins[line] += (below + up_to) / 2
    return wins


def macro_metrics_under(
    weights: np.ndarray,
    units: np.ndarray,
    y: np.ndarray,
    scores: np.ndarray,
    predicted: np.ndarray,
    names: Sequence[str],
) -> np.ndarray:
    """As `metrics_under`, for several classes: each against the rest, and then their mean.

    As in scikit-learn, a class that no row has is left out, though it counts in F1 if it is called.
    """
    units, classes = units.astype(np.int64), scores.shape[1]
    of_calls = _weighted_calls(
        weights, units, y.astype(np.int64), predicted.astype(np.int64), classes
    )
    values = dict(zip(CLASS_METRICS[2:], of_calls.T, strict=True))
    if not values.keys() >= set(names):
        each = [metrics_under(weights, units, y == c, scores[:, c], y) for c in range(classes)]
        with np.errstate(invalid="ignore"):
            means = np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0)
        values |= {"roc_auc": means[:, 0], "pr_auc": means[:, 1]}
    return np.column_stack([values[name] for name in names])


@njit(cache=True, nogil=True)
def _weighted_calls(
    weights: np.ndarray, units: np.ndarray, y: np.ndarray, called: np.ndarray, classes: int
) -> np.ndarray:
    """Accuracy, balanced accuracy and macro F1."""
    out = np.full((len(weights), 3), np.nan)
    for sample in range(len(weights)):
        rows, calls, hits = np.zeros(classes), np.zeros(classes), np.zeros(classes)
        for i in range(len(y)):
            weight = weights[sample, units[i]]
            rows[y[i]] += weight
            calls[called[i]] += weight
            hits[y[i]] += weight * (y[i] == called[i])
        all_rows = all_hits = recall = present = f1 = seen = 0.0
        for c in range(classes):
            all_rows, all_hits = all_rows + rows[c], all_hits + hits[c]
            if rows[c]:
                recall, present = recall + hits[c] / rows[c], present + 1
            if rows[c] + calls[c]:
                f1, seen = f1 + 2 * hits[c] / (rows[c] + calls[c]), seen + 1
        if present > 1:
            out[sample, 0], out[sample, 1] = all_hits / all_rows, recall / present
            out[sample, 2] = f1 / seen
    return out


@njit(cache=True, nogil=True, error_model="numpy")
def _weighted(
    weights: np.ndarray, units: np.ndarray, y: np.ndarray, called: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """`weights` has shape (units, samples). Samples are the inner loop, which then vectorises."""
    samples = weights.shape[1]
    sums = np.zeros((8, samples))
    negatives, positives, alarms, found = sums[0], sums[1], sums[2], sums[3]
    negatives_before, positives_before, areas, precisions = sums[4], sums[5], sums[6], sums[7]
    for i in range(len(y)):
        drawn, rows, calls = weights[units[i]], sums[int(y[i])], sums[2 + int(y[i])]
        for s in range(samples):
            rows[s] += drawn[s]
            calls[s] += drawn[s] * called[i]
        if last[i]:
            for s in range(samples):
                pos, neg = positives[s], negatives[s]
                areas[s] += (neg - negatives_before[s]) * (pos + positives_before[s]) / 2
                precisions[s] += (pos - positives_before[s]) * pos / max(pos + neg, 1.0)
                positives_before[s], negatives_before[s] = pos, neg

    out = np.empty((samples, 5))
    for sample in range(samples):
        pos, neg = positives[sample], negatives[sample]
        hits, false_alarms = found[sample], alarms[sample]
        area, precision = areas[sample], precisions[sample]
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
