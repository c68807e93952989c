"""Splits within the training rows, for choosing C and a threshold."""

from typing import Any

import numpy as np

from qksweep.errors import InputError

Split = tuple[np.ndarray, np.ndarray]  # the rows to fit, and the rows held out

FOLDS = 5


def inner_splits(
    y: np.ndarray,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    seed: int,
    X: np.ndarray | None = None,
) -> list[Split]:
    """Up to `FOLDS` splits. No group is on both sides, and the fitted rows are the earlier ones.

    Without times they are stratified folds. Given `X`, these depend on what the rows hold, and not
    on their order. A split that fits only one class, or holds out nothing, is left out.
    """
    rows = np.arange(len(y))
    units = rows if groups is None else np.unique(groups, return_inverse=True)[1]
    if times is None:
        order = rows if X is None else _order_by_content(X, y)
        fold = _deal(y[order], units[order], seed)[units]
        splits = [(rows[fold != k], rows[fold == k]) for k in range(FOLDS)]
    else:
        even_cuts = np.arange(1, FOLDS + 1) * len(y) // (FOLDS + 1)
        starts = np.unique(np.sort(times)[even_cuts])
        period = np.searchsorted(starts, times, side="right")  # equal times stay together
        splits = []
        for k in range(1, len(starts) + 1):
            fitted, held = rows[period < k], rows[period == k]
            splits.append((fitted, held[~np.isin(units[held], units[fitted])]))
    return [(fitted, held) for fitted, held in splits if len(held) and len(set(y[fitted])) > 1]


def row_codes(name: str, values: Any, rows: int) -> np.ndarray | None:
    """Groups or times as integers in the same order, or None for None."""
    if values is None:
        return None
    values = np.asarray(values)
    if values.shape != (rows,):
        raise InputError(f"{name} has shape {values.shape}. Give one for each of the {rows} rows.")
    if any(value is None or value != value for value in values.tolist()):
        raise InputError(f"{name} has missing values. Fill them in, or leave those rows out.")
    return np.unique(values, return_inverse=True)[1]


def _order_by_content(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """By distance from the mean, which the order and the units of the columns do not change."""
    varying = X[:, np.ptp(X, axis=0) > 0]
    standard = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    distance = (standard**2).sum(axis=1).round(8)
    return np.lexsort((*X.T, y, distance))


def _deal(y: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """The fold of each unit. They are shuffled, sorted by their mix of classes, and dealt round."""
    by_first_row = np.argsort(np.unique(units, return_index=True)[1])
    shuffled = np.random.default_rng(seed).permutation(by_first_row)
    mean_label = np.bincount(units, y) / np.bincount(units)
    dealt = shuffled[np.argsort(mean_label[shuffled], kind="stable")]
    return np.argsort(dealt) % FOLDS
