"""The backend that a model is given, and its double that only notes what the model asks for."""

from collections.abc import Callable, Iterator
from typing import NoReturn, Self

import numpy as np
from qiskit.circuit import QuantumCircuit

from qksweep.backends.base import Backend, Work
from qksweep.backends.ibm.approval import Collector, Demand, approve
from qksweep.backends.ibm.circuits import in_sequence, key_as_measured
from qksweep.backends.ibm.jobs import Buyer
from qksweep.backends.ibm.kernel import MeasuredKernel, require_few, row_keys
from qksweep.backends.ibm.ledger import Counts, Entry
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.readout import ReadOut


class Sampler(Backend):
    """What the real and the fake device share, which is all but the service."""

    serves = frozenset({"kernel", "read_out"})

    def __init__(
        self, collector: Callable[[QuantumCircuit], Collector], depolarising_correction: bool
    ) -> None:
        super().__init__()
        self.collector, self.correct = collector, depolarising_correction
        self._used: dict[str, tuple[Entry, Collector]] = {}
        self._shots: set[int] = set()

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # so that an estimator that scikit-learn has cloned is priced and recorded

    def check(self, need: str, circuit: CompiledCircuit, train: np.ndarray, unseen: int) -> None:
        super().check(need, circuit, train, unseen)
        if need == "read_out":
            require_few(unseen)
        else:
            require_few(len(train) * (len(train) // 2 + unseen))

    def identify(self, circuit: CompiledCircuit) -> str:
        return key_as_measured(circuit)

    def cost(self, work: Work) -> list[Demand]:
        if work.fits > 1:
            raise InputError(
                f"Cross-validation would multiply the QPU time by {work.fits}. With this backend, "
                "use folds=0 protocol=standard protocol.validation=holdout, and no tune."
            )
        rehearsal = _Rehearsal(self.collector, self.correct)
        work.perform(rehearsal)
        return rehearsal.demands

    @staticmethod
    def approve(costs: list[list[Demand]], dry_run: bool) -> Iterator[str]:
        return approve(costs, dry_run)

    def kernel(self, circuit: CompiledCircuit, X: np.ndarray) -> MeasuredKernel:
        return MeasuredKernel(self, circuit, X)

    def read_out(self, reader: ReadOut, weights: np.ndarray) -> np.ndarray:
        circuit = in_sequence(reader.encoding.circuit, reader.ansatz.circuit, reader.measured)
        values = np.hstack([reader.X, np.tile(weights, (len(reader.X), 1))])
        keys = row_keys(values)
        exact = reader(weights[None])[0]
        odd = self.measure(
            self.collector(circuit),
            dict(zip(keys, values, strict=True)),
            lambda outcome: outcome.bit_count() % 2 == 1,
            exact,
        )
        measured = np.array([odd.get(key, 0.5) for key in keys])
        self.found.metrics["readout_rmse"] = float(np.sqrt(np.mean((measured - exact) ** 2)))
        return measured

    def measure(
        self,
        collector: Collector,
        wanted: dict[str, np.ndarray],
        hit: Callable[[int], bool],
        exact: np.ndarray | None = None,
    ) -> dict[str, float]:
        """The share of hits for each key. `exact` is what they would be without noise."""
        collector.measure(wanted)
        return self._known(collector, wanted, hit)

    def _known(
        self, collector: Collector, wanted: dict[str, np.ndarray], hit: Callable[[int], bool]
    ) -> dict[str, float]:
        shares: dict[str, float] = {}
        for job in collector.ledger.jobs():
            if job.state != "done":
                continue
            if keys := wanted.keys() & job.keys:
                counts = collector.ledger.counts(job)
                shares |= {key: self._share(counts[key], hit) for key in keys}
                self._used[job.tag] = job, collector
        return shares

    def _share(self, counts: Counts, hit: Callable[[int], bool]) -> float:
        shots = sum(counts.values())  # twirling can change the number
        self._shots.add(shots)
        return sum(n for outcome, n in counts.items() if hit(int(outcome))) / shots

    def findings(self) -> Findings:
        if not self._used:
            return self.found
        jobs = [job for job, _ in self._used.values()]
        _, collector = next(iter(self._used.values()))
        if isinstance(collector, Buyer):
            collector.budget.read_usage(jobs)
        _, facts = collector.experiment.transpiled()
        self.found.metrics |= {
            "circuit_depth": facts["depth"],
            "two_qubit_gates": facts["two_qubit_gates"],
            "shots_min": min(self._shots),
            "shots_max": max(self._shots),
            "qpu_jobs": len(jobs),
            "qpu_seconds": sum(job.seconds for job in jobs),
        }
        self.found.details |= {
            "device": facts["device"],
            "layout": facts["layout"],
            "jobs": [_for_the_record(job) for job in jobs],
        }
        return self.found


def _for_the_record(job: Entry) -> dict[str, object]:
    return {
        "job_id": job.job_id,
        "calibrated": job.calibrated,
        "usage": job.usage,
        "estimate": job.estimate,
        "cap": job.cap,
        "circuits": len(job.keys),
    }


class _Rehearsal(Sampler):
    """Notes what a run asks for, submits nothing, and answers with what is already measured."""

    def __init__(
        self, collector: Callable[[QuantumCircuit], Collector], depolarising_correction: bool
    ) -> None:
        super().__init__(collector, depolarising_correction)
        self.demands: list[Demand] = []

    def __reduce__(self) -> tuple:
        return _Elsewhere, ()

    def measure(
        self,
        collector: Collector,
        wanted: dict[str, np.ndarray],
        hit: Callable[[int], bool],
        exact: np.ndarray | None = None,
    ) -> dict[str, float]:
        self.demands.append(Demand(collector, set(wanted), exact))
        return self._known(collector, wanted, hit)


class _Elsewhere(Backend):
    """A rehearsal as another process receives it. What is asked for there would go unpriced."""

    def kernel(self, *asked: object) -> NoReturn:
        raise InputError(
            "The model sends its IBM backend to another process, where its jobs cannot be priced "
            "or recorded. Give the model n_jobs=1."
        )

    def read_out(self, *asked: object) -> NoReturn:
        self.kernel()
