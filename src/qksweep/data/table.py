"""A user's own table, from a file or from memory. docs/data.md explains each setting."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from qksweep.data.cells import Decimal
from qksweep.data.dataset import Dataset
from qksweep.data.header import Column, column_names, find, key
from qksweep.data.ids import is_id
from qksweep.data.labels import Label, TaskName
from qksweep.data.reader import as_saved, read_file
from qksweep.data.roles import Columns, Group, Roles, build
from qksweep.data.source import Layout, Table, bare_name
from qksweep.errors import InputError
from qksweep.spec.declaration import declare


@declare(revision=2)
def table(
    path: str | None = None,
    target: Column | None = None,
    *,
    task: TaskName | None = None,
    classes: list[Label] | None = None,
    positive: Label | None = None,
    keep: Columns = None,
    include: Columns = None,
    drop: Columns = None,
    categorical: Columns = None,
    group: Group = None,
    time: Column | None = None,
    split: Column | None = None,
    test_path: str | None = None,
    header: bool = True,
    sheet: str | None = None,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
    name: str | None = None,
    family: str | None = None,
) -> Dataset:
    """The table in a text, Excel, Parquet or ARFF file, which may be compressed."""
    if path is None or target is None:
        raise InputError("data=table needs data.path=FILE and data.target=COLUMN.")
    file = Path(path).expanduser()
    layout = Layout(target=target, header=header, sheet=sheet, encoding=encoding, decimal=decimal)
    if classes or task == "multiclass":  # so that the codes 1.1 and 1.10 stay apart
        layout = replace(layout, text=(target,))
    read = read_file(file, "data.path", layout)
    test_file = None
    if test_path is not None:
        test_file = _read_test_file(Path(test_path).expanduser(), file, read, layout)
    roles = Roles(
        target=target,
        task=task,
        classes=classes,
        positive=positive,
        keep=keep,
        include=include,
        drop=drop,
        categorical=categorical,
        group=group,
        time=time,
        split=split,
    )
    data = build(read, roles, thousands=decimal is not None, test_file=test_file)
    data.name, data.family = name or bare_name(file), family or ""
    return data


@declare(revision=2)
def from_frame(
    frame: pd.DataFrame,
    target: Column,
    *,
    task: TaskName | None = None,
    classes: list[Label] | None = None,
    positive: Label | None = None,
    keep: Columns = None,
    include: Columns = None,
    drop: Columns = None,
    categorical: Columns = None,
    group: Group = None,
    time: Column | None = None,
    split: Column | None = None,
    decimal: Decimal | None = None,
    name: str | None = None,
    family: str | None = None,
) -> Dataset:
    """A table in memory, read by the same rules as a file. Only an id in its index is used."""
    (label,) = find(column_names(frame.columns.to_flat_index()), "data.target", [target])
    roles = Roles(
        target=label,
        task=task,
        classes=classes,
        positive=positive,
        keep=keep,
        include=include,
        drop=drop,
        categorical=categorical,
        group=group,
        time=time,
        split=split,
    )
    read = Table(as_saved(_with_index_ids(frame)), decimal or "point").tidied()
    data = build(read, roles, thousands=decimal is not None, test_file=None)
    data.name, data.family = name or "", family or ""
    return data


def _read_test_file(path: Path, training_path: Path, training: Table, layout: Layout) -> Table:
    if path.exists() and path.samefile(training_path):
        raise InputError(
            "data.test_path is the same file as data.path. Give a separate file, or mark the "
            "test rows in a column and name it in data.split."
        )
    (target,) = find(training.frame.columns, "data.target", [layout.target])
    text = (target,) if layout.text else ()
    try:
        return read_file(path, "data.test_path", replace(layout, target=target, text=text))
    except InputError as error:
        raise InputError(f"In the test file: {error}") from None


def _with_index_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame`, with any id in its index as a last column, since it may repeat."""
    columns = set(map(key, frame.columns))
    for level in frame.index.names:
        if isinstance(level, str) and key(level) not in columns:
            values = frame.index.get_level_values(level)
            if is_id(level, pd.Series(values)):
                frame = frame.assign(**{level: values})
    return frame
