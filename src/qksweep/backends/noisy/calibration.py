"""A transpiled circuit with its device's noise, as Aer's `NoiseModel.from_backend` models it."""

from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SuperOp
from qiskit.transpiler import Target

from qksweep.errors import InputError
from qksweep.simulate.channels import NoisyGate, constant
from qksweep.simulate.waves import WaveMatrix

RAREST_FAULT = 1e-10  # Aer leaves out rarer ones, so agreeing with it at any depth needs the same

Placed = tuple[str, tuple[int, ...]]  # a gate's name, and the physical qubits that it acts on


class Calibrated:
    """The circuit on just the physical qubits that it uses, which are numbered from 0 here.

    Attributes:
        gates: Each with the noise that follows it.
        measured: The qubit behind each classical bit.
        reads_zero: Shape (qubits, 2): the chance that a qubit in state 0, or 1, is read as 0.
    """

    def __init__(self, device: Any, circuit: QuantumCircuit) -> None:
        steps, measured = [], {}
        for item in circuit.data:
            on = tuple(circuit.find_bit(qubit).index for qubit in item.qubits)
            if item.name == "measure":
                measured[circuit.find_bit(item.clbits[0]).index] = on[0]
            elif item.name == "delay":
                raise InputError(
                    "The circuit holds a delay, whose noise backend=noisy does not simulate. "
                    "Remove it, or use backend=ibm_fake."
                )
            elif item.name != "barrier":
                steps.append((item.operation, on))
        self.physical = sorted({qubit for _, on in steps for qubit in on} | set(measured.values()))
        number = {qubit: i for i, qubit in enumerate(self.physical)}
        noise = _gate_noise(device.target, {(operation.name, on) for operation, on in steps})
        self.gates = [
            NoisyGate(operation, tuple(number[q] for q in on), noise.get((operation.name, on)))
            for operation, on in steps
        ]
        self.measured = [number[measured[bit]] for bit in sorted(measured)]
        self.reads_zero = _reads_zero(device.target)[self.physical]


def _gate_noise(target: Target, used: set[Placed]) -> dict[Placed, WaveMatrix]:
    """For the `used` gates alone, since the model of a whole large device takes seconds."""
    from qiskit_aer.noise.device import basic_device_gate_errors

    part = Target(num_qubits=target.num_qubits, qubit_properties=target.qubit_properties)
    for name in {name for name, _ in used}:
        calibrations = {on: target[name].get(on) for each, on in used if each == name}
        part.add_instruction(target.operation_from_name(name), calibrations)
    errors = basic_device_gate_errors(target=part)
    return {(name, on): _channel(error) for name, on, error in errors}


def _channel(error: Any) -> WaveMatrix:
    faults = zip(error.probabilities, error.circuits, strict=True)
    terms = [chance * SuperOp(fault).data for chance, fault in faults if chance > RAREST_FAULT]
    return constant(np.sum(terms, axis=0))


def _reads_zero(target: Target) -> np.ndarray:
    from qiskit_aer.noise.device import basic_device_readout_errors

    chances = np.tile([1.0, 0.0], (target.num_qubits, 1))
    for (qubit,), error in basic_device_readout_errors(target=target):
        chances[qubit] = error.probabilities[:, 0]
    return chances
