"""One circuit with its sampling options: what it costs on a device, and how it is sent there."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.utils import validate_isa_circuits

from qksweep import pricing
from qksweep.backends.ibm.circuits import REGISTER, describe, fingerprint, transpile_for
from qksweep.backends.ibm.ledger import Counts, Ledger
from qksweep.backends.ibm.refusals import UnknownDevice, explained
from qksweep.backends.ibm.services import Cloud, Local, rep_delay, stand_in
from qksweep.content import digest
from qksweep.errors import InputError

MAX_PAYLOAD_BYTES = 40_000_000  # IBM's 50 MB, with a margin
BYTES_PER_VALUE = 11  # a double in base 64


class Pace(NamedTuple):
    """The seconds between two shots, and of one circuit. The defaults give the lowest price."""

    rep_delay: float = pricing.USUAL_REP_DELAY
    duration: float = 0.0


@dataclass(frozen=True)
class Sampling:
    """Everything besides the circuit that makes counts differ."""

    device: str | None
    fake: str | None
    shots: int
    seed: int
    optimization_level: int
    transpiler_seed: int
    layout: list[int] | None
    twirling: bool
    dynamical_decoupling: bool


class Experiment:
    def __init__(
        self, circuit: QuantumCircuit, sampling: Sampling, service: Cloud | Local, root: Path
    ) -> None:
        self.circuit, self.sampling, self.service = circuit, sampling, service
        self.ledger = Ledger(root, digest(fingerprint(circuit), asdict(sampling))[:16])
        self._twirls = min(32, math.ceil(sampling.shots / 64)) if sampling.twirling else 1
        self.shots = self._twirls * math.ceil(sampling.shots / self._twirls)

    @cached_property
    def device(self) -> Any:
        pinned = self.ledger.pinned()
        name = pinned[1]["device"] if pinned else self.sampling.device
        try:
            return self.service.device(name, self.circuit.num_qubits)
        except UnknownDevice:
            if not pinned:
                raise
            raise InputError(
                f"The earlier jobs ran on {name}, which this instance does not offer. Use their "
                "backend.instance, or start afresh with another backend.device or seeds.shots."
            ) from None

    def transpiled(self, offline: bool = False) -> tuple[QuantumCircuit, dict[str, Any]]:
        """The circuit on the device, or offline on a stand-in, and its `describe` facts."""
        if pinned := self.ledger.pinned():
            return pinned
        options = self.sampling
        device = stand_in(options.device) if offline else self.device
        circuit = transpile_for(
            device,
            self.circuit,
            options.optimization_level,
            options.transpiler_seed,
            options.layout,
        )
        return circuit, describe(device, circuit) | {"rep_delay": rep_delay(device)}

    def pace(self, facts: dict[str, Any], offline: bool = False) -> Pace:
        """The first release's ledgers do not hold the repetition delay."""
        if not offline:
            return Pace(rep_delay(self.device), facts["duration"])
        delay = facts.get("rep_delay") or rep_delay(stand_in(facts["device"]))
        return Pace(delay, facts["duration"])

    def job_size(self, pace: Pace) -> int:
        payload = MAX_PAYLOAD_BYTES // (BYTES_PER_VALUE * max(self.circuit.num_parameters, 1))
        return max(min(pricing.circuits_per_job(self.shots, *pace), payload), 1)

    def estimates(self, entries: int, pace: Pace) -> list[float]:
        """The QPU seconds of each job that so many entries take."""
        size = self.job_size(pace)
        sizes = [min(size, entries - first) for first in range(0, entries, size)]
        return [pricing.qpu_seconds(circuits, self.shots, *pace) for circuits in sizes]

    def calibrated(self) -> str | None:
        with explained():
            date = getattr(self.device.properties(), "last_update_date", None)
        return date.isoformat() if date else None

    def send(
        self, mode: Any, circuit: QuantumCircuit, values: np.ndarray, tag: str, cap: int | None
    ) -> Any:
        """IBM stops the job once it has used `cap` QPU seconds."""
        validate_isa_circuits([circuit], self.device.target)  # the sampler does not
        options = {
            "max_execution_time": cap,
            "environment": {"job_tags": ["qksweep", tag]},
            "dynamical_decoupling": {"enable": self.sampling.dynamical_decoupling},
            "twirling": {
                "enable_gates": self.sampling.twirling,
                "enable_measure": self.sampling.twirling,
                "num_randomizations": self._twirls,
                "shots_per_randomization": self.shots // self._twirls,
            },
        }
        if not self.service.paid:
            # One seed would give every job the same noise, so each takes its own from its content.
            seed = int(digest(self.sampling.seed, values.round(9))[:12], 16)
            options["simulator"] = {"seed_simulator": seed, "angle_decimals": 12}
        kept = [parameter.index for parameter in circuit.parameters]  # transpiling can drop some
        return SamplerV2(mode, options).run([(circuit, values[:, kept])], shots=self.sampling.shots)


def counts_of(result: Any, circuits: int) -> list[Counts]:
    bits = result[0].data[REGISTER].reshape(circuits)
    return [
        {str(outcome): int(n) for outcome, n in bits.get_int_counts(i).items()}
        for i in range(circuits)
    ]
