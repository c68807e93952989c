"""The two circuits of the benchmark. Their inputs are already multiplied by `scale`."""

from itertools import combinations
from math import pi

from qiskit.circuit import ParameterVector, QuantumCircuit

import qksweep


def iqp(features: int, reps: int = 1) -> QuantumCircuit:
    """H and RZ(xᵢ) on each qubit in every repeat, and RZZ(xᵢxⱼ) on all pairs in the first.

    The paper describes pair terms in every repeat, but its published scores are this circuit's.
    """
    circuit, x = QuantumCircuit(features), ParameterVector("x", features)
    for repeat in range(reps):
        for qubit in range(features):
            circuit.h(qubit)
            circuit.rz(x[qubit], qubit)
        if repeat == 0:
            for i, j in combinations(range(features), 2):
                circuit.rzz(x[i] * x[j], i, j)
    return circuit


@qksweep.declare(side="classical")  # no gate joins two qubits
def separable(features: int, reps: int = 1) -> QuantumCircuit:
    """RX(-π/4) and RY(-xᵢ) on each qubit, in every layer."""
    circuit, x = QuantumCircuit(features), ParameterVector("x", features)
    for _ in range(reps):
        for qubit in range(features):
            circuit.rx(-pi / 4, qubit)
            circuit.ry(-x[qubit], qubit)
    return circuit
