"""Which entries of a kernel are measured, and what is made of their counts."""

from collections.abc import Iterable
from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING, Any

import numpy as np

from qksweep.backends.correction import contrast_of, corrected, rounded
from qksweep.backends.ibm.circuits import in_sequence
from qksweep.backends.simulated import error_against_exact
from qksweep.content import digest
from qksweep.errors import InputError
from qksweep.simulate import CompiledCircuit, fidelity_kernel
from qksweep.stats.kernels import nearest_psd, off_diagonal

if TYPE_CHECKING:
    from qksweep.backends.ibm.sampler import Sampler

EXACT_QUBITS = 18  # up to here, the exact kernel is cheap enough to compare with
MAX_ENTRIES = 1_000_000


class MeasuredKernel:
    """Fidelities as the share of all-zero outcomes of U(y)†U(x). Equal rows have fidelity 1."""

    def __init__(self, backend: "Sampler", circuit: CompiledCircuit, X: np.ndarray) -> None:
        self.backend, self.circuit, self.X = backend, circuit, X
        self.keys = row_keys(X)
        qubits = list(range(circuit.qubits))
        there_and_back = in_sequence(circuit.circuit, circuit.circuit, qubits, undo=True)
        self.collector = backend.collector(there_and_back)
        self.complete = False
        self.contrast = 1.0

    def gram(self) -> np.ndarray:
        require_few(len(self.X) ** 2 // 2)
        small = self.circuit.qubits <= EXACT_QUBITS
        exact = fidelity_kernel(self.circuit, self.X) if small else None
        pairs = combinations_with_replacement(range(len(self.X)), 2)
        K = self._entries(self.X, pairs, equal_too=self.backend.correct, exact=exact)
        K = np.triu(K) + np.triu(K, 1).T
        self.complete = not np.isnan(K).any()
        if not self.complete:
            return np.eye(len(K))
        if self.backend.correct:
            diagonal = float(K.diagonal().mean())
            self.backend.found.metrics["measured_diagonal"] = diagonal
            self.contrast = contrast_of(diagonal, self.circuit.qubits)
        K = nearest_psd(self._corrected(K, self.X))
        if exact is not None:
            self.backend.found.metrics |= error_against_exact(K, exact)
        return K

    def against(self, Y: np.ndarray, needed: np.ndarray) -> np.ndarray:
        """Until the training kernel is measured, any row may turn out to be a support vector."""
        columns = needed if self.complete else range(len(self.X))
        require_few(len(Y) * len(columns))
        pairs = product(range(len(Y)), columns)
        K = self._entries(Y, pairs, equal_too=False, exact=None)
        return np.nan_to_num(self._corrected(K, Y))

    def _entries(
        self, Y: np.ndarray, pairs: Iterable[tuple[int, int]], equal_too: bool, exact: Any
    ) -> np.ndarray:
        keys = row_keys(Y)
        places, wanted = {}, {}
        for i, j in pairs:
            if equal_too or keys[i] != self.keys[j]:
                key = "".join(sorted([keys[i], self.keys[j]]))  # K(x, y) is K(y, x)
                places[i, j] = key
                if key not in wanted:
                    wanted[key] = np.concatenate([Y[i], self.X[j]])
        expected = None if exact is None else off_diagonal(exact)
        shares = self.backend.measure(self.collector, wanted, lambda bits: bits == 0, expected)
        K = np.zeros((len(Y), len(self.X)))
        for place, key in places.items():
            K[place] = shares.get(key, np.nan)
        return K

    def _corrected(self, K: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return corrected(K, Y, self.X, self.contrast, self.circuit.qubits)


def require_few(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise InputError(
            f"This run needs {entries:,} circuits, and the limit is {MAX_ENTRIES:,}. Use fewer "
            "train_rows, val_rows and test_rows, as +experiment=ibm_smoke does."
        )


def row_keys(X: np.ndarray) -> list[str]:
    return [digest(row)[:16] for row in rounded(X)]
