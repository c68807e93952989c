"""The files that remember every job, from before it is submitted until its counts are safe.

One folder holds one experiment: a circuit with its sampling options. Entries are named by hashes,
so no feature value is stored.
"""

import io
import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from qiskit import QuantumCircuit, qpy

Counts = dict[str, int]  # outcome, as a decimal number -> how often it was seen


@dataclass
class Entry:
    """One job. `intended` means that it may or may not have reached the service."""

    tag: str
    sweep: str
    keys: list[str]
    estimate: float
    state: Literal["intended", "submitted", "done", "failed"] = "intended"
    sent: float = field(default_factory=time.time)
    job_id: str | None = None
    calibrated: str | None = None
    usage: float | None = None

    @property
    def seconds(self) -> float:
        return self.usage or self.estimate


class Ledger:
    def __init__(self, root: Path, experiment: str) -> None:
        self.root, self.folder = root, root / experiment

    def lock(self) -> FileLock:
        """Held from deciding what to submit until it is recorded, across all experiments."""
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "lock")

    def jobs(self) -> list[Entry]:
        return _entries(self.folder, "*.job.json")

    def all_jobs(self) -> list[Entry]:
        return _entries(self.root, "*/*.job.json")

    def covered(self) -> set[str]:
        """What is measured, or on its way."""
        return {key for job in self.jobs() if job.state != "failed" for key in job.keys}

    def save(self, job: Entry) -> None:
        self._write(f"{job.tag}.job.json", json.dumps(asdict(job)).encode())

    def forget(self, job: Entry) -> None:
        (self.folder / f"{job.tag}.job.json").unlink()

    def save_counts(self, job: Entry, counts: list[Counts]) -> None:
        self._write(f"{job.tag}.counts.json", json.dumps(counts).encode())
        job.state = "done"
        self.save(job)

    def counts(self, job: Entry) -> dict[str, Counts]:
        stored = json.loads((self.folder / f"{job.tag}.counts.json").read_bytes())
        return dict(zip(job.keys, stored, strict=True))

    def pinned(self) -> tuple[QuantumCircuit, dict[str, Any]] | None:
        """The circuit as first submitted. Later jobs must use the same device and qubits."""
        if not any(job.state != "failed" for job in self.jobs()):
            return None
        with (self.folder / "circuit.qpy").open("rb") as file:
            return qpy.load(file)[0], json.loads((self.folder / "circuit.json").read_bytes())

    def pin(self, circuit: QuantumCircuit, facts: dict[str, Any]) -> None:
        qpy.dump(circuit, buffer := io.BytesIO())
        self._write("circuit.qpy", buffer.getvalue())
        self._write("circuit.json", json.dumps(facts).encode())

    def _write(self, name: str, data: bytes) -> None:
        """Whole or not at all, and on the disk before anything that depends on it happens."""
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"{name}.{os.getpid()}.tmp"
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / name)


def _entries(folder: Path, pattern: str) -> list[Entry]:
    jobs = [Entry(**json.loads(path.read_bytes())) for path in folder.glob(pattern)]
    return sorted(jobs, key=lambda job: job.sent)
