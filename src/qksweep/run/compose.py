"""Expand a sweep into cells, and compose each cell's config quickly."""

import itertools
import math
import pickle
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import cloudpickle
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, OverrideType
from omegaconf import DictConfig, OmegaConf

from qksweep.content import Recent
from qksweep.errors import InputError

MAX_CELLS = 100_000

_composed: Recent[bytes] = Recent(256)


def expand(
    loader: ConfigLoader, grids: Sequence[Mapping[str, Any]], arguments: list[str]
) -> Iterator[list[str]]:
    """The overrides of every cell in the union of `grids`.

    The command line wins over a grid, except that a model which some grids name runs only in those.
    """
    parser = OverridesParser.create(config_loader=loader)
    typed = _axes(parser, arguments)
    own = [_axes(parser, [f"{key}={values}" for key, values in grid.items()]) for grid in grids]
    named = {model for axes in own for model in axes.get("model", ())}
    for axes in own:
        elsewhere = named - set(axes.get("model", named))
        merged = (axes | typed).values()
        if not 0 < (size := math.prod(map(len, merged))) <= MAX_CELLS:
            raise InputError(f"The sweep has {size:,} cells. It must have 1 to {MAX_CELLS:,}.")
        yield from (list(cell) for cell in itertools.product(*merged) if elsewhere.isdisjoint(cell))


def _axes(parser: OverridesParser, lines: list[str]) -> dict[str, list[str]]:
    axes = {}
    for item in parser.parse_overrides(lines):
        key = item.get_key_element()
        if not item.is_sweep_override():
            axes[key] = [str(item.input_line)]
        elif item.is_discrete_sweep():
            values = itertools.islice(item.sweep_string_iterator(), MAX_CELLS + 1)
            axes[key] = [f"{key}={value}" for value in values]
        else:
            raise InputError(f"{item.input_line} is not a list of values. Use a,b,c or range().")
    return axes


class Composer:
    """Hydra's config loader, with one composition for each choice of config files.

    Composing takes longer than a typical run. Cells that differ only in plain values therefore
    start from a copy of one composed config.
    """

    def __init__(self, loader: ConfigLoader, sweep: str) -> None:
        self._loader, self._sweep = loader, sweep
        self._groups = set(loader.list_groups(""))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._loader, name)

    def load_sweep_config(self, master: DictConfig, overrides: list[str]) -> DictConfig:
        values = [item for item in map(_parse, overrides) if self._is_plain_value(item)]
        lines = {item.input_line for item in values}
        structure = [line for line in overrides if line not in lines]

        def compose() -> bytes:
            config = self._loader.load_sweep_config(master, structure)
            # Hydra copies its node several times for each job, and no job shows help.
            config.hydra.help.template = ""
            return bytes(cloudpickle.dumps(config))  # plain pickle cannot find plug-in classes

        config: DictConfig = pickle.loads(_composed.get((self._sweep, *structure), compose))
        for item in values:
            OmegaConf.update(config, item.key_or_group, item.value())
        config.hydra.overrides.task = overrides
        naming = config.hydra.job.config.override_dirname
        named = (line for line in overrides if _parse(line).key_or_group not in naming.exclude_keys)
        config.hydra.job.override_dirname = naming.item_sep.join(sorted(named)).replace(
            "=", naming.kv_sep
        )
        return config

    def _is_plain_value(self, item: Override) -> bool:
        key = item.key_or_group
        group = key in self._groups or "/" in key or item.package
        return item.type == OverrideType.CHANGE and not group and not item.is_hydra_override()


@lru_cache(4096)
def _parse(line: str) -> Override:
    return OverridesParser.create().parse_override(line)
