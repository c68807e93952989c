"""The gradient, by a circuit's weights, of any loss of its fidelity kernel.

With the states as the columns of Ψ = R + iI, the overlaps are S = Ψ†Ψ and K = |S|². If W = ∂L/∂K
is symmetric, the states' duals are Ψ (4 W ∘ S). Both products are taken in real form, as in
`overlaps`, which saves a quarter of the arithmetic.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from qksweep.resources import in_threads, threads
from qksweep.simulate import overlaps
from qksweep.simulate.adjoint import adjoint_bytes
from qksweep.simulate.lanes import LANES, aligned, blocks_for, read, store
from qksweep.simulate.weighted import TrainableCircuit

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # K -> (L, ∂L/∂K). It may overwrite K

CHUNK = 256  # amplitudes in one task
SLABS = 4  # the most tasks that the overlaps are divided into. It is fixed, so rounding is too


def fidelity_gradient(
    circuit: TrainableCircuit, X: np.ndarray, weights: np.ndarray, loss: Loss
) -> tuple[float, np.ndarray]:
    """The loss of the Gram matrix of `X`, and its gradient by the `weights`."""
    tape = circuit.adjoint.forward(circuit.rows(X, weights))
    products, K = _real_products(tape.states), np.empty((len(X), len(X)))
    overlaps.square(products, K, 0, 0, False)
    value, slope = loss(K)
    factors = aligned((3, *products.shape[1:]), float)
    _weigh(products, slope, factors)
    return value, circuit.adjoint.backward(tape, _duals(tape.states, factors))


def gradient_bytes(circuit: TrainableCircuit, rows: int) -> int:
    """The most that `fidelity_gradient` holds at once, if its loss keeps one matrix like K."""
    amplitudes, lanes = 2**circuit.unbound.qubits, blocks_for(rows) * LANES
    packed = 6 * min(amplitudes, overlaps.CHUNK) * lanes * threads()
    matrices = max(7, 1 + 2 * _slabs(amplitudes) + 2 * min(threads(), _slabs(amplitudes)))
    return adjoint_bytes(circuit.unbound, rows) + 8 * (packed + matrices * lanes**2)


def _slabs(amplitudes: int) -> int:
    return min(SLABS, max(1, amplitudes // CHUNK))


def _real_products(states: np.ndarray) -> np.ndarray:
    """RᵀI and (R + I)ᵀ(R + I)."""
    amplitudes = states.shape[1]
    length = amplitudes // _slabs(amplitudes)
    starts = range(0, amplitudes, length)
    total, *rest = in_threads(lambda at: overlaps.blas_products(states, None, at, length), starts)
    for part in rest:
        total += part
    return total


@njit(cache=True, nogil=True)
def _weigh(products: np.ndarray, W: np.ndarray, out: np.ndarray) -> None:
    """Write Q - P, P + Q and P, where P + iQ = 4 W ∘ S. The rows that pad a block get 0."""
    mixed, square, rows = products[0], products[1], len(W)
    out[:, rows:] = 0
    out[:, :, rows:] = 0
    for i in range(rows):
        for j in range(rows):
            P = 4 * W[i, j] * (square[i, j] - (mixed[i, j] + mixed[j, i]))
            Q = 4 * W[i, j] * (mixed[i, j] - mixed[j, i])
            out[0, i, j], out[1, i, j], out[2, i, j] = Q - P, P + Q, P


def _duals(states: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Ψ (P + iQ), from the three products R (Q - P), I (P + Q) and (R + I) P."""
    duals, length = aligned(states.shape, float), min(CHUNK, states.shape[1])

    def multiply(first: int) -> None:
        packed, products = aligned((2, 3, length, len(states) * LANES), float)
        overlaps.pack(states, first, 1, packed)
        np.matmul(packed, factors, out=products)
        _unpack(products, first, duals)

    list(in_threads(multiply, range(0, states.shape[1], length)))
    return duals


@njit(cache=True, nogil=True)
def _unpack(products: np.ndarray, first: int, duals: np.ndarray) -> None:
    of_real, of_imag, of_both = products[0], products[1], products[2]
    for block in range(len(duals)):
        dual = duals[block]
        for k in range(len(of_both)):
            at = k * len(duals) + block
            both = read(of_both, at)
            store(dual, first + k, (both - read(of_imag, at), both + read(of_real, at)))
