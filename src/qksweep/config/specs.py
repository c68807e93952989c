"""Read specs from composed configs. Nothing below this module knows of Hydra."""

import os
import pickle
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from qksweep.config.compose import Composer
from qksweep.config.wildcards import data_sets_in
from qksweep.engine.outcome import Listener
from qksweep.errors import InputError
from qksweep.spec.component import Component, Given
from qksweep.spec.paths import allow_plugins
from qksweep.spec.run import RunSpec
from qksweep.spec.search import grid_of, searching
from qksweep.spec.settings import GROUPS, Settings, unknown_setting
from qksweep.spec.text import key_of, override

# What is composed in the place of an object. Each of these files holds nothing but a `_target_`.
STAND_INS = {"data": "table", "map": "zz", "model": "qsvm"}

_ALIASES = {"model.map_reps": "map.reps"}
_REFERENCE = re.compile(r"\$\{([\w.]+)\}")
_UNSET = object()


def job_specs(config: DictConfig, hydra: Any, listener: Listener) -> list[RunSpec]:
    """Of a job that Hydra has composed by itself. A wildcard makes it several."""
    overrides: Any = OmegaConf.to_container(hydra.overrides.task)
    if "tune" not in config:
        values = _resolved(_unresolved(config), lambda: config)
        spec = RunSpec.read(values, _choices(hydra), overrides, config_dirs_of(hydra))
        if not data_sets_in(spec.parts["data"].options):
            return [spec]
    composer = Composer(GlobalHydra.instance().config_loader())  # for each candidate and file
    master: Any = HydraConfig.instance().cfg
    return SweepReader(composer, master, config_dirs_of(hydra), {}).specs([overrides], listener)


def config_dirs_of(hydra: Any) -> list[str]:
    sources = hydra.runtime.config_sources
    return [os.path.relpath(each.path) for each in sources if each.provider == "command-line"]


class SweepReader:
    """Works on plain dictionaries, which is many times quicker than on Hydra's configs.

    `given` maps an override such as `model=object_0` to the object that it stands for.
    """

    def __init__(
        self,
        composer: Composer,
        master: DictConfig,
        config_dirs: Sequence[str],
        given: Mapping[str, Given],
    ) -> None:
        self.composer, self.master = composer, master
        self.config_dirs, self.given = config_dirs, given
        self._bases: dict[tuple, tuple[bytes, dict[str, str]]] = {}
        self._data_sets: dict[tuple, list[dict[str, str]]] = {}

    def specs(self, points: Sequence[list[str]], listener: Listener) -> list[RunSpec]:
        """One for each point, and for each file that its wildcard matches."""
        whole = [each for n, point in enumerate(points) for each in self._on_files(n, point)]
        return [self._spec(n, point) for n, point in enumerate(listener.watch(whole, "Reading"))]

    def _on_files(self, number: int, point: list[str]) -> Iterator[list[str]]:
        values, choices, overrides = self._read(number, point)
        allow_plugins(self.config_dirs)
        data = Component.read("data", choices["data"], values["data"], set(map(key_of, overrides)))
        if data.key not in self._data_sets:
            self._data_sets[data.key] = data_sets_in(data.options)
        for options in self._data_sets[data.key] or [{}]:
            own = {f"data.{key}": value for key, value in options.items()}
            others = [line for line in point if key_of(line) not in own]
            yield others + [override(f"++{key}", value) for key, value in own.items()]

    def _spec(self, number: int, point: list[str]) -> RunSpec:
        values, choices, overrides = self._read(number, point)
        grid = dict(grid_of(values.pop("tune", {})))
        typed = set(map(key_of, point))
        for key in grid.keys() & typed:
            if f"tune.{key}" in typed:
                raise InputError(f"{key} is both set and tuned. Leave out one of the two.")
            del grid[key]
        if not grid:
            return RunSpec.read(values, choices, overrides, self.config_dirs)

        def spec_at(candidate: dict[str, Any]) -> RunSpec:
            lines = [override(f"++{k}" if "." in k else k, v) for k, v in candidate.items()]
            values, choices, _ = self._read(number, [*point, *lines])
            del values["tune"]
            spec = RunSpec.read(values, choices, [*overrides, *lines], self.config_dirs)
            return replace(spec, overrides=overrides)

        return searching(grid, spec_at)

    def _read(self, number: int, point: list[str]) -> tuple[dict[str, Any], dict, list[str]]:
        """Plain values, the choice in each group, and overrides that Hydra can compose."""
        objects = {key_of(line): self.given[line] for line in point if line in self.given}
        overrides = [_stand_in(line) if line in self.given else line for line in point]
        structure, values = self.composer.split(overrides)
        if structure not in self._bases:
            base = self.composer.load_sweep_config(self.master, list(structure))
            self._bases[structure] = pickle.dumps(_unresolved(base)), _choices(base.hydra)
        pickled, choices = self._bases[structure]
        raw = pickle.loads(pickled)
        for item in values:
            _set(raw, item)

        @cache
        def as_hydra_has_it() -> DictConfig:
            config = self.composer.load_sweep_config(self.master, overrides)
            config.hydra.job.num, config.hydra.job.id = number, str(number)
            HydraConfig.instance().set_config(config)
            return config

        outer = HydraConfig.instance().cfg
        try:
            resolved = _resolved(raw, as_hydra_has_it)
        finally:
            HydraConfig.instance().cfg = outer
        return resolved, {**choices, **objects}, overrides


def unused_settings(specs: Sequence[RunSpec], typed: Sequence[str]) -> Iterator[str]:
    """Notes on settings that no run takes. An option of a group is refused instead, since
    `data.path=mine.csv` without `data=table` would quietly study the wrong data."""
    used = {"memory", "sealed", "rerun", "dry_run"}.union(*(spec.params for spec in specs))
    if {spec.params.get("backend") for spec in specs} - {None, "mps"}:
        used.add("accelerator")
    for key in map(key_of, typed):
        setting = _ALIASES.get(key, key)
        group, _, option = setting.removeprefix("tune.").partition(".")
        if setting in used or group not in (*GROUPS, *Settings.__annotations__):
            continue
        chosen = {spec.parts[group].name for spec in specs if group in spec.parts}
        if option and chosen:
            raise InputError(
                f"{key} has no effect with {group}={','.join(sorted(chosen))}. "
                f"Choose a {group} that takes it, or leave it out."
            )
        yield f"{key} has no effect on these runs."


def _stand_in(line: str) -> str:
    return f"{key_of(line)}={STAND_INS[key_of(line)]}"


def _choices(hydra: Any) -> dict[str, str]:
    return {group: hydra.runtime.choices[group] for group in GROUPS}


def _unresolved(config: DictConfig) -> dict[str, Any]:
    raw: Any = OmegaConf.to_container(config)
    return {key: value for key, value in raw.items() if key != "hydra"}


def _set(raw: dict[str, Any], item: Override) -> None:
    """By Hydra's rules: `+` adds a new key, `++` any key, and otherwise it must be there."""
    *parents, last = item.key_or_group.split(".")
    node = raw
    for name in parents:
        if not isinstance(node := node.setdefault(name, {}), dict):
            raise unknown_setting(item.key_or_group)
    if last not in node and not (item.is_add() or item.is_force_add()):
        raise unknown_setting(item.key_or_group)
    if item.is_add() and node.get(last) is not None and not _is_default(node[last]):
        raise InputError(f"{item.key_or_group} exists already. Set it without the +.")
    node[last] = item.value()


def _resolved(raw: dict[str, Any], composed: Callable[[], DictConfig]) -> dict[str, Any]:
    """`raw` without interpolations, and without the options that are left at their defaults."""

    def resolve(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            items = ((k, resolve(f"{key}.{k}".lstrip("."), v)) for k, v in value.items())
            return {k: v for k, v in items if v is not _UNSET}
        if isinstance(value, str) and (reference := _REFERENCE.fullmatch(value)):
            value = _look_up(raw, reference[1], value)
        if _is_default(value) and value.endswith(f":{_ALIASES.get(key, key)}}}"):
            return _UNSET
        if "${" not in str(value) and value != "???":
            return value
        found = OmegaConf.select(composed(), key, throw_on_missing=True)
        return OmegaConf.to_container(found, resolve=True) if OmegaConf.is_config(found) else found

    resolved: dict[str, Any] = resolve("", raw)
    for alias in _ALIASES:
        group, _, option = alias.partition(".")
        resolved[group].pop(option, None)
    return resolved


def _look_up(raw: Any, key: str, otherwise: str) -> Any:
    for name in key.split("."):
        if not isinstance(raw, dict) or name not in raw:
            return otherwise
        raw = raw[name]
    return raw


def _is_default(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("${default_of:")
