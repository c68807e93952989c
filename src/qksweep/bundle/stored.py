"""All that the store says about the study to be bundled."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qksweep.bundle.configs import ACCOUNTS, LEDGER, parts_of, read_yaml
from qksweep.bundle.places import Places, on_disk
from qksweep.bundle.privacy import Private
from qksweep.bundle.sources import own_modules
from qksweep.spec.paths import allow_plugins
from qksweep.tables.study import Study, open_store
from qksweep.tracking import record as formats
from qksweep.tracking import version1
from qksweep.tracking.record import Record
from qksweep.tracking.transfer import copies_of, fetch_artifacts
from qksweep.tracking.user_source import code_of


class Stored:
    """
    Attributes:
        artifacts: A scratch folder, to which those of each run are copied.
        parts: The components of the finished runs. Other runs need no files.
        modules: The user's own, by name.
    """

    def __init__(self, name: str, study: Study, artifacts: Path) -> None:
        self.name, self.study, self.artifacts = name, study, artifacts
        self.store = study.store or open_store()
        self.runs, self.plans = copies_of(self.store, name)
        for run in self.runs:
            fetch_artifacts(self.store, run, artifacts / run.info.run_id)
        finished = [run for run in study.everything if run.status == "FINISHED"]
        self.details = {run: json.loads(self._read(run, formats.DETAILS)) for run in finished}
        self._configs = [self._config(run) for run in finished]
        self.parts = parts_of(self._configs)
        self.config_dirs = sorted({each for c in self._configs for each in c["config_dirs"]})
        allow_plugins(self.config_dirs)
        self.modules = own_modules(self.parts)

    @property
    def given_groups(self) -> list[str]:
        """Those that were objects in a Python session."""
        return sorted({part.group for part in self.parts if not part.target})

    def paths(self, *groups: str) -> list[tuple[str, str]]:
        """Each setting of these groups that names a file or a folder, with its value."""
        parts = [part for part in self.parts if part.group in groups]
        return sorted({each for part in parts for each in part.paths()})

    def places(self) -> Places:
        places = Places()
        for folder in self.config_dirs:
            places.add(folder, is_folder=True)
        named = [each for part in self.parts for each in part.paths()]
        for params in self._all_params():
            named += [
                (key, text)
                for key, text in params.items()
                if key.endswith(("path", LEDGER)) and text and isinstance(text, str)
            ]
        for key, written in dict.fromkeys(named):
            places.add(written, is_folder=key == LEDGER or on_disk(written).is_dir())
        return places

    def private(self, places: Places) -> Private:
        params = self._all_params()
        accounts = {str(each[key]) for each in params for key in ACCOUNTS if each.get(key)}
        private = Private([run.tags for run in self.runs], accounts)
        decisive = [self.name, params, self._configs, list(self.details.values())]
        decisive += [[run.tags.get("meaning"), run.tags.get("versions")] for run in self.runs]
        decisive += [code_of(file.read_bytes()) for file in self.modules.values()]
        for text in set(_texts(decisive)) - accounts:
            private.keep_words_of(private.without_paths(places.moved(text)))
        return private

    def _all_params(self) -> list[dict[str, Any]]:
        """Runs that failed, were deleted or never began name paths and accounts too."""
        return [run.params for run in self.runs] + [lost.run.params for lost in self.study.lost]

    def _read(self, run: Record, name: str) -> bytes:
        """If it is lost, the store says what to do."""
        file = self.artifacts / run.run_id / name
        return file.read_bytes() if file.exists() else self.store.artifact(run.run_id, name)

    def _config(self, run: Record) -> dict[str, Any]:
        """Without the groups and options that version 1 stored although the run ignored them."""
        config: dict[str, Any] = read_yaml(self._read(run, formats.CONFIG))
        if run.tags["record_version"] != "1":
            return config
        unused = config["choices"].keys() - run.params.keys()
        return {k: v for k, v in version1.config_of(config, run.params).items() if k not in unused}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, str):
        yield value
