"""Cross-validation folds that hold every class, keep units together and respect time."""

from typing import Literal

import numpy as np
from sklearn.model_selection import KFold, StratifiedGroupKFold, StratifiedKFold, TimeSeriesSplit

from qksweep.data.layout import NO_ROWS, Layout, Rows
from qksweep.data.mend import cut_in_time, mend_parts
from qksweep.data.rows import no_parts, require_units

Purpose = Literal["outer", "inner", "score"]  # "score" is for the setting `folds`

MANY_GROUPS = 2000  # StratifiedGroupKFold places groups one by one, which takes seconds above this


def outer_folds(layout: Layout, most: int, seed: int) -> list[Rows]:
    """The training and test rows of each outer fold. An official test split is the only fold."""
    if len(layout.test):
        return [Rows(layout.free, layout.free, NO_ROWS, layout.test)]
    if layout.times is None:
        require_units(layout, 3)  # one to test, and two for the inner folds
    everything = Rows(layout.free, layout.free, NO_ROWS, NO_ROWS)
    folds = folds_of(layout, everything, most, seed, "outer")
    if not folds:
        raise no_parts(layout, 3)
    return [Rows(fold.pool, fold.train, NO_ROWS, fold.val) for fold in folds]


def folds_of(layout: Layout, rows: Rows, most: int, seed: int, purpose: Purpose) -> list[Rows]:
    """Folds within the training rows, each with its held-out rows as `val`.

    There are `most`, or as many as can hold every class, which may be none.
    """
    for count in range(min(most, layout.rarest_units(rows.train)), 0, -1):
        if layout.times is not None:
            folds = _forward(layout, layout.times, rows, count, purpose)
        elif count > 1:
            folds = _at_random(layout, rows, count, seed, purpose)
        else:
            folds = []
        if folds:
            return folds
    return []


def _at_random(layout: Layout, rows: Rows, count: int, seed: int, purpose: Purpose) -> list[Rows]:
    parts = mend_parts(layout, _stratified(layout, rows.train, count, seed, purpose), seed)
    if not all(map(layout.will_do, parts)):
        return []
    folds = []
    for part in parts:
        held = np.isin(rows.train, part)
        pool = layout.apart_from(rows.pool, part)
        folds.append(Rows(pool, rows.train[~held], rows.train[held], NO_ROWS))
    return folds


def _stratified(
    layout: Layout, rows: np.ndarray, count: int, seed: int, purpose: Purpose
) -> list[np.ndarray]:
    y = layout.strata[rows]
    splitter = StratifiedKFold if len(layout.classes) > 1 else KFold
    drawing = {} if layout.in_order else {"shuffle": True, "random_state": seed}
    plain = splitter(count, **drawing)
    if layout.groups is None:
        return [rows[held] for _, held in plain.split(rows, y)]
    groups = np.unique(layout.groups[rows], return_inverse=True)[1]
    labels = layout.class_of_each(groups, rows)
    rarest = np.unique(labels, return_counts=True)[1].min()
    if purpose != "score" and len(labels) > MANY_GROUPS and rarest >= count:
        return [rows[np.isin(groups, held)] for _, held in plain.split(labels, labels)]
    by_group = StratifiedGroupKFold(count, **drawing)
    return [rows[held] for _, held in by_group.split(rows, y, groups)]


def _forward(
    layout: Layout, times: np.ndarray, rows: Rows, count: int, purpose: Purpose
) -> list[Rows]:
    """Equal blocks of rows if they will do, and otherwise periods cut to hold every class."""
    train = rows.train[np.argsort(times[rows.train], kind="stable")]
    if count >= len(train):
        return []
    if count > 1:
        blocks = [train[held] for _, held in TimeSeriesSplit(count).split(train)]
    else:
        blocks = [train[len(train) // 2 :]]

    if purpose != "score":  # cut between two times, and never through one
        starts = np.searchsorted(times[train], [times[block[0]] for block in blocks])
        if starts[0] and len(set(starts)) == len(starts):
            blocks = np.split(train, starts)[1:]

    def fold_for(held: np.ndarray) -> Rows:
        pool = layout.apart_from(rows.pool, held)
        pool = pool[times[pool] < times[held].min()]
        return Rows(pool, train[np.isin(train, pool)], held, NO_ROWS)

    def will_do(fold: Rows) -> bool:
        if not (layout.will_do(fold.train) and layout.will_do(fold.val)):
            return False
        return purpose != "outer" or cut_in_time(layout, fold.train, [0]) is not None

    folds = [fold_for(block) for block in blocks]
    if all(map(will_do, folds)):
        return folds
    cuts = [times[block[0]] for block in blocks]
    if purpose == "outer":  # the first fold trains on two periods, to have an inner fold
        cuts.insert(0, 0)
    periods = cut_in_time(layout, train, cuts)
    if periods is None:
        return []
    return [fold_for(period) for period in periods[-count:]]
