"""Probabilities and expectation values from the density matrices that `channels` prepares.

A Hermitian matrix R + iI is kept as the real matrix R + I. As R is symmetric and I antisymmetric,
Tr(AB) is then the plain dot product of two such matrices, at half the memory.
"""

from collections.abc import Iterator

import numpy as np

from qksweep.resources import in_threads, require_memory, threads
from qksweep.simulate.lanes import LANES, aligned, blocks_for
from qksweep.simulate.program import Program
from qksweep.simulate.progress import progress_bar

STREAM_BYTES = 2**29  # more rows at a time than fit in here would gain nothing
TILE_ROWS = 64  # of the held matrices, in one thread's product


def spare_memory(qubits: int, held: int, others: int, budget: int, hint: str = "") -> int:
    """The bytes left to simulate in, beside `held` matrices and a kernel of `others` x `held`.

    Refuses if that is too little for one block of rows.
    """
    fixed = 8 * held * (4**qubits + others)
    what = f"{held} rows" if held else "a row"
    require_memory(
        f"Simulating the noise of {what} on {qubits} qubits",
        fixed + _block_bytes(4**qubits),
        budget,
        f"Use fewer features or train_rows, or raise memory (in GiB).{hint}",
    )
    return budget * 7 // 8 - fixed  # the rest is for the data and libraries


def real_matrices(program: Program, X: np.ndarray, spare: int) -> np.ndarray:
    """The matrix of each row, with shape (rows, 4^qubits)."""
    matrices = np.empty((len(X), 2**program.qubits))
    for rows, states in _stream(program, X, spare):
        _pack(states, matrices[rows])
    return matrices


def traces(program: Program, X: np.ndarray, held: np.ndarray, spare: int) -> np.ndarray:
    """Tr(ρM) for the matrix ρ of each row and each `held` M, with shape (len(X), len(held))."""
    result = np.empty((len(X), len(held)))
    packed = np.empty((min(_blocks(program, spare) * LANES, len(X)), held.shape[1]))

    def multiply(task: tuple[slice, slice]) -> None:
        tile = result[task]
        tile[:] = packed[: len(tile)] @ held[task[1]].T

    tiles = [slice(first, first + TILE_ROWS) for first in range(0, len(held), TILE_ROWS)]
    for rows, states in _stream(program, X, spare):
        _pack(states, packed[: len(X[rows])])
        list(in_threads(multiply, [(rows, columns) for columns in tiles]))
    return result


def one_qubit_states(program: Program, X: np.ndarray, qubits: list[int], spare: int) -> np.ndarray:
    """The reduced density matrices of `qubits`, as vectors: shape (rows, len(qubits), 4)."""
    diagonal = np.zeros(1, int)
    for qubit in range(program.qubits // 2):
        diagonal = np.concatenate([diagonal, diagonal + 3 * 4**qubit])
    reduced = np.empty((len(X), len(qubits), 4), complex)
    for rows, states in _stream(program, X, spare):
        for place, qubit in enumerate(qubits):
            others = diagonal[diagonal & 4**qubit == 0]
            for entry in range(4):
                sums = states[:, others + entry * 4**qubit].sum(axis=1)
                values = (sums[:, 0] + 1j * sums[:, 1]).ravel()
                reduced[rows, place, entry] = values[: len(X[rows])]
    return reduced


def _block_bytes(size: int, entries: int = 0) -> int:
    """Each row has its matrix in complex and in real form, and copies of its gates' `entries`."""
    return LANES * ((16 + 8) * size + 3 * 16 * entries)


def _blocks(program: Program, spare: int) -> int:
    """How many blocks of rows to simulate at a time."""
    block = _block_bytes(2**program.qubits, entries=len(program.from_zero[0]))
    wanted = max(STREAM_BYTES // block, threads())
    return max(1, min(wanted, spare // block))


def _stream(program: Program, X: np.ndarray, spare: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Successive groups of rows with their matrices, which all share one buffer."""
    blocks = _blocks(program, spare)
    buffer = aligned((min(blocks, blocks_for(len(X))), 2**program.qubits, 2, LANES), float)
    with progress_bar(len(X), "density matrices") as progress:
        for first in range(0, len(X), blocks * LANES):
            rows = slice(first, first + blocks * LANES)
            yield rows, program.states(X[rows], out=buffer)
            progress.update(len(X[rows]))


def _pack(states: np.ndarray, out: np.ndarray) -> None:
    """Write R + I for each row of `out`, from blocks in the layout of `lanes`."""

    def pack_block(block: int) -> None:
        rows = out[block * LANES : (block + 1) * LANES]
        real, imag = states[block, :, :, : len(rows)].transpose(1, 2, 0)
        np.add(real, imag, out=rows)

    list(in_threads(pack_block, range(len(states))))
