"""What every split of a data set must respect: official splits, groups, copies and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from qksweep.data.dataset import Dataset
from qksweep.data.likeness import content_order, copies
from qksweep.errors import InputError

NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Rows:
    pool: np.ndarray  # what preprocessing learns from: `train`, and the rows it was drawn from
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Layout:
    """
    Attributes:
        strata: Each row's class. The rows of a regression are all of one.
        names: Of the classes.
        free: The rows that a seed may place, in the order that draws refer to.
        val, test: The official rows. Empty where the split is to be drawn from `free`.
        groups: The data's groups, numbered in the order of `free`.
        units: A number for each row, shared by rows that stay together: groups, and copies.
        in_order: Folds take the rows as the data has them, with no shuffling.
    """

    strata: np.ndarray
    names: Sequence
    times: np.ndarray | None
    free: np.ndarray
    val: np.ndarray
    test: np.ndarray
    groups: np.ndarray | None
    units: np.ndarray
    notes: dict[str, str]
    in_order: bool

    def apart_from(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """`rows`, less `others` and the rest of their units."""
        return rows[~np.isin(self.units[rows], self.units[others])]

    @cached_property
    def classes(self) -> range:
        return range(int(self.strata.max()) + 1)

    def counts(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.strata[rows], minlength=len(self.classes))

    def will_do(self, rows: np.ndarray) -> bool:
        """Whether a model can be fitted or scored on them: they are several, of every class."""
        return len(rows) > 1 and bool(self.counts(rows).all())

    def rarest_units(self, rows: np.ndarray) -> int:
        """How many units hold the rarest class: the most parts that can each have every class."""
        return min(self.units_of_each_class(rows))

    def units_of_each_class(self, rows: np.ndarray) -> list[int]:
        own = (rows[self.strata[rows] == label] for label in self.classes)
        return [len(np.unique(self.units[each])) for each in own]

    def class_of_each(self, members: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """One class for each group, as `members` numbers them along `rows`: its highest."""
        classes = np.zeros(members.max() + 1, int)
        np.maximum.at(classes, members, self.strata[rows])
        return classes


def layout_of(data: Dataset, join_copies: bool, use_validation: bool, in_order: bool) -> Layout:
    """Without `use_validation`, official validation rows are free to train."""
    test = NO_ROWS if data.held_out is None else np.flatnonzero(data.held_out)
    val = NO_ROWS
    if use_validation and data.validation is not None:
        val = np.flatnonzero(data.validation)
    free = np.setdiff1d(np.arange(len(data)), np.concatenate([val, test]), assume_unique=True)
    official = data.has_official_split

    notes: dict[str, str] = {}
    if official and data.groups is not None:
        free, val, notes = _without_straddlers(data, free, val, test)
    timed = data.times is not None and join_copies  # rows of one time have no order of their own
    if (official or timed) and not (data.published_order or in_order):
        free = content_order(data, free)

    # Numbers follow `free`, so that draws do not depend on how an official split was sorted.
    order = np.concatenate([free, np.setdiff1d(np.arange(len(data)), free, assume_unique=True)])
    if data.groups is None:
        groups = None
        units = _numbered(np.arange(len(data)), order)
    else:
        groups = units = _numbered(data.groups, order)
    records = copies(data, free) if join_copies else None
    if records is not None:
        units = _numbered(_joined(units, free, free[records]), order)
        notes["copies"] = (
            f"{len(free) - len(np.unique(records))} rows are exact copies of other rows. "
            "Each stays on the same side of every split as the row that it copies."
        )
    strata, names = data.kind.strata(data.y), data.classes
    return Layout(strata, names, data.times, free, val, test, groups, units, notes, in_order)


def _without_straddlers(
    data: Dataset, train: np.ndarray, val: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[str, str]]:
    """A group that an official split divides keeps only its rows in the later part."""
    groups = data.groups
    kept_val = val[~np.isin(groups[val], groups[test])]
    kept_train = train[~np.isin(groups[train], groups[np.concatenate([val, test])])]
    for name, whole, kept in (("training", train, kept_train), ("validation", val, kept_val)):
        if len(whole) and len(np.unique(data.y[kept])) < max(len(data.classes), 2):
            raise InputError(
                f"{len(whole) - len(kept)} of the {len(whole)} official {name} rows share a group "
                "with rows that are scored later, and the others lack a class. Drop the official "
                "split to test on new groups, or data.group to test on groups already seen."
            )
    notes = {}
    if lost := len(train) + len(val) - len(kept_train) - len(kept_val):
        notes["straddling_groups"] = (
            f"Left out {lost} rows whose group also has rows in a later part of the official split "
            "(training, then validation, then test). Every official test row is tested."
        )
    return kept_train, kept_val, notes


def _numbered(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """`values` as 0, 1, 2, ..., by their first appearance along `order`."""
    numbers = np.empty(len(values), np.int64)
    numbers[order] = pd.factorize(values[order])[0]
    return numbers


def _joined(units: np.ndarray, rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """`units`, with that of each row merged with that of its partner."""
    ends = (units[rows], units[partners])
    links = coo_array((np.ones(len(rows)), ends), shape=(len(units), len(units)))
    merged: np.ndarray = connected_components(links, directed=False)[1]
    return merged[units]
