"""What a model, and the engine, may ask of a backend."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from qksweep.content import Cache
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.accelerator import Accelerator, check_accelerator
from qksweep.simulate.readout import ReadOut

_running: ContextVar[str | None] = ContextVar("running", default=None)


def _ignore(news: str) -> None:
    return


@dataclass(frozen=True)
class Sweep:
    """What the backends of one sweep share. Its `id` is what a QPU budget is counted by."""

    id: str = ""
    cache: Cache = field(default_factory=Cache)
    tell: Callable[[str], None] = field(default=_ignore)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Around a model's work, so that only this sweep's own backends can spend."""
        before = _running.set(self.id)
        try:
            yield
        finally:
            _running.reset(before)

    @property
    def is_stranger(self) -> bool:
        """Whether a model of another sweep is at work."""
        return _running.get() not in (None, self.id)


@dataclass(frozen=True)
class Work:
    """A run, as a backend needs to know it to name its cost."""

    perform: Callable[["Backend"], object]  # fit and score a new model on the given backend
    fits: int  # how often the run does so


class FittedKernel(Protocol):
    """A kernel with one side fixed to the training rows."""

    def gram(self) -> np.ndarray: ...

    def against(self, Y: np.ndarray, needed: np.ndarray) -> np.ndarray:
        """Shape (len(Y), training rows). Only the `needed` columns must be right."""


class Backend(ABC):
    """One instance serves one run, and collects that run's findings."""

    serves = frozenset({"kernel"})  # of "kernel", "bloch_vectors" and "read_out"
    spends = False  # whether its entries cost QPU time
    side_by_side = True  # whether several small fits may run at once, each with its own budget
    accelerator: Accelerator = "auto"  # a backend that has no use for a card ignores it

    def __init__(self) -> None:
        self.found = Findings()

    def findings(self) -> Findings:
        return self.found

    def on(self, accelerator: Accelerator) -> "Backend":
        """This backend with a model's own choice of accelerator. Its findings stay shared."""
        check_accelerator(accelerator)
        if accelerator in ("auto", self.accelerator):
            return self
        moved = copy.copy(self)
        moved.accelerator = accelerator
        return moved

    def check(self, need: str, circuit: CompiledCircuit, train: np.ndarray, unseen: int) -> None:
        """Refuse what cannot be done, before any work."""
        if need not in self.serves:
            models = {"bloch_vectors": "projected_qsvm", "read_out": "vqc or qnn"}[need]
            raise InputError(f"This backend cannot serve {models}. Use backend=exact or shots.")

    def identify(self, circuit: CompiledCircuit) -> str:
        """Equal for two circuits on which this backend gives the same results."""
        return circuit.key

    def cost(self, work: Work) -> Any:
        """What `work` would spend, in a form that `approve` reads. None if it is free."""
        return None

    @staticmethod
    def approve(costs: list[Any], dry_run: bool) -> Iterable[str]:
        """Describe what these runs cost together, and refuse them if that is too much."""
        return ()

    @abstractmethod
    def kernel(self, circuit: CompiledCircuit, X: np.ndarray) -> FittedKernel: ...

    def bloch_vectors(self, circuit: CompiledCircuit, X: np.ndarray) -> np.ndarray:
        """Shape (rows, qubits, 3)."""
        raise NotImplementedError

    def bound_error(self, slope: float) -> None:
        """Log how wrong a kernel of the states so far can be, if an entry moves by at most
        `slope` for each unit of error in a state."""
        return

    def estimate(self, probabilities: np.ndarray) -> np.ndarray:
        """What training sees of exact probabilities."""
        return probabilities

    def read_out(self, reader: ReadOut, weights: np.ndarray) -> np.ndarray:
        """The probability of class 1 for each of the reader's rows."""
        return self.estimate(reader(weights[None])[0])
