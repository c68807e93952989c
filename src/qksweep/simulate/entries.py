"""From angles to the gates' matrix entries and back, on eight rows at once.

Training does this at every step, and on a few qubits it would outweigh the states themselves.
"""

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from qksweep.simulate.lanes import LANES, aligned, load, plus_times, read, same, store, times, write
from qksweep.simulate.waves import EntryTable


class Entries:
    """An `EntryTable` in the layout of `lanes`, with its derivative."""

    def __init__(self, table: EntryTable) -> None:
        self._frequencies, self._coefficients = table.factors
        self._transposed = [factor.T.tocsr() for factor in table.factors]

    def waves(self, angles: np.ndarray) -> np.ndarray:
        """exp(i ω·θ), by the half-angle's tangent: NumPy vectorises tan, but not sin and cos."""
        tangents = np.tan(self._frequencies @ (angles / 2))
        waves = aligned((angles.shape[1] // LANES, len(tangents), 2, LANES), float)
        _from_tangents(tangents, waves)
        return waves

    def tables(self, waves: np.ndarray) -> np.ndarray:
        return _times(self._coefficients, waves)

    def pull_back(self, waves: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """∂L/∂θ of shape (angles, rows), where dL = Re Σ `slopes` · d(entries)."""
        frequencies, coefficients = self._transposed
        by_phase = np.empty((waves.shape[1], len(waves) * LANES))
        _turn(waves, _times(coefficients, slopes), by_phase)
        by_angle: np.ndarray = frequencies @ by_phase
        return by_angle


def _times(matrix: csr_array, values: np.ndarray) -> np.ndarray:
    result = aligned((len(values), matrix.shape[0], 2, LANES), float)
    _sparse_product(matrix.indptr, matrix.indices, matrix.data, values, result)
    return result


@njit(cache=True, nogil=True)
def _from_tangents(tangents: np.ndarray, waves: np.ndarray) -> None:
    one, two = same(waves, 1.0, 2.0)
    for block in range(len(waves)):
        own = waves[block]
        for wave in range(len(own)):
            tangent = read(tangents, wave * len(waves) + block)
            scale = two / (one + tangent * tangent)
            store(own, wave, (scale - one, scale * tangent))


@njit(cache=True, nogil=True)
def _sparse_product(
    starts: np.ndarray, columns: np.ndarray, data: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    for block in range(len(values)):
        source, target = values[block], out[block]
        for row in range(len(target)):
            total = same(out, 0.0, 0.0)
            for k in range(starts[row], starts[row + 1]):
                factor = same(out, data[k].real, data[k].imag)
                total = plus_times(total, factor, load(source, columns[k]))
            store(target, row, total)


@njit(cache=True, nogil=True)
def _turn(waves: np.ndarray, slopes: np.ndarray, out: np.ndarray) -> None:
    """Re(slope · i · wave): how the loss changes with the wave's phase."""
    for block in range(len(waves)):
        own, own_slopes = waves[block], slopes[block]
        for wave in range(len(own)):
            _, imag = times(load(own, wave), load(own_slopes, wave))
            write(out, wave * len(waves) + block, -imag)
