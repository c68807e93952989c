"""From a device's shares of all-zero outcomes to kernel entries.

Depolarising noise turns K into λK + (1 - λ)/2ⁿ. As K(x, x) is 1, the measured diagonal shows the
contrast λ.
"""

import numpy as np

from qksweep.errors import InputError

MIN_CONTRAST = 0.02


def contrast_of(diagonal: float, qubits: int) -> float:
    """λ, from the mean of the measured K(x, x)."""
    floor = 0.5**qubits
    contrast = (diagonal - floor) / (1 - floor)
    if contrast < MIN_CONTRAST:
        raise InputError(
            f"K(x, x) came out at {diagonal:.3f}, the level of pure noise, so nothing can be "
            "corrected. Use fewer features, map.reps=1 or map.entanglement=linear."
        )
    return contrast


def corrected(
    K: np.ndarray, Y: np.ndarray, X: np.ndarray, contrast: float, qubits: int
) -> np.ndarray:
    """The entries of rows `Y` against `X`, with the contrast restored. Equal rows count as 1."""
    floor = 0.5**qubits
    restored = ((K - floor) / contrast + floor).clip(0, 1)
    return np.where(_equal_rows(Y, X), 1.0, restored)


def rounded(X: np.ndarray) -> np.ndarray:
    """So that the last bits of any machine's preprocessing do not tell two rows apart."""
    return X.round(9) + 0.0


def _equal_rows(Y: np.ndarray, X: np.ndarray) -> np.ndarray:
    kinds = np.unique(rounded(np.vstack([Y, X])), axis=0, return_inverse=True)[1].ravel()
    equal: np.ndarray = kinds[: len(Y), None] == kinds[len(Y) :]
    return equal
