"""Read specs from the arguments of a Python call, through the same config files as a command."""

import copy
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import OmegaConf
from qiskit.circuit import QuantumCircuit

from qksweep.config.compose import Composer, register_resolvers
from qksweep.config.errors import as_input_errors
from qksweep.config.folders import built_in_configs
from qksweep.config.grid import expand
from qksweep.config.specs import SweepReader, unused_settings
from qksweep.data import Dataset
from qksweep.engine.objects import given
from qksweep.engine.outcome import Listener
from qksweep.errors import InputError
from qksweep.maps.weights import count_features
from qksweep.spec.component import Given, is_plain
from qksweep.spec.run import RunSpec
from qksweep.spec.settings import GROUPS
from qksweep.spec.text import key_of, override, python_call

_TAKE_LISTS = (
    "data.classes",
    "data.keep",
    "data.include",
    "data.drop",
    "data.categorical",
    "backend.layout",
)


class Call:
    """The keyword arguments of `qksweep.sweep`."""

    def __init__(
        self, experiment: str | None = None, config_dir: str | Path | None = None, **settings: Any
    ) -> None:
        self.experiment = experiment
        self.config_dirs = [os.path.relpath(config_dir)] if config_dir else []
        settings |= {f"tune__{key}": values for key, values in settings.pop("tune", {}).items()}
        settings |= {"data": _named_sets(settings["data"])} if "data" in settings else {}
        named = {_dotted(key): value for key, value in settings.items()}
        self.axes = {key: _values(key, value) for key, value in named.items()}
        if "data.name" in self.axes and any(
            isinstance(x, _Named) for x in self.axes.get("data", ())
        ):
            raise InputError("data__name cannot name several tables. Pass a dictionary as data.")
        maps = self.axes.get("map", [])
        names = self.axes.get("map.weights", [None])[0]
        widths = {count_features(each, names) for each in maps if isinstance(each, QuantumCircuit)}
        if len(widths) == 1:
            self.axes.setdefault("features", list(widths))

    def __str__(self) -> str:
        """As it could be typed again, with names in the place of objects."""
        shown, groups = {}, set()
        for key, values in self.axes.items():
            shown[key] = [_given(key, v, ()).name if _is_object(key, v) else v for v in values]
            if any(_is_object(key, value) for value in values):
                groups.add(key)
        if self.experiment:
            shown["experiment"] = [self.experiment]
        return python_call(shown, self.config_dirs, groups)

    def specs(self, listener: Listener) -> list[RunSpec]:
        with (
            built_in_configs(self.config_dirs) as folder,
            _config_loader(folder) as loader,
            as_input_errors(),
        ):
            master = loader.load_configuration("config", self._fixed(), RunMode.MULTIRUN)
            sweeper: Any = OmegaConf.to_container(master.hydra.sweeper, resolve=True)
            grids = [sweeper["params"] or {}, *(sweeper["grids"] or ())]
            typed = {key_of(key).removeprefix("tune.") for key in {*self.axes}.union(*grids)}
            arguments, objects = self._overrides(typed)
            reader = SweepReader(Composer(loader), master, self.config_dirs, objects)
            specs = reader.specs(expand(loader, sweeper, arguments), listener)
        for note in list(unused_settings(specs, arguments)):
            listener.note(note)
        return specs

    def _fixed(self) -> list[str]:
        """What is the same for all runs, and may decide the grids of a ready sweep."""
        folders = [f"file://{Path(folder).absolute()}" for folder in self.config_dirs]
        lines = [override("hydra.searchpath", folders), *self._experiment()]
        for group in GROUPS:
            values = self.axes.get(group, ())
            if len(values) == 1 and isinstance(values[0], str):
                lines.append(override(group, values[0]))
        return lines

    def _experiment(self) -> list[str]:
        return [override("+experiment", self.experiment)] if self.experiment else []

    def _overrides(self, typed: set[str]) -> tuple[list[str], dict[str, Given]]:
        """Hydra's overrides, and the objects that some of their values stand for."""
        arguments, objects = self._experiment(), {}
        for key, values in self.axes.items():
            texts = []
            for number, value in enumerate(values):
                if _is_object(key, value):
                    texts.append(f"object_{number}")
                    objects[override(key, texts[-1])] = _given(key, value, typed)
                elif is_plain(value):
                    texts.append(value)
                else:
                    kind = type(value).__name__
                    raise InputError(f"{key} must be a number, text or a list of them, not {kind}.")
            arguments.append(override(f"++{key}" if "." in key else key, *texts))
        return arguments, objects


@dataclass(frozen=True)
class _Named:
    name: str
    data: Any


def _named_sets(data: Any) -> Any:
    """A dictionary names its data sets. In a list, those that have no name get their place."""
    if isinstance(data, dict):
        if any(isinstance(each, str) for each in data.values()):
            raise InputError("A dictionary names tables in memory. Put names like 'icu' in a list.")
        return [_Named(str(name), each) for name, each in data.items()]
    if not isinstance(data, list) or len(data) < 2:
        return data
    return [
        each if isinstance(each, str) or _has_name(each) else _Named(f"table_{place}", each)
        for place, each in enumerate(data, 1)
    ]


def _has_name(data: Any) -> bool:
    return isinstance(data, Dataset) and bool(data.name)


def _given(key: str, value: Any, typed: Collection[str]) -> Given:
    if not isinstance(value, _Named):
        return given(key, value, typed)
    if isinstance(value.data, Dataset):
        renamed = copy.copy(value.data)
        renamed.name = value.name
        return given(key, renamed, typed)
    return replace(given(key, value.data, typed), options={"name": value.name})


def _dotted(key: str) -> str:
    """Later underscores may belong to the name of a parameter in a pipeline."""
    return key.replace("__", ".", 2 if key.startswith("tune__") else 1)


def _is_object(key: str, value: Any) -> bool:
    return key in GROUPS and not isinstance(value, str)


def _values(key: str, value: Any) -> list:
    """A tuple is one value of an option, and so is a flat list where the option takes one."""
    if isinstance(value, range | np.ndarray | pd.Index | pd.Series) and key != "data":
        value = list(value)
    several = isinstance(value, list) or (isinstance(value, tuple) and "." not in key)
    if key == "data":
        several = isinstance(value, list)
    elif several and key == "map.edges":  # one value is a list of pairs
        lists = (each for each in value if isinstance(each, list | tuple))
        several = any(isinstance(edge, list | tuple) for each in lists for edge in each)
    elif several and (key in _TAKE_LISTS or key.startswith("tune.")):
        several = any(isinstance(each, list | tuple) for each in value)
    if several and not value:
        raise InputError(f"{key} is an empty list. Give it at least one value.")
    return [_plain(each) for each in value] if several else [_plain(value)]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, np.generic):
        return value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@contextmanager
def _config_loader(folder: Path) -> Iterator[Any]:
    """The caller may be inside a Hydra application of their own, which must stay as it is."""
    register_resolvers()
    theirs, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with initialize_config_dir(str(folder), job_name="qksweep", version_base="1.3"):
            yield GlobalHydra.instance().config_loader()
    finally:
        GlobalHydra.instance().hydra = theirs
