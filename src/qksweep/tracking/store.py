"""Write records to MLflow and read them back."""

import os
import platform
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, ViewType
from mlflow.exceptions import MlflowException

from qksweep.content import digest
from qksweep.errors import InputError
from qksweep.tracking import location
from qksweep.tracking.record import RECORD_VERSION, Record, param_text, param_value

PAGE = 1000


class StoreError(InputError):
    pass


class Store:
    """The store at MLFLOW_TRACKING_URI, or else `mlflow.db` in the working directory."""

    def __init__(self, create: bool = False) -> None:
        os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"  # it would print a password
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        self._uri = uri = location.tracking_uri()
        self.name = location.without_password(uri, uri)
        self._file = location.database_file()
        self._study_ids: dict[str, str] = {}
        if not (create or location.store_exists()):
            raise StoreError(
                f"There is no store at {self._file}, so there are no studies. Run a sweep in this "
                "folder, go to the folder where one ran, or set MLFLOW_TRACKING_URI."
            )
        with self._explained():
            if self._file and not self._file.exists():
                with self._lock("create"):
                    if not self._file.exists():
                        location.create_database(self._file)
            self._client = MlflowClient(uri)
            if self._file:
                location.follow_move(self._file)

    def studies(self) -> list[str]:
        with self._explained():
            found = self._client.search_experiments(max_results=PAGE)
        return sorted(each.name for each in found if each.experiment_id != "0")

    def study_id(self, study: str, create: bool = False) -> str | None:
        if study in self._study_ids:
            return self._study_ids[study]
        with self._explained():
            found = self._client.get_experiment_by_name(study)
            if found is None and create:
                self._create_study(study)
                found = self._client.get_experiment_by_name(study)
        if found is None:
            return None
        if found.lifecycle_stage == "deleted":
            raise StoreError(
                f"The study {study!r} was deleted, and MLflow keeps its name. Restore it with "
                f"`mlflow experiments restore -x {found.experiment_id}`, or name another study."
            )
        return self._study_ids.setdefault(study, found.experiment_id)

    def write(self, study: str, record: Record, replace: bool = False) -> Record:
        """Store `record`, and mark it FINISHED last. If its twin got there first, return that."""
        study_id, client = self.study_id(study, create=True), self._client
        identity = record.tags.get("identity")
        with self._explained(), self._lock(str(identity)[:1]):
            if identity and not replace:
                twins = self.records(study, status="FINISHED", identity=identity)
                if twin := next(twins, None):
                    return twin
            tags = record.tags | {"record_version": str(RECORD_VERSION), "process": _process()}
            run = client.create_run(str(study_id), int(record.started * 1000), tags, record.name)
            record.run_id, now = run.info.run_id, int(time.time() * 1000)
            series = {key: [value] for key, value in record.metrics.items()} | record.curves
            metrics = [
                Metric(key, float(value), now, step)
                for key, values in series.items()
                for step, value in enumerate(values)
            ]
            params = [Param(key, param_text(value)) for key, value in record.params.items()]
            with tempfile.TemporaryDirectory() as folder:
                for name, data in record.artifacts.items():
                    Path(folder, name).write_bytes(data)
                client.log_artifacts(record.run_id, folder)
            client.log_batch(record.run_id, metrics, params, synchronous=True)
            client.set_terminated(record.run_id, record.status)
        return record

    def records(self, study: str, status: str = "", identity: str = "") -> Iterator[Record]:
        """Newest first, without deleted runs, curves or artifacts.

        Only our own words and hashes enter the filter: MLflow cannot quote users' text reliably.
        """
        if (study_id := self.study_id(study)) is None:
            return
        tests = {"attributes.status": status, "tags.identity": identity}
        wanted = " AND ".join(f"{key} = '{value}'" for key, value in tests.items() if value)
        token = None
        while True:
            with self._explained():
                page = self._client.search_runs(
                    [study_id], wanted, ViewType.ACTIVE_ONLY, PAGE, page_token=token
                )
            yield from (_record(run) for run in page if "record_version" in run.data.tags)
            if not (token := page.token):
                return

    def record(self, run_id: str) -> Record | None:
        with self._explained():
            try:
                return _record(self._client.get_run(run_id))
            except MlflowException as error:
                if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                    raise
        return None

    def artifact(self, run_id: str, name: str) -> bytes:
        with self._explained(), tempfile.TemporaryDirectory() as folder:
            try:
                return Path(self._client.download_artifacts(run_id, name, folder)).read_bytes()
            except (OSError, MlflowException):
                self._client.get_run(run_id)  # an outage has another remedy
                raise StoreError(
                    f"Run {run_id} has lost its artifact {name}. Put the mlruns folder back beside "
                    "the store, or repeat the sweep with rerun=true."
                ) from None

    def curve(self, run_id: str, name: str) -> list[float]:
        with self._explained():
            points = self._client.get_metric_history(run_id, name)
        return [value for _, value in sorted({p.step: p.value for p in points}.items())]

    def close_abandoned(self, study: str, identities: set[str]) -> None:
        """Mark as KILLED each RUNNING run whose writer is gone.

        A process on another host cannot be asked. Its run is closed if this sweep covers the same
        cell; should it be alive after all, it still marks the run FINISHED itself.
        """
        for record in list(self.records(study, status="RUNNING")):
            host, pid, _ = record.tags["process"].rsplit(" ", 2)
            gone = _process(int(pid)) != record.tags["process"]
            if gone if host == platform.node() else record.tags.get("identity") in identities:
                with self._explained():
                    self._client.set_terminated(record.run_id, "KILLED")

    def _create_study(self, study: str) -> None:
        tags, folder = {"mlflow.experimentKind": "custom_model_development"}, None
        if self._file:
            name = f"{re.sub(r'[^A-Za-z0-9_-]', '_', study)[:40]}-{digest(study)[:6]}"
            tags[location.BESIDE_STORE], folder = name, location.artifact_folder(self._file, name)
        try:
            self._client.create_experiment(study, folder, tags)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another sweep was quicker
                raise

    def _lock(self, name: str) -> AbstractContextManager[Any]:
        """Twins share a lock, while most other runs can be written side by side."""
        if self._file is None:
            return nullcontext()
        (folder := Path(location.artifact_folder(self._file, ".locks"))).mkdir(
            parents=True, exist_ok=True
        )
        return FileLock(folder / name, poll_interval=0.002)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except Exception as error:  # from MLflow, SQLAlchemy, a driver, HTTP or the disk
            cause = location.without_password(" ".join(str(error).split()), self._uri)
            raise StoreError(f"Cannot use the store {self.name}: {_remedy(cause)}") from None


def _remedy(cause: str) -> str:
    if version := re.search(r"out-of-date database schema \(found version (\w+)", cause):
        import mlflow.store.db_migrations as migrations

        if any(Path(migrations.__file__).parent.glob(f"versions/{version[1]}*")):
            return "an older MLflow wrote it. Back it up, then run `mlflow db upgrade <its URI>`."
        return "a newer MLflow wrote it. Run `pip install --upgrade mlflow`."
    if re.search("No space left|disk is full|disk I/O|quota exceeded|too large", cause):
        return "the disk is full. Free some space and repeat the command; finished runs are kept."
    return (
        f"{cause[:300].rstrip('.')}. Check MLFLOW_TRACKING_URI and that the store is reachable, "
        "then repeat the command; finished runs are kept."
    )


def _process(pid: int | None = None) -> str:
    """Host, pid and start time: a pid alone may be given out again."""
    try:
        process = psutil.Process(pid or os.getpid())
        alive = process.status() != psutil.STATUS_ZOMBIE
        return f"{platform.node()} {process.pid} {process.create_time():.0f}" if alive else ""
    except psutil.Error:
        return ""


def _record(run: Any) -> Record:
    tags = run.data.tags
    if int(tags.get("record_version", 0)) > RECORD_VERSION:
        raise StoreError(
            f"Run {run.info.run_id} has record version {tags['record_version']}, and this qksweep "
            f"reads up to {RECORD_VERSION}. Upgrade qksweep."
        )
    params = {k: v if k == "study" else param_value(v) for k, v in run.data.params.items()}
    status = run.info.status if run.info.lifecycle_stage == "active" else "DELETED"
    return Record(
        run.info.run_name, params, tags, run.data.metrics,
        status=status, started=run.info.start_time / 1000, run_id=run.info.run_id,
    )  # fmt: skip
