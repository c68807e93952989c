"""The run behind a stored record."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import yaml

from qksweep.backends.base import Sweep
from qksweep.engine import objects
from qksweep.engine.run import Run
from qksweep.errors import InputError
from qksweep.spec.component import Given
from qksweep.spec.run import RunSpec
from qksweep.tracking import record as formats
from qksweep.tracking import version1
from qksweep.tracking.record import Record
from qksweep.tracking.store import Store

_MOVED = {
    "qksweep.models.baselines.Logistic": "qksweep.models.linear.Logistic",
    "qksweep.models.baselines.Column": "qksweep.models.column.Column",
}


def stored_config(store: Store, stored: Record) -> dict[str, Any]:
    """In today's terms, and with nothing to spend."""
    config: dict[str, Any] = yaml.safe_load(store.artifact(stored.run_id, formats.CONFIG))
    if "backend.budget" in stored.params:  # what was measured is used again
        for each in (config, *config.get("candidates", ())):
            each.get("backend", {})["budget"] = 0
    if stored.tags["record_version"] == "1":
        config = version1.config_of(config, stored.params)
    for each in (config, *config.get("candidates", ())):
        if (target := each.get("model", {}).get("_target_")) in _MOVED:
            each["model"]["_target_"] = _MOVED[target]
    return config


def run_again(
    stored: Record, config: dict[str, Any], sweep: Sweep, given: Mapping[str, Any], call: str
) -> Run:
    """Of several objects with the stored name, the one that gives the stored identity.

    `given` holds, for each group, the objects that may stand for those of a Python session. `call`
    is how the user passes them, with `{}` in their place.
    """
    groups = formats.given_groups(config)
    named = {group: _offered(stored, group, given.get(group), sweep) for group in groups}
    if lacking := [group for group in groups if not named[group]]:
        wanted = ", ".join(f"{group!r}: ..." for group in lacking)
        raise InputError(
            f"The store holds no copy of objects from Python. Pass the {' and '.join(lacking)}: "
            f"{call.replace('{}', f'given={{{wanted}}}')}."
        )
    runs = []
    for combination in product(*named.values()):
        given_choices = dict(zip(groups, combination, strict=True))
        runs.append(Run(RunSpec.of_stored(config, given_choices), sweep))
    return min(runs, key=lambda run: len(run.meaning_so_far().changes_since(stored.meaning)))


def _offered(stored: Record, group: str, passed: Any, sweep: Sweep) -> list[Given]:
    """Those of the `passed` objects that have the name in the record."""
    if passed is None:
        return []
    typed, name = frozenset(stored.params), None
    if isinstance(passed, dict):  # data sets by their names, as a sweep takes them
        name = stored.meaning.data_name
        passed = [each for key, each in passed.items() if str(key) == name]

    def wrapped() -> list[Given]:
        sources = passed if isinstance(passed, list) else [passed]
        return [objects.given(group, source, typed) for source in sources]

    offered = sweep.cache.get("given", (group, typed, name), wrapped, keep=100)
    return [each for each in offered if each.name == stored.params[group]]
