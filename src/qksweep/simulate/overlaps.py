"""Fidelities between blocks of states.

With states R + iI, the Hermitian product is taken in real form, which saves a quarter of the
arithmetic: if A = RᵀI and S = (R + I)ᵀ(R + I), its real part is S - A - Aᵀ and its imaginary
part is A - Aᵀ. Between two different sets, three real products likewise replace four.

The work is cut into tiles of rows and slabs of amplitudes. The cut depends on the shapes alone and
slabs are added in order, so any number of threads gives the same bits.
"""

from itertools import product
from threading import Semaphore
from typing import Any

import numpy as np
from numba import njit

from qksweep.resources import in_threads, threads
from qksweep.simulate import overlap_loops
from qksweep.simulate.lanes import LANES, aligned, load, write
from qksweep.simulate.progress import progress_bar

CHUNK = 2048  # amplitudes in one BLAS call
FEW_ROWS, CACHED_CHUNK = 160, 256  # few rows give BLAS little to do, so they must stay in cache
THIN_ROWS = 48  # on either side give it too little to do for what it copies
STRIP = 64  # amplitudes of one block that are packed in one go
SHORT, SHORT_TILE = 256, 128  # with so few amplitudes, the cost is to write a tile of the result
# The rows of a tile. Larger ones read less memory, and smaller ones give more threads a task.
LOOP_TILES, BLAS_TILES = (256, 128), (1024, 512)
LOOP_TASKS, BLAS_TASKS = 64, 16  # with fewer, a smaller tile is tried. That costs BLAS more
MOST_TASKS = 256
LEAST_SLAB = 1024  # amplitudes, beside which adding up the slabs costs little
LEAST_TASK = 2**22  # pairs of rows times amplitudes, beside which handing it out costs little


def workspace_bytes(amplitudes: int, rows: int) -> int:
    """The most that one thread holds at once."""
    tile = min(rows + LANES, max(BLAS_TILES))
    return _task_bytes(amplitudes, tile, by_blas=True)


def write_fidelities(
    left: np.ndarray, right: np.ndarray | None, out: np.ndarray, spare: int | None = None
) -> None:
    """Fill `out` with |<l|r>|². Without `right`, it is the Gram matrix of `left`.

    The `spare` bytes limit how many threads work beside the first.
    """
    amplitudes, mirror = left.shape[1], right is None
    by_blas = _suits_blas(left, min(out.shape))
    size, slab = _cut(out.shape, mirror, amplitudes, by_blas)
    tiles, starts = _tiles(out.shape, mirror, size), range(0, amplitudes, slab)
    each = _task_bytes(amplitudes, min(size, max(out.shape) + LANES), by_blas)
    room = Semaphore(threads() if spare is None else 1 + spare // each)

    def sums(i: int, j: int, start: int) -> np.ndarray:
        rows = left[i // LANES : (i + size) // LANES]
        columns = (left if right is None else right)[j // LANES : (j + size) // LANES]
        products = blas_products if by_blas else _loop_products
        with room:
            return products(rows, None if mirror and i == j else columns, start, slab)

    if slab == amplitudes:
        small = out.size * amplitudes < 2**22
        list(in_threads(lambda tile: square(sums(*tile, 0), out, *tile, mirror), tiles, small))
        return
    tasks = [(i, j, start) for i, j in tiles for start in starts]
    total: Any = 0
    with progress_bar(len(tasks), "overlaps") as progress:
        parts = in_threads(lambda task: sums(*task), tasks)
        for (i, j, start), part in zip(tasks, parts, strict=True):
            total += part
            if start == starts[-1]:
                square(total, out, i, j, mirror)
                total = 0
            progress.update()


def _suits_blas(states: np.ndarray, fewest_rows: int) -> bool:
    """Our own loop matches BLAS's peak only where eight lanes fill the CPU's widest register."""
    if states.shape[1] <= SHORT:
        return True
    at_peak = overlap_loops.WIDE and states.dtype == np.float64
    return fewest_rows > THIN_ROWS and not at_peak


def _cut(shape: tuple[int, ...], mirror: bool, amplitudes: int, by_blas: bool) -> tuple[int, int]:
    """The rows in a tile, and the amplitudes in a slab."""
    if amplitudes <= SHORT:
        return SHORT_TILE, amplitudes
    sizes, enough = (BLAS_TILES, BLAS_TASKS) if by_blas else (LOOP_TILES, LOOP_TASKS)
    for size in sizes:
        tiles, pairs = len(_tiles(shape, mirror, size)), min(size, shape[0]) * min(size, shape[1])
        slab, least = amplitudes, max(LEAST_SLAB, LEAST_TASK // max(pairs, 1))
        while slab >= 2 * least and tiles * (amplitudes // slab) < MOST_TASKS:
            slab //= 2
        if tiles * (amplitudes // slab) >= enough:
            break
    return size, slab


def _tiles(shape: tuple[int, ...], mirror: bool, size: int) -> list[tuple[int, int]]:
    corners = product(range(0, shape[0], size), range(0, shape[1], size))
    return [(i, j) for i, j in corners if i <= j or not mirror]


def _task_bytes(amplitudes: int, tile: int, by_blas: bool) -> int:
    packed = 6 * tile * min(amplitudes, CHUNK) if by_blas else tile * overlap_loops.CHUNK
    return 8 * (packed + 10 * tile * tile)


def _loop_products(a: np.ndarray, b: np.ndarray | None, start: int, length: int) -> np.ndarray:
    columns = a if b is None else b
    sums = aligned((3, len(a) * LANES, len(columns) * LANES), a.dtype)
    sums[:] = 0
    overlap_loops.add_products(a, columns, start, length, b is None, sums)
    return sums.astype(float, copy=False)


def blas_products(a: np.ndarray, b: np.ndarray | None, start: int, length: int) -> np.ndarray:
    rows = LANES * (len(a) + (0 if b is None else len(b)))
    chunk = min(length, CHUNK if rows > FEW_ROWS else CACHED_CHUNK)
    p = aligned((3, chunk, len(a) * LANES), a.dtype)
    q = p if b is None else aligned((3, chunk, len(b) * LANES), a.dtype)
    pairs = [(0, 1), (2, 2)] if b is None else [(0, 0), (1, 1), (2, 2)]
    part = np.empty((len(pairs), p.shape[2], q.shape[2]), a.dtype)
    for first in range(start, start + length, chunk):
        pack(a, first, 1, p)
        if b is not None:
            pack(b, first, -1, q)
        for (i, j), result in zip(pairs, part, strict=True):
            np.matmul(p[i].T, q[j], out=result)
        if first == start:
            total = part.astype(float, copy=length > chunk)
        else:
            total += part
    return total


@njit(cache=True, nogil=True)
def pack(states: np.ndarray, first: int, sign: int, out: np.ndarray) -> None:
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
def square(products: np.ndarray, out: np.ndarray, top: int, left: int, mirror: bool) -> None:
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
    if mirror:  # on the diagonal, this copies the lower triangle over the upper
        for j in range(columns):
            for i in range(rows):
                out[left + j, top + i] = tile[i, j]
