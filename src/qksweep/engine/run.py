"""A spec joined to its data, rows and circuit: what it means, and the model that it builds."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from qksweep.backends.base import Backend, Sweep, Work
from qksweep.content import digest
from qksweep.data import Dataset
from qksweep.data.protocol import Design, Matched, Protocol, Splits
from qksweep.engine.meaning import meaning_of
from qksweep.engine.shelf import Shelf
from qksweep.errors import InputError, unknown
from qksweep.maps.weights import compile_map, with_weights
from qksweep.models.base import Model, extras_of
from qksweep.models.calls import fit_on_rows, training_scores
from qksweep.models.penalty import metric_of
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.weighted import WeightedCircuit
from qksweep.spec.meaning import Meaning
from qksweep.spec.paths import allow_plugins
from qksweep.spec.run import SIZES, RunSpec
from qksweep.tasks import Task

T = TypeVar("T")

QUICK_MODELS = {"qsvm", "projected_qsvm", "rbf_svm", "poly_svm", "logreg", "ridge", "column"}
QUICK_ROWS, QUICK_QUBITS = 1000, 10


class Run:
    """It holds nothing large. Data, rows and circuits live in the sweep's cache."""

    def __init__(self, spec: RunSpec, sweep: Sweep) -> None:
        allow_plugins(spec.config_dirs)
        self.spec, self.settings, self.parts, self.sweep = spec, spec.settings, spec.parts, sweep

    @property
    def data(self) -> Dataset:
        return self._shelf.take(self.parts["data"].key, self._load)

    @property
    def task(self) -> Task:
        return self.data.kind

    @property
    def design(self) -> Design:
        seed, fold = self.settings.seeds.split, self.spec.replicate.get("fold", 0)
        return Design(self.data, self.protocol, seed, self._matched, self._shelf.cache, fold=fold)

    @cached_property
    def protocol(self) -> Protocol:
        made: Protocol = self.parts["protocol"]()
        return made

    @cached_property
    def candidates(self) -> list["Run"]:
        """The runs that it chooses among. Without a search, that is itself."""
        return [Run(spec, self.sweep) for spec in self.spec.candidates] or [self]

    def on_each_fold(self) -> list["Run"]:
        """One run for each outer fold, unless its spec names a fold or its protocol has none."""
        if self.settings.fold is not None or "fold" in self.spec.ignored:
            return [self]
        return [Run(self.spec.on_fold(k), self.sweep) for k in range(self.design.outer_folds)]

    @cached_property
    def meaning(self) -> Meaning:
        """It needs the data and the circuit, so it raises if either cannot be made."""
        if "map" not in self.parts:
            return meaning_of(self, self.data, "")
        backend = self.backend()
        hashes = sorted({_identify(each.circuit, backend) for each in self.candidates})
        return meaning_of(self, self.data, hashes[0] if len(hashes) == 1 else digest(hashes))

    @property
    def circuit(self) -> CompiledCircuit:
        return self._circuit(len(self.design.splits().columns))

    def meaning_so_far(self) -> Meaning:
        """For a run that has failed, perhaps in a user's function for its data or its map."""
        try:
            return self.meaning
        except Exception:
            return meaning_of(self, None, "")

    @property
    def sharing(self) -> tuple[Any, Any, Any]:
        """Keys of its data, its rows and its kernel. Runs that share them should come together."""
        s, parts = self.settings, self.parts
        rows = (parts["protocol"].key, s.seeds.split, s.fold, self._matched)
        kernel = (parts["model"].name, self._map_key, s.scale, s.decimals)
        return parts["data"].key, rows, kernel

    def backend(self, sharing: bool = True) -> Backend | None:
        """A new one, if the model asks for one. Without `sharing`, it has a cache of its own."""
        if "backend" not in self.parts:
            return None
        s, sweep = self.settings, self.sweep if sharing else None
        machine = {"memory": s.memory, "accelerator": s.accelerator}
        made: Backend = self.parts["backend"](seed=s.seeds.shots, sweep=sweep, **machine)
        return made

    def model(self, splits: Splits, backend: Backend | None) -> Any:
        """A new one, with nothing in it that another run could see it change."""
        s = self.settings
        offered: dict[str, Any] = {"scale": s.scale, "C": s.C, "decimals": s.decimals}
        offered |= {"seed": s.seeds.model, "random_state": s.seeds.model, "backend": backend}
        offered |= {"columns": list(splits.columns), "rows": len(splits.train.y)}
        offered["task"] = self.task.name
        if self.parts["model"].built_in:  # to a scikit-learn pipeline, `memory` is a folder
            offered["memory"] = s.memory
        if "map" in self.parts:
            circuit = self._circuit(len(splits.columns))
            offered["map"] = circuit if self.parts["model"].built_in else _private(circuit)
        made = self.parts["model"](**offered)
        adapts = self.parts["model"].built_in and isinstance(made, Model)
        epsilon = self.parts["model"].options.get("epsilon")
        return made.for_task(self.task, epsilon) if adapts else made

    def serves_its_task(self) -> bool:
        if self.task.name not in self.parts["model"].declaration.tasks:
            return False
        return self.task.is_served_by(self.model(self.design.splits(), self.backend()))

    def fit(self, model: Any, splits: Splits) -> Any:
        """On copies of the training rows. A `fit` that names `groups` or `times` gets them."""
        train = splits.train
        fit_on_rows(model, train.X, train.y, *self.structure(train.rows), np.arange(len(train.y)))
        return model

    def unseen(self, splits: Splits) -> np.ndarray:
        """The rows to score besides the training rows. Under a seal, no model gets a test row."""
        return splits.val.X.copy() if self.settings.sealed else splits.unseen

    def structure(self, rows: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The groups and the times of `rows`, which every split of them must honour."""
        units, times = self.design.units, self.data.times
        return None if units is None else units[rows], None if times is None else times[rows]

    @property
    def searches(self) -> bool:
        """Whether it needs inner folds, to choose a setting or for want of validation rows."""
        return bool(self.spec.search) or not len(self.design.splits().val.y)

    @property
    def is_quick(self) -> bool:
        """Whether it surely takes about as long to compute as to store, or less."""
        names = {group: part.name for group, part in self.parts.items()}
        if self.spec.search or self.settings.folds or names["model"] not in QUICK_MODELS:
            return False
        if names.get("backend", "exact") != "exact" or self.settings.inputs == "full":
            return False
        qubits = self.circuit.qubits if "map" in names else 0
        return len(self.design.splits().train.y) <= QUICK_ROWS and qubits <= QUICK_QUBITS

    def check(self) -> tuple[Backend | None, Any]:
        """Refuse what cannot run. Returns the backend, and what it says the run will cost."""
        self._require_task()
        splits, backend = self.design.splits(), self.backend()
        folds = self.design.folds(self.settings.folds) if self.settings.folds else []
        if folds and self.spec.search:
            raise InputError("folds cannot be combined with tune. Use protocol=nested instead.")
        for candidate in self.candidates:
            for each in (candidate.design.splits(), *folds):
                built = candidate.model(each, candidate.backend())
                extras_of(built).check(each.train.X, len(each.val.y) + len(each.test.y))
        inner = self.design.inner() if self.searches else []

        def perform(on: Backend) -> None:
            with self.sweep.running():
                fitted = self.fit(self.model(splits, on), splits)
                if len(unseen := self.unseen(splits)):
                    self.task.scores_of(fitted, unseen)
                training_scores(self.task, fitted, splits.train.X)

        work = Work(perform, fits=1 + len(folds) + len(inner) * len(self.candidates))
        return backend, backend and backend.cost(work)

    def _require_task(self) -> None:
        task, model = self.task, self.parts["model"]
        if not self.serves_its_task():
            other = model.declaration.counterpart
            raise InputError(
                f"model={model.name} does not serve a {task.name} target, which "
                f"{self.meaning.data_name} has. Choose {other or 'another model'}."
            )
        if self.settings.choose_on not in (None, *task.metrics):
            raise unknown(
                f"choose_on for a {task.name} target", self.settings.choose_on, task.metrics
            )
        for each in self.candidates:
            if isinstance(each.spec.params.get("C"), str):
                metric_of(each.settings.C, task)

    @property
    def _shelf(self) -> Shelf:
        return self._shared("shelf", None, Shelf, keep=1)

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
        seeded = part.weights or part.takes({"seed": 0})
        return part.key, self.settings.seeds.model if seeded else None

    def _circuit(self, features: int) -> CompiledCircuit:
        def build() -> CompiledCircuit:
            part, seed = self.parts["map"], self.settings.seeds.model
            # The setting alone says what is a weight, since the replicate was worked out from it.
            return compile_map(with_weights(part(features=features, seed=seed), part.weights), seed)

        return self._shared("circuit", (self._map_key, features), build, keep=64)

    def _shared(self, kind: str, key: Any, make: Callable[[], T], keep: int) -> T:
        return self.sweep.cache.get(kind, key, make, keep)


def _identify(circuit: CompiledCircuit, backend: Backend | None) -> str:
    """A map with weights is the same map whichever seed draws them."""
    if isinstance(circuit, WeightedCircuit):
        trainable = circuit.trainable
        return digest(_identify(trainable.unbound, backend), trainable.columns)
    return backend.identify(circuit) if backend else circuit.key


def _private(compiled: CompiledCircuit) -> CompiledCircuit:
    """The same gates, with a copy of the Qiskit circuit that a user's model is free to edit."""
    own = object.__new__(type(compiled))
    vars(own).update(vars(compiled), circuit=compiled.circuit.copy())
    return own
