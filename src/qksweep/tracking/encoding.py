"""Records and plans as MLflow's tags and params, and back."""

import base64
import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any

from qksweep.errors import StoreError
from qksweep.spec.meaning import Meaning
from qksweep.spec.text import param_value
from qksweep.tracking import version1
from qksweep.tracking.record import LONGEST_TAG, RECORD_VERSION, Record, StoredPlan

RUN_NAME = "mlflow.runName"  # MLflow repeats a run's name in this tag


def record_tags(record: Record) -> dict[str, str]:
    """`meaning` is what qksweep reads. The others repeat parts of it, to search by in MLflow."""
    meaning = record.meaning
    tags = record.tags | {
        "record_version": str(RECORD_VERSION),
        "name": record.name[:LONGEST_TAG],
        "identity": meaning.identity,
        "side": meaning.side,
        "data_name": meaning.data_name[:LONGEST_TAG],
    }
    tags |= _in_pieces("meaning", json.dumps(_plain(meaning), ensure_ascii=False))
    return tags | _in_pieces("search", json.dumps(record.search) if record.search else "")


def record_from(run: Any) -> Record:
    tags = dict(run.data.tags)
    _require_known_version(run)
    params = {k: v if k == "study" else param_value(v) for k, v in run.data.params.items()}
    if tags["record_version"] == "1":
        meaning = version1.meaning_of(params, tags)
    else:
        meaning = Meaning(**json.loads(_pop_pieces("meaning", tags)))
    search = json.loads(_pop_pieces("search", tags) or "[]")
    tags.pop(RUN_NAME, None)
    return Record(
        tags.pop("name", run.info.run_name),  # older records have it as their name in MLflow
        params,
        meaning,
        tags,
        run.data.metrics,
        status=run.info.status if run.info.lifecycle_stage == "active" else "DELETED",
        started=run.info.start_time / 1000,
        run_id=run.info.run_id,
        search=search,
    )


def plan_tags(plan: StoredPlan) -> dict[str, str]:
    """Compressed into tags, so that it is written in one step and cannot be lost like a file."""
    runs = [[run.name, run.params, _plain(run.meaning)] for run in plan.runs]
    text = _packed({"command": plan.command, "runs": runs})
    tags = {"record_version": str(RECORD_VERSION), "command": plan.command[:LONGEST_TAG]}
    return tags | {"sweep": plan.sweep} | _in_pieces("plan", text)


def plan_from(run: Any) -> StoredPlan:
    _require_known_version(run)
    tags, started = dict(run.data.tags), run.info.start_time / 1000
    stored = _unpacked(_pop_pieces("plan", tags))
    runs = [
        Record(name, params, Meaning(**meaning), status="NOT RUN", started=started)
        for name, params, meaning in stored["runs"]
    ]
    ended = run.info.status == "FINISHED"
    return StoredPlan(tags["sweep"], stored["command"], runs, started, ended)


def decoded_tags(stored: Mapping[str, str]) -> dict[str, Any]:
    """Of a run or a plan of any version. Those that hold a structure are whole and parsed."""
    tags: dict[str, Any] = dict(stored)
    for name, (_, decode) in _STRUCTURES.items():
        if text := _pop_pieces(name, tags):
            tags[name] = decode(text)
    return tags


def encoded_tags(decoded: Mapping[str, Any]) -> dict[str, str]:
    """The inverse of `decoded_tags`. The identity follows any change to the meaning."""
    tags = {key: text[:LONGEST_TAG] for key, text in decoded.items() if key not in _STRUCTURES}
    for name, (encode, _) in _STRUCTURES.items():
        if name in decoded:
            tags |= _in_pieces(name, encode(decoded[name]))
    if "meaning" in decoded:
        tags["identity"] = Meaning(**decoded["meaning"]).identity
    return tags


def _packed(value: Any) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value).encode())).decode()


def _unpacked(text: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(text)))


_STRUCTURES: dict[str, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
    "meaning": (partial(json.dumps, ensure_ascii=False), json.loads),
    "search": (json.dumps, json.loads),
    "plan": (_packed, _unpacked),
}


def _in_pieces(name: str, text: str) -> dict[str, str]:
    """The tag `name`, and `name.1` and so on for what does not fit."""
    pieces = [text[first : first + LONGEST_TAG] for first in range(0, len(text), LONGEST_TAG)]
    return {f"{name}.{number}" if number else name: piece for number, piece in enumerate(pieces)}


def _pop_pieces(name: str, tags: dict[str, str]) -> str:
    pieces = [tags.pop(name, "")]
    while piece := tags.pop(f"{name}.{len(pieces)}", ""):
        pieces.append(piece)
    return "".join(pieces)


def _plain(meaning: Meaning) -> dict[str, Any]:
    return {field.name: getattr(meaning, field.name) for field in fields(meaning)}


def _require_known_version(run: Any) -> None:
    if int(version := run.data.tags["record_version"]) > RECORD_VERSION:
        raise StoreError(
            f"Run {run.info.run_id} has record version {version}, and this qksweep reads up to "
            f"{RECORD_VERSION}. Upgrade qksweep."
        )
