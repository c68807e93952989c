"""Turn a table's target column into labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qksweep.data import cells
from qksweep.data.cells import GAP_WORDS, Decimal, as_words, word
from qksweep.data.labels import Label, Labels, TaskName, inferred_task
from qksweep.errors import InputError
from qksweep.tasks.classes import MIN_ROWS_PER_CLASS

_POSITIVE_WORDS = ("1", "true", "yes", "y", "positive")
_ANSWERS = ("y", "n", "no", "t", "f", "na")  # short, and yet the same in any letter case
_GAP_OR_CLASS = ("na", ".", "--", "-")  # the likeliest gap first: + and - are often classes
_LISTED = 10


@dataclass(frozen=True)
class Target:
    """The settings of these names under `data`. Its methods take the column as it was written."""

    task: TaskName | None
    classes: Sequence[Label] | None
    positive: Label | None

    def __post_init__(self) -> None:
        if self.positive is not None and self.task not in (None, "binary"):
            raise InputError(f"data.positive makes two classes, and data.task is {self.task}.")
        if self.classes and self.task == "regression":
            raise InputError("A regression has no classes. Leave data.classes out.")

    def known(self, column: pd.Series) -> tuple[pd.Series, dict[str, str]]:
        """With a missing value where a row has no target, and a note that counts those."""
        gaps = set()
        if cells.is_text(column):
            words = self._words(column)
            gaps = self._gaps(set(words.dropna().unique()))
            column = column.mask(words.isna() | words.isin(gaps))
        if not column.hasnans:
            return column, {}
        spelled = " or ".join(["empty", *map(repr, sorted(gaps))])
        note = f"Left out {column.isna().sum()} of {len(column)} rows, whose label is {spelled}."
        if gaps & set(_GAP_OR_CLASS) and self.task != "regression":
            note += " If that is a class, list every class in data.classes."
        return column, {"unlabelled": note}

    def labels(
        self, column: pd.Series, test: np.ndarray, numbers: tuple[Decimal, bool]
    ) -> tuple[Labels, dict[str, str]]:
        """All is decided without the `test` rows. `numbers` is how text is read as numbers."""
        task = self._task(column[~test], numbers)
        if task == "regression":
            return Labels(task, _quantity(column, numbers).to_numpy(float), ()), {}
        words = self._words(column)
        spellings = pd.DataFrame({"word": words, "written": column}).value_counts(sort=True)
        notes = self._check_spellings(str(column.name), spellings)
        written = {each: _as_written(text) for each, text in reversed(spellings.index)}
        if task == "multiclass":
            y, names = pd.factorize(words, sort=True)
            order = np.argsort(pd.to_numeric(names, errors="coerce"), kind="stable")  # 2 before 10
            classes = [written[name] for name in names[order]]
            return Labels(task, np.argsort(order)[y], classes), notes
        wanted = None if self.positive is None else self._word(self.positive)
        y, chosen, more = _binary_labels(words, wanted, test)
        positive = written.pop(chosen)
        others = list(written.values())
        negative = others[0] if len(others) == 1 else f"not {positive}"
        return Labels(task, y, [negative, positive]), notes | more

    def _word(self, label: object) -> str:
        """Letter case tells two classes apart only if data.classes lists both spellings."""
        text = str(label).strip()
        alike = [each for each in self.classes or () if word(each) == word(text)]
        return text if len(alike) > 1 else word(text)

    def _words(self, column: pd.Series) -> pd.Series:
        if not self.classes:
            return as_words(cells.plain_column(column))
        words = {value: self._word(value) or None for value in column.dropna().unique()}
        return column.map(words).astype("string")

    def _gaps(self, present: set[str]) -> set[str]:
        named = {self._word(each) for each in (*(self.classes or ()), self.positive)}
        unnamed = present - named
        gaps = unnamed & {"?", *GAP_WORDS}
        if self.classes or self.task == "regression":
            fewest_classes = 0
        elif self.task == "multiclass":
            fewest_classes = 3
        else:
            fewest_classes = 2
        for mark in _GAP_OR_CLASS:
            if mark in unnamed and len(present - gaps) > fewest_classes:
                gaps.add(mark)
        return gaps

    def _task(self, known: pd.Series, numbers: tuple[Decimal, bool]) -> str:
        if self.task:
            return self.task
        if self.positive is not None:
            return "binary"
        if self.classes:
            return "binary" if len(self.classes) <= 2 else "multiclass"
        values = self._words(known) if cells.is_text(known) else known
        numeric = cells.holds_numbers(values)
        if numeric and values.nunique() > 2:
            values = _quantity(known, numbers)
        remedy = "Set data.task=multiclass or data.task=regression, or name one in data.positive."
        return inferred_task(values, numeric, f"The target {known.name!r}", remedy)

    def _check_spellings(self, name: str, spellings: pd.Series) -> dict[str, str]:
        """Died and died are one class. A symbol such as AA or Aa may well be two."""
        found = set(spellings.index.get_level_values("word"))
        if self.classes:
            if odd := found ^ set(map(self._word, self.classes)):
                listed = ", ".join(map(repr, sorted(odd)))
                raise InputError(
                    f"data.classes and the target {name!r} differ in {listed}. "
                    "List exactly its classes, in quotes if they look like numbers."
                )
            return {}
        common = spellings[spellings >= MIN_ROWS_PER_CLASS].index.to_frame(index=False)
        notes = {}
        for each, own in common.groupby("word")["written"]:
            texts = sorted({str(text).strip() for text in own})
            if len(texts) < 2 or cells.is_numberlike(each):
                continue
            listed = " and ".join(map(repr, texts))
            if len(each) <= 2 and each not in _ANSWERS:
                raise InputError(
                    f"The target {name!r} has {listed}, which may be one class or several. List "
                    "every class in data.classes: one spelling to join them, or each to part them."
                )
            notes["spellings"] = f"{listed} count as one class, unless data.classes lists each."
        return notes


def _quantity(column: pd.Series, numbers: tuple[Decimal, bool]) -> pd.Series:
    remedy = "if its values are classes, set data.task=multiclass"
    return cells.as_numbers(cells.plain_column(column), *numbers, remedy)


def _as_written(value: object) -> object:
    """A code such as 3 is a number, whichever way it was read. 03 stays text."""
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, str):
        return value
    text = value.strip()
    return int(text) if re.fullmatch(r"0|-?[1-9]\d{0,17}", text) else text


def _binary_labels(
    words: pd.Series, positive: str | None, test: np.ndarray
) -> tuple[np.ndarray, str, dict[str, str]]:
    """True for the positive class, that class, and notes on it."""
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
    if positive is not None:
        chosen = positive
    else:
        usual = [each for each in _POSITIVE_WORDS if each in counts]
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
    return y, chosen, notes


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
