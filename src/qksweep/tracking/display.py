"""What is stored only for people who read MLflow's UI. No query depends on it."""

import json
from urllib.parse import quote

from mlflow.entities import Dataset, DatasetInput, Experiment

from qksweep.spec.meaning import Meaning
from qksweep.tracking.record import Record

DESCRIPTION = "mlflow.note.content"
MARK_LENGTH = 5

# MLflow refuses longer ones.
LONGEST_RUN_NAME = 250
LONGEST_DATA_NAME = 500


def run_name(record: Record) -> str:
    """The UI shows about 20 characters, and runs may differ only in their last setting.

    So the name starts with a piece of the run's identity, and tuned values lose their keys.
    """
    name = record.name
    for key in record.meaning.tuned:
        name = name.replace(f" {key}=", " ", 1)
    if record.seal:
        name = f"{record.seal} {name}"
    return f"{record.meaning.identity[:MARK_LENGTH]} {name}"[:LONGEST_RUN_NAME]


def data_set(meaning: Meaning, synthetic: bool) -> DatasetInput:
    """Its name and its hash: no value, column or path."""
    suffix = " (synthetic)" if synthetic else ""
    name = meaning.data_name[: LONGEST_DATA_NAME - len(suffix)] + suffix
    source = json.dumps({"tags": {}})  # what MLflow writes for data that code has made
    return DatasetInput(Dataset(name, meaning.data_hash, "code", source))


def link_to_runs(study: Experiment, sweep: str) -> dict[str, str]:
    """The description of a sweep's plan."""
    search = f"tags.sweep = '{sweep}'"
    address = f"#/experiments/{study.experiment_id}/runs?searchFilter={quote(search)}"
    return {DESCRIPTION: f"[The runs of this sweep]({address}): `{search}`"}
