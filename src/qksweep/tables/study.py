"""Load a study: the runs that count, and the runs that it should have but lacks."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from qksweep.content import grouped
from qksweep.errors import InputError, unknown
from qksweep.spec.text import param_text, param_value
from qksweep.tables.counting import Lost, counting, lost_runs
from qksweep.tracking import record as formats
from qksweep.tracking.looks import Look, looks_in_store
from qksweep.tracking.record import Record, StoredPlan

if TYPE_CHECKING:
    from qksweep.tracking.store import Store

_FACTS = ("data_name", "side", "task")
_HASHES = {"commit": formats.COMMIT, "code_hash": "code_hash", "data_hash": "data_hash"}


def open_store() -> "Store":
    from qksweep.tracking.store import Store  # MLflow is slow to import, and --help needs none

    return Store()


def several_data_sets(runs: Iterable[Record]) -> bool:
    return len({run.meaning.data_name for run in runs if run.meaning.data_hash}) > 1


@dataclass(eq=False)
class Study:
    """
    Attributes:
        everything: The stored runs that were not deleted, newest first.
        finished: Those that count, oldest first.
        lost: The runs that were planned or begun, and have no result.
        tuned: Settings that the query treats as tuned, besides those that the runs declare.
        filters: In words. `whole` is the study without them.
        options: The query's other choices, such as its `metric`. None if it chooses nothing.
    """

    everything: list[Record]
    finished: list[Record]
    lost: list[Lost]
    store: "Store | None" = None
    tuned: tuple[str, ...] = ()
    filters: list[str] = field(default_factory=list)
    whole: "Study | None" = None
    options: Mapping[str, Any] | None = None

    @classmethod
    def of(
        cls, records: Sequence[Record], plans: Sequence[StoredPlan] = (), store: Any = None
    ) -> "Study":
        everything = [record for record in records if record.status != "DELETED"]
        return cls(everything, counting(records), lost_runs(records, plans), store)

    @classmethod
    def load(
        cls,
        name: str | None,
        filters: Mapping[str, Any],
        tuned: Sequence[str] = (),
        strict: bool = False,
        **options: Any,
    ) -> "Study":
        store = open_store()
        if name is None:
            names = store.studies()
            name = names[0] if len(names) == 1 else "default"
        study = cls.of(list(store.records(name, deleted_too=True)), store.plans(name), store)
        if not study.everything:
            names = [each for each in store.studies() if each != name]
            listed = f"Its other studies: {', '.join(names)}." if names else "Run a sweep first."
            raise InputError(f"The store {store.name} has no runs in a study {name!r}. {listed}")
        study.options = options or None
        return study.with_tuned(tuned).filtered(filters, strict)

    def with_tuned(self, settings: Sequence[str]) -> "Study":
        settings = [settings] if isinstance(settings, str) else settings
        known = set()
        for meaning in (run.meaning for run in self.everything) if settings else ():
            known |= {*meaning.protocol, *meaning.model, *meaning.tuned}
        known.discard("model")  # the verdict chooses among models, and has to know which is which
        for name in set(settings) - known:
            raise unknown("setting to tune", name, sorted(known))
        return replace(self, tuned=tuple(sorted(settings)))

    def filtered(self, filters: Mapping[str, Any], strict: bool = False) -> "Study":
        """A run passes a filter on a setting that its model ignores, unless `strict`."""
        study = self
        for key, wanted in filters.items():
            test = _Filter(key.replace("__", ".", 1), wanted, strict)
            test.require_match(study.everything)
            study = replace(
                study,
                everything=list(filter(test, study.everything)),
                finished=list(filter(test, study.finished)),
                lost=[each for each in study.lost if test(each.run)],
                filters=[*study.filters, str(test)],
                whole=self,
            )
        return study

    @property
    def name(self) -> str:
        return str(next(run.params["study"] for run in self.everything if run.params))

    @property
    def sealed(self) -> bool:
        """Whether none of its runs has a test score yet. Once it is opened, the chosen ones do."""
        return bool(self.finished) and all(run.sealed for run in self.finished)

    @property
    def question(self) -> dict[str, Any]:
        """All that the query has chosen, in a form that can be stored. None is no choice."""
        asked = {"filters": sorted(self.filters), "tuned": self.tuned, **(self.options or {})}
        if all(asked.get("metric") == run.meaning.metric for run in self.finished):
            asked["metric"] = None
        if isinstance(asked.get("family"), str):
            asked["family"] = [asked["family"]]
        return {key: json.loads(json.dumps(value)) or None for key, value in asked.items()}

    @cached_property
    def looks(self) -> list[Look]:
        """The runs that were scored on test rows, in the whole store."""
        if self.store is None:
            return [Look.of(run) for run in (self.whole or self).finished if not run.sealed]
        return looks_in_store()

    @cached_property
    def several(self) -> bool:
        """Whether it has several data sets, so that notes must say which one they mean."""
        return several_data_sets([*self.finished, *(each.run for each in self.lost)])

    def contexts(self) -> list[list[Record]]:
        """Runs that differ in data or protocol never share a group."""
        if not self.finished:
            raise InputError("None of these runs has finished. The runs query shows why.")
        return list(grouped(self.finished, lambda run: run.context(self.tuned)).values())

    def artifact(self, record: Record, name: str) -> bytes:
        if name in record.artifacts or self.store is None:
            return record.artifacts[name]
        return self.store.artifact(record.run_id, name)

    def predictions(self, record: Record, split: str = "test") -> pd.DataFrame:
        stored = io.BytesIO(self.artifact(record, formats.PREDICTIONS))
        table = pd.read_csv(stored)
        return table[table["split"] == split]

    def kernel(self, record: Record) -> np.ndarray:
        return formats.unpack_kernel(self.artifact(record, formats.KERNEL))


class _Filter:
    def __init__(self, key: str, wanted: Any, strict: bool) -> None:
        self.key, self.strict = key, strict
        several = isinstance(wanted, list | tuple | set | range)
        self.asked = list(wanted) if several else [wanted]
        if isinstance(wanted, str):  # as on the command line, where a comma may also be text
            self.options = [wanted, *wanted.split(",")]
        else:
            self.options = list(self.asked)
        self.options += [param_value(each) for each in self.options if isinstance(each, str)]

    def __str__(self) -> str:
        return f"{self.key}={','.join(map(param_text, self.asked))}"

    def __call__(self, record: Record) -> bool:
        values = self._values([record])
        if self.key == "features" and formats.PLANNED in record.tags:  # all that a narrow table has
            return any(type(each) is int and each >= values[0] for each in self.options)
        return self._accepts(values[0]) if values else not self.strict

    def require_match(self, records: list[Record]) -> None:
        if not self.strict and any(self.key in run.meaning.search for run in records):
            raise InputError(
                f"{self.key} was chosen inside these runs, so the filter {self} cannot undo that "
                f"choice. Leave it out, or sweep {self} in another study."
            )
        if not (values := self._values(records)):
            known = {*_HASHES, *_FACTS}.union(*(run.params for run in records))
            raise unknown("filter", self.key, sorted(known))
        if not any(map(self._accepts, values)):
            present = ", ".join(sorted(set(map(param_text, values)))[:30])
            raise InputError(f"No run has {self}. The study has: {present}.")

    def _values(self, records: Iterable[Record]) -> list:
        if self.key in _FACTS:
            return [getattr(run.meaning, self.key) for run in records]
        if tag := _HASHES.get(self.key):
            return [run.tags[tag] for run in records if tag in run.tags]
        return [run.params[self.key] for run in records if self.key in run.params]

    def _accepts(self, value: Any) -> bool:
        if self.key in _HASHES:
            return bool(value.startswith(tuple(map(str, self.options))))
        return value in self.options
