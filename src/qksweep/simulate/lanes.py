"""Arithmetic on eight rows at once, for Numba.

A block of states has the shape (amplitudes, 2, LANES): the real parts of eight rows, then their
imaginary parts. A gate on any qubit, with a different angle in each row, is then plain SIMD
arithmetic. LLVM does not find that by itself, so this module gives Numba an explicit vector type.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

Lanes = tuple[Any, Any]  # eight complex numbers: (real vector, imaginary vector)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _define(operation: Callable, instruction: str, operands: int) -> None:
    @type_callable(operation)
    def _(context: Any) -> Callable:
        return lambda a, b=None: a if isinstance(a, Vector) and b in (a, None) else None

    @lower_builtin(operation, *[Vector] * operands)
    def _(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=("contract",))


_define(operator.add, "fadd", 2)
_define(operator.sub, "fsub", 2)
_define(operator.mul, "fmul", 2)
_define(operator.truediv, "fdiv", 2)
_define(operator.neg, "fneg", 1)


def _address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    data = context.make_array(array)(context, builder, args[0]).data
    vector = context.get_value_type(Vector(array.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [args[1]])


@intrinsic
def read(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args), align=4)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def write(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args), align=4)

    return types.void(array, types.intp, Vector(array.dtype)), generate


@intrinsic
def _repeat(typing: Any, array: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for lane in range(LANES):
            vector = builder.insert_element(vector, args[1], ir.IntType(32)(lane))
        return vector

    return Vector(array.dtype)(array, array.dtype), generate


@njit(forceinline=True)
def load(block: np.ndarray, i: int) -> Lanes:
    return read(block, 2 * i), read(block, 2 * i + 1)


@njit(forceinline=True)
def store(block: np.ndarray, i: int, z: Lanes) -> None:
    write(block, 2 * i, z[0])
    write(block, 2 * i + 1, z[1])


@njit(forceinline=True)
def same(block: np.ndarray, real: float, imag: float) -> Lanes:
    """One number in every lane, at the precision of `block`."""
    return _repeat(block, real), _repeat(block, imag)


@njit(forceinline=True)
def plus(a: Lanes, b: Lanes) -> Lanes:
    return a[0] + b[0], a[1] + b[1]


@njit(forceinline=True)
def times(a: Lanes, b: Lanes) -> Lanes:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@njit(forceinline=True)
def plus_times(c: Lanes, a: Lanes, b: Lanes) -> Lanes:
    return c[0] + a[0] * b[0] - a[1] * b[1], c[1] + a[0] * b[1] + a[1] * b[0]


@njit(forceinline=True)
def conjugate(a: Lanes) -> Lanes:
    return a[0], -a[1]


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def blocks_for(rows: int) -> int:
    return -(-rows // LANES)


def padded(X: np.ndarray) -> np.ndarray:
    """`X` with its last row repeated up to a whole number of blocks."""
    return np.concatenate([X, X[-1:].repeat(-len(X) % LANES, axis=0)])


def to_lanes(values: np.ndarray, dtype: Any) -> np.ndarray:
    """Complex (items, rows) as real (blocks, items, 2, LANES)."""
    items, rows = values.shape
    lanes = aligned((rows // LANES, items, 2, LANES), dtype)
    parts = np.ascontiguousarray(values).view(float).reshape(items, rows // LANES, LANES, 2)
    lanes[:] = parts.transpose(1, 0, 3, 2)
    return lanes


def from_lanes(lanes: np.ndarray) -> np.ndarray:
    """Real (blocks, items, 2, LANES) as complex (rows, items)."""
    values: np.ndarray = lanes[:, :, 0] + 1j * lanes[:, :, 1]
    return values.transpose(0, 2, 1).reshape(-1, lanes.shape[1])
