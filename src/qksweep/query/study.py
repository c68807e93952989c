"""Load a study's records, and sort them into what may be compared with what."""

import io
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from qksweep.errors import InputError, unknown
from qksweep.stats import METRICS
from qksweep.tracking import record as formats
from qksweep.tracking.record import OPERATIONAL, TUNED, Record, override, param_text, param_value

if TYPE_CHECKING:
    from qksweep.tracking.store import Store

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

SEEDS = ("seeds.split", "seeds.subsample", "seeds.model", "seeds.shots")
_HASHES = {"commit": formats.COMMIT, "code_hash": "code_hash", "data_hash": "data_hash"}


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def open_store() -> "Store":
    from qksweep.tracking.store import Store  # MLflow is slow to import, and --help needs none

    return Store()


def context_of(record: Record) -> tuple:
    """Runs that differ in data, protocol or code never share a group."""
    protocol = sorted((k, v) for k, v in record.params.items() if k.startswith("protocol"))
    return record.tags["data_hash"], record.tags["code_hash"], *protocol


def rows_of(record: Record) -> tuple[str, ...]:
    return tuple(record.tags[f"{split}_hash"] for split in ("train", "val", "test"))


def variant_of(record: Record) -> tuple[tuple[str, str], ...]:
    """What makes a model its own row in a table: all but seeds and the settings that are tuned."""
    own = {
        key: param_text(value)
        for key, value in record.params.items()
        if key not in (*TUNED, *OPERATIONAL) and not key.startswith(("seeds.", "data", "protocol"))
    }
    own["plugin"] = record.tags.get("plugin_hash", "")[:8]
    if "map.path" in record.params:
        own["circuit"] = record.tags["circuit_hash"][:8]
    return tuple(sorted(own.items()))


@dataclass(eq=False)
class Cell:
    """One model on one set of seeds, at every setting that was tried for it."""

    runs: list[Record]
    metric: str
    label: str

    @cached_property
    def chosen(self) -> Record:
        """The best on validation rows. Ties go to the larger scale, then to the smaller C."""
        return max(self.runs, key=lambda run: (self.validation(run), run.params.get("scale", 0)))

    @property
    def scales(self) -> list[float]:
        return sorted({run.params["scale"] for run in self.runs if "scale" in run.params})

    @property
    def at_edge(self) -> bool:
        scales = self.scales
        return len(scales) > 1 and self.chosen.params["scale"] in (scales[0], scales[-1])

    @cached_property
    def curve(self) -> dict[float, Record]:
        """The best run at each scale, in rising order of scale."""
        by_scale = grouped(self.runs, lambda run: run.params.get("scale"))
        return {scale: max(by_scale[scale], key=self.validation) for scale in self.scales}

    @property
    def levels_off(self) -> bool:
        """Another scale scores as well as the chosen one, so a wider grid has nothing to add."""
        return (
            list(map(self.validation, self.curve.values())).count(self.validation(self.chosen)) > 1
        )

    def validation(self, run: Record) -> float:
        return round(run.metrics[f"val_{self.metric}"], 12)

    @property
    def seeds(self) -> tuple:
        return tuple(self.chosen.params.get(key) for key in SEEDS)


class Study:
    """`everything` is newest first. `finished` are the runs that count, one for each identity."""

    def __init__(self, everything: list[Record], store: "Store | None" = None) -> None:
        self.everything, self.store = everything, store
        done = (record for record in everything if record.status == "FINISHED")
        twins = grouped(done, lambda record: record.tags["identity"]).values()
        self.finished = [newest for newest, *_ in twins][::-1]

    @classmethod
    def load(cls, name: str | None, filters: Mapping[str, Any], strict: bool = False) -> "Study":
        """A run passes a filter on a setting that its model ignores, unless `strict`."""
        store = open_store()
        if name is None:
            names = store.studies()
            name = names[0] if len(names) == 1 else "default"
        records = list(store.records(name))
        if not records:
            names = [each for each in store.studies() if each != name]
            listed = f"Its other studies: {', '.join(names)}." if names else "Run a sweep first."
            raise InputError(f"The store {store.name} has no runs in a study {name!r}. {listed}")
        for key, wanted in filters.items():
            records = _filtered(records, key.replace("__", "."), wanted, strict)
        return cls(records, store)

    def contexts(self) -> list[list[Record]]:
        if not self.finished:
            raise InputError("None of these runs has finished. The runs query shows why.")
        return list(grouped(self.finished, context_of).values())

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


def _filtered(records: list[Record], key: str, wanted: Any, strict: bool) -> list[Record]:
    options = list(wanted) if isinstance(wanted, list | tuple | set | range) else [wanted]
    asked = options[-1]
    if key in _HASHES:
        values = {id(r): r.tags[_HASHES[key]] for r in records if _HASHES[key] in r.tags}
        hits = {i for i, value in values.items() if value.startswith(tuple(map(str, options)))}
    else:
        values = {id(r): r.params[key] for r in records if key in r.params}
        options += [param_value(option) for option in options if isinstance(option, str)]
        hits = {i for i, value in values.items() if value in options}
    if not values:
        raise unknown("filter", key, sorted({*_HASHES}.union(*(r.params for r in records))))
    if not hits:
        present = ", ".join(sorted({param_text(value) for value in values.values()})[:30])
        raise InputError(f"No run has {key}={asked}. The study has: {present}.")
    return [r for r in records if id(r) in hits or not (strict or id(r) in values)]


def metric_for(records: list[Record], metric: str | None) -> str:
    name = (metric or formats.headline_metric(records[0].params)).removeprefix("val_")
    if name not in METRICS:
        raise unknown("metric (choices are always made on validation rows)", metric, METRICS)
    return name


def cells_of(records: list[Record], metric: str | None) -> list[Cell]:
    """The cells of one context, in the order in which they first ran."""
    metric = metric_for(records, metric)
    variants = grouped(records, variant_of)
    labels = labels_of(list(variants))
    cells = []
    for variant, members in variants.items():
        for runs in grouped(members, lambda r: tuple(map(r.params.get, SEEDS))).values():
            tried = {_tuned(run): run for run in runs}  # of two bootstrap seeds, the later
            cells.append(Cell([tried[key] for key in sorted(tried)], metric, labels[variant]))
    return cells


def _tuned(record: Record) -> tuple:
    values = (record.params.get(key, 0) for key in TUNED)
    return tuple((value, 0) if isinstance(value, str) else ("", value) for value in values)


def labels_of(variants: list[tuple], without: tuple[str, ...] = ()) -> dict[tuple, str]:
    """Model and map, and the fewest other settings that tell the variants apart."""
    settings = {variant: dict(variant) for variant in variants}
    labels = {v: " ".join(s[k] for k in ("model", "map") if k in s) for v, s in settings.items()}
    keys = {key for s in settings.values() for key in s} - {"model", "map", *without}
    first = ("inputs", "features", "model.optimizer", "backend")
    for key in [*(k for k in first if k in keys), *sorted(keys.difference(first))]:
        for twins in grouped(variants, labels.__getitem__).values():
            if len({settings[v].get(key) for v in twins}) > 1:
                for v in (v for v in twins if settings[v].get(key) not in (None, "", "matched")):
                    labels[v] += " " + override(key, param_value(settings[v][key]))
    return labels
