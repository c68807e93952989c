"""What the engine tells whoever drives it."""

import re
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from qksweep.errors import InputError
from qksweep.tracking.location import without_password
from qksweep.tracking.record import FAMILY, SEALED, Record

T = TypeVar("T")

_SHOWN_TAGS = ("warning.", "kernel_flag", "synthetic", "inputs_kept", FAMILY, SEALED)


@dataclass
class Outcome:
    """What a summary needs of a run. It is small, as a sweep keeps thousands."""

    state: Literal["done", "skipped", "failed", "waiting"]
    record: Record
    cause: str = ""
    title: str = ""  # what messages call a run that this sweep did

    def __post_init__(self) -> None:
        self.keep(self.record)

    def keep(self, full: Record) -> None:
        shown = (f"_{full.meaning.metric}", "offdiag_mean", "kernel_rmse")
        metrics = {k: v for k, v in full.metrics.items() if any(word in k for word in shown)}
        tags = {k: v for k, v in full.tags.items() if k.startswith(_SHOWN_TAGS)}
        self.record = replace(full, tags=tags, metrics=metrics, curves={}, artifacts={}, search=[])

    def __float__(self) -> float:
        """The validation score, for sweepers that optimise."""
        return self.record.metrics[f"val_{self.record.meaning.metric}"]


@dataclass(frozen=True)
class Failure:
    cause: str
    stored_cause: str  # without numbers, if another library's message might quote rows
    traceback: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        trace = "".join(traceback.format_exception(error))
        if isinstance(error, InputError):
            return cls(str(error), str(error), trace)
        place = traceback.extract_tb(error.__traceback__)[-1]
        text = without_password(str(error).strip().partition("\n")[0][:300], "")
        cause = f"{type(error).__name__}: {text} ({Path(place.filename).name}, line {place.lineno})"
        return cls(cause, re.sub(r"\d*\.\d+(e[-+]?\d+)?", "#", cause), trace)


class Listener:
    """This one ignores everything. A worker makes its own, by calling the class."""

    def watch(self, items: Sequence[T], what: str) -> Iterable[T]:
        """The steps of a stage of planning, to be gone through one by one."""
        return items

    def note(self, text: str) -> None:
        """Something to know about the plan."""

    def news(self, text: str) -> None:
        """Something has happened during a run."""

    def started(self, name: str) -> None: ...

    def stopped(self) -> None: ...

    def failed(self, failure: Failure) -> None: ...

    def finished(self, number: int, total: int, outcome: Outcome) -> None: ...
