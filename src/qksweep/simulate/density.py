"""Probabilities and expectation values from the density matrices that `channels` prepares.

A Hermitian matrix R + iI is kept as the real matrix R + I. As R is symmetric and I antisymmetric,
Tr(AB) is then the plain dot product of two such matrices, at half the memory.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qksweep.resources import require_memory, threads
from qksweep.simulate.accelerator import Load
from qksweep.simulate.lanes import LANES, blocks_for
from qksweep.simulate.processor import CPU, Processor
from qksweep.simulate.program import Program
from qksweep.simulate.progress import progress_bar

STREAM_BYTES = 2**29  # more rows at a time than fit in here would gain nothing
TILE_BLOCKS = 32  # of the streamed rows, in one thread's product


def load(qubits: int, gates: int, held: int, others: int) -> Load:
    """For a map of so many `gates`, each of which becomes at least a few channels."""
    least = _fixed_bytes(qubits, held, others) + _block_bytes(4**qubits)
    return Load(2 * qubits, 4 * gates, held + others, held * others // 2, least)


def spare_memory(qubits: int, held: int, others: int, on: Processor, hint: str = "") -> int:
    """The bytes left to simulate in, beside `held` matrices and a kernel of `others` x `held`.

    Refuses if that is too little for one block of rows.
    """
    fixed = _fixed_bytes(qubits, held, others)
    what = f"{held} rows" if held else "a row"
    require_memory(
        f"Simulating the noise of {what} on {qubits} qubits{on.where}",
        fixed + _block_bytes(4**qubits),
        on.budget,
        f"Use fewer features or train_rows, or raise memory (in GiB).{hint}",
    )
    return on.budget * 7 // 8 - fixed  # the rest is for the data and libraries


def real_matrices(program: Program, X: np.ndarray, spare: int, on: Processor = CPU) -> Any:
    """The matrix of each row, with shape (rows, 4^qubits)."""
    matrices = on.empty_matrices(len(X), 2**program.qubits)
    for rows, states in _stream(program, X, spare, on):
        on.write_matrices(states, matrices[rows])
    return matrices


def traces(
    program: Program, X: np.ndarray, held: Any, spare: int, on: Processor = CPU
) -> np.ndarray:
    """Tr(ρM) for the matrix ρ of each row and each `held` M, with shape (len(X), len(held))."""
    result = np.empty((len(X), len(held)))
    blocks, tile = _blocks(program, spare)
    buffer = on.empty_matrices(min(blocks * LANES, len(X)), held.shape[1])
    for rows, states in _stream(program, X, spare, on):
        matrices = buffer[: len(X[rows])]
        on.write_matrices(states, matrices)
        on.write_traces(matrices, held, result[rows], tile * LANES)
    return result


def one_qubit_states(
    program: Program, X: np.ndarray, qubits: list[int], spare: int, on: Processor
) -> np.ndarray:
    """The reduced density matrices of `qubits`, as vectors: shape (rows, len(qubits), 4)."""
    diagonal = np.zeros(1, int)
    for qubit in range(program.qubits // 2):
        diagonal = np.concatenate([diagonal, diagonal + 3 * 4**qubit])
    reduced = np.empty((len(X), len(qubits), 4), complex)
    for rows, states in _stream(program, X, spare, on):
        for place, qubit in enumerate(qubits):
            others = diagonal[diagonal & 4**qubit == 0]
            for entry in range(4):
                sums = on.amplitude_sums(states, others + entry * 4**qubit)
                reduced[rows, place, entry] = sums[: len(X[rows])]
    return reduced


def _fixed_bytes(qubits: int, held: int, others: int) -> int:
    return 8 * held * (4**qubits + others)


def _block_bytes(size: int, entries: int = 0) -> int:
    """Each row has its matrix in complex and in real form, and copies of its gates' `entries`."""
    return LANES * ((16 + 8) * size + 3 * 16 * entries)


def _blocks(program: Program, spare: int) -> tuple[int, int]:
    """How many blocks of rows to simulate at a time, and how many make one tile of a product.

    More threads take more tiles at a time, so the tiles are the same on any number of them.
    """
    block = _block_bytes(2**program.qubits, entries=len(program.from_zero[0]))
    fit = max(1, spare // block)
    tile = max(1, min(STREAM_BYTES // block, TILE_BLOCKS, fit))
    wanted = max(STREAM_BYTES // block, threads() + tile - 1)
    return min(wanted, fit) // tile * tile, tile


def _stream(
    program: Program, X: np.ndarray, spare: int, on: Processor
) -> Iterator[tuple[slice, Any]]:
    """Successive groups of rows with their matrices, which all share one buffer."""
    blocks, _ = _blocks(program, spare)
    buffer = on.empty_states(min(blocks, blocks_for(len(X))), program.qubits, float)
    with progress_bar(len(X), "density matrices") as progress:
        for first in range(0, len(X), blocks * LANES):
            rows = slice(first, first + blocks * LANES)
            yield rows, on.states(program, X[rows], buffer)
            progress.update(len(X[rows]))
