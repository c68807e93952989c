"""A spec joined to its data, rows and circuit: what it means, and the model that it builds."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from qksweep import models
from qksweep.backends.base import Backend, Sweep, Work
from qksweep.data import Dataset
from qksweep.data.protocol import Design, Matched, Splits
from qksweep.errors import InputError
from qksweep.models.base import extras_of
from qksweep.simulate import CompiledCircuit
from qksweep.spec.component import Component, Given
from qksweep.spec.meaning import Meaning
from qksweep.spec.paths import allow_plugins
from qksweep.spec.run import SIZES, RunSpec
from qksweep.tasks import task_named
from qksweep.tracking.user_objects import object_hash
from qksweep.tracking.user_source import source_hash

T = TypeVar("T")

SCORING_REVISION = 1  # of what `evaluate` adds to a fitted model: calls, metrics and intervals


class Run:
    """It holds nothing large. Data, rows and circuits live in the sweep's cache."""

    def __init__(self, spec: RunSpec, sweep: Sweep) -> None:
        allow_plugins(spec.config_dirs)
        self.spec, self.settings, self.parts, self.sweep = spec, spec.settings, spec.parts, sweep

    @property
    def data(self) -> Dataset:
        return self._shared("data", self.parts["data"].key, self._load, keep=3)

    @property
    def design(self) -> Design:
        protocol, seed = self.parts["protocol"](), self.settings.seeds.split
        return Design(self.data, protocol, seed, self._matched, cache=self.sweep.cache)

    @cached_property
    def meaning(self) -> Meaning:
        """It needs the data and the circuit, so it raises if either cannot be made."""
        if "map" not in self.parts:
            return self._meaning(self.data, "")
        full = self.settings.inputs == "full"
        features = len(self.design.splits().columns) if full else self.settings.features
        return self._meaning(self.data, self._circuit(features).key)

    def meaning_so_far(self) -> Meaning:
        """For a run that has failed, perhaps in a user's function for its data or its map."""
        try:
            return self.meaning
        except Exception:
            return self._meaning(None, "")

    @property
    def sharing(self) -> tuple[Any, Any, Any]:
        """Keys of its data, its rows and its kernel. Runs that share them should come together."""
        s, parts = self.settings, self.parts
        rows = (parts["protocol"].key, s.seeds.split, self._matched)
        kernel = (parts["model"].name, self._map_key, s.scale, s.decimals)
        return parts["data"].key, rows, kernel

    def backend(self) -> Backend | None:
        """A new one, if the model asks for one."""
        if "backend" not in self.parts:
            return None
        s = self.settings
        made: Backend = self.parts["backend"](seed=s.seeds.shots, memory=s.memory, sweep=self.sweep)
        return made

    def model(self, splits: Splits, backend: Backend | None) -> Any:
        """A new one, with nothing in it that another run could see it change."""
        s = self.settings
        offered: dict[str, Any] = {"scale": s.scale, "C": s.C, "decimals": s.decimals}
        offered |= {"seed": s.seeds.model, "random_state": s.seeds.model, "backend": backend}
        offered |= {"columns": list(splits.columns), "rows": len(splits.train.y)}
        if "map" in self.parts:
            circuit = self._circuit(len(splits.columns))
            offered["map"] = circuit if self.parts["model"].built_in else _private(circuit)
        return self.parts["model"](**offered)

    def fitted(self, splits: Splits, backend: Backend | None) -> Any:
        model = self.model(splits, backend)
        model.fit(splits.train.X.copy(), splits.train.y.copy())
        return model

    def check(self) -> tuple[Backend | None, Any]:
        """Refuse what cannot run. Returns the backend, and what it says the run will cost."""
        model = self.parts["model"]
        if self.meaning.task not in model.declaration.tasks:
            raise InputError(
                f"model={model.name} does not serve a {self.meaning.task} target. Choose another."
            )
        splits, backend = self.design.splits(), self.backend()
        folds = self.design.folds(self.settings.folds) if self.settings.folds else []
        for each in (splits, *folds):
            extras_of(self.model(each, backend)).check(each.train.X, len(each.unseen))

        def perform(on: Backend) -> None:
            task_named(self.meaning.task).score(self.fitted(splits, on), splits.unseen)

        return backend, backend and backend.cost(Work(perform, fits=1 + len(folds)))

    def _meaning(self, data: Dataset | None, circuit_hash: str) -> Meaning:
        parts, decisive = self.parts, dict(self.spec.decisive)
        if "map" in parts and parts["map"].declaration.by_content:
            decisive["model"] = decisive["model"] | {"circuit": circuit_hash}
        revisions = {group: part.declaration.revision for group, part in parts.items()}
        revisions["scoring"] = SCORING_REVISION
        if not parts["model"].built_in:
            revisions["estimators"] = models.REVISION
        coded = {group: part for group, part in parts.items() if group != "data"}
        return Meaning(
            source=parts["data"].name,
            data_name=(data.name if data else "") or parts["data"].name,
            data_hash=data.hash if data else "",
            protocol=decisive["protocol"],
            model=decisive["model"],
            tuned=decisive["tuned"],
            replicate=self.spec.replicate,
            side=self.spec.side,
            nonlinear=parts["model"].declaration.nonlinear,
            metric=parts["protocol"]().metric,
            circuit_hash=circuit_hash,
            functions={group: _function_name(part) for group, part in coded.items()},
            revisions=revisions,
            code={group: self._code(part) for group, part in coded.items() if not part.built_in},
        )

    def _code(self, part: Component) -> str:
        def hashed() -> str:
            if isinstance(part.target, Given):
                return object_hash(part.target.source)
            module = part.target.rpartition(".")[0]
            return object_hash(part.function) if module == "__main__" else source_hash(module)

        return self._shared("code", part.target, hashed, keep=1000)

    def _load(self) -> Dataset:
        loaded = self.parts["data"]()
        if not isinstance(loaded, Dataset | tuple):
            raise InputError(f"data={self.parts['data'].name} must return (X, y) or a Dataset.")
        return loaded if isinstance(loaded, Dataset) else Dataset(*loaded)

    @property
    def _matched(self) -> Matched | None:
        if self.settings.inputs == "full":
            return None
        sizes = {key: getattr(self.settings, key) for key in SIZES}
        return Matched(**sizes, seed=self.settings.seeds.subsample)

    @property
    def _map_key(self) -> tuple:
        if "map" not in self.parts:
            return ()
        part = self.parts["map"]
        return part.key, *part.takes({"seed": self.settings.seeds.model}).values()

    def _circuit(self, features: int) -> CompiledCircuit:
        def build() -> CompiledCircuit:
            self.design.splits()  # refuses an absurd number of features before it is built
            seed = self.settings.seeds.model
            return CompiledCircuit(self.parts["map"](features=features, seed=seed))

        return self._shared("circuit", (self._map_key, features), build, keep=64)

    def _shared(self, kind: str, key: Any, make: Callable[[], T], keep: int) -> T:
        return self.sweep.cache.get(kind, key, make, keep)


def _function_name(part: Component) -> str:
    """Without its module, so that moving a function makes no new runs."""
    return part.name if isinstance(part.target, Given) else part.target.rpartition(".")[2]


def _private(compiled: CompiledCircuit) -> CompiledCircuit:
    """The same gates, with a copy of the Qiskit circuit that a user's model is free to edit."""
    own = object.__new__(CompiledCircuit)
    vars(own).update(vars(compiled), circuit=compiled.circuit.copy())
    return own
