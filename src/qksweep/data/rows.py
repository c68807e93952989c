"""Draw one split into training, validation and test rows, and subsamples of its parts."""

import math

import numpy as np
from sklearn.model_selection import train_test_split

from qksweep.data.layout import Layout, Rows
from qksweep.data.mend import cut_in_time, mend_parts
from qksweep.errors import InputError

MIN_GROUPS = 10


def split_by_share(layout: Layout, val_share: float, test_share: float, seed: int) -> Rows:
    """Draws the parts that are not official: in time order, or else stratified and by group."""
    shares = []  # of the free rows, for the parts after training
    if not len(layout.val):
        shares.append(val_share)
    if not len(layout.test):
        shares.append(test_share)
    if layout.times is None:
        parts = _draw_at_random(layout, shares, seed)
    else:
        parts = _draw_in_time(layout, layout.times, shares)
    val = layout.val if len(layout.val) else parts[1]
    test = layout.test if len(layout.test) else parts[-1]
    return Rows(parts[0], parts[0], val, test)


def _draw_at_random(layout: Layout, shares: list[float], seed: int) -> list[np.ndarray]:
    free = layout.free
    require_units(layout, len(shares) + 1)
    members = np.arange(len(free)) if layout.groups is None else layout.groups[free]
    labels = np.bincount(members, layout.y[free]) > 0
    stratified = np.bincount(labels, minlength=2).min() >= 5

    rest, left = np.arange(len(labels)), 1.0
    drawn: list[np.ndarray] = []
    for share in reversed(shares):
        rest, taken = _take(rest, share / left, labels[rest] if stratified else None, seed)
        drawn.insert(0, taken)
        left -= share
    if layout.groups is None:
        parts = [free[part] for part in (rest, *drawn)]
    else:
        parts = [free[np.isin(members, part)] for part in (rest, *drawn)]
    return mend_parts(layout, parts, seed)


def _take(ids: np.ndarray, share: float, strata: np.ndarray | None, seed: int) -> list[np.ndarray]:
    size = min(math.ceil(len(ids) * share), len(ids) - 1)
    if size == 0:
        return [ids, ids[:0]]
    if strata is not None and min(size, len(ids) - size, *np.bincount(strata)) < 2:
        strata = None
    return train_test_split(ids, test_size=size, stratify=strata, random_state=seed)


def require_units(layout: Layout, needed: int) -> None:
    """Refuse data whose free rows cannot fill `needed` parts with both classes."""
    groups = layout.groups
    if groups is not None and not len(layout.test) and groups.max() + 1 < MIN_GROUPS:
        raise InputError(
            f"data.group has only {groups.max() + 1} groups. A split needs at least {MIN_GROUPS}. "
            "Name a column with finer groups, or add data."
        )
    if (count := layout.rarer_units(layout.free)) < needed:
        kind = "distinct rows" if layout.groups is None else "groups"
        raise InputError(
            f"One class occurs in only {count} of the {kind} to be split, and {needed} are needed "
            f"for every split to hold both classes. Add {kind} with that class."
        )


def _draw_in_time(layout: Layout, times: np.ndarray, shares: list[float]) -> list[np.ndarray]:
    ordered = np.sort(times[layout.free])
    before = [1 - sum(shares[i:]) for i in range(len(shares))]
    cuts = [ordered[int(round(len(ordered) * share, 6))] for share in before]
    periods = cut_in_time(layout, layout.free, cuts)
    if periods is None:
        raise no_periods(layout, len(shares) + 1)
    return periods


def no_periods(layout: Layout, needed: int) -> InputError:
    rule = "" if layout.groups is None else ", in groups that no earlier period has"
    return InputError(
        f"data.time cannot be cut into {needed} periods that each hold both classes{rule}. "
        "Add rows from other times, or leave data.time out."
    )


def split_by_count(layout: Layout, train: int, val: int, test: int, seed: int) -> Rows:
    """The paper's split. Validation gets rows that neither set nor preprocessing uses."""
    free, y = layout.free, layout.y
    _require(train + test + 2, len(free), f"train_rows={train} and test_rows={test}")
    require_units(layout, 3)
    first, last = train_test_split(
        free, train_size=train, test_size=test, stratify=y[free], random_state=seed
    )
    rest = np.random.default_rng(seed).permutation(np.setdiff1d(free, [*first, *last]))
    first, rest, last = mend_parts(layout, [first, rest, last], seed)
    if not layout.has_both_classes(rest[:val]):
        rest = subsample(rest, y, val, seed)
    return Rows(first, first, rest[:val], last)


def split_as_published(
    layout: Layout, train: int, val: int, test: int, seed: int, shuffle: bool
) -> Rows:
    """The paper's split of images: the first of each file, and later test images to validate."""
    pool, held = layout.free, layout.test
    _require(train, len(pool), f"train_rows={train}")
    _require(test + 2, len(held), f"test_rows={test}")
    rng = np.random.default_rng(seed)
    drawn, held = (rng.permutation(pool), rng.permutation(held)) if shuffle else (pool, held)
    rows = Rows(pool, drawn[:train], held[test : test + val], held[:test])
    for name in ("train", "val", "test"):
        if not layout.has_both_classes(part := getattr(rows, name)):
            raise InputError(
                f"The {len(part)} {name} rows lack one of the two classes. Raise {name}_rows."
            )
    return rows


def _require(needed: int, available: int, setting: str) -> None:
    if needed > available:
        raise InputError(f"{setting}: the data has only {available} rows for that. Ask for fewer.")


def subsample(
    rows: np.ndarray,
    y: np.ndarray,
    size: int,
    seed: int | list[int],
    balance: bool = False,
    least: int = 1,
) -> np.ndarray:
    """Half from each class if `balance`. Otherwise at most `size`, at the same positive rate,
    but with `least` rows of each class where there are that many."""
    positive, negative = (rows[y[rows] == label] for label in (1, 0))
    if balance:
        positives = size // 2
    elif size >= len(rows):
        return rows
    else:
        fewest, most = min(least, len(positive)), size - min(least, len(negative))
        positives = int(np.clip(round(size * len(positive) / len(rows)), fewest, most))
    rng = np.random.default_rng(seed)
    counts = ((positive, positives), (negative, size - positives))
    chosen = np.concatenate([rng.choice(members, n, replace=False) for members, n in counts])
    rng.shuffle(chosen)
    return chosen


def require_balance(parts: list[np.ndarray], y: np.ndarray, size: int, setting: str) -> None:
    """Refuse a balanced subsample that one of `parts` is too small for."""
    negative, positive = np.min([np.bincount(y[part], minlength=2) for part in parts], axis=0)
    if size // 2 > positive or size - size // 2 > negative:
        most = 2 * min(positive, negative)
        fewer = f"{setting}={most} or less, or " if most >= 4 else ""
        raise InputError(
            f"{setting}={size} cannot be class-balanced: the split has {positive} positive and "
            f"{negative} negative rows. Use {fewer}balance=false."
        )
