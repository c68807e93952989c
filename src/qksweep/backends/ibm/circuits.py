"""The two circuits that are measured, and what they look like on a device."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from qiskit.circuit import (
    ClassicalRegister,
    ControlledGate,
    Gate,
    Instruction,
    ParameterVector,
    QuantumCircuit,
)
from qiskit.circuit.library import PauliEvolutionGate, get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.transpiler import TranspilerError, generate_preset_pass_manager

from qksweep.content import digest
from qksweep.errors import InputError
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.evolutions import synthesis_is_reversible
from qksweep.simulate.expansion import expanded
from qksweep.simulate.operations import IDLE, alone, renamed

REGISTER = "meas"

_QISKITS_NAMES = {*get_standard_gate_name_mapping(), "barrier", "permutation", "unitary"}


def as_measured(circuit: QuantumCircuit) -> QuantumCircuit:
    """The map that a device measures, in standard gates and with the same parameters.

    An evolution whose terms do not commute becomes its Trotter steps. All else keeps its matrix.
    The result's `inverse()` undoes it exactly, unlike Qiskit's inverse of an evolution gate.
    """
    if _is_plain(circuit):
        return circuit
    return expanded(circuit, lambda operation: True, trotterise=True)


def key_as_measured(compiled: CompiledCircuit) -> str:
    """Two evolutions with one exponential may have different Trotter steps."""
    measured = as_measured(compiled.circuit)
    return compiled.key if measured is compiled.circuit else CompiledCircuit(measured).key


def _is_plain(circuit: QuantumCircuit) -> bool:
    return all(item.is_standard_gate() or isinstance(item.operation, IDLE) for item in circuit.data)


def _for_sending(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit itself if Qiskit can bind and invert it, and otherwise `as_measured`.

    The map is the same either way. But expanding reorders the gates of an inverse, which changes
    the fingerprint that paid counts are kept under.
    """
    if _is_plain(circuit):
        return circuit
    with suppress(Exception):  # Qiskit's gates fail in many ways, and `as_measured` explains them
        if all(_can_stay(item.operation) for item in circuit.data if not item.is_standard_gate()):
            values = ParameterVector("v", circuit.num_parameters)
            trial = renamed(circuit, circuit.parameters, values)
            fingerprint(trial.compose(trial.inverse()))
            return circuit
    return as_measured(circuit)


def _can_stay(operation: Any) -> bool:
    """False where the inverse would not undo it, or the fingerprint would see only its name."""
    if isinstance(operation, IDLE):
        return True
    if isinstance(operation, PauliEvolutionGate):
        return synthesis_is_reversible(operation)
    if getattr(operation, "definition", None) is None:
        return False
    if type(operation) in (Gate, Instruction) and operation.name in _QISKITS_NAMES:
        return False  # a user's own gate, which the transpiler would take for Qiskit's
    inside = list(operation.definition.data)
    if isinstance(operation, ControlledGate):  # its inverse is built anew from the base gate
        inside += alone(operation.base_gate).data
    return all(_can_stay(item.operation) for item in inside if not item.is_standard_gate())


def in_sequence(
    first: QuantumCircuit, second: QuantumCircuit, measured: list[int], undo: bool = False
) -> QuantumCircuit:
    """`first`, then `second` or its inverse. Column i of the values binds parameter `v[i]`.

    Measuring before transpiling ties each bit to a logical qubit, wherever the layout puts it.
    """
    first, second = _for_sending(first), _for_sending(second)
    values = ParameterVector("v", first.num_parameters + second.num_parameters)
    circuit = QuantumCircuit(first.num_qubits)
    circuit.compose(renamed(first, first.parameters, values[: first.num_parameters]), inplace=True)
    bound = renamed(second, second.parameters, values[first.num_parameters :])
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
    bound = circuit.assign_parameters(point)
    return digest(list(gates(bound, list(range(circuit.num_qubits)))))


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
    try:
        duration = circuit.estimate_duration(device.target)
    except QiskitError:
        raise InputError(
            f"{device.name} does not say how long its operations take, so its time cannot be "
            "estimated. Use another backend.device."
        ) from None
    calibrations = [device.target[name].get(on) for name, on in operations]
    errors = [each.error for each in calibrations if each is not None and each.error]
    return {
        "device": device.name,
        "layout": circuit.layout.initial_index_layout(filter_ancillas=True),
        "depth": circuit.depth(),
        "two_qubit_gates": sum(len(on) == 2 for _, on in operations),
        "duration": duration,
        "survival": math.prod(1 - error for error in errors),
    }
