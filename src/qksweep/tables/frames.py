"""Turn records into the rows of a table, each with its provenance and its group's title."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd

from qksweep.spec.text import param_text
from qksweep.tables.tuning import SEEDS
from qksweep.tasks import task_named
from qksweep.tracking.record import COMMIT, Record

Row = dict[str, Any]

_ORIGIN = (COMMIT, "git_dirty", "code_hash", "data_hash", "synthetic")


def origin(records: Sequence[Record]) -> Row:
    """A row can pool several commits and library versions, so it names all that apply."""
    row: Row = {key: ",".join(sorted({r.tags.get(key, "") for r in records})) for key in _ORIGIN}
    flags = {"true": True, "false": False, "false,true": True}
    row |= {key: flags.get(row[key]) for key in ("git_dirty", "synthetic")}
    names = ",".join(sorted({record.meaning.data_name for record in records}))
    return row | {"data_name": names, "versions": versions_of(records)}


def versions_of(records: Iterable[Record]) -> str:
    return _versions_text(frozenset(record.tags.get("versions", "{}") for record in records))


@lru_cache(16)
def _versions_text(stored: frozenset[str]) -> str:
    """Such as "python 3.11.7, numpy 2.2.0 and 2.3.1"."""
    found: dict[str, set[str]] = {}
    for text in sorted(stored):
        for library, version in json.loads(text).items():
            found.setdefault(library, set()).add(version)
    return ", ".join(f"{library} {' and '.join(sorted(each))}" for library, each in found.items())


def run_row(record: Record) -> Row:
    hashes = {f"{s}_hash": record.tags.get(f"{s}_hash") for s in ("train", "val", "test")}
    row = {"run_id": record.run_id, "name": record.name, **record.params, **record.metrics}
    row |= {"side": record.meaning.side, "kernel_flag": record.tags.get("kernel_flag")}
    return row | origin([record]) | hashes


def pooled_row(records: Sequence[Record]) -> Row:
    """For a row made from many runs: the settings that they share, and all their seeds and ids."""
    shared = {
        k: v for k, v in records[0].params.items() if all(r.params.get(k) == v for r in records)
    }
    seeds = {key: distinct(records, key) for key in ("seed", *SEEDS, "seeds.bootstrap")}
    return shared | seeds | origin(records) | {"run_ids": [record.run_id for record in records]}


def distinct(records: Iterable[Record], key: str) -> list:
    values = {param_text(r.params[key]): r.params[key] for r in records if key in r.params}
    return sorted(
        values.values(), key=lambda v: (str(v), 0) if isinstance(v, str) else ("", v or 0)
    )


def title(records: Sequence[Record], by: Sequence[str] = ()) -> str:
    """The data, the test rows, the seeds and the code that a group of runs shares."""
    source = origin(records)
    facts = [data_title(source), _protocol_title(records[0])]
    tested = {task_named(r.meaning.task).test_rows(r.metrics) for r in records if not r.sealed}
    if len(tested) == 1:
        facts += tested
    seed = distinct(records, "seed")
    own_seeds = [key for key in SEEDS if distinct(records, key) != seed]
    for key in ("seed", *own_seeds, *by):
        if values := distinct(records, key):
            facts.append(f"{key} {_listed(values)}")
    state = {True: "dirty", False: "clean", None: "state unknown"}[source["git_dirty"]]
    return (
        f"{', '.join(facts)}\ncommit {_short(source[COMMIT])} ({state}), "
        f"code {_short(source['code_hash'])}, data {source['data_hash'][:8]}"
    )


def _protocol_title(run: Record) -> str:
    text = f"protocol {run.params['protocol']}"
    if run.params["protocol"] != "paper" and run.params.get("protocol.reduce") == "pca":
        text += " with PCA"
    if run.params.get("protocol.impute_on") == "all":
        text += " (leaks: imputes from all rows)"
    return text


def _short(hashes: str) -> str:
    return ",".join(each[:8] for each in hashes.split(","))


def data_title(row: Row) -> str:
    return str(row["data_name"]) + (" (synthetic)" if row["synthetic"] else "")


def _listed(values: list) -> str:
    whole = all(type(value) is int for value in values)
    if whole and len(values) > 3 and values[-1] - values[0] == len(values) - 1:
        return f"{values[0]} to {values[-1]}"
    return ",".join(map(param_text, values))


def as_frame(rows: list[Row], shown: Iterable[str], notes: Iterable[str]) -> pd.DataFrame:
    """`shown` are the columns for people; CSV and JSON get them all."""
    frame = pd.DataFrame(rows)
    for name in frame.columns[frame.dtypes == "float64"]:
        if all(type(row.get(name)) in (int, type(None)) for row in rows):  # whole numbers with gaps
            frame[name] = frame[name].astype("Int64")
    frame.attrs = {
        "shown": [name for name in dict.fromkeys(shown) if name in frame],
        "notes": list(dict.fromkeys(notes)),
    }
    return frame
