"""Repeat a stored run, and say what differs."""

import io
import json
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml

from qksweep.backends.base import Sweep
from qksweep.engine import objects
from qksweep.engine.evaluate import evaluate
from qksweep.engine.outcome import Failure
from qksweep.engine.run import Run
from qksweep.errors import InputError, StoreError
from qksweep.spec.component import Given
from qksweep.spec.run import RunSpec
from qksweep.spec.text import param_text, param_value
from qksweep.tracking import record as formats
from qksweep.tracking import version1
from qksweep.tracking.record import Record
from qksweep.tracking.store import Store

TOLERANCE = 1e-9
HARMLESS = ("code", "version", "revision")  # by themselves, these fail no run


class Difference(NamedTuple):
    kind: str
    text: str


def differences(
    store: Store, stored: Record, sweep: Sweep, given: Mapping[str, Any]
) -> list[Difference]:
    """`given` holds, for each group, the objects that may stand for those of a Python session."""
    config = yaml.safe_load(store.artifact(stored.run_id, formats.CONFIG))
    if "backend.budget" in stored.params:
        config["backend"]["budget"] = 0  # what was measured is used again, and nothing is bought
    try:
        fresh = evaluate(_run_again(stored, config, sweep, given))
    except StoreError:
        raise
    except Exception as error:
        return [Difference("result", f"cannot be repeated: {Failure.of(error).cause}")]
    results = [Difference("result", text) for text in _in_results(store, stored, fresh)]
    return [*_in_inputs(stored, fresh, bool(results)), *results]


def _run_again(
    stored: Record, config: dict[str, Any], sweep: Sweep, given: Mapping[str, Any]
) -> Run:
    """Of several objects with the stored name, the one that gives the stored identity."""
    groups = formats.given_groups(config)
    if stored.tags["record_version"] == "1":
        config = version1.config_of(config, stored.params)
    named = {group: _offered(stored, group, given.get(group), sweep) for group in groups}
    if lacking := [group for group in groups if not named[group]]:
        wanted = ", ".join(f"{group!r}: ..." for group in lacking)
        raise InputError(
            f"the store holds no copy of objects from Python. Pass the {' and '.join(lacking)}: "
            f"qksweep.query.verify(given={{{wanted}}})."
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
    typed = frozenset(stored.params)

    def wrapped() -> list[Given]:
        sources = passed if isinstance(passed, list) else [passed]
        return [objects.given(group, source, typed) for source in sources]

    offered = sweep.cache.get("given", (group, typed), wrapped, keep=100)
    return [each for each in offered if each.name == stored.params[group]]


def _in_inputs(stored: Record, fresh: Record, results_differ: bool) -> Iterator[Difference]:
    for group, now in fresh.meaning.revisions.items():
        if (then := stored.meaning.revisions.get(group, now)) != now:
            name = f"{group}={stored.params[group]}" if group in stored.params else group
            effect = "which explains other results" if results_differ else "with no effect here"
            yield Difference("revision", f"{name} was revised from {then} to {now}, {effect}")
    hashes = {
        "data": ("data_hash", "train_hash", "val_hash", "test_hash"),
        "code": ("code_hash", "plugin_hash", "circuit_hash"),
    }
    for kind, keys in hashes.items():
        for key in keys:
            if (old := stored.tags.get(key, "")) != (new := fresh.tags.get(key, "")):
                yield Difference(kind, f"{key} was {old[:8]}, is {new[:8]}")
    versions = json.loads(fresh.tags["versions"])
    for library, version in json.loads(stored.tags["versions"]).items():
        if version != versions.get(library):
            yield Difference("version", f"{library} was {version}, is {versions.get(library)}")
    for key, value in stored.params.items():
        as_stored = param_text(fresh.params.get(key))[: formats.LONGEST_PARAM]
        if key != "backend.budget" and value not in (as_stored, param_value(as_stored)):
            yield Difference("setting", f"{key} was {param_text(value)}, is {as_stored}")


def _in_results(store: Store, stored: Record, fresh: Record) -> Iterator[str]:
    for key in sorted(stored.metrics.keys() - fresh.curves.keys()):  # later releases add metrics
        before, after = stored.metrics[key], fresh.metrics.get(key, np.nan)
        # IBM may finish its accounting of `qpu_seconds` after the run was stored.
        if not key.startswith(("seconds_", "qpu_seconds")) and not _close(before, after):
            yield f"{key} was {before:.10g}, is {after:.10g}"
    then, now = ([x for t in run.search for x in t["metrics"].values()] for run in (stored, fresh))
    if not _close(then, now):
        yield "the search differs"
    for key, curve in fresh.curves.items():
        if not _close(store.curve(stored.run_id, key), curve):
            yield f"the {key} curve differs"
    for name in (formats.PREDICTIONS, formats.KERNEL):
        if name in fresh.artifacts:
            kept = _numbers(name, store.artifact(stored.run_id, name))
            if not _close(kept, _numbers(name, fresh.artifacts[name]), 1e-6):
                yield f"{name} differs"


def _numbers(name: str, data: bytes) -> np.ndarray:
    if name == formats.KERNEL:
        return formats.unpack_kernel(data)
    return pd.read_csv(io.BytesIO(data)).drop(columns="split").to_numpy(float)


def _close(a: Any, b: Any, tolerance: float = TOLERANCE) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, tolerance, tolerance, equal_nan=True)
