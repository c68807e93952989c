"""Gate matrices as functions of their angles: M(θ) = Σₖ exp(i ωₖ·θ) Cₖ.

Every rotation has this form and products keep it. Whether a fused gate is diagonal, or moves only
two amplitudes, can then be read from the Cₖ, and holds for all angles.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

Frequency = tuple[tuple[int, float], ...]  # (angle number, weight) pairs; () is a constant
Entry = tuple[tuple[Frequency, complex], ...]  # one matrix entry, as a sum of waves

ROUNDING = 1e-15


def add(a: Frequency, b: Frequency, sign: int = 1) -> Frequency:
    weights = dict(a)
    for angle, weight in b:
        weights[angle] = weights.get(angle, 0.0) + sign * weight
    return tuple(sorted(item for item in weights.items() if item[1]))


@dataclass(frozen=True, eq=False)
class WaveMatrix:
    """Compared by identity: the caches below return one object for a repeated gate."""

    terms: dict[Frequency, np.ndarray]

    @classmethod
    def sum_of(cls, terms: Iterable[tuple[Frequency, np.ndarray]]) -> "WaveMatrix":
        total: dict[Frequency, np.ndarray] = {}
        for frequency, matrix in terms:
            total[frequency] = total.get(frequency, 0j) + matrix
        for matrix in total.values():
            matrix[np.abs(matrix) < ROUNDING] = 0
        return cls({frequency: matrix for frequency, matrix in total.items() if matrix.any()})

    @cached_property
    def pattern(self) -> np.ndarray:
        """Where the matrix can be non-zero."""
        return np.any([matrix != 0 for matrix in self.terms.values()], axis=0)

    @cached_property
    def is_diagonal(self) -> bool:
        # A diagonal entry of a unitary has modulus 1, so it is one wave but for rounding.
        size = len(self.pattern)
        return self.pattern.sum() == size and all(len(self.entry(i, i)) == 1 for i in range(size))

    def entry(self, row: int, column: int) -> Entry:
        terms = self.terms.items()
        return tuple((f, complex(m[row, column])) for f, m in terms if m[row, column])

    def leaves_alone(self, state: int) -> bool:
        waves = self.entry(state, state)
        return (
            self.pattern[state].sum() == 1
            and len(waves) == 1
            and waves[0][0] == ()
            and abs(waves[0][1] - 1) < ROUNDING
        )


@lru_cache(4096)
def product(later: WaveMatrix, earlier: WaveMatrix) -> WaveMatrix:
    return WaveMatrix.sum_of(
        (add(f, g), a @ b) for f, a in later.terms.items() for g, b in earlier.terms.items()
    )


@lru_cache(4096)
def on_pair(matrix: WaveMatrix, places: tuple[int, ...]) -> WaveMatrix:
    """The 4 x 4 matrix that applies `matrix` to these places of a pair. Place 0 is the low bit."""
    eye, swap = np.eye(2), [0, 2, 1, 3]
    widen = {
        (0,): lambda m: np.kron(eye, m),
        (1,): lambda m: np.kron(m, eye),
        (0, 1): lambda m: m,
        (1, 0): lambda m: m[swap][:, swap],
    }[places]
    return WaveMatrix({frequency: widen(m) for frequency, m in matrix.terms.items()})


@lru_cache(4096)
def without_global_phase(matrix: WaveMatrix) -> WaveMatrix:
    """If the gate only rotates the phase of |0...0>, make it leave that state alone."""
    corner = matrix.entry(0, 0)
    if matrix.pattern[0].sum() != 1 or len(corner) != 1:
        return matrix
    shift, factor = corner[0]
    return WaveMatrix({add(f, shift, -1): m / factor for f, m in matrix.terms.items()})


class EntryTable:
    """The distinct matrix entries of a program, evaluated together for all rows."""

    def __init__(self, angles: int) -> None:
        self._angles = angles
        self._numbers: dict[Entry, int] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def number(self, entry: Entry) -> int:
        return self._numbers.setdefault(entry, len(self._numbers))

    def numbers(self, matrix: WaveMatrix, states: Iterable[int]) -> list[int]:
        """The entries among `states`, row by row."""
        states = list(states)
        return [self.number(matrix.entry(i, j)) for i in states for j in states]

    def __call__(self, angles: np.ndarray) -> np.ndarray:
        """Values of shape (entries, rows). Number every entry before the first call."""
        weights, coefficients = self.factors
        values: np.ndarray = coefficients @ np.exp(1j * (weights @ angles))
        return values

    @cached_property
    def factors(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The frequencies ω, as (waves, angles), and the coefficients, as (entries, waves)."""
        waves: dict[Frequency, int] = {}
        entries = [
            [(waves.setdefault(frequency, len(waves)), factor) for frequency, factor in entry]
            for entry in self._numbers
        ]
        return _sparse(list(waves), self._angles, float), _sparse(entries, len(waves), complex)


def _sparse(rows: list, width: int, dtype: type) -> sparse.csr_array:
    values: np.ndarray = np.array([value for row in rows for _, value in row], dtype)
    columns = np.array([column for row in rows for column, _ in row], int)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((values, columns, starts), shape=(len(rows), width))
