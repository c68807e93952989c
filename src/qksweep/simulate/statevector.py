"""Exact kernels from statevectors, in blocks that fit a memory budget."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from qiskit.circuit import QuantumCircuit

from qksweep.errors import unknown
from qksweep.resources import in_threads, memory_budget, require_memory, threads
from qksweep.simulate import loops
from qksweep.simulate.compiled import CompiledCircuit
from qksweep.simulate.lanes import LANES, aligned, blocks_for
from qksweep.simulate.overlaps import workspace_bytes, write_fidelities
from qksweep.simulate.progress import progress_bar
from qksweep.simulate.readout import bloch_from_sums

Precision = Literal["double", "single"]

_DTYPES = {"double": np.float64, "single": np.float32}


def fidelity_kernel(
    circuit: QuantumCircuit | CompiledCircuit,
    X: Any,
    Y: Any = None,
    *,
    precision: Precision = "double",
    memory: float | None = None,
) -> np.ndarray:
    """K[i, j] = |<φ(X[i])|φ(Y[j])>|², where |φ(x)> = circuit(x)|0>.

    Args:
        circuit: Any unitary circuit. Column i of the data binds `circuit.parameters[i]`.
        X: Shape (n, parameters).
        Y: Shape (m, parameters). Without it, the result is the Gram matrix of X.
        precision: "single" halves the memory and gives about six digits.
        memory: The budget in GiB; by default half of what is free. States that do not fit at once
            are simulated in blocks.

    Returns:
        An array of shape (n, m).
    """
    compiled = circuit if isinstance(circuit, CompiledCircuit) else CompiledCircuit(circuit)
    X = compiled.rows(X)
    if Y is None:
        return Statevectors(compiled, X, precision, memory).gram()
    return Statevectors(compiled, compiled.rows(Y, "Y"), precision, memory).against(X)


def blocks_that_fit(
    qubits: int, rows: int, others: int, precision: Precision, budget: int, hint: str = ""
) -> int:
    """How many blocks of states fit beside an `others` x `rows` kernel. Refuses fewer than two."""
    if precision not in _DTYPES:
        raise unknown("precision", precision, _DTYPES)
    block = 2**qubits * 2 * LANES * np.dtype(_DTYPES[precision]).itemsize
    fixed = 8 * rows * others + threads() * workspace_bytes(2**qubits, max(rows, others))
    require_memory(
        f"An exact {others} x {rows} kernel on {qubits} qubits",
        fixed + 2 * block,
        budget,
        f"Use fewer features or rows, or raise memory (in GiB).{hint}",
    )
    return max((budget * 7 // 8 - fixed) // block, 2)  # the rest is for the data and libraries


class Statevectors:
    """The states of the rows `X`. If all fit the budget, each is simulated once and kept."""

    def __init__(
        self,
        circuit: CompiledCircuit,
        X: np.ndarray,
        precision: Precision = "double",
        memory: float | None = None,
    ) -> None:
        self.circuit, self.X, self.precision = circuit, X, precision
        self.budget = memory_budget(memory)
        self._kept: np.ndarray | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_kept": None}

    def gram(self) -> np.ndarray:
        return self._kernel(None)

    def against(self, Y: np.ndarray) -> np.ndarray:
        """Fidelities of shape (len(Y), len(X))."""
        return self._kernel(Y)

    def bloch_vectors(self) -> np.ndarray:
        """<X>, <Y> and <Z> of every qubit, with shape (rows, qubits, 3)."""
        qubits = self.circuit.qubits
        fit = blocks_that_fit(qubits, len(self.X), 0, self.precision, self.budget)
        reduced = aligned((blocks_for(len(self.X)), 2 * qubits, 2, LANES), _DTYPES[self.precision])
        for first, states in self._stream(self.X, min(fit, max(2**18 >> qubits, threads()))):
            outs = np.array_split(reduced[first // LANES :][: len(states)], threads())
            tasks = zip(np.array_split(states, threads()), outs, strict=True)
            list(in_threads(lambda task: loops.reduce_to_qubits(*task), tasks))
        return bloch_from_sums(reduced)[: len(self.X)]

    def _kernel(self, Y: np.ndarray | None) -> np.ndarray:
        """Hold a panel of X's states, and stream the other rows past it."""
        X = self.X
        height = len(X if Y is None else Y)
        fit = blocks_that_fit(self.circuit.qubits, len(X), height, self.precision, self.budget)
        K = np.empty((height, len(X)))
        if not K.size:
            return K
        whole = self._kept is not None or blocks_for(len(X)) <= fit - max(1, fit // 8)
        held = blocks_for(len(X)) if whole else fit * 2 // 3
        panels = [(0, self._kept)] if self._kept is not None else self._stream(X, held)
        total = len(X) * (len(X) + 1) // 2 if Y is None else K.size
        with progress_bar(total, "kernel", shown=not whole) as progress:
            for left, panel in panels:
                right = min(left + held * LANES, len(X))
                if Y is None:
                    write_fidelities(panel, None, K[left:right, left:right])
                    progress.update((right - left) * (right - left + 1) // 2)
                others, offset = (X[right:], right) if Y is None else (Y, 0)
                for first, states in self._stream(others, max(1, min(fit - held, 512))):
                    rows = slice(offset + first, offset + first + len(states) * LANES)
                    write_fidelities(states, panel, K[rows, left:right])
                    progress.update(K[rows, left:right].size)
                    del states  # or its buffer would outlive the next panel's
                if Y is None:
                    K[left:right, right:] = K[right:, left:right].T
        if whole:
            self._kept = panel
        if Y is None:
            np.fill_diagonal(K, 1.0)
        return K

    def _stream(self, X: np.ndarray, blocks: int) -> Iterator[tuple[int, np.ndarray]]:
        """(first row, states) for successive groups of rows, all in one reused buffer."""
        shape = (min(blocks, blocks_for(len(X))), 2**self.circuit.qubits, 2, LANES)
        buffer = aligned(shape, _DTYPES[self.precision])
        for first in range(0, len(X), blocks * LANES):
            yield first, self.circuit.program.states(X[first : first + blocks * LANES], out=buffer)
