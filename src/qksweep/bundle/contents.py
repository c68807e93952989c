"""Lay out one study in an empty folder: its store, and the files that its runs need."""

import hashlib
import shutil
from pathlib import Path
from typing import NamedTuple

from qksweep.bundle import sources
from qksweep.bundle.circuits import circuit_files, ledger_files
from qksweep.bundle.cleaning import Cleaner
from qksweep.bundle.configs import LEDGER
from qksweep.bundle.places import on_disk
from qksweep.bundle.stored import Stored
from qksweep.bundle.versions import requirements
from qksweep.content import some
from qksweep.engine.again import stored_config
from qksweep.errors import InputError
from qksweep.tracking import record as formats
from qksweep.tracking.location import database_file
from qksweep.tracking.transfer import write_store

STORE = "mlflow.db"


class DataFile(NamedTuple):
    place: str
    sha256: str  # empty if the file is not on this machine


class Contents:
    """`warnings` are what the author should know before sharing it."""

    def __init__(self, stored: Stored, folder: Path) -> None:
        self._stored, self._folder, self._places = stored, folder, stored.places()
        self.private = stored.private(self._places)
        self._cleaner = Cleaner(stored.name, self._places, self.private)
        self.warnings: list[str] = []
        if self.private.kept:
            self.warnings.append(
                "The name of a host, user or account is also a word in this study's settings, "
                f"columns or code, so it stays: {some(sorted(self.private.kept))}."
            )

    def add_code(self) -> None:
        """The user's modules and YAML files, and the versions of all else."""
        stored = self._stored
        folders = {on_disk(each): self._places.add(each, True) for each in stored.config_dirs}
        for module, file in stored.modules.items():
            root = sources.import_root(module, file)
            place = folders.get(root, Path()) / on_disk(str(file)).relative_to(root)
            self._write(place, self._cleaner.module(file))
        commands = {run.tags.get("command", "") for run in stored.runs}
        for folder, place in folders.items():
            (self._folder / place).mkdir(parents=True, exist_ok=True)
            for file in sources.own_yaml(folder, stored.parts, commands):
                self._add_text(file, place / file.relative_to(folder))
        pins = requirements(stored.study.finished[-1], stored.parts, stored.modules)
        self._write(Path("requirements.txt"), pins.encode())

    def add_circuits(self) -> None:
        for key, written in self._stored.paths("map"):
            for file, place in self._files(key, written):
                if file.suffix.lower() == ".qasm":
                    self._add_text(file, place)
                else:
                    self._add(file, place)
        runs = {run.meaning.circuit_hash: run for run in self._stored.study.finished}
        runs.pop("", None)
        for run in runs.values():
            config = stored_config(self._stored.store, run)
            if "map" in formats.given_groups(config):
                continue
            try:
                files = circuit_files(run, config, len(self._stored.details[run]["columns"]))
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
        details = self._stored.details.values()
        jobs = {job["job_id"] for each in details for job in each.get("jobs", ())}
        ledgers = {written for key, written in self._stored.paths("backend") if key == LEDGER}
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
        listed = set()
        for key, written in self._stored.paths("data", "protocol", "model", "backend"):
            if key == LEDGER:
                continue
            path, needed = on_disk(written), with_data and key.startswith("data.")
            if not needed and (not path.exists() or _holds_the_store(path)):
                listed.add(DataFile(self._places.add(written, path.is_dir()).as_posix(), ""))
                continue
            for file, place in self._files(key, written):
                with file.open("rb") as stream:
                    sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
                listed.add(DataFile(place.as_posix(), sha256))
                if with_data:
                    self._add(file, place)
        return sorted(listed)

    def add_store(self) -> None:
        """It comes last, as it rewrites the records that the other steps read."""
        stored = self._stored
        for run in stored.runs:
            self._cleaner.artifacts(stored.artifacts / run.info.run_id)
        for each in (*stored.runs, *stored.plans):
            self._cleaner.run(each)
        write_store(self._folder / STORE, stored.name, stored.runs, stored.plans, stored.artifacts)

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
        if _holds_the_store(path):
            raise InputError(
                f"{key}={written} is a folder that also holds the store, so its data cannot be "
                "told from other studies. Sweep with the data in a folder of its own."
            )
        files = (each.relative_to(path) for each in path.rglob("*") if each.is_file())
        shown = (each for each in files if not any(name[0] == "." for name in each.parts))
        return [(path / each, place / each) for each in shown]

    def _add(self, file: Path, place: Path) -> None:
        (self._folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, self._folder / place)

    def _add_text(self, file: Path, place: Path) -> None:
        text = self._cleaner.text(file.read_bytes().decode(errors="surrogateescape"))
        self._write(place, text.encode(errors="surrogateescape"))

    def _write(self, place: Path, content: bytes) -> None:
        (self._folder / place).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / place).write_bytes(content)


def _holds_the_store(folder: Path) -> bool:
    return (database_file() or Path.cwd()).is_relative_to(folder.resolve())
