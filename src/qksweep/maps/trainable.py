"""The built-in feature maps that have weights. `weights` is the name that these are given."""

import math
from itertools import pairwise
from typing import Annotated

from annotated_types import Len
from pydantic import BeforeValidator
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit

from qksweep.errors import InputError
from qksweep.maps.circuits import Count
from qksweep.maps.weights import with_weights


def _only(name: object) -> object:
    """A sweep may share a list of one name between this map and a user's."""
    return name[0] if isinstance(name, list) and len(name) == 1 else name


Name = Annotated[str, Len(1), BeforeValidator(_only)]


def reuploading(
    features: int, qubits: Count = 4, reps: Count = 2, weights: Name = "w"
) -> QuantumCircuit:
    """Layers of RY(a), RZ(b) and RX(c·x) on each qubit, with a chain of CZ between layers.

    Every a, b and c is a weight of its own. The qubits take the features in turn, and a repetition
    has as many layers as it takes to reach them all. No weight comes after the last feature, since
    gates there cancel in a fidelity.
    """
    if min(qubits, reps) < 1:
        raise InputError(f"qubits and reps must be at least 1, not {qubits} and {reps}.")
    layers = reps * math.ceil(features / qubits)
    x = _features(features, weights)
    w = iter(ParameterVector(weights, 3 * layers * qubits))
    circuit = QuantumCircuit(qubits, name="reuploading")
    for layer in range(layers):
        if layer:
            for pair in pairwise(range(qubits)):
                circuit.cz(*pair)
        for qubit in range(qubits):
            circuit.ry(next(w), qubit)
            circuit.rz(next(w), qubit)
            circuit.rx(next(w) * x[(layer * qubits + qubit) % features], qubit)
    return with_weights(circuit, weights)


def covariant(
    features: int, edges: list[list[int]] | None = None, weights: Name = "w"
) -> QuantumCircuit:
    """Glick et al. (arXiv:2105.03406), with two features a qubit and one weight θ.

    RY(θ) on every qubit and CZ on the `edges`, by default a chain, make the fiducial state. Then
    qubit i gets RZ(-2x₂ᵢ₊₁) and RX(-2x₂ᵢ).
    """
    qubits = math.ceil(features / 2)
    x = _features(features, weights)
    if edges is None:
        edges = [[qubit, qubit + 1] for qubit in range(qubits - 1)]
    _check_edges(edges, qubits)
    circuit = QuantumCircuit(qubits, name="covariant")
    circuit.ry(Parameter(weights), range(qubits))
    for edge in edges:
        circuit.cz(*edge)
    for qubit in range(qubits):
        if 2 * qubit + 1 < features:
            circuit.rz(-2 * x[2 * qubit + 1], qubit)
        circuit.rx(-2 * x[2 * qubit], qubit)
    return with_weights(circuit, weights)


def _features(count: int, weights: str) -> ParameterVector:
    if weights == "x":
        raise InputError("map.weights=x is the name of this map's features. Choose another.")
    return ParameterVector("x", count)


def _check_edges(edges: list[list[int]], qubits: int) -> None:
    """An edge that is listed twice would cancel itself."""
    seen = set()
    for edge in edges:
        ends = frozenset(edge)
        if len(edge) != 2 or len(ends & set(range(qubits))) != 2 or ends in seen:
            raise InputError(
                f"map.edges holds {list(edge)}. List each edge once, as two different qubits from "
                f"0 to {qubits - 1}: the map has one qubit for every two features."
            )
        seen.add(ends)
