"""What is read out of states: single-qubit expectation values, and class probabilities."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from qksweep.simulate.adjoint import Adjoint
from qksweep.simulate.compiled import CompiledCircuit
from qksweep.simulate.lanes import LANES, aligned, from_lanes


def bloch_from_sums(sums: np.ndarray) -> np.ndarray:
    """<X>, <Y> and <Z> of shape (rows, qubits, 3), from each qubit's Σ a₀* a₁ and Σ |a₁|²."""
    values = from_lanes(sums).astype(complex)
    coherence, excited = values[:, 0::2], values[:, 1::2].real
    return np.stack([2 * coherence.real, 2 * coherence.imag, 1 - 2 * excited], axis=2)


class ReadOut:
    """The probability that the `measured` qubits have odd parity, for fixed rows and any weights.

    The rows are encoded once, so each evaluation pays for the ansatz alone.
    """

    def __init__(
        self, encoding: CompiledCircuit, ansatz: CompiledCircuit, measured: list[int], X: np.ndarray
    ) -> None:
        self.encoding, self.ansatz, self.measured, self.X = encoding, ansatz, measured, X

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """Shape (len(weights), rows)."""
        evolved = self.ansatz.program.evolve(self._encoded, weights)
        return np.array([self._probabilities(states) for states in evolved])

    def differentiate(
        self, weights: np.ndarray, slope_of: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities p at `weights`, and the gradient of a loss with ∂L/∂p = slope_of(p)."""
        rows = np.tile(weights, (len(self.X), 1))
        tape = self._adjoint.forward(rows, self._encoded)
        p = self._probabilities(tape.states)
        slopes = np.zeros((len(tape.states), 1, 1, LANES))
        slopes.flat[: len(p)] = 2 * slope_of(p)
        duals = aligned(tape.states.shape, float)
        np.multiply(tape.states, slopes, out=duals)
        duals *= self._odd[:, None, None]
        return p, self._adjoint.backward(tape, duals)

    def _probabilities(self, states: np.ndarray) -> np.ndarray:
        odd: np.ndarray = np.einsum("bapl,bapl,a->bl", states, states, self._odd)
        return odd.ravel()[: len(self.X)]

    @cached_property
    def _adjoint(self) -> Adjoint:
        return Adjoint(self.ansatz, range(self.ansatz.inputs), from_zero=False)

    @cached_property
    def _encoded(self) -> np.ndarray:
        return self.encoding.program.states(self.X)

    @cached_property
    def _odd(self) -> np.ndarray:
        outcomes = np.arange(2**self.encoding.qubits)
        return np.sum([outcomes >> qubit & 1 for qubit in self.measured], axis=0) % 2.0
