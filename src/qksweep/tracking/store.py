"""Write records and plans to MLflow, and read them back."""

import os
import platform
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import DatasetInput, Metric, Param
from mlflow.exceptions import MlflowException

from qksweep.errors import StoreError
from qksweep.spec.text import param_text
from qksweep.tracking import display, encoding, location
from qksweep.tracking.creation import BUILT_IN_STUDY, create_database
from qksweep.tracking.experiments import PLANS, Experiments, mark_of
from qksweep.tracking.failures import explained
from qksweep.tracking.record import LONGEST_PARAM, SEALED, Record, StoredPlan


class Store:
    """The store at MLFLOW_TRACKING_URI, or else `mlflow.db` in the working directory.

    Unless it is opened for `writing`, no byte of it changes.
    """

    def __init__(self, writing: bool = False) -> None:
        os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"  # it would print a password
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        self._uri = uri = location.tracking_uri()
        self.name = location.without_password(uri, uri)
        self._file = location.database_file()
        if not (writing or location.store_exists()):
            raise StoreError(
                f"There is no store at {self._file}, so there are no studies. Run a sweep in this "
                "folder, go to the folder where one ran, or set MLFLOW_TRACKING_URI."
            )
        with explained(uri):
            if self._file and not self._file.exists():
                with self._lock("create"):
                    if not self._file.exists():
                        create_database(self._file)
            self.client = MlflowClient(uri)
            if self._file and writing:
                location.follow_move(self._file)
        self.experiments = Experiments(self.client, uri, self._file)

    def studies(self) -> list[str]:
        return sorted(
            each.name
            for each in self.experiments.all()
            if each.name != PLANS
            and (each.experiment_id != BUILT_IN_STUDY or any(self.records(each.name)))
        )

    def write(self, record: Record, replace: bool = False) -> Record:
        """Store `record`, and mark it FINISHED last. If its twin got there first, return that."""
        study, identity, client = record.params["study"], record.meaning.identity, self.client
        study_id = self.experiments.made(study).experiment_id
        with explained(self._uri), self._lock(identity[:1]):
            may_have_twin = self._claim(study_id, identity) and not replace
            if may_have_twin and (twin := next(self.records(study, "FINISHED", identity), None)):
                return twin
            tags = encoding.record_tags(record) | {"process": _process()}
            started = int(record.started * 1000)
            run = client.create_run(study_id, started, tags, display.run_name(record))
            record.run_id = run.info.run_id
            self._write_artifacts(record, run.info.artifact_uri)
            params = [Param(k, param_text(v)[:LONGEST_PARAM]) for k, v in record.params.items()]
            client.log_batch(record.run_id, _metrics(record), params, synchronous=True)
            if record.meaning.data_hash:
                synthetic = record.tags.get("synthetic") == "true"
                self._name_data(record.run_id, display.data_set(record.meaning, synthetic))
            client.set_terminated(record.run_id, record.status)
        return record

    def tag(self, run_id: str, key: str, value: str) -> None:
        with explained(self._uri):
            self.client.set_tag(run_id, key, value)

    def records(
        self, study: str, status: str = "", identity: str = "", deleted_too: bool = False
    ) -> Iterator[Record]:
        """Newest first, without curves or artifacts."""
        tests = {"attributes.status": status, "tags.identity": identity}
        for run in self.experiments.runs(study, tests, deleted_too):
            yield encoding.record_from(run)

    def unopened(self) -> Iterator[Record]:
        """The sealed runs of all studies in which no run has a test score."""
        for study in self.experiments.having({f"tags.{SEALED}": "true"}):
            if all(run.sealed for run in self.records(study, status="FINISHED")):
                yield from self.records(study, status="FINISHED")

    def record(self, run_id: str) -> Record | None:
        with explained(self._uri):
            try:
                run = self.client.get_run(run_id)
            except MlflowException as error:
                if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                    return None
                raise
        return encoding.record_from(run) if "repeat" in run.data.tags else None

    def artifact_folder(self, run_id: str) -> Path | None:
        """If it is beside the database. A store that was moved still names its old place."""
        if self._file is None:
            return None
        return next(location.artifact_root(self._file).glob(f"*/{run_id}/artifacts"), None)

    def artifact(self, run_id: str, name: str) -> bytes:
        if (kept := self.artifact_folder(run_id)) and (kept / name).is_file():
            return (kept / name).read_bytes()
        with explained(self._uri), tempfile.TemporaryDirectory() as folder:
            try:
                return Path(self.client.download_artifacts(run_id, name, folder)).read_bytes()
            except (OSError, MlflowException):
                self.client.get_run(run_id)  # an outage has another remedy
                raise StoreError(
                    f"Run {run_id} has lost its artifact {name}. Put the mlruns folder back beside "
                    "the store, or repeat the sweep with rerun=true."
                ) from None

    def curve(self, run_id: str, name: str) -> list[float]:
        with explained(self._uri):
            points = self.client.get_metric_history(run_id, name)
        return [value for _, value in sorted({p.step: p.value for p in points}.items())]

    def write_plan(self, study: str, plan: StoredPlan) -> str:
        """Returns what `end_plan` takes."""
        made = self.experiments.made(study)
        tags = encoding.plan_tags(plan) | {"study": study, "of": mark_of(made)}
        tags |= display.link_to_runs(made, plan.sweep) | {"process": _process()}
        plans, started = self.experiments.made(PLANS).experiment_id, int(plan.started * 1000)
        with explained(self._uri):
            run = self.client.create_run(plans, started, tags, f"{study} {plan.sweep}")
        return str(run.info.run_id)

    def end_plan(self, handle: str) -> None:
        with explained(self._uri):
            self.client.set_terminated(handle)

    def plans(self, study: str) -> list[StoredPlan]:
        """Newest first. Deleting a plan does not undo it."""
        return [encoding.plan_from(run) for run in self.experiments.plans_of(study)]

    def close_abandoned(self, study: str, identities: Collection[str]) -> None:
        """Mark as KILLED each RUNNING run or plan whose writer is gone.

        A process on another host cannot be asked. Its run is closed if this sweep covers the same
        one; should it be alive after all, it still marks the run FINISHED itself.
        """
        running = self.experiments.runs(study, {"attributes.status": "RUNNING"}, deleted_too=False)
        for run in [*running, *self.experiments.plans_of(study, "RUNNING")]:
            tags = run.data.tags
            host, pid, _ = tags.get("process", " 0 ").rsplit(" ", 2)  # older plans name none
            if host == platform.node():
                abandoned = _process(int(pid)) != tags["process"]
            else:
                abandoned = tags.get("identity") in identities
            if abandoned and run.info.lifecycle_stage == "active":
                with explained(self._uri):
                    self.client.set_terminated(run.info.run_id, "KILLED")

    def _claim(self, study_id: str, identity: str) -> bool:
        """Note beside its lock that this run is being stored. False if it never was before.

        That spares nearly every run the search for a twin, which a server still needs.
        """
        if self._file is None:
            return True
        claim = f"{study_id} {identity}\n"
        with (self._locks / f"{identity[:1]}.claims").open("a+") as claims:
            claims.seek(0)
            known = claim in claims.read()
            claims.write("" if known else claim)
        return known

    def _name_data(self, run_id: str, data: DatasetInput) -> None:
        try:
            self.client.log_inputs(run_id, [data])
        except MlflowException:  # two workers can both find that the study lacks this data set
            self.client.log_inputs(run_id, [data])

    def _write_artifacts(self, record: Record, uri: str) -> None:
        """Beside a SQLite file they are plain files, and MLflow need not look the run up again."""

        def write_to(folder: Path) -> None:
            for name, data in record.artifacts.items():
                (folder / name).write_bytes(data)

        if self._file and (folder := location.beside(self._file, uri)):
            folder.mkdir(parents=True, exist_ok=True)
            write_to(folder)
            return
        with tempfile.TemporaryDirectory() as scratch:
            write_to(Path(scratch))
            self.client.log_artifacts(record.run_id, scratch)

    def _lock(self, name: str) -> AbstractContextManager[Any]:
        """Twins share a lock, while most other runs can be written side by side."""
        if self._file is None:
            return nullcontext()
        return FileLock(self._locks / name, poll_interval=0.002)

    @cached_property
    def _locks(self) -> Path:
        assert self._file
        folder = location.artifact_root(self._file) / ".locks"
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _metrics(record: Record) -> list[Metric]:
    series = {key: [value] for key, value in record.metrics.items()} | record.curves
    now = int(time.time() * 1000)
    return [
        Metric(key, float(value), now, step)
        for key, values in series.items()
        for step, value in enumerate(values)
    ]


def _process(pid: int | None = None) -> str:
    """Host, pid and start time: a pid alone may be given out again."""
    try:
        process = psutil.Process(pid or os.getpid())
        alive = process.status() != psutil.STATUS_ZOMBIE
        return f"{platform.node()} {process.pid} {process.create_time():.0f}" if alive else ""
    except psutil.Error:
        return ""
