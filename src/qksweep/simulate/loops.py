"""The statevector simulator's inner loops.

Each takes blocks of states and of matrix entries (see `lanes`), and a scratch block. They release
the GIL, so threads run them side by side: on different blocks, or each on one `part` of the same.
"""

import numpy as np
from numba import njit

from qksweep.simulate.lanes import conjugate, load, plus_times, same, store, times

PHASE_QUBITS = 7
PRODUCT_QUBITS = 16  # a product state is written in pieces of so many qubits
NO_TERM = -1


@njit(forceinline=True)
def next_clear(index: int, mask: int) -> int:
    """The next index whose `mask` bits are all 0."""
    return ((index | mask) + 1) & ~mask


@njit(cache=True, nogil=True)
def prepare_product(
    states: np.ndarray, tables: np.ndarray, scratch: np.ndarray, columns: np.ndarray
) -> None:
    prepare_product_part(states, tables, scratch, columns, 0, 1)


@njit(cache=True, nogil=True)
def prepare_product_part(
    states: np.ndarray,
    tables: np.ndarray,
    scratch: np.ndarray,
    columns: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Write the product state in which qubit q has the amplitudes numbered in `columns[q]`."""
    low = min(len(columns), PRODUCT_QUBITS)
    pieces = states.shape[1] >> low
    for block in range(len(states)):
        table = tables[block]
        for piece in range(pieces * part // parts, pieces * (part + 1) // parts):
            state = states[block, piece << low : (piece + 1) << low]
            factor = same(state, 1.0, 0.0)
            for qubit in range(low, len(columns)):
                factor = times(factor, load(table, columns[qubit, piece >> (qubit - low) & 1]))
            store(state, 0, factor)
            for qubit in range(low):
                zero, one = load(table, columns[qubit, 0]), load(table, columns[qubit, 1])
                for i in range(1 << qubit):
                    amplitude = load(state, i)
                    store(state, i, times(amplitude, zero))
                    store(state, i + (1 << qubit), times(amplitude, one))


@njit(cache=True, nogil=True)
def apply_phases(
    states: np.ndarray, tables: np.ndarray, scratch: np.ndarray, terms: np.ndarray
) -> None:
    apply_phases_part(states, tables, scratch, terms, 0, 1)


@njit(cache=True, nogil=True)
def apply_phases_part(
    states: np.ndarray,
    tables: np.ndarray,
    scratch: np.ndarray,
    terms: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Multiply each amplitude by `terms[p, q]` for every p <= q whose bits are both set.

    With the high bits fixed, the phase is a table over the low bits alone times one factor for
    each low bit. Both are built by doubling, so an amplitude costs three products, however many
    gates were merged.
    """
    qubits = len(terms)
    low = min(qubits, PHASE_QUBITS)
    size = 1 << low
    within, across = scratch[:size], scratch[size : 2 * size]
    one = same(scratch, 1.0, 0.0)
    for block in range(len(states)):
        state, table = states[block], tables[block]
        store(within, 0, one)
        for q in range(low):
            store(across, 0, one if terms[q, q] == NO_TERM else load(table, terms[q, q]))
            for p in range(q):
                factor = one if terms[p, q] == NO_TERM else load(table, terms[p, q])
                for i in range(1 << p):
                    store(across, i + (1 << p), times(load(across, i), factor))
            for i in range(1 << q):
                store(within, i + (1 << q), times(load(within, i), load(across, i)))
        high = np.empty(qubits, np.int64)
        pieces = len(state) // size
        for piece in range(pieces * part // parts, pieces * (part + 1) // parts):
            start, count = piece * size, 0
            for q in range(low, qubits):
                high[count] = q
                count += start >> q & 1
            factor = one
            for j in range(count):
                for i in range(j + 1):
                    if terms[high[i], high[j]] != NO_TERM:
                        factor = times(factor, load(table, terms[high[i], high[j]]))
            store(across, 0, factor)
            for p in range(low):
                factor = one
                for j in range(count):
                    if terms[p, high[j]] != NO_TERM:
                        factor = times(factor, load(table, terms[p, high[j]]))
                for i in range(1 << p):
                    store(across, i + (1 << p), times(load(across, i), factor))
            for i in range(size):
                phase = times(load(within, i), load(across, i))
                store(state, start + i, times(load(state, start + i), phase))


@njit(cache=True, nogil=True)
def apply_gates(
    states: np.ndarray, tables: np.ndarray, scratch: np.ndarray, places: np.ndarray, ops: np.ndarray
) -> None:
    apply_gates_part(states, tables, scratch, places, ops, 0, 1)


@njit(cache=True, nogil=True)
def apply_gates_part(
    states: np.ndarray,
    tables: np.ndarray,
    scratch: np.ndarray,
    places: np.ndarray,
    ops: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Apply `ops` one cache-sized tile at a time. `places` are a tile's offsets in the state.

    An op is written as: a count m, the mask of its qubits, the offsets of the m amplitudes that it
    mixes, and the numbers of its m x m matrix entries.
    """
    size, mask = len(places), places[-1]
    gathered = mask != size - 1
    tiles = states.shape[1] // size
    first, last, start = tiles * part // parts, tiles * (part + 1) // parts, 0
    for _ in range(first):
        start = next_clear(start, mask)
    for block in range(len(states)):
        state, table = states[block], tables[block]
        base = start
        for _ in range(first, last):
            tile = scratch[:size] if gathered else state[base : base + size]
            if gathered:
                for i in range(size):
                    store(tile, i, load(state, base + places[i]))
            at = 0
            while at < len(ops):
                count = ops[at]
                if count == 2:
                    _mix_pairs(tile, table, ops[at:])
                else:
                    _mix(tile, table, ops[at:], scratch[size:])
                at += 2 + count + count * count
            if gathered:
                for i in range(size):
                    store(state, base + places[i], load(tile, i))
            base = next_clear(base, mask)


@njit(forceinline=True)
def _mix_pairs(tile: np.ndarray, table: np.ndarray, op: np.ndarray) -> None:
    mask, first, second = op[1], op[2], op[3]
    m00, m01 = load(table, op[4]), load(table, op[5])
    m10, m11 = load(table, op[6]), load(table, op[7])
    i = 0
    while i < len(tile):
        a, b = load(tile, i + first), load(tile, i + second)
        store(tile, i + first, plus_times(times(m00, a), m01, b))
        store(tile, i + second, plus_times(times(m10, a), m11, b))
        i = next_clear(i, mask)


@njit(forceinline=True)
def _mix(tile: np.ndarray, table: np.ndarray, op: np.ndarray, old: np.ndarray) -> None:
    count, mask = op[0], op[1]
    offsets, entries = op[2:], op[2 + count :]
    i = 0
    while i < len(tile):
        for column in range(count):
            store(old, column, load(tile, i + offsets[column]))
        for row in range(count):
            total = same(tile, 0.0, 0.0)
            for column in range(count):
                entry = load(table, entries[row * count + column])
                total = plus_times(total, entry, load(old, column))
            store(tile, i + offsets[row], total)
        i = next_clear(i, mask)


@njit(cache=True, nogil=True)
def reduce_to_qubits(states: np.ndarray, out: np.ndarray) -> None:
    """For each qubit q, write Σ a₀* a₁ to `out[:, 2q]` and Σ |a₁|² to `out[:, 2q + 1]`."""
    for block in range(len(states)):
        state = states[block]
        for qubit in range(out.shape[1] // 2):
            coherence = excited = same(state, 0.0, 0.0)
            i = 0
            while i < len(state):
                a, b = load(state, i), load(state, i + (1 << qubit))
                coherence = plus_times(coherence, conjugate(a), b)
                excited = plus_times(excited, conjugate(b), b)
                i = next_clear(i, 1 << qubit)
            store(out[block], 2 * qubit, coherence)
            store(out[block], 2 * qubit + 1, excited)


# Numba is slow to call a function whose arguments have defaults, so each loop has two names.
IN_PARTS = {
    prepare_product: prepare_product_part,
    apply_phases: apply_phases_part,
    apply_gates: apply_gates_part,
}
