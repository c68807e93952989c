"""Make a Dataset from a table that has been read, given the role of each column."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from qksweep.data import cells, official
from qksweep.data.dataset import Dataset
from qksweep.data.features import EMPTY, ID, Features, reason_to_leave_out
from qksweep.data.groups import group_codes, group_notes, id_to_group_by
from qksweep.data.header import Column, find, one_line
from qksweep.data.labels import Label, Labels, TaskName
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

    def asked_for(self, frame: pd.DataFrame) -> set[str]:
        """The columns that the user wants as features, whatever they look like."""
        return set(self.names(frame, "keep", "include", "categorical"))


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
        for topic, note in test_file.notes.items():
            notes[f"test_{topic}"] = f"In the test file: {note}"
    for name in roles.names(frame, "split"):
        test, validation = official.split_of_rows(frame[name], test)
    if targets.hasnans:
        labelled = targets.notna().to_numpy()
        if test.any() and not (labelled & test).any():
            raise InputError(f"No test row has a label in {target!r}. Give a labelled test set.")
        frame, targets = frame[labelled], targets[labelled]
        test, validation = test[labelled], validation[labelled]
    labels, label_notes = reader.labels(targets, test, (table.decimal, thousands))

    known = frame[~test] if test.any() else frame
    reasons = _reasons_to_leave_out(known, roles)
    features = Features(table.decimal, thousands)
    _add_features(features, frame, known, reasons, roles)
    official.require_columns([*features.columns, *roles.names(frame, "group", "time")], lacking)

    groups, grouping_notes = _groups(frame, known, labels, test, reasons, roles)
    times = [_times(frame[name]) for name in roles.names(frame, "time")]
    feature_notes = features.notes(roles.asked_for(frame))
    return Dataset(
        pd.DataFrame(features.columns, frame.index, copy=False).reset_index(drop=True),
        labels.y,
        groups=groups,
        times=times[0] if times else None,
        held_out=test if test.any() else None,
        validation=validation if validation.any() else None,
        notes=table.notes | notes | grouping_notes | label_notes | feature_notes,
        task=labels.task,
        classes=labels.classes,
        origin=Origin(list(table.frame.columns), target, features.readings, table.layout),
    )


def _written(column: pd.Series, table: Table, test_file: Table | None) -> pd.Series:
    """A column of text in its own letter case, wherever its file had it as text."""
    if not cells.is_text(column):
        return column
    files = [table] if test_file is None else [table, test_file]
    parts = []
    for file in files:
        (name,) = find(file.written.columns, "data.target", [str(column.name)])
        own = file.written[name]
        parts.append(own.astype("string") if cells.is_text(own) else pd.Series(index=own.index))
    written = pd.concat(parts).astype("string").set_axis(column.index).rename(column.name)
    return written.fillna(column).mask(column.isna())


def _reasons_to_leave_out(known: pd.DataFrame, roles: Roles) -> dict[str, str | None]:
    """For each column that has no other role. None stands for a feature."""
    spoken_for = set(roles.names(known, "target", "group", "split", "drop"))
    spoken_for |= set(roles.names(known, "time")) - set(roles.names(known, "keep", "include"))
    return {
        name: reason_to_leave_out(name, known[name])
        for name in known.columns
        if name not in spoken_for
    }


def _groups(
    frame: pd.DataFrame,
    known: pd.DataFrame,
    labels: Labels,
    test: np.ndarray,
    reasons: dict[str, str | None],
    roles: Roles,
) -> tuple[pd.Series | np.ndarray | None, dict[str, str]]:
    """Each row's group, by the column that the user names or else by an id, and notes on it."""
    if roles.group is False:
        return None, {}
    id_columns = [name for name, why in reasons.items() if why == ID]
    if roles.group is not None:
        (named,) = roles.names(frame, "group")
        return _filled(frame[named], "data.group"), group_notes(frame, id_columns, named, test)

    asked_for = roles.asked_for(frame)
    unasked = {name: why for name, why in reasons.items() if name not in asked_for}
    dropped = roles.names(frame, "drop")
    classes = task_named(labels.task).as_classes(labels.y[~test])
    found = id_to_group_by(known, classes, unasked, dropped, timed=roles.time is not None)
    if found is None:
        return None, group_notes(frame, id_columns, None, test)
    if found not in id_columns:  # it is among the dropped ones
        id_columns.append(found)
    return group_codes(frame[found]), group_notes(frame, id_columns, found, test)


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
        asked_for = name in named or name in categorical
        if reason is None or (asked_for and reason != EMPTY):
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
