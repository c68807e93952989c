"""Every time that test rows were scored, in any study of the store and even if it is deleted."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from qksweep.content import digest
from qksweep.spec.text import param_value
from qksweep.tracking import version1
from qksweep.tracking.record import LABELS, MARKS, OPENING, SEALED, Record

PAGE = 1000

_PLACES = ("data.path", "data.test_path", "data.id")
_ANY_TABLE = ("table", "dataset")  # the names of these sources say nothing about their rows
_OF_A_CONFIGURATION = ("data_hash", "protocol", "model", "tuned", "search", "revisions", "code")

_TAGS = f"""
    SELECT run_uuid, key, value FROM tags WHERE key GLOB 'meaning*' OR key IN (
        'record_version', 'data_name', 'data_hash', 'test_hash', 'circuit_hash', 'plugin_hash',
        '{MARKS}', '{LABELS}', '{SEALED}', '{OPENING}'
    )"""
_PARAMS = """
    SELECT run_uuid, key, value FROM params WHERE key GLOB 'data*' OR run_uuid IN (
        SELECT run_uuid FROM tags WHERE key = 'record_version' AND value = '1'
    )"""


@dataclass(eq=False)
class Look:
    """A run that was scored on test rows."""

    tags: Mapping[str, str]
    params: Mapping[str, Any]
    meaning: Mapping[str, Any]

    @classmethod
    def of(cls, record: Record) -> "Look":
        return cls(record.tags, record.params, vars(record.meaning))

    @cached_property
    def configuration(self) -> str:
        """Equal for runs that differ only in seeds and folds. A search inside a run is one
        configuration, as only its winner meets the test rows."""
        return digest([self.meaning.get(key) for key in _OF_A_CONFIGURATION])

    @property
    def origins(self) -> set[tuple]:
        """Two runs that share one of these may share rows, even if columns or rows were edited."""
        found: set[tuple] = {("content", self.meaning["data_hash"])}
        marks = [*self.tags.get(MARKS, "").split(), *self.tags.get(LABELS, "").split()]
        found |= {("column", mark) for mark in marks}
        sheet = str(self.params.get("data.sheet"))
        places = {("place", str(self.params[k]), sheet) for k in _PLACES if self.params.get(k)}
        if not places and self.meaning["source"] not in _ANY_TABLE:
            found.add(("source", self.meaning["source"], self.meaning["data_name"]))
        return found | places


def looks_in_store() -> list[Look]:
    from qksweep.tracking.failures import explained  # slow to import, and --help needs none of it
    from qksweep.tracking.location import database_file, tracking_uri

    file, uri = database_file(), tracking_uri()
    with explained(uri):
        runs = list(_from_sqlite(file) if file else _from_server(uri))
    return [
        _look(tags, params)
        for tags, params in runs
        if "record_version" in tags and "test_hash" in tags and SEALED not in tags
    ]


def _look(tags: dict[str, str], texts: dict[str, str]) -> Look:
    params = {key: param_value(text) for key, text in texts.items()}
    if tags["record_version"] == "1":
        return Look(tags, params, vars(version1.meaning_of(params, tags)))
    pieces = [tags["meaning"]]
    while piece := tags.get(f"meaning.{len(pieces)}"):
        pieces.append(piece)
    return Look(tags, params, json.loads("".join(pieces)))


def _from_sqlite(file: Path) -> Iterator[tuple[dict, dict]]:
    """MLflow reads whole runs only, and a small study would wait for all the large ones."""
    tags: dict[str, dict] = defaultdict(dict)
    params: dict[str, dict] = defaultdict(dict)
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", timeout=60, uri=True)) as db:
        for by_run, query in ((tags, _TAGS), (params, _PARAMS)):
            for run_id, key, value in db.execute(query):
                by_run[run_id][key] = value
    return ((tags[run_id], params[run_id]) for run_id in tags)


def _from_server(uri: str) -> Iterator[tuple[dict, dict]]:
    from mlflow import MlflowClient
    from mlflow.entities import ViewType

    client = MlflowClient(uri)
    studies = [each.experiment_id for each in client.search_experiments(ViewType.ALL, PAGE)]
    token = None
    while True:
        page = client.search_runs(
            studies, "tags.test_hash != ''", ViewType.ALL, PAGE, page_token=token
        )
        yield from ((run.data.tags, run.data.params) for run in page)
        if not (token := page.token):
            return
