"""Get counts from a simulated device, in jobs so short that an interruption soon takes effect.

IBM's client simulates in a thread that nothing can stop, and Python waits for it before it exits.
"""

import time
import uuid

import numpy as np
from qiskit.circuit import QuantumCircuit

from qksweep.backends.base import Sweep
from qksweep.backends.ibm.experiment import Experiment, counts_of
from qksweep.backends.ibm.ledger import Entry
from qksweep.backends.ibm.refusals import explained

MAX_CIRCUITS = 256
MAX_UPDATES = 300_000_000  # of amplitudes, in one job: a few seconds
NEWS_SECONDS = 15.0


class Simulator:
    def __init__(self, experiment: Experiment, sweep: Sweep) -> None:
        self.experiment, self.ledger, self.sweep = experiment, experiment.ledger, sweep

    def settle(self) -> None:
        """A simulated job ends with its process, so an unfinished one is simply run again."""
        with self.ledger.own_lock():
            for job in self.ledger.jobs():
                if job.state != "done":
                    self.ledger.forget(job)

    def measure(self, wanted: dict[str, np.ndarray]) -> None:
        """Returns when the ledger has counts for every key. Values are what each key binds."""
        if not self.ledger.missing(wanted):
            return
        with self.ledger.own_lock():
            missing = self.ledger.missing(wanted)  # another worker may have come first
            if missing:
                self._simulate({key: row for key, row in wanted.items() if key in missing})

    def _simulate(self, wanted: dict[str, np.ndarray]) -> None:
        circuit, facts = self.experiment.transpiled()
        self.ledger.pin(circuit, facts)
        keys, size = list(wanted), self._job_size(circuit)
        start = next_news = time.monotonic()
        for first in range(0, len(keys), size):
            part = keys[first : first + size]
            self._run(circuit, part, np.array([wanted[key] for key in part]))
            done, now = first + len(part), time.monotonic()
            left = (now - start) / done * (len(keys) - done)
            if now >= next_news and left > NEWS_SECONDS:
                self.sweep.tell(
                    f"Simulated {done:,} of {len(keys):,} circuits on {facts['device']}; the rest "
                    f"will take about {left:,.0f} s"
                )
                next_news = now + max(NEWS_SECONDS, (now - start) / 4)

    def _run(self, circuit: QuantumCircuit, keys: list[str], values: np.ndarray) -> None:
        experiment = self.experiment
        job = Entry(uuid.uuid4().hex, self.sweep.id, keys, estimate=0)
        with explained():
            handle = experiment.send(experiment.device, circuit, values, job.tag, cap=None)
        job.job_id = handle.job_id()
        job.calibrated = experiment.calibrated()
        job.usage = 0
        self.ledger.save_counts(job, counts_of(handle.result(), len(keys)))

    def _job_size(self, circuit: QuantumCircuit) -> int:
        """Aer evolves a density matrix, or a state for each shot, whichever is less work."""
        gates = [item for item in circuit.data if item.name != "barrier"]
        amplitudes = 2 ** len({qubit for item in gates for qubit in item.qubits})
        updates = len(gates) * amplitudes * min(amplitudes, self.experiment.shots)
        return max(min(MAX_CIRCUITS, MAX_UPDATES // updates), 1)
