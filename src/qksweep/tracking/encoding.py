"""Records and plans as MLflow's tags and params, and back."""

import base64
import json
import zlib
from dataclasses import fields
from typing import Any

from qksweep.errors import StoreError
from qksweep.spec.meaning import Meaning
from qksweep.spec.text import param_value
from qksweep.tracking import version1
from qksweep.tracking.record import LONGEST_TAG, RECORD_VERSION, Record, StoredPlan


def record_tags(record: Record) -> dict[str, str]:
    """`meaning` is what qksweep reads. The others repeat parts of it, to search by in MLflow."""
    meaning = record.meaning
    return record.tags | {
        "record_version": str(RECORD_VERSION),
        "meaning": json.dumps(_plain(meaning), ensure_ascii=False),
        "identity": meaning.identity,
        "side": meaning.side,
        "data_name": meaning.data_name,
    }


def record_from(run: Any) -> Record:
    tags = dict(run.data.tags)
    _require_known_version(run)
    params = {k: v if k == "study" else param_value(v) for k, v in run.data.params.items()}
    if tags["record_version"] == "1":
        meaning = version1.meaning_of(params, tags)
    else:
        meaning = Meaning(**json.loads(tags.pop("meaning")))
    return Record(
        run.info.run_name,
        params,
        meaning,
        tags,
        run.data.metrics,
        status=run.info.status if run.info.lifecycle_stage == "active" else "DELETED",
        started=run.info.start_time / 1000,
        run_id=run.info.run_id,
    )


def plan_tags(plan: StoredPlan) -> dict[str, str]:
    """Compressed into tags, so that it is written in one step and cannot be lost like a file."""
    runs = [[run.name, run.params, _plain(run.meaning)] for run in plan.runs]
    packed = json.dumps({"command": plan.command, "runs": runs}).encode()
    text = base64.b64encode(zlib.compress(packed)).decode()
    tags = {"record_version": str(RECORD_VERSION), "command": plan.command[:LONGEST_TAG]}
    for number, first in enumerate(range(0, len(text), LONGEST_TAG)):
        tags[f"plan.{number:05}"] = text[first : first + LONGEST_TAG]
    return tags | {"sweep": plan.sweep}


def plan_from(run: Any) -> StoredPlan:
    _require_known_version(run)
    tags, started = run.data.tags, run.info.start_time / 1000
    text = "".join(tags[key] for key in sorted(tags) if key.startswith("plan."))
    stored = json.loads(zlib.decompress(base64.b64decode(text)))
    runs = [
        Record(name, params, Meaning(**meaning), status="NOT RUN", started=started)
        for name, params, meaning in stored["runs"]
    ]
    ended = run.info.status == "FINISHED"
    return StoredPlan(tags["sweep"], stored["command"], runs, started, ended)


def _plain(meaning: Meaning) -> dict[str, Any]:
    return {field.name: getattr(meaning, field.name) for field in fields(meaning)}


def _require_known_version(run: Any) -> None:
    if int(version := run.data.tags["record_version"]) > RECORD_VERSION:
        raise StoreError(
            f"Run {run.info.run_id} has record version {version}, and this qksweep reads up to "
            f"{RECORD_VERSION}. Upgrade qksweep."
        )
