"""Decide which rows are for training, validation and test. Nothing here looks at features."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import (
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    train_test_split,
)

from qksweep.data.dataset import Dataset
from qksweep.errors import InputError


@dataclass(frozen=True, eq=False)
class Rows:
    pool: np.ndarray  # what preprocessing learns from: `train`, and the rows it was drawn from
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


def split_by_share(data: Dataset, seed: int) -> Rows:
    """70% / 10% / 20%: in time order if there are times, else stratified, by group if any."""
    if data.times is not None:
        return _split_in_time(data)
    units = np.arange(len(data)) if data.groups is None else data.groups
    labels = np.bincount(units, data.y) > 0
    if len(labels) < 10:
        raise InputError(f"data.group has only {len(labels)} groups. A split needs at least 10.")
    stratified = np.bincount(labels, minlength=2).min() >= 5

    def take(ids: np.ndarray, share: float) -> list[np.ndarray]:
        strata = labels[ids] if stratified and len(ids) * share > 1 else None
        return train_test_split(ids, test_size=share, stratify=strata, random_state=seed)

    rest, test = take(np.arange(len(labels)), 0.2)
    parts = [*take(rest, 0.125), test]
    if data.groups is not None:
        parts = [np.flatnonzero(np.isin(units, part)) for part in parts]
    return Rows(parts[0], *parts)


def _split_in_time(data: Dataset) -> Rows:
    order = np.argsort(data.times, kind="stable")
    times = data.times[order]
    cuts = np.searchsorted(times, times[[len(data) * 7 // 10, len(data) * 8 // 10]])
    train, val, test = np.split(order, cuts)  # equal times stay together
    val = apart_from(data, val, train)
    return Rows(train, train, val, apart_from(data, test, np.concatenate([train, val])))


def apart_from(data: Dataset, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`rows`, less `others` and the rest of their groups."""
    units = np.arange(len(data)) if data.groups is None else data.groups
    return rows[~np.isin(units[rows], units[others])]


def split_by_count(data: Dataset, train: int, test: int, seed: int, shuffle: bool) -> Rows:
    """The paper's split. Validation gets rows that neither set nor preprocessing uses."""
    if data.groups is not None or data.times is not None:
        raise InputError("protocol=paper ignores data.group and data.time. Use protocol=standard.")
    rng, everything = np.random.default_rng(seed), np.arange(len(data))
    if data.held_out is None:
        _require(train + test + 2, len(data), f"train_rows={train} and test_rows={test}")
        first, last = train_test_split(
            everything, train_size=train, test_size=test, stratify=data.y, random_state=seed
        )
        return Rows(first, first, rng.permutation(np.setdiff1d(everything, [*first, *last])), last)
    pool, held = everything[~data.held_out], everything[data.held_out]
    _require(train, len(pool), f"train_rows={train}")
    _require(test + 2, len(held), f"test_rows={test}")
    drawn, held = (rng.permutation(pool), rng.permutation(held)) if shuffle else (pool, held)
    return Rows(pool, drawn[:train], held[test:], held[:test])


def _require(needed: int, available: int, setting: str) -> None:
    if needed > available:
        raise InputError(f"{setting}: the data has only {available} rows for that. Ask for fewer.")


def subsample(
    rows: np.ndarray, y: np.ndarray, size: int, seed: int, balance: bool, setting: str
) -> np.ndarray:
    """Half from each class if `balance`; otherwise at most `size`, at the same positive rate."""
    classes = [rows[y[rows] == label] for label in (1, 0)]
    if balance:
        positives = size // 2
        if positives > len(classes[0]) or size - positives > len(classes[1]):
            raise InputError(
                f"{setting}={size} cannot be class-balanced: the split has "
                f"{len(classes[0])} positive and {len(classes[1])} negative rows. "
                f"Use {setting}={2 * min(map(len, classes))} or less, or balance=false."
            )
    elif size >= len(rows):
        return rows
    else:
        positives = int(np.clip(round(size * len(classes[0]) / len(rows)), 1, size - 1))
    rng = np.random.default_rng(seed)
    counts = zip(classes, (positives, size - positives), strict=True)
    chosen = np.concatenate([rng.choice(members, n, replace=False) for members, n in counts])
    rng.shuffle(chosen)
    return chosen


def folds_of(data: Dataset, rows: Rows, folds: int, seed: int) -> list[Rows]:
    """Cross-validation within the training rows. Each fold's held-out rows are its `val`."""
    train, y = rows.train, data.y[rows.train]
    if folds > (rarer := np.bincount(y).min()):
        raise InputError(f"folds={folds} exceeds the {rarer} training rows of the smaller class.")
    if data.times is not None:
        train = train[np.argsort(data.times[train], kind="stable")]
        splits = TimeSeriesSplit(folds).split(train)
    elif data.groups is not None:
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
        splits = splitter.split(train, y, data.groups[train])
    else:
        splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(train, y)
    result = []
    for fitted, held in splits:
        pool = apart_from(data, rows.pool, train[held])
        if data.times is not None:
            pool = pool[data.times[pool] < data.times[train[held]].min()]
        result.append(Rows(pool, train[fitted][np.isin(train[fitted], pool)], *[train[held]] * 2))
    return result
