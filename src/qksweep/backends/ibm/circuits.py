"""The two circuits that are measured, and what they look like on a device."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from qiskit.circuit import ClassicalRegister, ParameterVector, QuantumCircuit
from qiskit.transpiler import TranspilerError, generate_preset_pass_manager

from qksweep.content import digest
from qksweep.errors import InputError

REGISTER = "meas"


def in_sequence(
    first: QuantumCircuit, second: QuantumCircuit, measured: list[int], undo: bool = False
) -> QuantumCircuit:
    """`first`, then `second` or its inverse. Column i of the values binds parameter `v[i]`.

    Measuring before transpiling ties each bit to a logical qubit, wherever the layout puts it.
    """
    values = ParameterVector("v", first.num_parameters + second.num_parameters)
    circuit = QuantumCircuit(first.num_qubits)
    circuit.compose(first.assign_parameters(values[: first.num_parameters]), inplace=True)
    bound = second.assign_parameters(values[first.num_parameters :])
    circuit.compose(bound.inverse() if undo else bound, inplace=True)
    circuit.add_register(ClassicalRegister(len(measured), REGISTER))
    circuit.measure(measured, range(len(measured)))
    return circuit


def fingerprint(circuit: QuantumCircuit) -> str:
    """Of the gates at one generic point. No part of qksweep's compiler enters it, so paid counts
    stay valid when that code changes."""

    def gates(part: QuantumCircuit, wires: list[int]) -> Iterator[Any]:
        for item in part.data:
            on = [wires[part.find_bit(qubit).index] for qubit in item.qubits]
            if item.is_standard_gate() or getattr(item.operation, "definition", None) is None:
                yield item.name, on, [round(float(value), 9) + 0.0 for value in item.params]
            else:
                yield from gates(item.operation.definition, on)

    point = np.sin(1.0 + np.arange(circuit.num_parameters)) / 4 + 0.5
    return digest(list(gates(circuit.assign_parameters(point), list(range(circuit.num_qubits)))))


def transpile_for(
    device: Any, circuit: QuantumCircuit, level: int, seed: int, layout: list[int] | None
) -> QuantumCircuit:
    try:
        manager = generate_preset_pass_manager(
            level, device, seed_transpiler=seed, initial_layout=layout
        )
        return manager.run(circuit)
    except TranspilerError as error:
        raise InputError(
            f"A circuit on {circuit.num_qubits} qubits does not fit {device.name} "
            f"({error.message}). Use fewer features, another backend.layout or another device."
        ) from None


def describe(device: Any, circuit: QuantumCircuit) -> dict[str, Any]:
    """`survival` is the chance that no gate or measurement fails, by the device's calibration."""
    operations = [
        (item.name, tuple(circuit.find_bit(qubit).index for qubit in item.qubits))
        for item in circuit.data
        if item.name != "barrier"
    ]
    errors = (getattr(device.target[name].get(on), "error", 0) or 0 for name, on in operations)
    return {
        "device": device.name,
        "layout": circuit.layout.initial_index_layout(filter_ancillas=True),
        "depth": circuit.depth(),
        "two_qubit_gates": sum(len(on) == 2 for _, on in operations),
        "duration": circuit.estimate_duration(device.target),
        "survival": math.prod(1 - error for error in errors),
    }
