"""Fidelities between blocks of states, through BLAS.

With states R + iI, the Hermitian product is taken in real form, which saves a quarter of the
arithmetic: if A = RᵀI and S = (R + I)ᵀ(R + I), its real part is S - A - Aᵀ and its imaginary
part is A - Aᵀ. Between two different sets, three real products likewise replace four.
"""

from itertools import product
from typing import Any

import numpy as np
from numba import njit

from qksweep.resources import in_threads
from qksweep.simulate.lanes import LANES, aligned, load, write
from qksweep.simulate.progress import progress_bar

CHUNK = 2048  # amplitudes in one BLAS call
FEW_ROWS, CACHED_CHUNK = 160, 256  # few rows give BLAS little to do, so they must stay in cache
STRIP = 64  # amplitudes of one block that are packed in one go
SLABS = 8  # long states are also divided along their amplitudes, to occupy every thread
TILE_ROWS = 1024
SHORT_TILE_ROWS = 128  # for short states, writing the result is the cost, so tiles stay in cache


def workspace_bytes(amplitudes: int, rows: int) -> int:
    """The most that one thread holds at once."""
    tile = min(rows + LANES, TILE_ROWS)
    return 8 * (6 * tile * min(amplitudes, CHUNK) + 10 * tile * tile)


def write_fidelities(left: np.ndarray, right: np.ndarray | None, out: np.ndarray) -> None:
    """Fill `out` with |<l|r>|². Without `right`, it is the Gram matrix of `left`."""
    amplitudes = left.shape[1]
    size = SHORT_TILE_ROWS if amplitudes <= 256 else TILE_ROWS
    slab = max(amplitudes // SLABS, min(amplitudes // 2, CHUNK)) if amplitudes > 256 else amplitudes
    corners = product(range(0, out.shape[0], size), range(0, out.shape[1], size))
    tiles = [(i, j) for i, j in corners if right is not None or i <= j]

    def sums(i: int, j: int, start: int) -> np.ndarray:
        rows = left[i // LANES : (i + size) // LANES]
        columns = (left if right is None else right)[j // LANES : (j + size) // LANES]
        return _real_products(rows, None if right is None and i == j else columns, start, slab)

    def finish(i: int, j: int, products: np.ndarray) -> None:
        _square(products, out, i, j, right is None)

    if slab == amplitudes:
        list(in_threads(lambda tile: finish(*tile, sums(*tile, 0)), tiles))
        return
    starts = range(0, amplitudes, slab)
    with progress_bar(len(tiles) * len(starts), "overlaps") as progress:
        for i, j in tiles:
            total: Any = 0
            for part in in_threads(lambda task: sums(*task), product([i], [j], starts)):
                total += part
                progress.update()
            finish(i, j, total)


def _real_products(a: np.ndarray, b: np.ndarray | None, start: int, length: int) -> np.ndarray:
    rows = LANES * (len(a) + (0 if b is None else len(b)))
    chunk = min(length, CHUNK if rows > FEW_ROWS else CACHED_CHUNK)
    p = aligned((3, chunk, len(a) * LANES), a.dtype)
    q = p if b is None else aligned((3, chunk, len(b) * LANES), a.dtype)
    pairs = [(0, 1), (2, 2)] if b is None else [(0, 0), (1, 1), (2, 2)]
    part = np.empty((len(pairs), p.shape[2], q.shape[2]), a.dtype)
    for first in range(start, start + length, chunk):
        _pack(a, first, 1, p)
        if b is not None:
            _pack(b, first, -1, q)
        for (i, j), result in zip(pairs, part, strict=True):
            np.matmul(p[i].T, q[j], out=result)
        if first == start:
            total = part.astype(float, copy=length > chunk)
        else:
            total += part
    return total


@njit(cache=True, nogil=True)
def _pack(states: np.ndarray, first: int, sign: int, out: np.ndarray) -> None:
    """Write R, I and R ± I as (amplitudes, rows) matrices."""
    blocks, length = len(states), out.shape[1]
    for strip in range(0, length, STRIP):
        for block in range(blocks):
            state = states[block]
            for k in range(strip, min(strip + STRIP, length)):
                real, imag = load(state, first + k)
                write(out, k * blocks + block, real)
                write(out, (length + k) * blocks + block, imag)
                write(
                    out, (2 * length + k) * blocks + block, real + imag if sign > 0 else real - imag
                )


@njit(cache=True, nogil=True)
def _square(products: np.ndarray, out: np.ndarray, top: int, left: int, mirror: bool) -> None:
    tile = out[top : top + products.shape[1], left : left + products.shape[2]]
    rows, columns = tile.shape
    if len(products) == 2:
        A, S = products[0], products[1]
        for i in range(rows):
            for j in range(columns):
                tile[i, j] = (S[i, j] - (A[i, j] + A[j, i])) ** 2 + (A[i, j] - A[j, i]) ** 2
        return
    RR, II, M = products[0], products[1], products[2]
    for i in range(rows):
        for j in range(columns):
            tile[i, j] = (RR[i, j] + II[i, j]) ** 2 + (RR[i, j] - II[i, j] - M[i, j]) ** 2
    if mirror:
        for j in range(columns):
            for i in range(rows):
                out[left + j, top + i] = tile[i, j]
