"""The three real products of `overlaps`, straight from the layout of `lanes`.

BLAS needs the states copied into its own layout first, and computes nothing while it waits for
them. This loop keeps the sums for eight rows by eight in registers, and has the next amplitudes
fetched while it multiplies, so even a product of very few rows runs near the core's peak.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from qksweep.simulate.lanes import LANES, load, read, same, write

CHUNK = 64  # amplitudes: 8 KiB of a block, which stay in the first-level cache
# Only AVX-512 has the registers for all 24 sums at once. Elsewhere, two rows are taken at a time.
WIDE = "+avx512f" in (config.CPU_FEATURES or binding.get_host_cpu_features().flatten())
ROWS_AT_ONCE = LANES if WIDE else 2

Sums = tuple[Any, Any, Any]  # for one row and eight columns


@njit(cache=True, nogil=True)
def add_products(
    rows: np.ndarray, columns: np.ndarray, start: int, length: int, lower: bool, out: np.ndarray
) -> None:
    """Add RᵀR, IᵀI and (R - I)ᵀ(R + I) over `length` amplitudes from `start` to `out`.

    `out` has the shape (3, rows, columns). With `lower`, blocks above its diagonal are skipped.
    """
    differences = np.empty((len(rows), CHUNK, LANES), rows.dtype)
    blocks, pairs = len(rows) + len(columns), len(rows) * len(columns)
    if lower:
        blocks, pairs = len(rows), (pairs + len(rows)) // 2
    for first in range(start, start + length, CHUNK):
        for i in range(len(rows)):
            for k in range(CHUNK):
                real, imag = load(rows[i], first + k)
                write(differences, i * CHUNK + k, real - imag)
        done = 0
        for j in range(len(columns)):
            for i in range(j if lower else 0, len(rows)):
                turn = done * blocks // pairs  # they take turns to fetch the blocks' next chunks
                ahead = rows[turn] if turn < len(rows) else columns[turn - len(rows)]
                _add_block(rows[i], differences[i], columns[j], ahead, first, out, i, j)
                done += 1


@njit(forceinline=True)
def _add_block(
    a: np.ndarray,
    differences: np.ndarray,
    b: np.ndarray,
    ahead: np.ndarray,
    first: int,
    out: np.ndarray,
    i: int,
    j: int,
) -> None:
    """The sums are separate variables, as only then do they stay in registers."""
    zero = same(a, 0.0, 0.0)[0]
    for row in range(0, LANES, ROWS_AT_ONCE):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = (zero, zero, zero)
        for k in range(CHUNK):
            _prefetch(ahead, 2 * (first + CHUNK + k))
            _prefetch(ahead, 2 * (first + CHUNK + k) + 1)
            real, imag = load(b, first + k)
            column = (real, imag, real + imag)
            values = (a[np.uint64(first + k)], differences[k])
            s0, s1 = _plus(s0, values, row, column), _plus(s1, values, row + 1, column)
            if WIDE:
                s2, s3 = _plus(s2, values, 2, column), _plus(s3, values, 3, column)
                s4, s5 = _plus(s4, values, 4, column), _plus(s5, values, 5, column)
                s6, s7 = _plus(s6, values, 6, column), _plus(s7, values, 7, column)
        top = i * LANES + row
        _add_rows(out, top, j, s0, s1)
        if WIDE:
            _add_rows(out, top + 2, j, s2, s3)
            _add_rows(out, top + 4, j, s4, s5)
            _add_rows(out, top + 6, j, s6, s7)


@njit(forceinline=True)
def _plus(sums: Sums, values: tuple[np.ndarray, np.ndarray], row: int, column: Sums) -> Sums:
    parts, differences = values
    real, imag = same(parts, parts[0, row], parts[1, row])
    difference = same(parts, differences[row], 0.0)[0]
    return sums[0] + real * column[0], sums[1] + imag * column[1], sums[2] + difference * column[2]


@njit(forceinline=True)
def _add_rows(out: np.ndarray, row: int, block: int, upper: Sums, lower: Sums) -> None:
    width = out.shape[2] // LANES
    for product in range(3):
        at = (product * out.shape[1] + row) * width + block
        write(out, at, read(out, at) + upper[product])
        write(out, at + width, read(out, at + width) + lower[product])


@intrinsic
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to fetch what `lanes.read` would read. An index past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        element = builder.gep(data, [builder.mul(args[1], args[1].type(LANES))])
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, second_level, is_data = word(0), word(2), word(1)
        builder.call(prefetch, [builder.bitcast(element, pointer), to_read, second_level, is_data])

    return types.void(array, types.intp), generate
