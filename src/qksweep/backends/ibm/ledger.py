"""The files that remember every job, from before it is submitted until its counts are safe.

One folder holds one experiment: a circuit with its sampling options. Entries are named by hashes,
so no feature value is stored.
"""

import io
import json
import os
import time
import uuid
from collections.abc import Iterable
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
    usage: float | None = None  # None until IBM's accounting is final
    cap: int = 0  # the seconds after which IBM stops it
    overran: bool = False  # IBM did stop it
    session: str | None = None
    twins: list[str] = field(default_factory=list)  # copies made by the client's own retries

    @property
    def seconds(self) -> float:
        """What it has cost, or is expected to."""
        return self.estimate if self.usage is None else self.usage

    @property
    def at_most(self) -> float:
        if self.usage is not None:
            return self.usage
        return self.cap * (1 + len(self.twins))


class Ledger:
    def __init__(self, root: Path, experiment: str) -> None:
        self.root, self.folder = root, root / experiment

    def lock(self) -> FileLock:
        """Held from deciding what to submit until it is recorded, across all experiments."""
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "lock")

    def own_lock(self) -> FileLock:
        """Held while this experiment is simulated, which need not hold up the others."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "lock")

    def jobs(self) -> list[Entry]:
        return _entries(self.folder, "*.job.json")

    def all_jobs(self) -> list[Entry]:
        return _entries(self.root, "*/*.job.json")

    def covered(self) -> set[str]:
        """What is measured, or on its way."""
        return {key for job in self.jobs() if job.state != "failed" for key in job.keys}

    def missing(self, keys: Iterable[str]) -> set[str]:
        """What has no counts yet."""
        done = [job.keys for job in self.jobs() if job.state == "done"]
        return set(keys).difference(*done)

    def path(self, job: Entry) -> Path:
        return self.folder / f"{job.tag}.job.json"

    def save(self, job: Entry) -> None:
        _write(self.path(job), json.dumps(asdict(job)).encode())

    def save_usage(self, job: Entry) -> None:
        """In a file of its own, since any worker may learn it while another stores the counts."""
        for path in self.root.glob(f"*/{job.tag}.job.json"):
            _write(path.with_name(f"{job.tag}.usage.json"), json.dumps(job.usage).encode())

    def planned(self, sweep: str) -> int:
        """The seconds that were approved for a sweep, by which its workers share its budget."""
        path = self.root / "plans" / f"{sweep}.json"
        return json.loads(path.read_bytes()) if path.exists() else 0

    def save_plan(self, sweep: str, seconds: int) -> None:
        _write(self.root / "plans" / f"{sweep}.json", json.dumps(seconds).encode())

    def forget(self, job: Entry) -> None:
        self.path(job).unlink()

    def save_counts(self, job: Entry, counts: list[Counts]) -> None:
        _write(self.folder / f"{job.tag}.counts.json", json.dumps(counts).encode())
        job.state = "done"
        self.save(job)

    def counts(self, job: Entry) -> dict[str, Counts]:
        stored = json.loads((self.folder / f"{job.tag}.counts.json").read_bytes())
        return dict(zip(job.keys, stored, strict=True))

    def pinned(self) -> tuple[QuantumCircuit, dict[str, Any]] | None:
        """The circuit as first submitted. Later jobs must use the same device and qubits."""
        if all(job.state == "failed" for job in self.jobs()):
            return None
        with (self.folder / "circuit.qpy").open("rb") as file:
            circuit = qpy.load(file)[0]
        return circuit, json.loads((self.folder / "circuit.json").read_bytes())

    def pin(self, circuit: QuantumCircuit, facts: dict[str, Any]) -> None:
        buffer = io.BytesIO()
        qpy.dump(circuit, buffer)
        _write(self.folder / "circuit.qpy", buffer.getvalue())
        _write(self.folder / "circuit.json", json.dumps(facts).encode())


def _write(path: Path, data: bytes) -> None:
    """Whole or not at all, and on the disk before anything that depends on it happens."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.tmp")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _entries(folder: Path, pattern: str) -> list[Entry]:
    return sorted(map(_entry, folder.glob(pattern)), key=lambda job: job.sent)


def _entry(path: Path) -> Entry:
    job = Entry(**json.loads(path.read_bytes()))
    final = path.with_name(f"{job.tag}.usage.json")
    if final.exists():
        job.usage = json.loads(final.read_bytes())
    elif job.estimate and not job.usage:
        job.usage = None  # the first release wrote 0 while the accounting was pending
    return job
