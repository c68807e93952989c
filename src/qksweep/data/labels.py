"""Find the task of a target, and number its classes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from qksweep.data import cells
from qksweep.errors import InputError
from qksweep.tasks import task_named
from qksweep.tasks.classes import MIN_ROWS_PER_CLASS

Label = bool | int | float | str
TaskName = Literal["binary", "multiclass", "regression"]

FEW_VALUES = 20  # any numbers with at most so many distinct values could be codes


class Labels(NamedTuple):
    task: str
    y: np.ndarray
    classes: Sequence  # the name of each, in the order of their numbers in `y`


def labels_from_array(y: np.ndarray, task: str, classes: Sequence) -> Labels:
    """Of a `Dataset`. If it names its `classes`, `y` numbers them already."""
    values = pd.Series(y).infer_objects()
    if values.hasnans:
        row = values.isna().argmax() + 1
        raise InputError(f"The label of data row {row} is missing. Fill it in, or remove the row.")
    numeric = not cells.is_text(values)
    if not task and len(classes) > 2:
        task = "multiclass"
    elif not task:
        remedy = "Make it a qksweep.Dataset with task='multiclass' or task='regression'."
        task = inferred_task(values, numeric, "The target", remedy)
    if not task_named(task).has_classes:
        if not numeric:
            raise InputError("The target of a regression must be numbers. Convert it.")
        return Labels(task, values.to_numpy(float), ())
    if task == "binary":
        return Labels(task, y, list(classes) or [0, 1])
    if not len(classes):
        y, names = pd.factorize(values, sort=True)
        return Labels(task, y, names.tolist())
    if not values.isin(range(len(classes))).all():
        raise InputError(
            f"With {len(classes)} classes named, labels must be 0 to {len(classes) - 1}."
        )
    return Labels(task, y.astype(int), list(classes))


def inferred_task(values: pd.Series, numeric: bool, what: str, remedy: str) -> str:
    distinct = values.nunique()
    if distinct <= 2:
        return "binary"
    if not numeric:
        return "multiclass"
    could_fill_classes = len(values) >= MIN_ROWS_PER_CLASS * distinct
    if distinct <= FEW_VALUES or (could_fill_classes and (values % 1 == 0).all()):
        raise InputError(
            f"{what} has {distinct} distinct numbers, which could be codes of classes or a "
            f"quantity. {remedy}"
        )
    return "regression"
