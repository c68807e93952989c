"""Aer's density-matrix method on a transpiled circuit, one binding at a time."""

import numpy as np
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel


class Aer:
    def __init__(self, device, **options):
        self.noise = NoiseModel.from_backend(device)
        self.simulator = AerSimulator(method="density_matrix", noise_model=self.noise, **options)

    def outcomes(self, circuit, bindings):
        """The chance of each read-out, with an axis for the bindings and one for each bit."""
        bare, measured = circuit.copy_empty_like(), {}
        for item in circuit.data:
            if item.name == "measure":
                bit, qubit = circuit.find_bit(item.clbits[0]), circuit.find_bit(item.qubits[0])
                measured[bit.index] = qubit.index
            elif item.name != "barrier":
                bare.append(item)
        qubits = [measured[bit] for bit in sorted(measured)]
        bare.save_probabilities(qubits)
        bound = [bare.assign_parameters(binding, strict=False) for binding in bindings]
        result = self.simulator.run(bound, shots=1).result()
        chances = [result.data(i)["probabilities"] for i in range(len(bound))]
        return np.array([self._read(each.reshape([2] * len(qubits)).T, qubits) for each in chances])

    def all_zeros(self, circuit, pairs):
        """For a compute-uncompute circuit, whose parameter v[i] takes column i of `pairs`."""
        bindings = [{p: pair[p.index] for p in circuit.parameters} for pair in pairs]
        return self.outcomes(circuit, bindings).reshape(len(pairs), -1)[:, 0]

    def _read(self, chances, qubits):
        """Aer applies read-out errors only to sampled shots, so its matrices are applied here."""
        for axis, qubit in enumerate(qubits):
            confusion = self.noise._local_readout_errors[(qubit,)].probabilities
            chances = np.moveaxis(np.tensordot(chances, confusion, (axis, 0)), -1, axis)
        return chances
