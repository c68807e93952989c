"""Find the task of a target, and turn its column into labels."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from qksweep.data import cells
from qksweep.data.cells import GAP_WORDS, Decimal, as_words, word
from qksweep.errors import InputError
from qksweep.tasks import task_named
from qksweep.tasks.classes import MIN_ROWS_PER_CLASS

Label = bool | int | float | str
TaskName = Literal["binary", "multiclass", "regression"]

FEW_VALUES = 20  # any numbers with at most so many distinct values could be codes

_POSITIVE_WORDS = ("1", "true", "yes", "y", "positive")
_GAP_OR_CLASS = ("na", ".", "--", "-")  # the likeliest gap first: + and - are often classes
_LISTED = 10
_IF_CLASSES = "if its values are classes, set data.task=multiclass"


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
        task = _inferred(values, numeric, "The target", remedy)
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


def known_targets(
    column: pd.Series, task: TaskName | None, positive: Label | None
) -> tuple[pd.Series, dict[str, str]]:
    """Each row's target, or a missing value where it has none, with a note that counts those."""
    if positive is not None and task not in (None, "binary"):
        raise InputError(f"data.positive makes two classes, so it cannot go with data.task={task}.")
    words = as_words(column) if cells.is_text(column) else column
    present = set(words.dropna().unique()) if cells.is_text(column) else set()
    wanted = None if positive is None else word(positive)
    gaps = present & {"?", *GAP_WORDS} - {wanted}
    fewest = {"multiclass": 3, "regression": 0}.get(task or "", 2)
    for mark in _GAP_OR_CLASS:
        if mark in present and mark != wanted and len(present - gaps) > fewest:
            gaps.add(mark)
    targets = column.mask(words.isin(gaps)) if gaps else column
    if not targets.hasnans:
        return targets, {}
    spelled = " or ".join(["empty", *map(repr, sorted(gaps))])
    note = f"Left out {targets.isna().sum()} of {len(targets)} rows, whose label is {spelled}."
    return targets, {"unlabelled": note}


def labels_from_column(
    targets: pd.Series,
    task: TaskName | None,
    positive: Label | None,
    test: np.ndarray,
    numbers: tuple[Decimal, bool],
) -> tuple[Labels, dict[str, str]]:
    """All is decided without the `test` rows. `numbers` is how text is read as numbers."""

    def quantity(column: pd.Series) -> pd.Series:
        return cells.as_numbers(column, *numbers, remedy=_IF_CLASSES)

    name: str = task or ("binary" if positive is not None else "")
    known = targets[~test]
    if not name:
        numeric = cells.holds_numbers(known)
        values = as_words(known) if cells.is_text(known) else known
        if numeric and values.nunique() > 2:
            values = quantity(known)
        remedy = "Set data.task=multiclass or data.task=regression, or name one in data.positive."
        name = _inferred(values, numeric, f"The target {targets.name!r}", remedy)
    if name == "regression":
        return Labels(name, quantity(targets).to_numpy(float), ()), {}
    words = as_words(targets)
    if name == "binary":
        return _binary_labels(words, positive, test)
    y, classes = pd.factorize(words, sort=True)
    order = np.argsort(pd.to_numeric(classes, errors="coerce"), kind="stable")  # 2 before 10
    return Labels(name, np.argsort(order)[y], classes[order].tolist()), {}


def _inferred(values: pd.Series, numeric: bool, what: str, remedy: str) -> str:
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


def _binary_labels(
    words: pd.Series, positive: Label | None, test: np.ndarray
) -> tuple[Labels, dict[str, str]]:
    name = words.name
    counts = words[~test].value_counts().sort_index()
    if len(counts) < 2:
        found = f"only one class ({_listed(counts)})" if len(counts) else "no labels"
        raise InputError(f"The target {name!r} has {found}. Two classes are needed.")
    if positive is None and len(counts) > 2:
        raise InputError(
            f"The target {name!r} has {len(counts)} classes ({_listed(counts)}). "
            "Set data.positive to the one to detect; the others become the negative class."
        )
    notes = {}
    usual = [each for each in _POSITIVE_WORDS if each in counts]
    if positive is not None:
        chosen = word(positive)
    else:
        chosen = usual[0] if usual else counts.idxmin()
        if not usual or "2" in counts:
            notes["positive"] = (
                f"The positive class is taken to be {chosen!r}. Set data.positive to change it."
            )
    if chosen not in counts:
        raise InputError(f"data.positive={positive} is not a class of {name!r}: {_listed(counts)}.")

    y = (words == chosen).to_numpy(bool)
    if test.any():
        _check_test_classes(words[test], counts, chosen, pooling=positive is not None)
    others = words[~y].value_counts().sort_index()
    if len(others) > 1 or others.index[0] in _GAP_OR_CLASS:
        notes["pooled"] = f"The negative class is made of: {_listed(others)}."
    negative = others.index[0] if len(others) == 1 else f"not {chosen}"
    return Labels("binary", y, [negative, chosen]), notes


def _check_test_classes(words: pd.Series, training: pd.Series, chosen: str, pooling: bool) -> None:
    counts = words.value_counts().sort_index()
    unseen = not set(counts.index) <= set(training.index)
    if chosen not in counts or len(counts) < 2 or (unseen and not pooling):
        raise InputError(
            f"The test rows' classes are {_listed(counts)}, but the training rows' are "
            f"{_listed(training)}. Both need {chosen!r} and a negative class, spelled alike."
        )


def _listed(counts: pd.Series) -> str:
    shown = [f"{label!r} in {count} rows" for label, count in counts.head(_LISTED).items()]
    if len(counts) > _LISTED:
        shown.append(f"and {len(counts) - _LISTED} more")
    return ", ".join(shown)
