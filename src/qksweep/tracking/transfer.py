"""Take one study out of any store, and put it into a SQLite file that works in any folder."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import DatasetInput, Metric, Param, Run, RunInfo

from qksweep.spec.text import param_text, param_value
from qksweep.tracking import display, encoding, location
from qksweep.tracking.experiments import PLANS, mark_of
from qksweep.tracking.failures import explained
from qksweep.tracking.record import LONGEST_PARAM
from qksweep.tracking.store import Store


@dataclass
class Copy:
    """A run or a plan of any version. Its params and tags are decoded, so they can be edited."""

    info: RunInfo
    name: str
    params: dict[str, Any]
    tags: dict[str, Any]
    metrics: list[Metric]
    data_sets: list[DatasetInput]


def copies_of(store: Store, study: str) -> tuple[list[Copy], list[Copy]]:
    """Its runs and its plans. Deleted ones come too, since tables say what a study has lost."""
    with explained(location.tracking_uri()):
        runs = [_copy(store, run) for run in store.experiments.runs(study, {}, deleted_too=True)]
        return runs, [_copy(store, plan) for plan in store.experiments.plans_of(study)]


def fetch_artifacts(store: Store, run: Copy, folder: Path) -> None:
    """All that the run has, if any."""
    folder.mkdir(parents=True)
    if found := store.artifact_folder(run.info.run_id):
        shutil.copytree(found, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        return
    with explained(location.tracking_uri()):
        if store.client.list_artifacts(run.info.run_id):
            store.client.download_artifacts(run.info.run_id, "", str(folder))


def write_store(
    database: Path, study: str, runs: Sequence[Copy], plans: Sequence[Copy], artifacts: Path
) -> None:
    """A new store. `artifacts` holds a folder for each run, named by its id, which is moved."""
    with location.store_at(database):
        store = Store(writing=True)
    with explained(store.name):
        made, of_plans = store.experiments.made(study), store.experiments.made(PLANS)
        ids = {_insert(store.client, made.experiment_id, run): run.info.run_id for run in runs}
        for plan in plans:
            plan.tags |= {"of": mark_of(made)} | display.link_to_runs(made, plan.tags["sweep"])
            ids[_insert(store.client, of_plans.experiment_id, plan)] = plan.info.run_id
        _make_portable(database, ids)
    root = location.artifact_root(database)
    shutil.rmtree(root, ignore_errors=True)  # it holds only locks so far
    for run in runs:
        (folder := root / made.tags[location.BESIDE_STORE] / run.info.run_id).mkdir(parents=True)
        (artifacts / run.info.run_id).rename(folder / "artifacts")


def _copy(store: Store, run: Run) -> Copy:
    metrics = []
    for latest in map(Metric.from_proto, run.data.to_proto().metrics):
        if latest.step:  # it is the end of a curve
            metrics += store.client.get_metric_history(run.info.run_id, latest.key)
        else:
            metrics.append(latest)
    params = {key: param_value(text) for key, text in run.data.params.items()}
    tags = encoding.decoded_tags(run.data.tags)
    tags.pop(encoding.RUN_NAME, None)
    inputs = run.inputs.dataset_inputs if run.inputs else []
    ours = [each for each in inputs if each.dataset.digest == tags.get("data_hash")]
    return Copy(run.info, run.info.run_name, params, tags, metrics, ours)


def _insert(client: MlflowClient, experiment: str, copy: Copy) -> str:
    """Returns the id that MLflow has given it."""
    info, tags = copy.info, encoding.encoded_tags(copy.tags)
    run_id = str(client.create_run(experiment, info.start_time, tags, copy.name).info.run_id)
    params = [Param(key, param_text(value)[:LONGEST_PARAM]) for key, value in copy.params.items()]
    client.log_batch(run_id, copy.metrics, params, synchronous=True)
    if copy.data_sets:
        client.log_inputs(run_id, copy.data_sets)
    if info.status != "RUNNING":
        client.set_terminated(run_id, info.status, info.end_time)
    if info.lifecycle_stage == "deleted":
        client.delete_run(run_id)
    return run_id


def _make_portable(database: Path, ids: dict[str, str]) -> None:
    """Give the runs their old ids back, and name artifacts relative to the store's folder.

    MLflow has a call for neither. `ids` holds each old id under the new one.
    """
    pairs = [(old, new) for new, old in ids.items()]
    with closing(sqlite3.connect(database)) as db:
        with db:
            for table in ("runs", "tags", "params", "metrics", "latest_metrics"):
                db.executemany(f"UPDATE {table} SET run_uuid = ? WHERE run_uuid = ?", pairs)
            db.executemany(
                "UPDATE inputs SET destination_id = ? "
                "WHERE destination_type = 'RUN' AND destination_id = ?",
                pairs,
            )
        location.follow_move(database, relative=True)
        db.execute("VACUUM")  # freed pages still hold this machine's paths
