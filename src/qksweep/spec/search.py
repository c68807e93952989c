"""Settings that are chosen inside a run: which ones can be, and the run that searches them."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from qksweep.content import grouped
from qksweep.errors import InputError
from qksweep.spec.run import RunSpec
from qksweep.spec.text import param_text

MAX_CANDIDATES = 10_000

# The others decide which rows are scored or what is compared, so their scores cannot compete.
_TUNABLE = ("scale", "C", "decimals", "features", "map", "protocol.scaler", "protocol.reduce")
_TUNABLE_OPTIONS = ("model.", "map.", "backend.")


def grid_of(tune: Any, prefix: str = "") -> Iterator[tuple[str, list]]:
    """Each setting under the config's `tune`, with its values."""
    if isinstance(tune, Mapping):
        for key, values in tune.items():
            yield from grid_of(values, f"{prefix}.{key}".lstrip("."))
    elif not (prefix and isinstance(tune, list) and tune):
        key = prefix or "scale"
        raise InputError(f"tune takes a list for each setting, such as '+tune.{key}=[a,b,c]'.")
    elif prefix not in _TUNABLE and not prefix.startswith(_TUNABLE_OPTIONS):
        raise InputError(
            f"{prefix} cannot be chosen inside a run. Sweep it with -m, or tune one of: "
            f"{', '.join(_TUNABLE)}, or an option of the model, the map or the backend."
        )
    else:
        yield prefix, tune


def searching(grid: Mapping[str, list], spec_at: Callable[[dict[str, Any]], RunSpec]) -> RunSpec:
    """The run that chooses among `grid`, less the settings that its model ignores."""
    if (count := math.prod(map(len, grid.values()))) > MAX_CANDIDATES:
        raise InputError(f"tune has {count:,} combinations. The limit is {MAX_CANDIDATES:,}.")
    points = (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))
    distinct = grouped(map(spec_at, points), lambda spec: param_text(spec.params))
    candidates = [same[0] for same in distinct.values()]
    if len({each.side for each in candidates}) > 1:
        raise InputError("tune.map mixes quantum and classical maps. Sweep them with -m instead.")
    search = {}
    for key in sorted(grid, key=lambda key: (key != "scale", key != "C", key)):
        values = {param_text(each.params[key]): each for each in candidates if key in each.params}
        if values:
            search[key] = [each.params[key] for each in values.values()]
    if not search:
        return candidates[0]
    return replace(candidates[0], search=search, candidates=candidates)
