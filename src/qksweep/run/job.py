"""One cell of a sweep: which settings matter to it, what identifies it, and its parts."""

import re
import shlex
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from qksweep.content import Recent, digest
from qksweep.data import Dataset
from qksweep.data.protocol import Design, Matched, Splits
from qksweep.errors import InputError
from qksweep.run.paths import allow_plugins
from qksweep.run.settings import GROUPS, Component, Settings
from qksweep.tracking.provenance import code_hash, plugin_hash
from qksweep.tracking.record import OPERATIONAL, override

if TYPE_CHECKING:
    from qksweep.backends.base import Backend
    from qksweep.simulate import CompiledCircuit

_datasets: Recent[Dataset] = Recent(3)
_circuits: Recent["CompiledCircuit"] = Recent(64)


@dataclass(eq=False)
class Job:
    """
    Attributes:
        config: The resolved config.
        choices: The option chosen in each config group.
        sweep: Names the sweep. Its jobs share loaded data and one QPU budget.
        overrides: As typed for this cell.
    """

    config: dict[str, Any]
    choices: dict[str, str]
    sweep: str
    overrides: list[str] = field(default_factory=list)
    config_dirs: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        allow_plugins(self.config_dirs)
        self.settings = Settings.read(self.config)
        self.parts = {group: self._read(group) for group in ("data", "protocol", "model")}
        for group in self.parts["model"].takes({"map": None, "backend": None}):
            self.parts[group] = self._read(group)

    def _read(self, group: str) -> Component:
        return Component.read(group, self.choices[group], self.config[group])

    @cached_property
    def params(self) -> dict[str, Any]:
        """The settings of this run. What its model does not ask for is left out."""
        s, model = self.settings, self.parts["model"]
        params = {"study": s.study, "seed": s.seed, "inputs": s.inputs, "folds": s.folds}
        params |= model.takes({"scale": s.scale, "C": s.C, "decimals": s.decimals})
        for group, part in self.parts.items():
            params |= {group: part.name} | {f"{group}.{k}": v for k, v in part.options.items()}
        seeded = {"split", "bootstrap"}
        if s.inputs == "matched":
            params |= {k: v for k, v in asdict(self._matched).items() if k != "seed"}
            seeded.add("subsample")
        for group, seed in (("model", "model"), ("map", "model"), ("backend", "shots")):
            if group in self.parts and self.parts[group].uses_seed({"C": s.C}):
                seeded.add(seed)
        return params | {f"seeds.{k}": v for k, v in asdict(s.seeds).items() if k in seeded}

    @cached_property
    def identity(self) -> str:
        """Equal for two jobs exactly when they must give the same result."""
        decisive = {k: v for k, v in self.params.items() if k not in OPERATIONAL}
        targets = [self.config[group]["_target_"] for group in self.parts]
        circuit = self.circuit.key if "map" in self.parts else None
        return digest(decisive, targets, self.data.hash, circuit, code_hash(), self.plugin_hash)

    @property
    def plugin_hash(self) -> str:
        targets = (self.config[group]["_target_"] for group in self.parts)
        return _plugin_hash(tuple(target.rpartition(".")[0] for target in targets), self.sweep)

    @cached_property
    def name(self) -> str:
        typed = [re.match(r"[+~]*([^=]*)", item)[1] for item in self.overrides]  # type: ignore[index]
        hidden = {"model", "map", *OPERATIONAL} - {"seed"}
        keys = [k for k in dict.fromkeys(["scale", *typed]) if k in self.params and k not in hidden]
        words = [self.params[k] for k in ("model", "map") if k in self.params]
        return " ".join(
            words + [override(k, self.params[k]) for k in keys if not k.startswith("data.")]
        )

    @property
    def repeat_command(self) -> str:
        """Every setting is spelled out, so the command outlives a change of defaults."""
        added = {item.lstrip("+").partition("=")[0] for item in self.overrides if item[0] == "+"}
        keys = sorted(self.params, key=lambda k: (k.split(".")[0] not in GROUPS, k))
        words = [f"{'++' * (k in added)}{override(k, self.params[k])}" for k in keys]
        folders = [f"--config-dir={folder}" for folder in self.config_dirs]
        return shlex.join(["qksweep", *folders, *words, "rerun=true"])

    @property
    def sharing(self) -> tuple[str, str, str]:
        """Keys of its data, its rows and its kernel. Jobs that share them should run together."""
        s, parts = self.settings, self.parts
        kernel = (parts["model"].name, "map" in parts and self._map_key, s.scale, s.decimals)
        rows = (parts["protocol"].key, s.seeds.split, s.inputs, self._matched)
        return parts["data"].key, str(rows), str(kernel)

    @property
    def data(self) -> Dataset:
        def load() -> Dataset:
            loaded = self.parts["data"]()
            if not isinstance(loaded, Dataset | tuple):
                raise InputError(f"data={self.choices['data']} must return (X, y) or a Dataset.")
            return loaded if isinstance(loaded, Dataset) else Dataset(*loaded)

        return _datasets.get((self.sweep, self.parts["data"].key), load)

    @property
    def design(self) -> Design:
        matched = self._matched if self.settings.inputs == "matched" else None
        return Design(self.data, self.parts["protocol"](), self.settings.seeds.split, matched)

    @property
    def circuit(self) -> "CompiledCircuit":
        full = self.settings.inputs == "full"
        return self._circuit(len(self.design.splits().columns) if full else self.settings.features)

    def build(self, splits: Splits) -> tuple[Any, "Backend | None"]:
        """A new model, and its backend if it has one."""
        s = self.settings
        offered: dict[str, Any] = {"scale": s.scale, "C": s.C, "decimals": s.decimals}
        offered |= {"columns": splits.columns, "seed": s.seeds.model, "random_state": s.seeds.model}
        offered["rows"] = len(splits.train.y)
        backend = None
        if "backend" in self.parts:
            backend = self.parts["backend"](seed=s.seeds.shots, memory=s.memory, sweep=self.sweep)
        if "map" in self.parts:
            offered["map"] = self._circuit(len(splits.columns))
        return self.parts["model"](**offered, backend=backend), backend

    def check(self) -> "Backend | None":
        """Refuse what cannot run. The backend that is returned knows what the run will cost."""
        sets = [self.design.splits()]
        if self.settings.folds:
            sets += self.design.folds(self.settings.folds)
        model, backend = self.build(sets[0])
        for splits in sets if hasattr(model, "check") else ():
            model.check(splits.train.X, len(splits.unseen))
        if backend and backend.rehearsing:
            model.fit(sets[0].train.X, sets[0].train.y)
            model.predict(sets[0].unseen)
        return backend

    @property
    def _matched(self) -> Matched:
        s = self.settings
        return Matched(
            s.features, s.train_rows, s.test_rows, s.val_rows, s.balance, s.seeds.subsample
        )

    @property
    def _map_key(self) -> str:
        part = self.parts["map"]
        return part.key + str(part.takes({"seed": self.settings.seeds.model}))

    def _circuit(self, features: int) -> "CompiledCircuit":
        from qksweep.simulate import CompiledCircuit

        def build() -> CompiledCircuit:
            self.design.splits()  # refuses an absurd number of features before it is built
            return CompiledCircuit(
                self.parts["map"](features=features, seed=self.settings.seeds.model)
            )

        return _circuits.get((self.sweep, self._map_key, features), build)


@lru_cache(64)
def _plugin_hash(modules: tuple[str, ...], sweep: str) -> str:
    return plugin_hash(list(modules))
