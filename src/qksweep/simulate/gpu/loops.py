"""The loops of `simulate.loops` as CUDA kernels, which take the same passes.

States have the shape (rows, amplitudes), and tables (rows, entries). Every kernel is launched with
THREADS threads a block. Indices are 64-bit and arithmetic is double, whatever the states hold.
"""

from typing import Any

import numpy as np
from numba import cuda

from qksweep.simulate.loops import NO_TERM

THREAD_QUBITS = 8
THREADS = 2**THREAD_QUBITS
TILE_QUBITS = 11  # 32 KiB of shared memory, of the 48 that every card gives a block
TILE = 2**TILE_QUBITS
TILE_SHARE = TILE // THREADS
LOW_QUBITS = 3  # kept in every tile, so that memory is read 128 bytes at a time

# In a product state or a phase, the low bits of an index are the thread, the middle ones count its
# steps, and the high ones are the block.
STEP_QUBITS = 6
STEPS = 2**STEP_QUBITS
SPAN = THREADS * STEPS


@cuda.jit(device=True)
def _place(parts: int) -> tuple[Any, Any, Any]:
    """This thread's row, which of that row's `parts` its block has, and its number in the block."""
    block = np.int64(cuda.blockIdx.x)
    return block // parts, block % parts, np.int64(cuda.threadIdx.x)


@cuda.jit
def prepare_product(states: Any, tables: Any, columns: Any) -> None:
    size = states.shape[1]
    row, part, thread = _place(max(size // SPAN, 1))
    state, table, first = states[row], tables[row], part * SPAN + thread
    stepped = min(len(columns), THREAD_QUBITS + STEP_QUBITS)
    fixed = 1 + 0j
    for qubit in range(len(columns)):
        if qubit < THREAD_QUBITS or qubit >= stepped:
            fixed *= table[columns[qubit, first >> qubit & 1]]
    for i in range(first, min(first + SPAN, size), THREADS):
        amplitude = fixed
        for qubit in range(THREAD_QUBITS, stepped):
            amplitude *= table[columns[qubit, i >> qubit & 1]]
        state[i] = amplitude


@cuda.jit
def apply_phases(states: Any, tables: Any, terms: Any) -> None:
    """Each pair of bits is met once: in `own`, in `stepping`, or in `across` if it joins both."""
    stepping = cuda.shared.array(STEPS, np.complex128)
    across = cuda.local.array(STEP_QUBITS, np.complex128)
    size = states.shape[1]
    row, part, thread = _place(max(size // SPAN, 1))
    state, table, start = states[row], tables[row], part * SPAN
    for step in range(thread, STEPS, THREADS):
        bits = start + step * THREADS
        stepping[step] = _phase(table, terms, bits, bits)
    own = _phase(table, terms, thread, start + thread)
    for bit in range(STEP_QUBITS):
        across[bit] = _phase(table, terms, thread, THREADS << bit)
    cuda.syncthreads()
    for step in range(STEPS):
        i = start + step * THREADS + thread
        if i < size:
            phase = own * stepping[step]
            for bit in range(STEP_QUBITS):
                if step >> bit & 1:
                    phase *= across[bit]
            state[i] *= phase


@cuda.jit(device=True)
def _phase(table: Any, terms: Any, lower: int, upper: int) -> complex:
    """The product of `terms[p, q]` for every bit p of `lower` and every bit q >= p of `upper`."""
    phase = 1 + 0j
    for q in range(len(terms)):
        if upper >> q & 1:
            p = 0
            while p <= q and lower >> p:
                if lower >> p & 1 and terms[p, q] != NO_TERM:
                    phase *= table[terms[p, q]]
                p += 1
    return phase


@cuda.jit
def apply_gates(states: Any, tables: Any, places: Any, ops: Any) -> None:
    """A block takes one tile of one row into shared memory, and applies all `ops` there."""
    tile = cuda.shared.array(TILE, np.complex128)
    size = len(places)
    row, part, thread = _place(states.shape[1] // size)
    state, table, base = states[row], tables[row], _spread(part, places[size - 1])
    for i in range(thread, size, THREADS):
        tile[i] = state[base + places[i]]
    cuda.syncthreads()
    at = 0
    while at < len(ops):  # the same for all threads, so all of them reach each barrier
        count = ops[at]
        groups = size >> cuda.popc(ops[at + 1])
        if count == 2:
            _mix_pairs(tile, table, ops, at, groups, thread)
        else:
            _mix(tile, table, ops, at, groups, thread)
        cuda.syncthreads()
        at += 2 + count + count * count
    for i in range(thread, size, THREADS):
        state[base + places[i]] = tile[i]


@cuda.jit(device=True)
def _spread(number: int, mask: int) -> int:
    """Of the indices whose `mask` bits are all 0, the one with this `number`."""
    while mask:
        lowest = mask & -mask
        number += number & -lowest
        mask -= lowest
    return number


@cuda.jit(device=True)
def _mix_pairs(tile: Any, table: Any, ops: Any, at: int, pairs: int, thread: int) -> None:
    mask, first, second = ops[at + 1], ops[at + 2], ops[at + 3]
    m00, m01 = table[ops[at + 4]], table[ops[at + 5]]
    m10, m11 = table[ops[at + 6]], table[ops[at + 7]]
    for pair in range(thread, pairs, THREADS):
        i = _spread(pair, mask)
        a, b = tile[i + first], tile[i + second]
        tile[i + first] = m00 * a + m01 * b
        tile[i + second] = m10 * a + m11 * b


@cuda.jit(device=True)
def _mix(tile: Any, table: Any, ops: Any, at: int, groups: int, thread: int) -> None:
    """Threads share a group's amplitudes, so none is written until all have been read."""
    totals = cuda.local.array(TILE_SHARE, np.complex128)
    targets = cuda.local.array(TILE_SHARE, np.int64)
    count, mask, offsets = ops[at], ops[at + 1], at + 2
    group_bits = cuda.popc(groups - 1)
    for slot in range(TILE_SHARE):
        item = slot * THREADS + thread
        if item < count * groups:
            row, i = item >> group_bits, _spread(item & (groups - 1), mask)
            entries = offsets + count + row * count
            total = 0j
            for column in range(count):
                total += table[ops[entries + column]] * tile[i + ops[offsets + column]]
            totals[slot], targets[slot] = total, i + ops[offsets + row]
    cuda.syncthreads()
    for slot in range(TILE_SHARE):
        if slot * THREADS + thread < count * groups:
            tile[targets[slot]] = totals[slot]


@cuda.jit
def reduce_to_qubits(states: Any, out: Any) -> None:
    """A block takes one qubit q of one row: Σ a₀* a₁ goes to `out[row, 2q]`, and Σ |a₁|² next."""
    sums = cuda.shared.array((2, THREADS), np.complex128)
    row, qubit, thread = _place(out.shape[1] // 2)
    state, bit = states[row], 1 << qubit
    coherence = excited = 0j
    for pair in range(thread, len(state) // 2, THREADS):
        i = _spread(pair, bit)
        a, b = state[i], state[i + bit]
        coherence += a.conjugate() * b
        excited += b.conjugate() * b
    sums[0, thread], sums[1, thread] = coherence, excited
    cuda.syncthreads()
    if thread < 2:
        total = 0j
        for other in range(THREADS):
            total += sums[thread, other]
        out[row, 2 * qubit + thread] = total
