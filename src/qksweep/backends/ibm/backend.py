"""The backends `ibm` and `ibm_fake`: which entries are measured, and what is made of the counts."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations_with_replacement, product
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Interval
from qiskit.circuit import QuantumCircuit

from qksweep.backends.base import Backend, Sweep, Work
from qksweep.backends.ibm import services
from qksweep.backends.ibm.approval import Demand, approve
from qksweep.backends.ibm.circuits import in_sequence
from qksweep.backends.ibm.experiment import Experiment, Sampling
from qksweep.backends.ibm.jobs import Collector, Mode
from qksweep.backends.ibm.ledger import Counts, Entry
from qksweep.backends.simulated import error_against_exact
from qksweep.content import digest
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.simulate import CompiledCircuit, fidelity_kernel
from qksweep.simulate.readout import ReadOut
from qksweep.spec.declaration import declare
from qksweep.stats.kernels import nearest_psd, off_diagonal

EXACT_QUBITS = 18  # up to here, the exact kernel is cheap enough to compare with
MAX_ENTRIES = 1_000_000

Shots = Annotated[int, Interval(ge=1, le=100_000)]


class Sampler(Backend):
    """What the real and the fake device share, which is all but the service."""

    serves = frozenset({"kernel", "read_out"})

    def __init__(
        self,
        service: services.Cloud | services.Local,
        sampling: Sampling,
        depolarising_correction: bool,
        ledger: str,
        **collecting: Any,
    ) -> None:
        super().__init__()
        self.service, self.sampling, self.root = service, sampling, Path(ledger).expanduser()
        self.correct, self.collecting = depolarising_correction, collecting
        self._used: dict[str, tuple[Entry, Collector]] = {}
        self._shots: set[int] = set()

    def check(self, need: str, circuit: CompiledCircuit, train: np.ndarray, unseen: int) -> None:
        super().check(need, circuit, train, unseen)
        _require_few(unseen if need == "read_out" else len(train) * (len(train) // 2 + unseen))

    def cost(self, work: Work) -> list[Demand]:
        if work.fits > 1:
            raise InputError(
                f"Cross-validation would multiply the QPU time by {work.fits}. With this backend, "
                "use folds=0 protocol=standard protocol.validation=holdout, and no tune."
            )
        rehearsal = _Rehearsal(self)
        work.perform(rehearsal)
        return rehearsal.demands

    @staticmethod
    def approve(costs: list[list[Demand]], dry_run: bool) -> Iterator[str]:
        return approve(costs, dry_run)

    def kernel(self, circuit: CompiledCircuit, X: np.ndarray) -> "_Measured":
        return _Measured(self, circuit, X)

    def read_out(self, reader: ReadOut, weights: np.ndarray) -> np.ndarray:
        circuit = in_sequence(reader.encoding.circuit, reader.ansatz.circuit, reader.measured)
        values = np.hstack([reader.X, np.tile(weights, (len(reader.X), 1))])
        keys = _row_keys(values)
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

    def collector(self, circuit: QuantumCircuit) -> Collector:
        return Collector(
            Experiment(circuit, self.sampling, self.service, self.root), **self.collecting
        )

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
            if job.state == "done" and (keys := wanted.keys() & job.keys):
                counts = collector.ledger.counts(job)
                shares |= {key: self._share(counts[key], hit) for key in keys}
                self._used[job.tag] = job, collector
        return shares

    def _share(self, counts: Counts, hit: Callable[[int], bool]) -> float:
        self._shots.add(shots := sum(counts.values()))  # twirling can change the number
        return sum(n for outcome, n in counts.items() if hit(int(outcome))) / shots

    def findings(self) -> Findings:
        if not self._used:
            return self.found
        jobs = [job for job, _ in self._used.values()]
        facts = next(iter(self._used.values()))[1].experiment.transpiled()[1]
        self.found.metrics |= {
            "circuit_depth": facts["depth"],
            "two_qubit_gates": facts["two_qubit_gates"],
            "shots_min": min(self._shots),
            "shots_max": max(self._shots),
            "qpu_jobs": len(jobs),
            "qpu_seconds": sum(job.seconds for job in jobs),
        }
        shown = ("job_id", "calibrated", "usage", "estimate")
        listed = [{k: getattr(job, k) for k in shown} | {"circuits": len(job.keys)} for job in jobs]
        self.found.details |= {"device": facts["device"], "layout": facts["layout"], "jobs": listed}
        return self.found


class _Rehearsal(Sampler):
    """Notes what a run asks for, submits nothing, and answers with what is already measured."""

    def __init__(self, real: Sampler) -> None:
        super().__init__(
            real.service, real.sampling, real.correct, str(real.root), **real.collecting
        )
        self.demands: list[Demand] = []

    def __deepcopy__(self, memo: dict) -> "_Rehearsal":
        return self  # so that it also hears from an estimator that scikit-learn has cloned

    def measure(
        self,
        collector: Collector,
        wanted: dict[str, np.ndarray],
        hit: Callable[[int], bool],
        exact: np.ndarray | None = None,
    ) -> dict[str, float]:
        self.demands.append(Demand(collector, set(wanted), exact))
        return self._known(collector, wanted, hit)


class _Measured:
    """Fidelities as the share of all-zero outcomes of U(y)†U(x). Equal rows have fidelity 1."""

    def __init__(self, backend: Sampler, circuit: CompiledCircuit, X: np.ndarray) -> None:
        self.backend, self.circuit, self.X, self.keys = backend, circuit, X, _row_keys(X)
        qubits = list(range(circuit.qubits))
        self.collector = backend.collector(
            in_sequence(circuit.circuit, circuit.circuit, qubits, True)
        )
        self.complete, self.contrast = False, 1.0

    def gram(self) -> np.ndarray:
        _require_few(len(self.X) ** 2 // 2)
        small = self.circuit.qubits <= EXACT_QUBITS
        exact = fidelity_kernel(self.circuit, self.X) if small else None
        pairs = combinations_with_replacement(range(len(self.X)), 2)
        K = self._entries(self.X, pairs, self.backend.correct, exact)
        K = np.triu(K) + np.triu(K, 1).T
        self.complete = not np.isnan(K).any()
        if not self.complete:
            return np.eye(len(K))
        if self.backend.correct:
            self._learn_contrast(float(K.diagonal().mean()))
        K = nearest_psd(self._corrected(K, self.keys))
        if exact is not None:
            self.backend.found.metrics |= error_against_exact(K, exact)
        return K

    def against(self, Y: np.ndarray, needed: np.ndarray) -> np.ndarray:
        """Until the training kernel is measured, any row may turn out to be a support vector."""
        pairs = product(range(len(Y)), needed if self.complete else range(len(self.X)))
        return np.nan_to_num(self._corrected(self._entries(Y, pairs, False, None), _row_keys(Y)))

    def _entries(
        self, Y: np.ndarray, pairs: Iterable[tuple[int, int]], equal_too: bool, exact: Any
    ) -> np.ndarray:
        keys, places, wanted = _row_keys(Y), {}, {}
        for i, j in pairs:
            if equal_too or keys[i] != self.keys[j]:
                key = places[i, j] = min(keys[i], self.keys[j]) + max(keys[i], self.keys[j])
                if key not in wanted:
                    wanted[key] = np.concatenate([Y[i], self.X[j]])
        expected = None if exact is None else off_diagonal(exact)
        shares = self.backend.measure(self.collector, wanted, lambda bits: bits == 0, expected)
        K = np.zeros((len(Y), len(self.X)))
        for place, key in places.items():
            K[place] = shares.get(key, np.nan)
        return K

    def _learn_contrast(self, diagonal: float) -> None:
        """Depolarising noise turns K into λK + (1 - λ)/2ⁿ, and the diagonal shows λ."""
        floor = 0.5**self.circuit.qubits
        self.contrast = (diagonal - floor) / (1 - floor)
        self.backend.found.metrics["measured_diagonal"] = diagonal
        if self.contrast < 0.02:
            raise InputError(
                f"K(x, x) came out at {diagonal:.3f}, the level of pure noise, so nothing can be "
                "corrected. Use fewer features, map.reps=1 or map.entanglement=linear."
            )

    def _corrected(self, K: np.ndarray, keys: list[str]) -> np.ndarray:
        floor = 0.5**self.circuit.qubits
        equal = np.array(keys)[:, None] == np.array(self.keys)
        return np.where(equal, 1.0, ((K - floor) / self.contrast + floor).clip(0, 1))


def _require_few(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(
            f"This run needs {entries:,} circuits, and the limit is {MAX_ENTRIES:,}. Use fewer "
            "train_rows, val_rows and test_rows, as +experiment=ibm_smoke does."
        )


def _row_keys(X: np.ndarray) -> list[str]:
    """Rounded, so that the last bits of another machine's preprocessing cost nothing."""
    return [digest(row)[:16] for row in X.round(9) + 0.0]


@declare(operational=("account", "instance", "budget", "wait", "mode", "ledger"))
def ibm(
    device: str | None = None,
    shots: Shots = 1024,
    optimization_level: Literal[0, 1, 2, 3] = 2,
    transpiler_seed: Annotated[int, Ge(0)] = 0,
    layout: list[int] | None = None,
    twirling: bool = False,
    dynamical_decoupling: bool = False,
    depolarising_correction: bool = False,
    ledger: str = "qpu",
    seed: int = 42,
    sweep: Sweep | None = None,
    account: str | None = None,
    instance: str | None = None,
    budget: Annotated[float, Ge(0)] = 60.0,
    mode: Mode = "batch",
    wait: bool = True,
    fake: Literal["noisy", "noiseless"] | None = None,
) -> Sampler:
    """A backend on IBM hardware or, with `fake`, on a simulation of one of IBM's devices."""
    sweep = sweep or Sweep()
    service: services.Cloud | services.Local
    if fake:
        service = services.Local(fake == "noisy")
    else:  # one connection for a whole sweep
        login = (account, instance)
        service = sweep.cache.get("connection", login, lambda: services.Cloud(*login), keep=4)
    sampling = Sampling(
        device, fake, shots, seed, optimization_level, transpiler_seed, layout, twirling,
        dynamical_decoupling,
    )  # fmt: skip
    collecting = {"sweep": sweep, "budget": budget, "mode": mode, "wait": wait}
    return Sampler(service, sampling, depolarising_correction, ledger, **collecting)
