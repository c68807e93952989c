"""Choose between the CPU and a card. Nothing of CUDA is imported until a card is wanted."""

import ctypes
import os
import sys
import warnings
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any, Literal, get_args

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qksweep.errors import InputError, unknown
from qksweep.resources import memory_budget, threads
from qksweep.simulate.compiled import CompiledCircuit
from qksweep.simulate.lanes import LANES
from qksweep.simulate.processor import CPU, Processor
from qksweep.simulate.readout import bloch_from_sums

Accelerator = Literal["auto", "cpu", "gpu"]

START_SECONDS = 6  # to import CUDA's libraries and compile the kernels
# One fast core. Estimates of the CPU's time err on the short side, which favours the CPU.
GATE_SECONDS, PRODUCT_SECONDS = 1.2e-10, 3e-11  # for an amplitude: of a row, and of a pair of rows
CORE_LANES = 32  # its 16 multiply-adds a cycle, at twice a card's clock


@dataclass(frozen=True)
class Load:
    """A piece of work, as far as the choice of a processor depends on it."""

    qubits: int
    gates: int  # that mix amplitudes; diagonal ones cost next to nothing
    rows: int  # that are simulated
    pairs: int  # whose overlap is taken
    least_bytes: int

    @property
    def cpu_seconds(self) -> float:
        each = self.rows * self.gates * GATE_SECONDS + self.pairs * PRODUCT_SECONDS
        return 2.0 ** min(self.qubits, 64) * each / threads()


def check_accelerator(accelerator: str) -> None:
    if accelerator not in get_args(Accelerator):
        raise unknown("accelerator", accelerator, get_args(Accelerator))


class Machine:
    """Where one set of rows is simulated. `card` names the card, once one has been used."""

    def __init__(self, accelerator: Accelerator, memory: float | None) -> None:
        check_accelerator(accelerator)
        self.accelerator, self.memory = accelerator, memory
        self.card: str | None = None

    def __reduce__(self) -> tuple:
        """A fitted model may be loaded on a machine with less memory, or with no card."""
        return Machine, ("cpu" if self.accelerator == "cpu" else "auto", self.memory)

    @cached_property
    def cpu(self) -> Processor:
        """Its budget is taken once, as the states that it keeps are part of it."""
        return Processor(memory_budget(self.memory))

    def processor(self, load: Load) -> Processor:
        card = self._card(load)
        if card is None:
            return self.cpu
        self.card = card.card
        return card

    def _card(self, load: Load) -> Processor | None:
        if self.accelerator == "gpu":
            obstacle = None if _in_simulator() else (_lack() or _fault())
            if obstacle:
                raise InputError(
                    f"accelerator=gpu cannot be used: {obstacle}, or use accelerator=auto."
                )
            return _open(self.memory)
        if self.accelerator == "cpu" or load.cpu_seconds < START_SECONDS:
            return None
        if _in_simulator() or _lack():
            return None
        if fault := _fault():
            warnings.warn(f"The CPU is used, as {fault}, or use accelerator=cpu.", stacklevel=1)
            return None
        card = _open(self.memory)
        fits = load.least_bytes + card.workspace_bytes(2**load.qubits, load.rows) <= card.budget
        if fits and card.double_lanes > threads() * CORE_LANES:
            return card
        return None


def _in_simulator() -> bool:
    return os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"


def _open(memory: float | None) -> Any:
    from qksweep.simulate.gpu.card import Card

    return Card(memory)


@cache
def _lack() -> str | None:
    """What is missing for the use of a card, and the remedy."""
    if not _card_count():
        return "no NVIDIA card was found. Check nvidia-smi and CUDA_VISIBLE_DEVICES"
    if not (find_spec("numba_cuda") and find_spec("cupy")):
        return "numba-cuda or CuPy is missing. Run pip install '.[gpu]'"
    return None


@cache
def _fault() -> str | None:
    """What goes wrong on the card, and the remedy."""
    try:
        _try_out(_open(None))
    except Exception as error:  # CUDA's libraries raise anything when they do not match
        cause = str(error).strip().partition("\n")[0]
        return (
            f"the card failed its trial ({type(error).__name__}: {cause}). "
            "Check the driver and pip install '.[gpu]'"
        )
    return None


def _card_count() -> int:
    """From the driver alone, which takes no import."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int(0)
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


def _try_out(card: Processor) -> None:
    """Run every kernel and both products, on more than one block a row, against the CPU."""
    from qksweep.simulate.gpu.loops import SPAN, TILE

    qubits = max(SPAN, TILE).bit_length()
    x, circuit = ParameterVector("x", qubits), QuantumCircuit(qubits)
    for qubit in range(qubits):
        circuit.ry(x[qubit], qubit)
    for qubit in range(qubits):
        circuit.rzz(x[qubit], qubit, (qubit + 2) % qubits)
    circuit.rx(x[0], circuit.qubits)
    circuit.rzx(x[1], 0, qubits - 1)
    circuit.rzx(x[2], qubits - 1, 0)  # fused, these two mix four amplitudes
    program = CompiledCircuit(circuit).program
    X = np.random.default_rng(0).uniform(0.5, 1, (LANES, qubits))

    def results(on: Processor) -> np.ndarray:
        states = on.states(program, X, on.empty_states(1, qubits, float))
        gram, cross = np.empty((2, LANES, LANES))
        on.write_fidelities(states, None, gram)
        on.write_fidelities(states, states, cross)
        return np.concatenate([gram, cross, bloch_from_sums(on.qubit_sums(states, qubits))], None)

    error = np.abs(results(card) - results(CPU)).max()
    if not error <= 1e-10:
        raise ArithmeticError(f"its results differ from the CPU's by {error:.1g}")
