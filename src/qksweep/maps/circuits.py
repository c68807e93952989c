"""The built-in feature maps. Each takes inputs that are already multiplied by `scale`."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.circuit.library import pauli_feature_map

from qksweep.errors import InputError
from qksweep.spec.declaration import declare

Count = Annotated[int, Interval(ge=1, le=1000)]
Entanglement = Literal["full", "linear", "reverse_linear", "circular", "pairwise", "sca"]

MAX_FULLY_ENTANGLED = 64


def zz(features: int, reps: Count = 2, entanglement: Entanglement = "full") -> QuantumCircuit:
    """Qiskit's `zz_feature_map`: phases 2xᵢ, and 2(π - xᵢ)(π - xⱼ) on pairs."""
    return _pauli_map(features, reps, entanglement, "ZZ")


def pauli(features: int, reps: Count = 2, entanglement: Entanglement = "full") -> QuantumCircuit:
    """As `zz`, with the pair terms in the X basis."""
    return _pauli_map(features, reps, entanglement, "XX")


def iqp(features: int, reps: Count = 2, entanglement: Entanglement = "full") -> QuantumCircuit:
    """As `zz`, with the phase 2xᵢxⱼ on pairs."""
    return _pauli_map(features, reps, entanglement, "ZZ", lambda x: reduce(operator.mul, x))


def _pauli_map(
    features: int, reps: int, entanglement: str, pair: str, phase: Callable | None = None
) -> QuantumCircuit:
    if entanglement == "full" and features > MAX_FULLY_ENTANGLED:
        raise InputError(
            f"{features} fully entangled qubits are past the limit of {MAX_FULLY_ENTANGLED}. Use "
            "fewer features, or map.entanglement=linear with backend=mps."
        )
    terms = ["Z", pair][:features]  # one qubit has no pairs
    return pauli_feature_map(features, reps, entanglement, paulis=terms, data_map_func=phase)


def custom(features: int, reps: Count = 2) -> QuantumCircuit:
    """Per repetition: H and RZ(2xᵢ) on each qubit, then CZ along a chain."""
    layer = product(features)
    for qubit in range(features - 1):
        layer.cz(qubit, qubit + 1)
    circuit = QuantumCircuit(features)
    for _ in range(reps):
        circuit.compose(layer, inplace=True)
    return circuit


@declare(side="classical")
def product(features: int) -> QuantumCircuit:
    """H and RZ(2xᵢ) on each qubit, so K = ∏ cos²(xᵢ - yᵢ): the control with no entanglement."""
    circuit = QuantumCircuit(features)
    for qubit, x in enumerate(ParameterVector("x", features)):
        circuit.h(qubit)
        circuit.rz(2 * x, qubit)
    return circuit


def heisenberg(features: int, steps: Count = 40, seed: int = 42) -> QuantumCircuit:
    """Trotter steps of exp(-i Σ xⱼ (XX + YY + ZZ)ⱼ,ⱼ₊₁) on a Haar-random product state.

    It has one qubit more than features. A qubit's start state depends on `seed` and on its place
    in the chain, not on the chain's length.
    """
    circuit = QuantumCircuit(features + 1, metadata={"control_gain": 2 / steps})
    for qubit, (height, turn) in enumerate(np.random.default_rng(seed).random((features + 1, 2))):
        circuit.u(np.arccos(1 - 2 * height), 2 * np.pi * turn, 0, qubit)
    angles = [2 * x / steps for x in ParameterVector("x", features)]
    for _ in range(steps):
        for qubit, angle in enumerate(angles):
            circuit.rxx(angle, qubit, qubit + 1)
            circuit.ryy(angle, qubit, qubit + 1)
            circuit.rzz(angle, qubit, qubit + 1)
    return circuit
