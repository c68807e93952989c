"""The backends `ibm` and `ibm_fake`, and their settings."""

import secrets
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Ge, Interval
from qiskit.circuit import QuantumCircuit

from qksweep.backends.base import Sweep
from qksweep.backends.ibm import services
from qksweep.backends.ibm.approval import Collector
from qksweep.backends.ibm.experiment import Experiment, Sampling
from qksweep.backends.ibm.jobs import Buyer, Terms
from qksweep.backends.ibm.refusals import NO_SESSIONS
from qksweep.backends.ibm.sampler import Sampler
from qksweep.backends.ibm.simulation import Simulator
from qksweep.backends.ibm.submission import Mode
from qksweep.errors import InputError
from qksweep.spec.declaration import declare

Shots = Annotated[int, Interval(ge=1, le=100_000)]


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
    """A backend on IBM hardware or, with `fake`, on a simulation of one of IBM's devices.

    Outside a sweep, `budget` is for this backend and its copies.
    """
    if mode == "session" and instance is None and not fake:
        raise InputError(NO_SESSIONS)
    sampling = Sampling(
        device=device,
        fake=fake,
        shots=shots,
        seed=seed,
        optimization_level=optimization_level,
        transpiler_seed=transpiler_seed,
        layout=layout,
        twirling=twirling,
        dynamical_decoupling=dynamical_decoupling,
    )
    source = _Source(
        sampling,
        Path(ledger).expanduser().resolve(),
        sweep or Sweep(secrets.token_hex(8)),
        (account, instance),
        Terms(budget, mode, wait),
    )
    sampler = Sampler(source.collector, depolarising_correction)
    sampler.spends = not fake
    return sampler


@dataclass(frozen=True)
class _Source:
    """Where the counts of any circuit come from."""

    sampling: Sampling
    root: Path
    sweep: Sweep
    login: tuple[str | None, str | None]
    terms: Terms

    def collector(self, circuit: QuantumCircuit) -> Collector:
        if self.sampling.fake:
            local = services.Local(self.sampling.fake == "noisy")
            return Simulator(Experiment(circuit, self.sampling, local, self.root), self.sweep)
        connect = partial(services.Cloud, *self.login)
        cloud = self.sweep.cache.get("connection", self.login, connect, keep=4)
        experiment = Experiment(circuit, self.sampling, cloud, self.root)
        return Buyer(experiment, cloud, self.sweep, self.terms)
