"""Lay out one study in an empty folder: its store, and the files that its runs need."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from qksweep.bundle import sources
from qksweep.bundle.circuits import circuit_files, ledger_files
from qksweep.bundle.cleaning import Cleaner
from qksweep.bundle.configs import ACCOUNTS, LEDGER, parts_of, read_yaml
from qksweep.bundle.places import Places, on_disk
from qksweep.bundle.privacy import Private
from qksweep.bundle.versions import requirements
from qksweep.content import some
from qksweep.engine.again import stored_config
from qksweep.errors import InputError
from qksweep.spec.paths import allow_plugins
from qksweep.tables.study import Study, open_store
from qksweep.tracking import record as formats
from qksweep.tracking import version1
from qksweep.tracking.location import database_file
from qksweep.tracking.record import Record
from qksweep.tracking.transfer import copies_of, fetch_artifacts, write_store
from qksweep.tracking.user_source import code_of

STORE = "mlflow.db"


class DataFile(NamedTuple):
    place: str
    sha256: str  # empty if the file is not on this machine


class Contents:
    """Making one reads the study, with its artifacts going to `scratch`.

    Attributes:
        parts: The components of its finished runs. Other runs need no files.
        warnings: What the author should know before sharing it.
    """

    def __init__(self, name: str, study: Study, folder: Path, scratch: Path) -> None:
        self.name, self.study, self.folder, self._scratch = name, study, folder, scratch
        self.warnings: list[str] = []
        self.store = study.store or open_store()
        self._runs, self._plans = copies_of(self.store, name)
        for run in self._runs:
            fetch_artifacts(self.store, run, scratch / run.info.run_id)
        self._finished = [run for run in study.everything if run.status == "FINISHED"]
        self._details = {
            run: json.loads(self._read(run, formats.DETAILS)) for run in self._finished
        }
        configs = list(map(self._config, self._finished))
        self.parts = parts_of(configs)
        self._config_dirs = sorted({each for config in configs for each in config["config_dirs"]})
        allow_plugins(self._config_dirs)
        self._modules = sources.own_modules(self.parts)
        self._places = self._find_places()
        self.private = self._find_private(configs)
        self._cleaner = Cleaner(name, self._places, self.private)

    def add_code(self) -> None:
        """The user's modules and YAML files, and the versions of all else."""
        folders = {on_disk(each): self._places.add(each, True) for each in self._config_dirs}
        for module, file in self._modules.items():
            root = sources.import_root(module, file)
            place = folders.get(root, Path()) / on_disk(str(file)).relative_to(root)
            self._write(place, self._cleaner.module(file))
        commands = {run.tags.get("command", "") for run in self._runs}
        for folder, place in folders.items():
            (self.folder / place).mkdir(parents=True, exist_ok=True)
            for file in sources.own_yaml(folder, self.parts, commands):
                self._add_text(file, place / file.relative_to(folder))
        pins = requirements(self.study.finished[-1], self.parts, self._modules)
        self._write(Path("requirements.txt"), pins.encode())

    def add_circuits(self) -> None:
        for key, written in self._paths("map"):
            for file, place in self._files(key, written):
                if file.suffix.lower() == ".qasm":
                    self._add_text(file, place)
                else:
                    self._add(file, place)
        runs = {run.meaning.circuit_hash: run for run in self.study.finished}
        runs.pop("", None)
        for run in runs.values():
            config = stored_config(self.store, run)
            if "map" in formats.given_groups(config):
                continue
            try:
                files = circuit_files(run, config, len(self._details[run]["columns"]))
            except Exception as error:  # a user's function can raise anything, and so can QPY
                self.warnings.append(
                    f"The circuit of {run.name} is not in circuits/ ({type(error).__name__}). "
                    "verify builds it by itself."
                )
                continue
            for name, content in files.items():
                self._write(Path("circuits", name), content)

    def add_counts(self) -> None:
        """Only of this study's jobs, as all studies share a ledger."""
        jobs = {job["job_id"] for each in self._details.values() for job in each.get("jobs", ())}
        ledgers = {written for key, written in self._paths("backend") if key == LEDGER}
        lacking = set(jobs)
        for written in ledgers:
            ledger, place = on_disk(written), self._places.add(written, True)
            for job_id, files in ledger_files(ledger, jobs):
                lacking.discard(job_id)
                for file in files:
                    self._add(file, place / file.relative_to(ledger))
        if lacking:
            raise InputError(
                f"The counts of job {some(sorted(lacking))} are not in {some(sorted(ledgers))}, "
                "and verify needs them. Put that folder back, or bundle from where the sweep ran."
            )

    def add_data(self, with_data: bool) -> list[DataFile]:
        """Any file that a model's setting names may hold rows too, so it counts as data."""
        listed = {}
        for key, written in self._paths("data", "protocol", "model", "backend"):
            if key == LEDGER:
                continue
            if not (with_data or on_disk(written).exists()):
                place = self._places.add(written)
                listed[place] = DataFile(place.as_posix(), "")
                continue
            for file, place in self._files(key, written):
                with file.open("rb") as stream:
                    sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
                listed[place] = DataFile(place.as_posix(), sha256)
                if with_data:
                    self._add(file, place)
        return sorted(listed.values())

    def add_store(self) -> None:
        for run in self._runs:
            self._cleaner.artifacts(self._scratch / run.info.run_id)
        for each in (*self._runs, *self._plans):
            self._cleaner.run(each)
        write_store(self.folder / STORE, self.name, self._runs, self._plans, self._scratch)

    def _read(self, run: Record, name: str) -> bytes:
        file = self._scratch / run.run_id / name
        return file.read_bytes() if file.exists() else self.store.artifact(run.run_id, name)

    def _config(self, run: Record) -> dict[str, Any]:
        config: dict[str, Any] = read_yaml(self._read(run, formats.CONFIG))
        if run.tags["record_version"] != "1":
            return config
        unused = config["choices"].keys() - run.params.keys()
        return {k: v for k, v in version1.config_of(config, run.params).items() if k not in unused}

    def _find_places(self) -> Places:
        """Runs that failed or never ran name paths too."""
        places = Places()
        for folder in self._config_dirs:
            places.add(folder, is_folder=True)
        named = [each for part in self.parts for each in part.paths()]
        for run in [*self.study.everything, *(lost.run for lost in self.study.lost)]:
            named += [(key, text) for key, text in run.params.items() if key.endswith("path")]
        for key, written in dict.fromkeys((k, v) for k, v in named if v and isinstance(v, str)):
            places.add(written, key == LEDGER or on_disk(written).is_dir())
        return places

    def _find_private(self, configs: list[dict[str, Any]]) -> Private:
        params = [run.params for run in (*self._runs, *(lost.run for lost in self.study.lost))]
        accounts = {str(each[key]) for each in params for key in ACCOUNTS if each.get(key)}
        private = Private((run.tags for run in self._runs), accounts)
        needed = {self.name, *(code_of(file.read_bytes()) for file in self._modules.values())}
        for run in self._runs:
            settings = {key: value for key, value in run.params.items() if key not in ACCOUNTS}
            needed |= set(_texts([settings, run.tags.get("meaning"), run.tags.get("versions")]))
        needed |= set(_texts([*self._details.values(), *configs])) - accounts
        for text in needed:
            private.keep_words_of(private.without_paths(self._places.moved(text)))
        if private.kept:
            self.warnings.append(
                "The name of a host, user or account is also a word in this study's settings, "
                f"columns or code, so it stays: {some(sorted(private.kept))}."
            )
        return private

    def _paths(self, *groups: str) -> list[tuple[str, str]]:
        return sorted(
            {each for part in self.parts if part.group in groups for each in part.paths()}
        )

    def _files(self, key: str, written: str) -> list[tuple[Path, Path]]:
        """The file that a setting names, or all in the folder, each with its place."""
        path = on_disk(written)
        if not path.exists():
            raise InputError(
                f"{key}={written} is not there, and the bundle needs it. Put it back, or bundle "
                "from the folder where the sweep ran."
            )
        place = self._places.add(written, path.is_dir())
        if not path.is_dir():
            return [(path, place)]
        if (database_file() or Path.cwd()).is_relative_to(path.resolve()):
            raise InputError(
                f"{key}={written} is a folder that also holds the store, so its data cannot be "
                "told from other studies. Sweep with the data in a folder of its own."
            )
        files = (each.relative_to(path) for each in path.rglob("*") if each.is_file())
        shown = (each for each in files if not any(name[0] == "." for name in each.parts))
        return [(path / each, place / each) for each in shown]

    def _add(self, file: Path, place: Path) -> None:
        (self.folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, self.folder / place)

    def _add_text(self, file: Path, place: Path) -> None:
        text = self._cleaner.text(file.read_bytes().decode(errors="surrogateescape"))
        self._write(place, text.encode(errors="surrogateescape"))

    def _write(self, place: Path, content: bytes) -> None:
        (self.folder / place).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / place).write_bytes(content)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, str):
        yield value
