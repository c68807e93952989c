"""The loops of `loops`, run backwards for the adjoint method.

Each takes the states ψ after its pass and their duals λ, for which a loss changes by Re <λ|dψ>.
It takes both back to before the pass, and adds to `slopes` the factor by which each matrix entry
enters that change. `inverse` holds the complex conjugates of the entries.
"""

import numpy as np
from numba import njit

from qksweep.simulate.lanes import Lanes, conjugate, load, plus, plus_times, same, store, times
from qksweep.simulate.loops import NO_TERM, apply_phases, next_clear


@njit(forceinline=True)
def _add(block: np.ndarray, i: int, value: Lanes) -> None:
    store(block, i, plus(load(block, i), value))


@njit(cache=True, nogil=True)
def undo_product(
    states: np.ndarray,
    duals: np.ndarray,
    inverse: np.ndarray,
    slopes: np.ndarray,
    scratch: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Project out one qubit after another, so that each step is half as long as the last."""
    for block in range(len(states)):
        state, dual, table = states[block], duals[block], inverse[block]
        for qubit in range(len(columns) - 1, -1, -1):
            zero, one = load(table, columns[qubit, 0]), load(table, columns[qubit, 1])
            by_zero = by_one = same(state, 0.0, 0.0)
            half = 1 << qubit
            for i in range(half):
                rest = plus_times(times(zero, load(state, i)), one, load(state, i + half))
                u, v = load(dual, i), load(dual, i + half)
                by_zero = plus_times(by_zero, conjugate(u), rest)
                by_one = plus_times(by_one, conjugate(v), rest)
                store(state, i, rest)
                store(dual, i, plus_times(times(zero, u), one, v))
            _add(slopes[block], columns[qubit, 0], by_zero)
            _add(slopes[block], columns[qubit, 1], by_one)


@njit(cache=True, nogil=True)
def undo_phases(
    states: np.ndarray,
    duals: np.ndarray,
    inverse: np.ndarray,
    slopes: np.ndarray,
    scratch: np.ndarray,
    terms: np.ndarray,
) -> None:
    """A term's slope is the sum of λ* ψ wherever its two bits are set, divided by the term."""
    for block in range(len(states)):
        state, dual, table = states[block], duals[block], inverse[block]
        for i in range(len(state)):
            store(scratch, i, times(conjugate(load(dual, i)), load(state, i)))
        for q in range(len(terms) - 1, -1, -1):
            total = _fold(scratch, 1 << q)
            if terms[q, q] != NO_TERM:
                _add(slopes[block], terms[q, q], times(total, load(table, terms[q, q])))
            with_q = scratch[1 << q :]
            for p in range(q - 1, -1, -1):
                total = _fold(with_q, 1 << p)
                if terms[p, q] != NO_TERM:
                    _add(slopes[block], terms[p, q], times(total, load(table, terms[p, q])))
    apply_phases(states, inverse, scratch, terms)
    apply_phases(duals, inverse, scratch, terms)


@njit(forceinline=True)
def _fold(values: np.ndarray, half: int) -> Lanes:
    """Add the second `half` values to the first, and return their sum."""
    total = same(values, 0.0, 0.0)
    for i in range(half):
        upper = load(values, i + half)
        total = plus(total, upper)
        _add(values, i, upper)
    return total


@njit(cache=True, nogil=True)
def undo_gates(
    states: np.ndarray,
    duals: np.ndarray,
    inverse: np.ndarray,
    slopes: np.ndarray,
    scratch: np.ndarray,
    places: np.ndarray,
    ops: np.ndarray,
) -> None:
    size, mask = len(places), places[-1]
    tile, dual_tile, spare = scratch[:size], scratch[size : 2 * size], scratch[2 * size :]
    starts = _starts(ops)[::-1]
    for block in range(len(states)):
        state, dual, table = states[block], duals[block], inverse[block]
        base = 0
        while base < len(state):
            for i in range(size):
                store(tile, i, load(state, base + places[i]))
                store(dual_tile, i, load(dual, base + places[i]))
            for at in starts:
                if ops[at] == 2:
                    _unmix_pairs(tile, dual_tile, table, slopes[block], ops[at:])
                else:
                    _unmix(tile, dual_tile, table, slopes[block], ops[at:], spare)
            for i in range(size):
                store(state, base + places[i], load(tile, i))
                store(dual, base + places[i], load(dual_tile, i))
            base = next_clear(base, mask)


@njit(forceinline=True)
def _starts(ops: np.ndarray) -> np.ndarray:
    starts = np.empty(len(ops), np.int64)
    at = found = 0
    while at < len(ops):
        starts[found] = at
        found += 1
        at += 2 + ops[at] + ops[at] * ops[at]
    return starts[:found]


@njit(forceinline=True)
def _unmix_pairs(
    tile: np.ndarray, dual: np.ndarray, table: np.ndarray, slopes: np.ndarray, op: np.ndarray
) -> None:
    mask, first, second = op[1], op[2], op[3]
    m00, m01 = load(table, op[4]), load(table, op[5])
    m10, m11 = load(table, op[6]), load(table, op[7])
    s00 = s01 = s10 = s11 = same(tile, 0.0, 0.0)
    i = 0
    while i < len(tile):
        a, b = load(tile, i + first), load(tile, i + second)
        a, b = plus_times(times(m00, a), m10, b), plus_times(times(m01, a), m11, b)
        store(tile, i + first, a)
        store(tile, i + second, b)
        u, v = load(dual, i + first), load(dual, i + second)
        store(dual, i + first, plus_times(times(m00, u), m10, v))
        store(dual, i + second, plus_times(times(m01, u), m11, v))
        s00, s01 = plus_times(s00, conjugate(u), a), plus_times(s01, conjugate(u), b)
        s10, s11 = plus_times(s10, conjugate(v), a), plus_times(s11, conjugate(v), b)
        i = next_clear(i, mask)
    _add(slopes, op[4], s00)
    _add(slopes, op[5], s01)
    _add(slopes, op[6], s10)
    _add(slopes, op[7], s11)


@njit(forceinline=True)
def _unmix(
    tile: np.ndarray,
    dual: np.ndarray,
    table: np.ndarray,
    slopes: np.ndarray,
    op: np.ndarray,
    old: np.ndarray,
) -> None:
    count, mask = op[0], op[1]
    offsets, entries = op[2:], op[2 + count :]
    i = 0
    while i < len(tile):
        for row in range(count):
            store(old, row, load(tile, i + offsets[row]))
            store(old, count + row, load(dual, i + offsets[row]))
        for column in range(count):
            amplitude = dual_amplitude = same(tile, 0.0, 0.0)
            for row in range(count):
                entry = load(table, entries[row * count + column])
                amplitude = plus_times(amplitude, entry, load(old, row))
                dual_amplitude = plus_times(dual_amplitude, entry, load(old, count + row))
            store(tile, i + offsets[column], amplitude)
            store(dual, i + offsets[column], dual_amplitude)
            for row in range(count):
                slope = times(conjugate(load(old, count + row)), amplitude)
                _add(slopes, entries[row * count + column], slope)
        i = next_clear(i, mask)
