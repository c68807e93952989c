"""Make a Dataset from a table that has been read, given the role of each column."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from qksweep.data import cells, official
from qksweep.data.dataset import Dataset
from qksweep.data.features import EMPTY, ID, Features, reason_to_leave_out
from qksweep.data.groups import group_codes, group_notes, id_to_group_by
from qksweep.data.header import Column, find, one_line
from qksweep.data.labels import Label, TaskName
from qksweep.data.new_rows import Origin
from qksweep.data.source import Table
from qksweep.data.target import Target
from qksweep.errors import InputError
from qksweep.tasks import task_named

Columns = list[Column] | Column | None
Group = Column | Literal[False] | None


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What the user says of the columns. Each field is the setting of that name under `data`."""

    target: Column
    task: TaskName | None
    classes: list[Label] | None
    positive: Label | None
    keep: Columns
    include: Columns
    drop: Columns
    categorical: Columns
    group: Group
    time: Column | None
    split: Column | None

    def names(self, frame: pd.DataFrame, *settings: str) -> list[str]:
        """The columns of `frame` that these settings give."""
        found = []
        for setting in settings:
            value = getattr(self, setting)
            if value is not None and value is not False:
                given = value if pd.api.types.is_list_like(value) else [value]
                found += find(frame.columns, f"data.{setting}", given)
        return found


def build(table: Table, roles: Roles, thousands: bool, test_file: Table | None) -> Dataset:
    frame, lacking = table.frame, list[str]()
    if test_file is not None:
        frame, lacking = official.stack(table, test_file.frame)
    test = np.arange(len(frame)) >= len(table.frame)
    validation = np.zeros(len(frame), bool)

    (target,) = roles.names(frame, "target")
    reader = Target(roles.task, roles.classes, roles.positive)
    targets, notes = reader.known(_written(frame[target], table, test_file))
    if test_file is not None:
        notes |= {f"test_{k}": f"In the test file: {v}" for k, v in test_file.notes.items()}
    for name in roles.names(frame, "split"):
        test, validation = official.split_of_rows(frame[name], test)
    if targets.hasnans:
        labelled = targets.notna().to_numpy()
        if test.any() and not (labelled & test).any():
            raise InputError(f"No test row has a label in {target!r}. Give a labelled test set.")
        frame, targets, test, validation = (x[labelled] for x in (frame, targets, test, validation))
    labels, label_notes = reader.labels(targets, test, (table.decimal, thousands))

    known = frame[~test] if test.any() else frame
    spoken_for = set(roles.names(frame, "target", "group", "split", "drop"))
    spoken_for |= set(roles.names(frame, "time")) - set(roles.names(frame, "keep", "include"))
    reasons = {n: reason_to_leave_out(n, known[n]) for n in frame.columns if n not in spoken_for}
    asked_for = set(roles.names(frame, "keep", "include", "categorical"))
    features = Features(table.decimal, thousands)
    _add_features(features, frame, known, reasons, roles)
    official.require_columns([*features.columns, *roles.names(frame, "group", "time")], lacking)

    group = None
    if roles.group is None:
        unasked = {name: why for name, why in reasons.items() if name not in asked_for}
        dropped = roles.names(frame, "drop")
        classes = task_named(labels.task).as_classes(labels.y[~test])
        group = id_to_group_by(known, classes, unasked, dropped, timed=roles.time is not None)
    groups = None if group is None else group_codes(frame[group])
    for name in roles.names(frame, "group"):
        group, groups = name, _filled(frame[name], "data.group")
    if roles.group is not False:
        id_columns = [name for name, why in reasons.items() if why == ID]
        id_columns += [group] if group and roles.group is None and group not in id_columns else []
        notes |= group_notes(frame, id_columns, group, test)

    times = [_times(frame[name]) for name in roles.names(frame, "time")]
    marked: dict[str, Any] = {"validation": validation} if validation.any() else {}
    return Dataset(
        pd.DataFrame(features.columns, frame.index, copy=False).reset_index(drop=True),
        labels.y,
        groups=groups,
        times=times[0] if times else None,
        held_out=test if test.any() else None,
        notes=table.notes | notes | label_notes | features.notes(asked_for),
        task=labels.task,
        classes=labels.classes,
        origin=Origin(list(table.frame.columns), target, features.readings, table.layout),
        **marked,
    )


def _written(column: pd.Series, table: Table, test_file: Table | None) -> pd.Series:
    """A column of text in its own letter case, wherever its file had it as text."""
    if not cells.is_text(column):
        return column
    parts = []
    for frame in (each.written for each in (table, test_file) if each):
        own = frame[find(frame.columns, "data.target", [str(column.name)])[0]]
        parts.append(own.astype("string") if cells.is_text(own) else pd.Series(index=own.index))
    written = pd.concat(parts).astype("string").set_axis(column.index).rename(column.name)
    return written.fillna(column).mask(column.isna())


def _add_features(
    features: Features,
    frame: pd.DataFrame,
    known: pd.DataFrame,
    reasons: dict[str, str | None],
    roles: Roles,
) -> None:
    categorical = set(roles.names(frame, "categorical"))
    named = set(roles.names(frame, "keep", "include"))
    only_named = bool(roles.names(frame, "keep"))
    for name, reason in reasons.items():
        if only_named and name not in named:
            continue
        if reason is None or (reason != EMPTY and (name in named or name in categorical)):
            features.add(frame[name], known[name], name in categorical)
        else:
            features.left_out[name] = reason
    if not features.columns:
        found = ", ".join(f"{one_line(name)} is {why}" for name, why in features.left_out.items())
        raise InputError(
            f"The table has no feature column to use ({found or 'none is left'}). "
            "List one in data.include, or take it out of data.drop."
        )


def _filled(column: pd.Series, setting: str) -> pd.Series:
    values = cells.without(column, cells.GAP_WORDS)
    if values.hasnans:
        raise InputError(
            f"{setting} needs a value in each row of {column.name!r}, but "
            f"{cells.first(column, values.isna())}. Fill it in, or remove the row."
        )
    return values


def _times(column: pd.Series) -> pd.Series:
    column = _filled(cells.without(column, cells.GAPS), "data.time")
    if not cells.is_text(column):
        return column
    numbers = pd.to_numeric(column, errors="coerce")
    return cells.as_dates(column) if numbers.hasnans else numbers
