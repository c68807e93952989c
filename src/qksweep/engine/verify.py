"""Repeat a stored run, and say what differs."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qksweep.backends.base import Sweep
from qksweep.engine.again import run_again, stored_config
from qksweep.engine.evaluate import evaluate
from qksweep.engine.outcome import Failure
from qksweep.errors import StoreError
from qksweep.spec.text import param_text, param_value
from qksweep.tracking import record as formats
from qksweep.tracking.record import Record
from qksweep.tracking.store import Store

TOLERANCE = 1e-5  # the solver's own is 1e-6, and another processor can take it another way
# IBM may finish its accounting after the run was stored. Among equal rows, any may be the support.
VARYING = ("seconds_", "qpu_seconds", "support_vectors")
UNCHECKED = "unchecked"
HARMLESS = ("code", "version", "revision")  # by themselves, these fail no run


class Difference(NamedTuple):
    kind: str
    text: str


def differences(
    store: Store, stored: Record, sweep: Sweep, given: Mapping[str, Any]
) -> list[Difference]:
    """`given` holds, for each group, the objects that may stand for those of a Python session."""
    config = stored_config(store, stored)
    try:
        fresh = evaluate(run_again(stored, config, sweep, given, "qksweep.query.verify({})"))
    except StoreError:
        raise
    except Exception as error:
        return [Difference(UNCHECKED, Failure.of(error).cause)]
    results = [Difference("result", text) for text in _in_results(store, stored, fresh)]
    return [*_in_inputs(stored, fresh, bool(results)), *results]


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
        if not key.startswith(VARYING) and not _same(key, before, after, fresh):
            yield f"{key} was {before:.10g}, is {after:.10g}"
    if stored.tags["code_hash"] == fresh.tags["code_hash"]:
        scores = (key for key in fresh.metrics if key.startswith(("train_", "val_", "test_")))
        yield from (f"{key} is not stored" for key in scores if key not in stored.metrics)
    then, now = ([x for t in run.search for x in t["metrics"].items()] for run in (stored, fresh))
    pairs = zip(then, now, strict=False)
    if len(then) != len(now) or not all(_same(key, a, b, fresh) for (key, a), (_, b) in pairs):
        yield "the search differs"
    for key, curve in fresh.curves.items():
        if not _same(key, store.curve(stored.run_id, key), curve, fresh):
            yield f"the {key} curve differs"
    for name in (formats.PREDICTIONS, formats.KERNEL):
        if name in fresh.artifacts:
            kept = _numbers(name, store.artifact(stored.run_id, name))
            if not _same(name, kept, _numbers(name, fresh.artifacts[name]), fresh):
                yield f"{name} differs"


def _numbers(name: str, data: bytes) -> np.ndarray:
    if name == formats.KERNEL:
        return formats.unpack_kernel(data)
    return pd.read_csv(io.BytesIO(data)).drop(columns="split").to_numpy(float)


def _same(name: str, a: Any, b: Any, run: Record) -> bool:
    """`name` is that of a metric or an artifact. Some are in the unit of a quantity."""
    has_unit = name == formats.PREDICTIONS or re.match("(train|val|test|cv|inner)_(rmse|mae)", name)
    room = TOLERANCE * (run.metrics.get("train_target_std", 1) if has_unit else 1)
    return np.shape(a) == np.shape(b) and np.allclose(a, b, TOLERANCE, room, equal_nan=True)
