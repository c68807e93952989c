"""Where a run came from."""

import json
import re
from datetime import UTC, datetime

import pandas as pd

from qksweep.errors import InputError
from qksweep.tables.frames import as_frame, run_row
from qksweep.tables.study import Study, open_store
from qksweep.tracking import record as formats


def provenance(run: str, study: str | None = None) -> pd.DataFrame:
    """One row with everything about a run. `run` is its id, or the start of it."""
    found = find_run(run, study)
    (record,) = found.everything
    started = datetime.fromtimestamp(record.started, UTC).isoformat(timespec="seconds")
    row = run_row(record) | {"status": record.status, "started": started}
    if record.status == "FINISHED":
        row |= json.loads(found.artifact(record, formats.DETAILS))
    row |= {k: v for k, v in record.tags.items() if k not in row and not k.startswith("mlflow.")}
    meaning = record.meaning
    row |= {"task": meaning.task, "tuned": meaning.tuned, "replicate": meaning.replicate}
    row |= {"identity": meaning.identity, "identity_inputs": meaning.named_inputs}
    row["versions"] = json.loads(record.tags["versions"])
    repeat = row.pop("repeat")  # last, where it is easy to copy
    row["repeat"] = found.artifact(record, repeat).decode() if repeat == formats.REPEAT else repeat
    return as_frame([row], [key for key in row if "_ci_" not in key], [])


def find_run(run: str, study: str | None) -> Study:
    """A study of the one run whose id starts with `run`, even if it is deleted."""
    store = open_store()
    if re.fullmatch("[0-9a-f]{32}", run):
        matches = [record] if (record := store.record(run)) else []
    else:
        names = [study] if study else store.studies()
        matches = [r for name in names for r in store.records(name) if r.run_id.startswith(run)]
    if len(matches) != 1:
        count = f"{len(matches)} runs have" if matches else "No qksweep run has"
        raise InputError(f"{count} an id that starts with {run!r}. The runs query lists the ids.")
    return Study(matches, [each for each in matches if each.status == "FINISHED"], [], store)
