"""The few steps that touch amplitudes, on the CPU. `gpu.card` has the same steps for a card."""

from itertools import product
from typing import Any

import numpy as np

from qksweep.resources import in_threads, threads
from qksweep.simulate import loops, overlaps
from qksweep.simulate.lanes import LANES, aligned
from qksweep.simulate.program import Program

TRACE_COLUMNS = 64  # of the held matrices, in one thread's product


class Processor:
    """States come in blocks of LANES rows, and only the processor that made them can read them.

    Attributes:
        budget: The bytes that it may work in.
        card: The name of its card, if it is one.
    """

    card: str | None = None
    keeps_states = True  # from one call to the next

    def __init__(self, budget: int) -> None:
        self.budget = budget

    @property
    def where(self) -> str:
        """For a message about its memory."""
        return f" in {self.card}" if self.card else ""

    def workspace_bytes(self, amplitudes: int, rows: int) -> int:
        """The least that `write_fidelities` needs beside the states.

        It does not grow with the threads, as the blocking would then depend on their number.
        """
        return overlaps.workspace_bytes(amplitudes, rows)

    def busy_blocks(self, qubits: int) -> int:
        """How many blocks at a time are enough to keep it busy."""
        return max(2**18 >> qubits, threads())

    def empty_states(self, blocks: int, qubits: int, dtype: Any) -> Any:
        return aligned((blocks, 2**qubits, 2, LANES), dtype)

    def states(self, program: Program, X: np.ndarray, out: Any) -> Any:
        """The states of the rows `X`, in the first blocks of `out`."""
        return program.states(X, out=out)

    def write_fidelities(self, left: Any, right: Any, out: np.ndarray, spare: int = 0) -> None:
        """As `overlaps.write_fidelities`."""
        overlaps.write_fidelities(left, right, out, spare)

    def qubit_sums(self, states: Any, qubits: int) -> np.ndarray:
        """What `readout.bloch_from_sums` takes."""
        sums = aligned((len(states), 2 * qubits, 2, LANES), states.dtype)
        tasks = zip(np.array_split(states, threads()), np.array_split(sums, threads()), strict=True)
        list(in_threads(lambda task: loops.reduce_to_qubits(*task), tasks))
        return sums

    def amplitude_sums(self, states: Any, indices: np.ndarray) -> np.ndarray:
        """For each row, the sum of its amplitudes at `indices`."""
        sums = states[:, indices].sum(axis=1)
        values: np.ndarray = (sums[:, 0] + 1j * sums[:, 1]).ravel()
        return values

    def empty_matrices(self, rows: int, size: int) -> Any:
        return np.empty((rows, size))

    def write_matrices(self, states: Any, out: Any) -> None:
        """Write R + I, the form that `density` explains, for each row of `out`."""

        def write_block(block: int) -> None:
            rows = out[block * LANES : (block + 1) * LANES]
            real, imag = states[block, :, :, : len(rows)].transpose(1, 2, 0)
            np.add(real, imag, out=rows)

        list(in_threads(write_block, range(len(states))))

    def write_traces(self, matrices: Any, held: Any, out: np.ndarray, height: int) -> None:
        """Fill `out` with `matrices @ held.T`, in tiles of `height` rows."""

        def multiply(corner: tuple[int, int]) -> None:
            rows = slice(corner[0], corner[0] + height)
            columns = slice(corner[1], corner[1] + TRACE_COLUMNS)
            out[rows, columns] = matrices[rows] @ held[columns].T

        corners = product(range(0, len(matrices), height), range(0, len(held), TRACE_COLUMNS))
        list(in_threads(multiply, corners))


CPU = Processor(budget=0)  # for work whose memory has been counted already
