"""SVMs on kernels that are trained first: a quantum one, and its classical rival."""

from dataclasses import replace
from functools import partial
from typing import Annotated, cast

import numpy as np
from annotated_types import Interval

from qksweep.backends.base import Backend, FittedKernel
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.maps.weights import HOW_TO_NAME
from qksweep.models.alignment import Alignment, align
from qksweep.models.encoding import Map
from qksweep.models.kernel_svc import FormulaKernel, KernelSVC, default_gamma, gaussian
from qksweep.models.quantum_svc import QuantumSVC
from qksweep.models.solver import Weighting
from qksweep.resources import memory_budget, require_memory
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.accelerator import Accelerator
from qksweep.simulate.kernel_gradient import fidelity_gradient, gradient_bytes
from qksweep.simulate.weighted import WeightedCircuit
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty

Iterations = Annotated[int, Interval(ge=1, le=100_000)]
Rate = Annotated[float, Interval(gt=0, le=10)]

ITERATIONS, LEARNING_RATE = 50, 0.1  # both sides get the same training


@declare(seeded=True, trained_kernel=True, tuned=("learning_rate", "iterations", "epsilon"))
class AlignedQuantumSVC(QuantumSVC):
    """A `QuantumSVC` whose map has its weights trained first, by kernel-target alignment.

    Training simulates the training rows exactly. Only the trained kernel goes to the `backend`.

    Args:
        map: "reuploading", "covariant", or a circuit from `qksweep.with_weights`.
        iterations: Adam's steps, each on all training rows.
        learning_rate: Adam's step size.
        seed: For the weights that training starts from, and for the splits that choose C.
        accelerator: For the trained kernel. Training runs on the CPU.
        memory: The budget of training in GiB; by default half of what is free.

    Attributes:
        training_: Its `weights`, and the `curve` of the alignment.
        circuit_: The trained map, whose only parameters are the features.
    """

    def __init__(
        self,
        map: Map = "reuploading",
        scale: float = 0.1,
        C: Penalty = 1.0,
        iterations: Iterations = ITERATIONS,
        learning_rate: Rate = LEARNING_RATE,
        decimals: int | None = None,
        backend: Backend | None = None,
        seed: int = 42,
        weighting: Weighting = "auto",
        accelerator: Accelerator = "auto",
        memory: float | None = None,
    ) -> None:
        super().__init__(map, scale, C, decimals, backend, seed, weighting, accelerator)
        self.iterations, self.learning_rate, self.memory = iterations, learning_rate, memory

    def check(self, train: np.ndarray, unseen: int) -> None:
        start = self._start(self.encoding(train.shape[1]).circuit, len(train))
        _ = start.trainable.adjoint  # refuses an angle that has no derivative
        super().check(train, unseen)

    def _start(self, circuit: CompiledCircuit, rows: int) -> WeightedCircuit:
        if not isinstance(circuit, WeightedCircuit):
            raise InputError(
                "aligned_qsvm trains a map's weights, and this map has none. Use map=reuploading "
                f"or covariant, or name those of your own circuit with {HOW_TO_NAME}."
            )
        require_memory(
            f"Training a kernel of {rows} rows on {circuit.qubits} qubits",
            gradient_bytes(circuit.trainable, rows),
            memory_budget(self.memory),
            "Whatever the backend, it holds a statevector for each row. Use fewer qubits or "
            "train_rows, or raise memory (in GiB).",
        )
        return circuit

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        encoding = self.encoding(X.shape[1])
        start = self._start(encoding.circuit, len(X))
        loss = Alignment(self.targets_)
        objective = partial(fidelity_gradient, start.trainable, encoding(X), loss=loss)
        self.training_ = align(objective, start.values, self.iterations, self.learning_rate)
        trained = WeightedCircuit(start.trainable, self.training_.weights)
        self.circuit_ = trained.circuit
        return self._measured(replace(encoding, circuit=trained), X)

    def _kernel_findings(self) -> Findings:
        weights = cast("WeightedCircuit", self.encoding_.circuit).trainable.weights
        return self.training_.findings([weight.name for weight in weights])


@declare(nonlinear=True, trained_kernel=True, tuned=("learning_rate", "iterations", "epsilon"))
class AlignedRbfSVC(KernelSVC):
    """exp(-γ Σᵢ exp(2wᵢ) (xᵢ - yᵢ)²), trained as `AlignedQuantumSVC` is.

    Each feature has a weight wᵢ, the logarithm of its own scale. All start at 0, which is `RbfSVC`.
    """

    def __init__(
        self,
        scale: float = 1.0,
        C: Penalty = 1.0,
        iterations: Iterations = ITERATIONS,
        learning_rate: Rate = LEARNING_RATE,
        seed: int = 42,
        weighting: Weighting = "auto",
    ) -> None:
        self.scale, self.C, self.seed, self.weighting = scale, C, seed, weighting
        self.iterations, self.learning_rate = iterations, learning_rate

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        scale = self.scale * np.sqrt(default_gamma(X))
        centred = scale * (X - X.mean(axis=0))
        objective = partial(rbf_gradient, centred, loss=Alignment(self.targets_))
        start = np.zeros(X.shape[1])
        self.training_ = align(objective, start, self.iterations, self.learning_rate)
        scales = scale * _factors(self.training_.weights)
        return FormulaKernel(partial(_rbf, scales=scales), X)

    def _kernel_findings(self) -> Findings:
        return self.training_.findings([f"w[{i}]" for i in range(len(self.training_.weights))])


def rbf_gradient(X: np.ndarray, weights: np.ndarray, loss: Alignment) -> tuple[float, np.ndarray]:
    """The loss of the RBF kernel of `X` times exp(weights), and its gradient by the weights."""
    Z = X * _factors(weights)
    K = gaussian(Z, Z, gamma=1)
    value, slope = loss(K.copy())
    slope *= K
    np.fill_diagonal(slope, 0)  # it cancels below, but only to rounding
    # ∂K/∂wᵢ = -2 K (zᵢ - z'ᵢ)², and expanding the square leaves one matrix product.
    return value, 4 * (Z * (slope @ Z - slope.sum(axis=1, keepdims=True) * Z)).sum(axis=0)


def _factors(weights: np.ndarray) -> np.ndarray:
    factors: np.ndarray = np.exp(weights.clip(max=50))  # far past any use, and short of overflow
    return factors


def _rbf(A: np.ndarray, B: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return gaussian(A * scales, B * scales, gamma=1)
