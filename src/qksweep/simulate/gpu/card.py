"""A card as a processor. Its blocks of states are complex, of shape (blocks, LANES, amplitudes)."""

import warnings
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np
from numba import config, cuda

from qksweep.limits import workers
from qksweep.resources import GIB, in_threads
from qksweep.simulate import loops as cpu_loops
from qksweep.simulate.gpu import loops
from qksweep.simulate.lanes import LANES, blocks_for, padded, to_lanes
from qksweep.simulate.processor import Processor
from qksweep.simulate.program import Program, Tiling
from qksweep.simulate.waves import EntryTable

SIMULATED = bool(config.ENABLE_CUDASIM)  # Numba's simulator runs the kernels on NumPy's arrays
xp: Any = np if SIMULATED else __import__("cupy")

LAUNCH_ROWS = 256  # while the card simulates these, the host works out the next rows' gates
TILE_ROWS = 2048
PACKED = 2**24  # the amplitudes of all rows that go into one product

warnings.filterwarnings("ignore", ".*Grid size .* low occupancy")  # small work cannot avoid it


class Card(Processor):
    keeps_states = False  # or one fitted model would take the card from the next

    def __init__(self, memory: float | None) -> None:
        self.card, free = _name(), _free_bytes()
        self.budget = min(int(memory * GIB), free) if memory else free // workers()

    @property
    def double_lanes(self) -> int:
        """How many double-precision multiply-adds it starts in a cycle, at the least."""
        facts = xp.cuda.Device().attributes
        ratio = facts["SingleToDoublePrecisionPerfRatio"]
        return int(64 * facts["MultiProcessorCount"] // ratio)

    def workspace_bytes(self, amplitudes: int, rows: int) -> int:
        tile = min(rows + LANES, TILE_ROWS)
        return 8 * (3 * min(PACKED, 2 * tile * amplitudes) + 8 * tile * tile)

    def busy_blocks(self, qubits: int) -> int:
        return max(1, min(2**26 >> qubits, 512))

    def empty_states(self, blocks: int, qubits: int, dtype: Any) -> Any:
        return xp.empty((blocks, LANES, 2**qubits), np.result_type(dtype, np.complex64))

    def states(self, program: Program, X: np.ndarray, out: Any) -> Any:
        states = out[: blocks_for(len(X))]
        angles = program.angles(padded(X))
        table, passes = _uploaded(program)
        groups = [slice(row, row + LAUNCH_ROWS) for row in range(0, angles.shape[1], LAUNCH_ROWS)]
        evaluated = in_threads(lambda rows: table(angles[:, rows]), groups)
        for rows, entries in zip(groups, evaluated, strict=True):
            tables = xp.ascontiguousarray(xp.asarray(entries).T)
            some = _rows(states)[rows]
            shared = _for_numba(some, tables)
            for kernel, parts, arguments in passes:
                kernel[len(some) * parts, loops.THREADS](*shared, *arguments)
        return states

    def write_fidelities(self, left: Any, right: Any, out: np.ndarray, spare: int = 0) -> None:
        for i, j in product(*(range(0, size, TILE_ROWS) for size in out.shape)):
            if right is None and i > j:
                continue
            tile = out[i : i + TILE_ROWS, j : j + TILE_ROWS]
            a = _rows(left)[i : i + tile.shape[0]]
            b = _rows(left if right is None else right)[j : j + tile.shape[1]]
            tile[:] = _to_host(_gram(a) if right is None and i == j else _cross(a, b))
            if right is None and i < j:
                out[j : j + TILE_ROWS, i : i + TILE_ROWS] = tile.T

    def qubit_sums(self, states: Any, qubits: int) -> np.ndarray:
        rows = _rows(states)
        sums = xp.empty((len(rows), 2 * qubits), complex)
        loops.reduce_to_qubits[len(rows) * qubits, loops.THREADS](*_for_numba(rows, sums))
        return to_lanes(_to_host(sums).T, float)

    def amplitude_sums(self, states: Any, indices: np.ndarray) -> np.ndarray:
        return _to_host(_rows(states)[:, xp.asarray(indices)].sum(axis=1))

    def empty_matrices(self, rows: int, size: int) -> Any:
        return xp.empty((rows, size), float)

    def write_matrices(self, states: Any, out: Any) -> None:
        rows = _rows(states)[: len(out)]
        xp.add(rows.real, rows.imag, out=out)

    def write_traces(self, matrices: Any, held: Any, out: np.ndarray, height: int) -> None:
        out[:] = _to_host(matrices @ held.T)


@cache
def _name() -> str:
    if SIMULATED:
        return "Numba's CUDA simulator"
    return str(xp.cuda.runtime.getDeviceProperties(xp.cuda.Device().id)["name"].decode())


def _free_bytes() -> int:
    if SIMULATED:
        return GIB
    pool, device = xp.get_default_memory_pool(), xp.cuda.Device()
    if pool.free_bytes() > device.mem_info[1] // 16:  # a little is worth keeping for the next call
        pool.free_all_blocks()
    return int(device.mem_info[0])


def _to_host(array: Any) -> np.ndarray:
    values: np.ndarray = array if SIMULATED else array.get()
    return values


def _for_numba(*arrays: Any) -> list[Any]:
    """Views of CuPy's arrays. Both libraries work on the default stream, so neither need wait."""
    return [array if SIMULATED else cuda.as_cuda_array(array, sync=False) for array in arrays]


def _rows(states: Any) -> Any:
    return states.reshape(-1, states.shape[2])


@lru_cache(16)
def _uploaded(program: Program) -> tuple[EntryTable, list[tuple[Any, int, list[Any]]]]:
    """The passes for the card's tiles: each is a kernel, its blocks a row, and its arrays."""
    table, passes = program.with_tiling(Tiling(loops.TILE_QUBITS, loops.LOW_QUBITS)).from_zero
    size = 2**program.qubits
    kernels = {
        cpu_loops.prepare_product: (loops.prepare_product, loops.SPAN),
        cpu_loops.apply_phases: (loops.apply_phases, loops.SPAN),
        cpu_loops.apply_gates: (loops.apply_gates, loops.TILE),
    }
    uploaded = []
    for loop, arguments in passes:
        kernel, span = kernels[loop]
        arrays = _for_numba(*(xp.asarray(array, np.int64) for array in arguments))
        uploaded.append((kernel, max(size // span, 1), arrays))
    return table, uploaded


def _gram(a: Any) -> Any:
    """In the real form that `overlaps` explains: two real products, where a complex one is four."""
    A, S = xp.zeros((2, len(a), len(a)))
    for chunk in _chunks(len(a), a.shape[1]):
        real, imag, both = _planes(a[:, chunk], xp.add)
        A += real @ imag.T
        S += both @ both.T
        del real, imag, both  # before the next are made
    return ((S + S.T) / 2 - (A + A.T)) ** 2 + (A - A.T) ** 2


def _cross(a: Any, b: Any) -> Any:
    RR, II, M = xp.zeros((3, len(a), len(b)))
    for chunk in _chunks(len(a) + len(b), a.shape[1]):
        p, q = _planes(a[:, chunk], xp.add), _planes(b[:, chunk], xp.subtract)
        RR += p[0] @ q[0].T
        II += p[1] @ q[1].T
        M += p[2] @ q[2].T
        del p, q
    return (RR + II) ** 2 + (RR - II - M) ** 2


def _chunks(rows: int, amplitudes: int) -> list[slice]:
    length = 2 ** ((PACKED // rows).bit_length() - 1)
    return [slice(first, first + length) for first in range(0, amplitudes, length)]


def _planes(states: Any, combine: Any) -> tuple[Any, Any, Any]:
    real, imag = states.real.astype(float, order="C"), states.imag.astype(float, order="C")
    return real, imag, combine(real, imag)
