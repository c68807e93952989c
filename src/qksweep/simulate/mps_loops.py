"""The inner loops of the matrix product state simulator, on eight rows at once (see `lanes`).

A site is a tensor (left bond, qubit, right bond), stored flat. The eight rows share their bond
dimensions, and each keeps its own account of what truncation has cost it.
"""

import numpy as np
from numba import njit

from qksweep.simulate.lanes import LANES, Lanes, conjugate, load, plus_times, same, store, times

ONE_SITE, RIGHTWARDS, LEFTWARDS = 0, 1, 2
NO_GATE = -1
NOISE = 1e-28  # a squared norm below this is rounding error, with no direction to keep


@njit(cache=True, nogil=True)
def evolve(
    sites: np.ndarray,
    table: np.ndarray,
    steps: np.ndarray,
    shares: np.ndarray,
    allowance: float,
    max_bond: int,
    work: np.ndarray,
    bonds: np.ndarray,
    errors: np.ndarray,
) -> int:
    """Run `steps` on |0...0>. Returns how many were done before a bond outgrew `max_bond`.

    A step is (kind, site, 16 entry numbers). It happens at the orthogonality centre, so the weight
    that it drops is exactly its error. Step i may spend `shares[i]` of what is left of `allowance`.
    """
    for site in range(len(sites)):
        store(sites[site], 0, same(table, 1.0, 0.0))
        store(sites[site], 1, same(table, 0.0, 0.0))
    pair, columns, basis, weights, spare = work[0], work[1], work[2], work[3], work[4]
    limits = np.empty(LANES)
    for number in range(len(steps)):
        kind, site, entries = steps[number, 0], steps[number, 1], steps[number, 2:]
        left, middle = bonds[site], bonds[site + 1]
        if kind == ONE_SITE:
            _apply(sites[site], left, middle, 2, table, entries, spare)
            continue
        right = bonds[site + 2]
        _multiply(pair, sites[site], middle, 1, sites[site + 1], 2 * left, middle, 2 * right)
        if entries[0] != NO_GATE:
            _apply(pair, left, right, 4, table, entries, spare)
        for lane in range(LANES):
            limits[lane] = ((allowance - errors[lane]) * shares[number]) ** 2
        if kind == RIGHTWARDS:
            _copy(columns, pair, 2 * right, 2 * left, 1, 2 * right)
            rank = _factor(columns, 2 * right, 2 * left, limits, basis, weights, spare, errors)
        else:
            rank = _factor(pair, 2 * left, 2 * right, limits, basis, weights, spare, errors)
        if rank > max_bond:
            return number
        first, second = (basis, weights) if kind == RIGHTWARDS else (weights, basis)
        _copy(sites[site], first, 2 * left, rank, 1, 2 * left)
        _copy(sites[site + 1], second, rank, 2 * right, 2 * right, 1)
        bonds[site + 1] = rank
    return len(steps)


@njit(nogil=True)
def _copy(out: np.ndarray, A: np.ndarray, m: int, n: int, down: int, across: int) -> None:
    for i in range(m):
        for j in range(n):
            store(out, i * n + j, load(A, i * down + j * across))


@njit(nogil=True)
def _multiply(
    out: np.ndarray, A: np.ndarray, down: int, across: int, B: np.ndarray, m: int, k: int, n: int
) -> None:
    """out (m x n) = A (m x k, with the given strides) times B (k x n), in 2 x 2 tiles."""
    for i in range(0, m, 2):
        i2 = min(i + 1, m - 1)
        for j in range(0, n, 2):
            j2 = min(j + 1, n - 1)
            c00 = c01 = c10 = c11 = same(out, 0.0, 0.0)
            for p in range(k):
                a0, a1 = load(A, i * down + p * across), load(A, i2 * down + p * across)
                b0, b1 = load(B, p * n + j), load(B, p * n + j2)
                c00, c01 = plus_times(c00, a0, b0), plus_times(c01, a0, b1)
                c10, c11 = plus_times(c10, a1, b0), plus_times(c11, a1, b1)
            store(out, i * n + j, c00)
            store(out, i * n + j2, c01)
            store(out, i2 * n + j, c10)
            store(out, i2 * n + j2, c11)


@njit(nogil=True)
def _apply(
    tensor: np.ndarray, left: int, right: int, size: int, table: np.ndarray, entries: np.ndarray,
    spare: np.ndarray,
) -> None:  # fmt: skip
    """Multiply the middle index of a (left, size, right) tensor by a gate."""
    gate, old = spare[:16], spare[16:]
    for i in range(size * size):
        store(gate, i, load(table, entries[i]))
    for a in range(left):
        part = tensor[a * size * right :]
        _copy(old, part, size, right, right, 1)
        _multiply(part, gate, size, 1, old, size, size, right)


@njit(forceinline=True)
def _inner(A: np.ndarray, a: int, B: np.ndarray, b: int, length: int) -> Lanes:
    total = same(A, 0.0, 0.0)
    for i in range(length):
        total = plus_times(total, conjugate(load(A, a + i)), load(B, b + i))
    return total


@njit(forceinline=True)
def _subtract(A: np.ndarray, a: int, factor: Lanes, B: np.ndarray, b: int, length: int) -> None:
    factor = times(factor, same(A, -1.0, 0.0))
    for i in range(length):
        store(A, a + i, plus_times(load(A, a + i), factor, load(B, b + i)))


@njit(nogil=True, error_model="numpy")
def _factor(
    vectors: np.ndarray, count: int, length: int, limits: np.ndarray, basis: np.ndarray,
    weights: np.ndarray, norms: np.ndarray, errors: np.ndarray,
) -> int:  # fmt: skip
    """Pivoted Gram-Schmidt: vectors[j] ≈ Σₖ weights[k, j] basis[k], to within `limits`.

    It needs slightly larger bonds than an SVD would, but is many times cheaper, takes the same
    path in every lane, and leaves the dropped part in `vectors`, where it is measured exactly.
    """
    rest = norms[count]
    rank = 0
    while True:
        total = same(norms, 0.0, 0.0)
        for j in range(count):
            norm = _inner(vectors, j * length, vectors, j * length, length)
            store(norms, j, norm)
            total = total[0] + norm[0], total[1]
        store(norms, count, total)
        worst = 0
        for lane in range(LANES):
            if rest[0, lane] / limits[lane] > rest[0, worst] / limits[worst]:
                worst = lane
        if rank == count or (rank and rest[0, worst] <= max(limits[worst], count * NOISE)):
            break
        pivot, new = 0, rank * length
        for j in range(count):
            if norms[j, 0, worst] > norms[pivot, 0, worst]:
                pivot = j
        for i in range(length):
            store(basis, new + i, load(vectors, pivot * length + i))
        for old in range(0, new, length):  # once more, or small vectors would not be orthogonal
            _subtract(basis, new, _inner(basis, old, basis, new, length), basis, old, length)
        store(norms, count, _inner(basis, new, basis, new, length))
        for lane in range(LANES):
            rest[0, lane] = 1 / np.sqrt(rest[0, lane]) if rest[0, lane] > NOISE else 0.0
            rest[1, lane] = 0.0
        for i in range(length):
            store(basis, new + i, times(load(basis, new + i), load(norms, count)))
        for j in range(count):
            weight = _inner(basis, new, vectors, j * length, length)
            store(weights, rank * count + j, weight)
            _subtract(vectors, j * length, weight, basis, new, length)
        rank += 1
    for lane in range(LANES):
        errors[lane] += np.sqrt(rest[0, lane])
    return rank


@njit(cache=True, nogil=True)
def contract(
    bra: np.ndarray, bra_bonds: np.ndarray, ket: np.ndarray, ket_bonds: np.ndarray,
    work: np.ndarray, densities: np.ndarray,
) -> None:  # fmt: skip
    """Leave the overlaps in `work[0, 0]`. `bra` is already conjugated.

    If `densities` is not empty, bra and ket are one state with its centre on the first site, and
    it receives each qubit's Σ a₀* a₁ and Σ |a₁|².
    """
    edge, half = work[0], work[1]
    store(edge, 0, same(edge, 1.0, 0.0))
    a = b = 0
    for site in range(len(bra_bonds) - 1):
        rows, next_rows = bra_bonds[site], bra_bonds[site + 1]
        columns, next_columns = ket_bonds[site], ket_bonds[site + 1]
        _multiply(half, edge, columns, 1, ket[b:], rows, columns, 2 * next_columns)
        _multiply(edge, bra[a:], 1, next_rows, half, next_rows, 2 * rows, next_columns)
        for level in range(2 if len(densities) else 0):
            total = same(edge, 0.0, 0.0)
            for i in range(0, 2 * rows * next_rows, 2 * next_rows):
                part = _inner(ket, b + i + level * next_rows, half, i + next_rows, next_rows)
                total = total[0] + part[0], total[1] + part[1]
            store(densities, 2 * site + level, total)
        a, b = a + 2 * rows * next_rows, b + 2 * columns * next_columns


@njit(cache=True, nogil=True)
def fidelities(
    bras: np.ndarray, bra_bonds: np.ndarray, ket: np.ndarray, ket_bonds: np.ndarray,
    work: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """All 8 x 8 pairs of two blocks. `bras[s]` is the conjugate block, rolled by s lanes."""
    for shift in range(LANES):
        contract(bras[shift], bra_bonds, ket, ket_bonds, work, ket[:0])
        for lane in range(LANES):
            out[(lane - shift) % LANES, lane] = work[0, 0, 0, lane] ** 2 + work[0, 0, 1, lane] ** 2
