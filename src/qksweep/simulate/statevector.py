"""Exact kernels from statevectors, in blocks that fit a memory budget."""

from collections.abc import Iterator
from math import isqrt
from typing import Any, Literal

import numpy as np
from qiskit.circuit import QuantumCircuit

from qksweep.errors import unknown
from qksweep.resources import require_memory
from qksweep.simulate.accelerator import Accelerator, Load, Machine
from qksweep.simulate.compiled import CompiledCircuit
from qksweep.simulate.lanes import LANES, blocks_for
from qksweep.simulate.processor import Processor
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
    accelerator: Accelerator = "auto",
) -> np.ndarray:
    """K[i, j] = |<φ(X[i])|φ(Y[j])>|², where |φ(x)> = circuit(x)|0>.

    Args:
        circuit: Any unitary circuit. Column i of the data binds `circuit.parameters[i]`.
        X: Shape (n, parameters).
        Y: Shape (m, parameters). Without it, the result is the Gram matrix of X.
        precision: "single" halves the memory and gives about six digits.
        memory: The budget in GiB; by default half of what is free. States that do not fit at once
            are simulated in blocks.
        accelerator: "cpu", "gpu", or "auto" for an NVIDIA card where that is faster.

    Returns:
        An array of shape (n, m).
    """
    compiled = circuit if isinstance(circuit, CompiledCircuit) else CompiledCircuit(circuit)
    X = compiled.rows(X)
    if Y is None:
        return Statevectors(compiled, X, precision, memory, accelerator).gram()
    Y = compiled.rows(Y, "Y")
    return Statevectors(compiled, Y, precision, memory, accelerator).against(X)


class Statevectors:
    """The states of the rows `X`. If all fit the CPU's budget, each is simulated once and kept."""

    def __init__(
        self,
        circuit: CompiledCircuit,
        X: np.ndarray,
        precision: Precision = "double",
        memory: float | None = None,
        accelerator: Accelerator = "auto",
    ) -> None:
        if precision not in _DTYPES:
            raise unknown("precision", precision, _DTYPES)
        self.circuit, self.X, self.precision = circuit, X, precision
        self.machine = Machine(accelerator, memory)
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
        on, fit = self.room(0)
        vectors = np.empty((len(self.X), qubits, 3))
        for first, states in self._stream(on, self.X, min(fit, on.busy_blocks(qubits))):
            rows = vectors[first : first + len(states) * LANES]
            rows[:] = bloch_from_sums(on.qubit_sums(states, qubits))[: len(rows)]
        return vectors

    def room(self, others: int, hint: str = "") -> tuple[Processor, int]:
        """Where a kernel against `others` rows is made, and how many blocks of states fit there.

        Refuses fewer than two.
        """
        qubits, rows = self.circuit.qubits, len(self.X)
        block, kernel = self._block_bytes, 8 * rows * others
        on = self.machine.cpu
        if self._kept is None:
            gates = sum(not gate.matrix.is_diagonal for gate in self.circuit.gates)
            load = Load(qubits, gates, max(rows, others), rows * others, kernel + 2 * block)
            on = self.machine.processor(load)
        fixed = kernel + on.workspace_bytes(2**qubits, max(rows, others))
        require_memory(
            f"An exact {others} x {rows} kernel on {qubits} qubits{on.where}",
            fixed + 2 * block,
            on.budget,
            f"Use fewer features or rows, or raise memory (in GiB).{hint}",
        )
        usable = on.budget * 15 // 16  # the rest is for the data, libraries and further threads
        return on, max((usable - fixed) // block, 2)

    @property
    def _block_bytes(self) -> int:
        return 2**self.circuit.qubits * 2 * LANES * np.dtype(_DTYPES[self.precision]).itemsize

    def _kernel(self, Y: np.ndarray | None) -> np.ndarray:
        """Hold a panel of X's states, and stream the other rows past it."""
        X = self.X
        height = len(X if Y is None else Y)
        on, fit = self.room(height)
        K = np.empty((height, len(X)))
        if not K.size:
            return K
        held = fit - _least_streamed(fit)
        whole = self._kept is not None or blocks_for(len(X)) <= held
        if whole:
            held = blocks_for(len(X))
        streamed = max(1, min(fit - held, blocks_for(height), 512))
        spare = on.budget // 32 + max(0, fit - held - streamed) * self._block_bytes
        panels = [(0, self._kept)] if self._kept is not None else self._stream(on, X, held)
        total = len(X) * (len(X) + 1) // 2 if Y is None else K.size
        with progress_bar(total, "kernel", shown=not whole) as progress:
            for left, panel in panels:
                right = min(left + held * LANES, len(X))
                if Y is None:
                    on.write_fidelities(panel, None, K[left:right, left:right], spare)
                    progress.update((right - left) * (right - left + 1) // 2)
                others, offset = (X[right:], right) if Y is None else (Y, 0)
                for first, states in self._stream(on, others, streamed):
                    rows = slice(offset + first, offset + first + len(states) * LANES)
                    on.write_fidelities(states, panel, K[rows, left:right], spare)
                    progress.update(K[rows, left:right].size)
                    del states  # or its buffer would outlive the next panel's
                if Y is None:
                    K[left:right, right:] = K[right:, left:right].T
        if whole and on.keeps_states:
            self._kept = panel
        if Y is None:
            np.fill_diagonal(K, 1.0)
        return K

    def _stream(self, on: Processor, X: np.ndarray, blocks: int) -> Iterator[tuple[int, Any]]:
        """(first row, states) for successive groups of rows, all in one reused buffer."""
        dtype, program = _DTYPES[self.precision], self.circuit.program
        buffer = on.empty_states(min(blocks, blocks_for(len(X))), program.qubits, dtype)
        for first in range(0, len(X), blocks * LANES):
            yield first, on.states(program, X[first : first + blocks * LANES], buffer)


def _least_streamed(fit: int) -> int:
    """Of `fit` blocks. A larger panel saves simulating rows again, but leaves thinner products."""
    return max(1, isqrt(fit) // 2 * 2)
