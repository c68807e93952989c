"""One circuit with its sampling options: what it costs on a device, and how it is sent there."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit_ibm_runtime import SamplerV2
from qiskit_ibm_runtime.utils import validate_isa_circuits

from qksweep.backends.ibm.circuits import describe, fingerprint, transpile_for
from qksweep.backends.ibm.ledger import Ledger
from qksweep.backends.ibm.services import Cloud, Local
from qksweep.content import digest

# IBM's own estimate, and its limits on one job, with a margin on payload and time.
SECONDS_PER_JOB = 2.0
SECONDS_PER_EXECUTION = 0.00035
RESET_SECONDS = 0.00025
MAX_EXECUTIONS = 10_000_000
MAX_PAYLOAD_BYTES = 40_000_000
MAX_JOB_SECONDS = 9_000
BYTES_PER_VALUE = 11  # a double in base 64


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
        self._twirls = min(32, -(-sampling.shots // 64)) if sampling.twirling else 1
        self.shots = self._twirls * -(-sampling.shots // self._twirls)

    @cached_property
    def device(self) -> Any:
        pinned = self.ledger.pinned()
        name = pinned[1]["device"] if pinned else self.sampling.device
        return self.service.device(name, self.circuit.num_qubits)

    def transpiled(self, device: Any = None) -> tuple[QuantumCircuit, dict[str, Any]]:
        """The circuit on the device, and its `describe` facts."""
        if pinned := self.ledger.pinned():
            return pinned
        device, options = device or self.device, self.sampling
        circuit = transpile_for(
            device,
            self.circuit,
            options.optimization_level,
            options.transpiler_seed,
            options.layout,
        )
        return circuit, describe(device, circuit)

    def cost(self, entries: int, duration: float = 0.0) -> tuple[int, float]:
        """Jobs and estimated QPU seconds. A long circuit costs more than IBM's flat rate."""
        jobs = math.ceil(entries / self.job_size(duration))
        return jobs, jobs * SECONDS_PER_JOB + entries * self._seconds_per_entry(duration)

    def job_size(self, duration: float) -> int:
        limits = (
            MAX_EXECUTIONS / self.shots,
            MAX_PAYLOAD_BYTES / (BYTES_PER_VALUE * max(self.circuit.num_parameters, 1)),
            MAX_JOB_SECONDS / self._seconds_per_entry(duration),
        )
        return max(int(min(limits)), 1)

    def _seconds_per_entry(self, duration: float) -> float:
        return self.shots * max(SECONDS_PER_EXECUTION, RESET_SECONDS + duration)

    def send(self, mode: Any, circuit: QuantumCircuit, values: np.ndarray, tag: str) -> Any:
        validate_isa_circuits([circuit], self.device.target)  # the sampler does not
        options = {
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
