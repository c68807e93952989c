"""The experiments of an MLflow store: find them, make them, and page through their runs."""

import re
from collections.abc import Iterator
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException

from qksweep.content import digest
from qksweep.errors import StoreError
from qksweep.garbage import collection_paused
from qksweep.tracking import location
from qksweep.tracking.creation import BUILT_IN_STUDY
from qksweep.tracking.failures import explained

PAGE = 1000
PLANS = "qksweep plans"  # an experiment of their own, so that a study holds nothing but runs
KIND = "mlflow.experimentKind"


class Experiments:
    """`file` is the database, if the store is a SQLite file."""

    def __init__(self, client: MlflowClient, uri: str, file: Path | None) -> None:
        self._client, self._uri, self._file = client, uri, file
        self._found: dict[str, Experiment] = {}

    def all(self) -> list[Experiment]:
        with explained(self._uri):
            return list(self._client.search_experiments(max_results=PAGE))

    def find(self, name: str) -> Experiment | None:
        if name not in self._found:
            with explained(self._uri):
                found = self._client.get_experiment_by_name(name)
            if found is None:
                return None
            if found.lifecycle_stage == "deleted":
                other = "" if name == PLANS else ", or name another study"
                raise StoreError(
                    f"The experiment {name!r} was deleted, and MLflow keeps its name. Restore it "
                    f"with `mlflow experiments restore -x {found.experiment_id}`{other}."
                )
            self._found[name] = found
        return self._found[name]

    def made(self, name: str) -> Experiment:
        """Created if need be. On SQLite, its artifacts go beside the database."""
        found = self.find(name)
        if found and (found.experiment_id != BUILT_IN_STUDY or KIND in found.tags):
            return found
        tags, place = {KIND: "custom_model_development"}, None
        if self._file:
            folder = f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:40]}-{digest(name)[:6]}"
            tags[location.BESIDE_STORE] = folder
            place = location.artifact_location(self._file, folder)
        with explained(self._uri):
            if found is None:
                self._create(name, place, tags)
            elif self._file and not self._client.search_runs([BUILT_IN_STUDY], "", ViewType.ALL, 1):
                for key, value in tags.items():  # nobody else has used it, so it can be moved
                    self._client.set_experiment_tag(BUILT_IN_STUDY, key, value)
                location.follow_move(self._file)
        self._found.pop(name, None)
        made = self.find(name)
        assert made
        return made

    def runs(self, name: str, tests: dict[str, str], deleted_too: bool) -> Iterator[Run]:
        """Those that qksweep wrote, newest first."""
        experiment = self.find(name)
        wanted = _filter(tests)
        view, token = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY, None
        while experiment:
            with explained(self._uri), collection_paused():
                page = self._client.search_runs(
                    [experiment.experiment_id], wanted, view, PAGE, page_token=token
                )
            yield from (run for run in page if "record_version" in run.data.tags)
            if not (token := page.token):
                return

    def having(self, tests: dict[str, str]) -> Iterator[str]:
        """The names of those with such a run. Where there are none, that takes one search."""
        names = {each.experiment_id: each.name for each in self.all()}
        while names:
            with explained(self._uri):
                found = self._client.search_runs(list(names), _filter(tests), max_results=1)
            if not found:
                return
            yield names.pop(found[0].info.experiment_id)

    def plans_of(self, study: str, status: str = "") -> Iterator[Run]:
        """Newest first. Deleting a plan does not undo it."""
        if found := self.find(study):
            tests = {"tags.of": mark_of(found), "attributes.status": status}
            yield from self.runs(PLANS, tests, deleted_too=True)

    def _create(self, name: str, place: str | None, tags: dict[str, str]) -> None:
        try:
            self._client.create_experiment(name, place, tags)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another sweep was quicker
                raise


def _filter(tests: dict[str, str]) -> str:
    """Only our own words and hashes may enter: MLflow cannot quote users' text reliably."""
    return " AND ".join(f"{key} = '{value}'" for key, value in tests.items() if value)


def mark_of(study: Experiment) -> str:
    """It outlasts a renaming, and a later study of the same name has another."""
    return f"{study.experiment_id}-{study.creation_time}"
