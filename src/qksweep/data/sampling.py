"""The rows of a run: its protocol's split, cut down to what a quantum model can afford."""

from dataclasses import replace

import numpy as np

from qksweep.data.dataset import Dataset
from qksweep.data.folds import folds_of, outer_folds
from qksweep.data.layout import NO_ROWS, Layout, Rows
from qksweep.data.options import Matched, Protocol
from qksweep.data.rows import (
    require_balance,
    require_room,
    split_as_published,
    split_by_count,
    split_by_share,
    subsample,
)
from qksweep.errors import InputError

FEWEST_TO_CHOOSE_ON = 20  # validation rows of the rarest class, or half of a regression's

Noted = tuple[Rows, dict[str, str]]  # rows, and what the user should know about them


def whole_splits(layout: Layout, protocol: Protocol, seed: int) -> list[Rows]:
    """One split, or one for each outer fold, before any subsampling."""
    if protocol.split == "nested":
        return outer_folds(layout, protocol.outer, seed)
    rows = split_by_share(layout, protocol.val_share, protocol.test_share, seed)
    rarest = min(layout.counts(rows.val).min(), len(rows.val) // 2)
    if protocol.validation == "auto" and rarest < FEWEST_TO_CHOOSE_ON and not len(layout.val):
        train = np.concatenate([rows.train, rows.val])
        joined = Rows(train, train, NO_ROWS, rows.test)
        if folds_of(layout, joined, protocol.inner, seed, "inner"):
            return [joined]
    return [rows]


def paper_rows(
    data: Dataset, layout: Layout, protocol: Protocol, seed: int, matched: Matched | None
) -> Rows | None:
    """The rows that the paper's method takes. None for an official split of other data, which
    is honoured as under the standard protocol."""
    if matched is None:
        raise InputError("protocol=paper fixes the number of rows. Use inputs=matched.")
    if data.groups is not None or data.times is not None:
        raise InputError(
            "protocol=paper cannot keep groups together or rows in time order. Use "
            "protocol=standard, or data.group=false if rows that share an id are independent."
        )
    sizes = (matched.train_rows, matched.val_rows, matched.test_rows)
    if len(layout.val):
        return None
    if not len(layout.test):
        return split_by_count(layout, *sizes, seed)
    if data.published_order:
        return split_as_published(layout, *sizes, seed, bool(protocol.shuffle))
    return None


def shrink(layout: Layout, splits: list[Rows], fold: int, matched: Matched) -> Noted:
    """Subsample one of `splits`. Official validation and test rows stay whole."""
    rows = splits[fold]
    nested = not len(rows.val)
    cut, uncut = [], []
    for offset, name in enumerate(("train", "test", "val")):
        whole = getattr(rows, name)
        if not len(whole):
            continue
        setting = f"{name}_rows"
        size = getattr(matched, setting)
        balance = matched.balance and name != "val"
        is_official = name != "train" and len(getattr(layout, name)) > 0
        if is_official:
            if balance or size < len(whole):
                uncut.append(f"all {len(whole)} {name} rows")
            continue
        if balance:  # in every fold, so that one remedy serves them all
            require_balance(layout, [getattr(each, name) for each in splits], size, setting)
        seed = [matched.seed + offset, fold] if nested else matched.seed + offset
        least = 2 if nested and name == "train" else 1  # for two inner folds
        require_room(layout, size, setting, least)
        part = subsample(whole, layout.strata, size, seed, balance, least)
        rows = replace(rows, **{name: part})
        if size < len(whole) and not matched.balance:
            cut.append(f"{size} of {len(whole)} ({setting})")
    notes = {}
    if cut:
        notes["subsampled"] = (
            f"Subsampled to {', '.join(cut)}. Raise these settings to use more rows."
        )
    if uncut:
        notes["official_split"] = (
            f"An official split is not subsampled or balanced: {' and '.join(uncut)} are used."
        )
    return rows, notes


def split_notes(
    layout: Layout, protocol: Protocol, splits: list[Rows], fold: int
) -> dict[str, str]:
    notes = dict(layout.notes)
    rows = splits[fold]
    nested = protocol.split == "nested"
    if nested and not len(layout.test) and len(splits) < protocol.outer:
        notes["fewer_folds"] = (
            f"protocol.outer is {protocol.outer}, but the rows fill only {len(splits)} folds."
        )
    if layout.times is not None:
        unused = np.setdiff1d(layout.free, np.concatenate([rows.pool, rows.val, rows.test]))
        if nested:  # later rows are for later folds
            unused = unused[layout.times[unused] < layout.times[rows.test].min()]
        if len(unused):
            notes["repeated_in_time"] = (
                f"Left out {len(unused)} rows, so that no group or copied row is on both sides "
                "of a cut in time."
            )
    return notes
