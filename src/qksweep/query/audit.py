"""Where a run came from, and whether it comes out the same today."""

import io
import json
import re
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
import yaml

from qksweep.errors import InputError
from qksweep.query.frames import Row, as_frame, origin, run_row
from qksweep.query.study import Study, open_store
from qksweep.tracking import record as formats
from qksweep.tracking.record import Record

TABLES = ("runs", "ablation", "benchmark", "seeds", "scaling", "compare", "report")
TOLERANCE = 1e-9

_CHECKED_TAGS = {
    **dict.fromkeys(("data_hash", "train_hash", "val_hash", "test_hash"), "data"),
    **dict.fromkeys(("code_hash", "plugin_hash", "circuit_hash"), "code"),
}


def provenance(run: str, study: str | None = None) -> pd.DataFrame:
    """One row with everything about a run. `run` is its id, or the start of it."""
    found = _find(run, study)
    record = found.everything[0]
    started = datetime.fromtimestamp(record.started, UTC).isoformat(timespec="seconds")
    row = run_row(record) | {"status": record.status, "started": started}
    if record.status == "FINISHED":
        row |= json.loads(found.artifact(record, formats.DETAILS))
    tags = {k: v for k, v in record.tags.items() if k not in row and not k.startswith("mlflow.")}
    row |= tags | {"versions": json.loads(tags["versions"])}
    row["repeat"] = row.pop("repeat")  # last, where it is easy to copy
    return as_frame([row], [key for key in row if "_ci_" not in key], [])


def verify(run: str | None = None, study: str | None = None, **filters: Any) -> pd.DataFrame:
    """Repeat one run, or all runs behind a table, and store nothing. `ok` is the outcome.

    A difference in results, settings or data fails a run. One in code or versions is only
    reported. Hardware runs are recomputed from their stored counts and never spend QPU time.
    """
    found = Study.load(study, filters) if run is None or run in TABLES else _find(run, study)
    records = [record for records in found.contexts() for record in records]
    sweep, rows = uuid.uuid4().hex, []
    for record in records:
        differences = list(_differences(found, record, sweep))
        ok = all(kind in ("code", "version") for kind, _ in differences)
        texts = [f"{kind}: {text}" for kind, text in differences]
        row: Row = {"run_id": record.run_id, "name": record.name, "ok": ok, "differences": texts}
        seeds = {key: value for key, value in record.params.items() if key.startswith("seed")}
        rows.append(row | {"result": "same" if ok else "DIFFERENT"} | origin([record]) | seeds)
    same = [row["ok"] for row in rows].count(True)
    note = f"{same} of {len(rows)} runs gave the same results again."
    return as_frame(rows, ["run_id", "name", "result", "differences"], [note])


def _find(run: str, study: str | None) -> Study:
    store = open_store()
    if re.fullmatch("[0-9a-f]{32}", run):
        matches = [record] if (record := store.record(run)) else []
    else:
        records = (
            r for name in ([study] if study else store.studies()) for r in store.records(name)
        )
        matches = [record for record in records if record.run_id.startswith(run)]
    if len(matches) != 1 or "record_version" not in matches[0].tags:
        count = f"{len(matches)} runs have" if len(matches) > 1 else "No qksweep run has"
        raise InputError(f"{count} an id that starts with {run!r}. The runs query lists the ids.")
    return Study(matches, store)


def _differences(study: Study, stored: Record, sweep: str) -> Iterator[tuple[str, str]]:
    from qksweep.run.evaluate import evaluate, start_record
    from qksweep.run.execute import describe
    from qksweep.run.job import Job

    config = yaml.safe_load(study.artifact(stored, formats.CONFIG))
    choices, folders = config.pop("choices"), config.pop("config_dirs")
    if "backend" in config:
        config["backend"]["budget"] = 0
    try:
        job = Job(config, choices, sweep, config_dirs=folders)
        fresh = evaluate(job, start_record(job))
    except Exception as error:
        yield "result", f"cannot be repeated: {describe(error)}"
        return

    for key, kind in _CHECKED_TAGS.items():
        if (old := stored.tags.get(key, "")) != (new := fresh.tags.get(key, "")):
            yield kind, f"{key} was {old[:8]}, is {new[:8]}"
    for kind, then, now in (
        ("version", json.loads(stored.tags["versions"]), json.loads(fresh.tags["versions"])),
        (
            "setting",
            stored.params,
            {k: formats.param_value(formats.param_text(v)) for k, v in fresh.params.items()},
        ),
    ):
        changed = (k for k in then if str(then[k]) != str(now.get(k)) and k != "backend.budget")
        yield from ((kind, f"{key} was {then[key]}, is {now.get(key)}") for key in changed)
    for key in sorted((stored.metrics.keys() | fresh.metrics.keys()) - fresh.curves.keys()):
        before, after = stored.metrics.get(key, np.nan), fresh.metrics.get(key, np.nan)
        if not key.startswith("seconds_") and not _close(before, after):
            yield "result", f"{key} was {before:.10g}, is {after:.10g}"
    for key, curve in fresh.curves.items():
        if study.store and not _close(study.store.curve(stored.run_id, key), curve):
            yield "result", f"the {key} curve differs"
    for name in (name for name in (formats.PREDICTIONS, formats.KERNEL) if name in fresh.artifacts):
        kept, made = (_numbers(name, study.artifact(record, name)) for record in (stored, fresh))
        if not _close(kept, made, 1e-6):
            yield "result", f"{name} differs"


def _numbers(name: str, data: bytes) -> np.ndarray:
    if name == formats.KERNEL:
        return formats.unpack_kernel(data)
    return pd.read_csv(io.BytesIO(data)).drop(columns="split").to_numpy(float)


def _close(a: Any, b: Any, tolerance: float = TOLERANCE) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, tolerance, tolerance, equal_nan=True)
