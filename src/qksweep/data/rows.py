"""Draw one split into training, validation and test rows, and subsamples of its parts."""

import math

import numpy as np
from sklearn.model_selection import train_test_split

from qksweep.data.ids import MIN_GROUPS
from qksweep.data.layout import Layout, Rows
from qksweep.data.mend import cut_in_time, mend_parts
from qksweep.errors import InputError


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
    labels = layout.class_of_each(members, free)
    stratified = np.bincount(labels, minlength=len(layout.classes)).min() >= 5

    rest = np.arange(len(labels))
    left = 1.0
    drawn: list[np.ndarray] = []
    for share in reversed(shares):
        strata = labels[rest] if stratified else None
        rest, taken = _take(rest, share / left, strata, seed)
        drawn.insert(0, taken)
        left -= share
    if layout.groups is None:
        parts = [free[part] for part in (rest, *drawn)]
    else:
        parts = [free[np.isin(members, part)] for part in (rest, *drawn)]
    return _mended(layout, parts, seed)


def _mended(layout: Layout, parts: list[np.ndarray], seed: int) -> list[np.ndarray]:
    parts = mend_parts(layout, parts, seed)
    if not all(map(layout.will_do, parts)):
        raise no_parts(layout, len(parts))
    return parts


def _take(ids: np.ndarray, share: float, strata: np.ndarray | None, seed: int) -> list[np.ndarray]:
    size = min(math.ceil(len(ids) * share), len(ids) - 1)
    if size == 0:
        return [ids, ids[:0]]
    if strata is not None:
        counts = np.bincount(strata)
        if counts.min() < 2 or min(size, len(ids) - size) < max(len(counts), 2):
            strata = None
    return train_test_split(ids, test_size=size, stratify=strata, random_state=seed)


def require_units(layout: Layout, needed: int) -> None:
    """Refuse data whose free rows cannot fill `needed` parts with every class."""
    groups = layout.groups
    if groups is not None and not len(layout.test) and groups.max() + 1 < MIN_GROUPS:
        raise InputError(
            f"data.group has only {groups.max() + 1} groups. A split needs at least {MIN_GROUPS}. "
            "Name a column with finer groups, or add data."
        )
    counts = layout.units_of_each_class(layout.free)
    count = min(counts)
    if count < needed:
        if not layout.names:
            raise no_parts(layout, needed)
        kind = "distinct rows" if layout.groups is None else "groups"
        raise InputError(
            f"The class {layout.names[counts.index(count)]!r} occurs in only {count} of the {kind} "
            f"to be split, and {needed} are needed for every split to hold it. Add {kind} of it."
        )


def _draw_in_time(layout: Layout, times: np.ndarray, shares: list[float]) -> list[np.ndarray]:
    ordered = np.sort(times[layout.free])
    before = [1 - sum(shares[i:]) for i in range(len(shares))]
    cuts = [ordered[int(round(len(ordered) * share, 6))] for share in before]
    periods = cut_in_time(layout, layout.free, cuts)
    if periods is None:
        raise no_parts(layout, len(shares) + 1)
    return periods


def no_parts(layout: Layout, needed: int) -> InputError:
    what = "every class" if len(layout.classes) > 1 else "several rows"
    if layout.times is None:
        return InputError(
            f"The rows cannot be split into {needed} parts that each hold {what}. Add rows or "
            "groups, or give the parts larger shares."
        )
    rule = "" if layout.groups is None else ", in groups that no earlier period has"
    return InputError(
        f"data.time cannot be cut into {needed} periods that each hold {what}{rule}. "
        "Add rows from other times, or leave data.time out."
    )


def split_by_count(layout: Layout, train: int, val: int, test: int, seed: int) -> Rows:
    """The paper's split. Validation gets rows that neither set nor preprocessing uses."""
    free, y = layout.free, layout.strata
    least = max(len(layout.classes), 2)
    _require(train + test + least, len(free), f"train_rows={train} and test_rows={test}")
    for name, size in (("train", train), ("val", val), ("test", test)):
        require_room(layout, size, f"{name}_rows")
    require_units(layout, 3)
    first, last = train_test_split(
        free, train_size=train, test_size=test, stratify=y[free], random_state=seed
    )
    rest = np.random.default_rng(seed).permutation(np.setdiff1d(free, [*first, *last]))
    first, rest, last = _mended(layout, [first, rest, last], seed)
    if not layout.will_do(rest[:val]):
        rest = subsample(rest, y, val, seed)
    return Rows(first, first, rest[:val], last)


def split_as_published(
    layout: Layout, train: int, val: int, test: int, seed: int, shuffle: bool
) -> Rows:
    """The paper's split of images: the first of each file, and later test images to validate."""
    pool, held = layout.free, layout.test
    _require(train, len(pool), f"train_rows={train}")
    _require(test + 2, len(held), f"test_rows={test}")
    drawn = pool
    if shuffle:
        rng = np.random.default_rng(seed)
        drawn, held = rng.permutation(pool), rng.permutation(held)
    rows = Rows(pool, drawn[:train], held[test : test + val], held[:test])
    for name, part in (("train", rows.train), ("val", rows.val), ("test", rows.test)):
        if not layout.will_do(part):
            raise InputError(f"The {len(part)} {name} rows lack a class. Raise {name}_rows.")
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
    """As many from each class if `balance`. Otherwise at most `size`, in the classes' own shares,
    but with `least` rows of each class where there are that many."""
    if size >= len(rows) and not balance:
        return rows
    classes = [rows[y[rows] == label] for label in np.unique(y[rows])]
    rng = np.random.default_rng(seed)
    drawn = []
    while classes:
        members = classes.pop()
        if balance:
            count = size // (len(classes) + 1)
        else:
            share = round(size * len(members) / (len(members) + sum(map(len, classes))))
            most = size - sum(min(least, len(others)) for others in classes)
            fewest = min(least, len(members))
            count = min(max(share, fewest), most)
        drawn.append(rng.choice(members, count, replace=False))
        size -= count
    chosen = np.concatenate(drawn)
    rng.shuffle(chosen)
    return chosen


def require_room(layout: Layout, size: int, setting: str, least: int = 1) -> None:
    needed = least * len(layout.classes)
    if size < needed:
        raise InputError(
            f"{setting}={size} is too few for {len(layout.classes)} classes. Use {needed} or more."
        )


def require_balance(layout: Layout, parts: list[np.ndarray], size: int, setting: str) -> None:
    """Refuse a balanced subsample that one of `parts` is too small for."""
    counts = np.min([layout.counts(part) for part in parts], axis=0)
    if len(counts) == 1:
        raise InputError("A regression has no classes to balance. Use balance=false.")
    wanted = np.full(len(counts), size // len(counts))
    wanted[: size % len(counts)] += 1
    if (wanted > counts).any():
        most = len(counts) * counts.min()
        fewer = f"{setting}={most} or less, or " if most >= 4 else ""
        raise InputError(
            f"{setting}={size} cannot be class-balanced: the split has only {counts.min()} rows of "
            f"its rarest class. Use {fewer}balance=false."
        )
