"""What a model may ask of a backend."""

from abc import ABC, abstractmethod
from typing import Protocol, Self

import numpy as np

from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.readout import ReadOut


class FittedKernel(Protocol):
    """A kernel with one side fixed to the training rows."""

    def gram(self) -> np.ndarray: ...

    def against(self, Y: np.ndarray, needed: np.ndarray) -> np.ndarray:
        """Shape (len(Y), training rows). Only the `needed` columns must be right."""


class Backend(ABC):
    """One instance serves one run, and collects that run's findings."""

    tasks = frozenset({"kernel"})  # of "kernel", "bloch_vectors" and "read_out"
    rehearsing = False  # if so, a check runs the model through, and the backend only counts

    def __init__(self) -> None:
        self.found = Findings()

    def findings(self) -> Findings:
        return self.found

    def check(self, task: str, circuit: CompiledCircuit, train: np.ndarray, unseen: int) -> None:
        """Refuse what cannot be done, before any work."""
        if task not in self.tasks:
            models = {"bloch_vectors": "projected_qsvm", "read_out": "vqc or qnn"}[task]
            raise InputError(f"This backend cannot serve {models}. Use backend=exact or shots.")

    @classmethod
    def approve(cls, checked: list[Self], dry_run: bool) -> None:
        """Refuse a sweep whose runs, though each passed `check`, cannot be done together."""
        return

    @abstractmethod
    def kernel(self, circuit: CompiledCircuit, X: np.ndarray) -> FittedKernel: ...

    def bloch_vectors(self, circuit: CompiledCircuit, X: np.ndarray) -> np.ndarray:
        """Shape (rows, qubits, 3)."""
        raise NotImplementedError

    def bound_projected(self, slope: float) -> None:
        """Told how far a kernel entry moves, at most, for each unit of error in a state."""
        return

    def estimate(self, probabilities: np.ndarray) -> np.ndarray:
        """What training sees of exact probabilities."""
        return probabilities

    def read_out(self, reader: ReadOut, weights: np.ndarray) -> np.ndarray:
        """The probability of class 1 for each of the reader's rows."""
        return self.estimate(reader(weights[None])[0])
