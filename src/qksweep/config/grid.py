"""Expand a sweep into its points, each a list of overrides."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, RangeSweep

from qksweep.errors import InputError
from qksweep.spec.text import key_of

MAX_POINTS = 100_000


@dataclass
class _Grid:
    axes: list[Override]
    models: set[str]  # those that it names itself, as overrides
    closed: bool

    def runs(self, point: Sequence[str], named: set[str]) -> bool:
        """`named` holds the models of all grids."""
        if not self.models or not self.models.isdisjoint(point):
            return True
        return not self.closed and named.isdisjoint(point)


def expand(
    loader: ConfigLoader, sweeper: Mapping[str, Any], arguments: Sequence[str]
) -> list[list[str]]:
    """The union of the sweeper's `grids`, each combined with its `params` and with `arguments`.

    The arguments win over a grid, except that a model which some grids name runs only in those,
    and a grid that is `closed` runs no other model.
    """
    parser = OverridesParser.create(config_loader=loader)

    def parsed(lines: Sequence[str]) -> dict[str, Override]:
        return {item.get_key_element(): item for item in parser.parse_overrides(list(lines))}

    typed = parsed(arguments)
    overridden = set(map(_setting, typed))
    grids = []
    for written in sweeper.get("grids") or [{}]:
        values = {**(sweeper.get("params") or {}), **written}
        closed = values.pop("closed", False)
        own = parsed([f"{key}={value}" for key, value in values.items()])
        models = set(_values(own["model"])) if "model" in own else set()
        kept = {k: item for k, item in own.items() if k in typed or _setting(k) not in overridden}
        grids.append(_Grid(list((kept | typed).values()), models, closed))

    sizes = [math.prod(map(_size, grid.axes)) for grid in grids]
    if not all(sizes) or sum(sizes) > MAX_POINTS:
        raise InputError(
            f"The sweep has {sum(sizes):,} combinations. It must have 1 to {MAX_POINTS:,}."
        )
    named = {model for grid in grids for model in grid.models}
    return [
        list(point)
        for grid in grids
        for point in itertools.product(*map(_values, grid.axes))
        if grid.runs(point, named)
    ]


def _setting(key: str) -> str:
    """Setting `scale` takes the place of tuning it, and the other way round."""
    return key_of(key).removeprefix("tune.")


def _values(item: Override) -> Iterator[str]:
    if not item.is_sweep_override():
        yield str(item.input_line)
    elif item.is_discrete_sweep():
        yield from (f"{item.get_key_element()}={value}" for value in item.sweep_string_iterator())
    else:
        raise InputError(f"{item.input_line} is not a list of values. Use a,b,c or range().")


def _size(item: Override) -> int:
    """A range is counted without being listed, as it may be huge."""
    sweep: Any = item.value()
    if isinstance(sweep, RangeSweep):
        start, stop = float(sweep.start or 0), float(sweep.stop or 0)
        return max(math.ceil((stop - start) / sweep.step), 0) if sweep.step else 0
    return sum(1 for _ in _values(item))
