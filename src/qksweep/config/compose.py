"""Hydra's config loader, with one composition for each choice of config files.

Composing takes longer than a typical run. Points of a sweep that differ only in plain values
therefore start from a copy of one composed config.
"""

import pickle
import secrets
from functools import lru_cache
from typing import Any

import cloudpickle
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from qksweep.content import Recent


def register_resolvers() -> None:
    def default_of(setting: str, *, _root_: DictConfig) -> Any:
        from qksweep.spec import component  # slow to import, and --help needs none of it

        group, _, option = setting.partition(".")
        return component.default_of(_root_[group]._target_, option)

    resolvers: dict[str, Any] = {
        "default_of": default_of,
        "unique": lambda: secrets.token_hex(3),
        "divide": lambda a, b: round(a / b, 6),
    }
    for name, resolver in resolvers.items():
        if not OmegaConf.has_resolver(name):
            OmegaConf.register_new_resolver(name, resolver, use_cache=name == "unique")


class Composer:
    def __init__(self, loader: ConfigLoader) -> None:
        self._loader = loader
        self._groups = set(loader.list_groups(""))
        self._composed: Recent[bytes] = Recent(256)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._loader, name)

    def split(self, overrides: list[str]) -> tuple[tuple[str, ...], list[Override]]:
        """Those that take a composition of their own, and those that only set a value."""
        values = [item for item in map(_parse, overrides) if self._is_plain_value(item)]
        lines = {item.input_line for item in values}
        return tuple(line for line in overrides if line not in lines), values

    def load_sweep_config(self, master: DictConfig, overrides: list[str]) -> DictConfig:
        structure, values = self.split(overrides)

        def compose() -> bytes:
            config = self._loader.load_sweep_config(master, list(structure))
            # Hydra copies its node several times for each job, and no job shows help.
            config.hydra.help.template = ""
            return bytes(cloudpickle.dumps(config))  # plain pickle cannot find plug-in classes

        config: DictConfig = pickle.loads(self._composed.get(structure, compose))
        for item in values:
            OmegaConf.update(config, item.key_or_group, item.value(), force_add=True)
        config.hydra.overrides.task = overrides
        naming = config.hydra.job.config.override_dirname
        named = (line for line in overrides if _parse(line).key_or_group not in naming.exclude_keys)
        config.hydra.job.override_dirname = naming.item_sep.join(sorted(named)).replace(
            "=", naming.kv_sep
        )
        return config

    def _is_plain_value(self, item: Override) -> bool:
        key = item.key_or_group
        if key in self._groups or "/" in key or item.package or item.is_hydra_override():
            return False
        return not item.is_delete() and not isinstance(item.value(), dict)


@lru_cache(4096)
def _parse(line: str) -> Override:
    return OverridesParser.create().parse_override(line)
