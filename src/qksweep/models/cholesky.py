"""A Cholesky factor that follows its matrix as rows come and go, at size² operations for each.

The matrix is RᵀR, where R is the upper triangle of `R[:size, :size]`. Indices are unsigned in the
inner loops, because Numba's test for a negative index would stop them from vectorising.
"""

import numpy as np
from numba import njit, uintp

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


@_compiled
def solve_lower(R: np.ndarray, size: int, x: np.ndarray) -> None:
    """Replace x by R⁻ᵀx."""
    for k in range(size):
        value = x[k] / R[k, k]
        x[k] = value
        for t in range(uintp(k + 1), uintp(size)):
            x[t] -= value * R[k, t]


@_compiled
def solve_upper(R: np.ndarray, size: int, x: np.ndarray) -> None:
    """Replace x by R⁻¹x."""
    for k in range(size - 1, -1, -1):
        known = 0.0
        for t in range(uintp(k + 1), uintp(size)):
            known += R[k, t] * x[t]
        x[k] = (x[k] - known) / R[k, k]


@_compiled
def append(R: np.ndarray, size: int, column: np.ndarray, least: float, solved: np.ndarray) -> bool:
    """Add `column[: size + 1]` as the last row and column. Fails if its pivot is under `least`.

    Each row of `solved` holds R⁻ᵀx for some x, followed by the new entry of x. It is brought up to
    date.
    """
    solve_lower(R, size, column)
    pivot = column[size]
    for k in range(size):
        R[k, size] = column[k]
        pivot -= column[k] * column[k]
    if pivot < least:
        return False
    R[size, size] = np.sqrt(pivot)
    for row in range(len(solved)):
        known = 0.0
        for k in range(size):
            known += column[k] * solved[row, k]
        solved[row, size] = (solved[row, size] - known) / R[size, size]
    return True


@_compiled
def remove(R: np.ndarray, size: int, gone: int, solved: np.ndarray) -> None:
    """Drop the matrix's row and column `gone`, by Givens rotations. `solved` is kept up to date."""
    one = uintp(1)
    for k in range(size):
        for t in range(uintp(max(gone, k - 1)), uintp(size - 1)):
            R[k, t] = R[k, t + one]
    for k in range(gone, size - 1):
        length = np.sqrt(R[k, k] ** 2 + R[k + 1, k] ** 2)
        cos, sin = R[k, k] / length, R[k + 1, k] / length
        for t in range(uintp(k), uintp(size - 1)):
            a, b = R[k, t], R[k + 1, t]
            R[k, t], R[k + 1, t] = cos * a + sin * b, cos * b - sin * a
        for row in range(len(solved)):
            a, b = solved[row, k], solved[row, k + 1]
            solved[row, k], solved[row, k + 1] = cos * a + sin * b, cos * b - sin * a
