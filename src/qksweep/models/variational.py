"""Trainable circuits: a feature map, then `real_amplitudes`, read out as a class probability."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Interval
from qiskit.circuit.library import real_amplitudes
from sklearn.base import ClassifierMixin

from qksweep.backends.base import Backend
from qksweep.backends.simulated import Exact
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.models.base import Model
from qksweep.models.encoding import Encoding, Map
from qksweep.resources import memory_budget, require_memory
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.readout import ReadOut
from qksweep.spec.declaration import declare

Probabilities = Callable[[np.ndarray], np.ndarray]  # (settings, weights) -> (settings, rows)

ADAM_RATE = 0.1
CLIP = 1e-10


@lru_cache(4)
def _ansatz(qubits: int, layers: int) -> CompiledCircuit:
    return CompiledCircuit(real_amplitudes(qubits, reps=layers))


@declare(side="quantum", tasks="binary")
class VariationalClassifier(ClassifierMixin, Model):
    """Minimises cross-entropy in bits, for labels 0 and 1.

    Args:
        readout: Class 1 is a 1 on the `first` qubit (Qiskit's VQC), or odd `parity` of all.
        optimizer: COBYLA, or Adam on parameter-shift gradients, which also hold under shots.
        iterations: Loss evaluations for COBYLA; gradient steps for Adam.
    """

    def __init__(
        self,
        map: Map = "zz",
        scale: float = 0.1,
        readout: Literal["first", "parity"] = "first",
        layers: Annotated[int, Interval(ge=1, le=100)] = 2,
        optimizer: Literal["cobyla", "adam"] = "cobyla",
        iterations: Annotated[int, Interval(ge=1, le=100_000)] = 60,
        decimals: int | None = None,
        backend: Backend | None = None,
        seed: int = 42,
    ) -> None:
        self.map, self.scale, self.readout, self.layers = map, scale, readout, layers
        self.optimizer, self.iterations = optimizer, iterations
        self.decimals, self.backend, self.seed = decimals, backend, seed

    def reader(self, X: np.ndarray) -> ReadOut:
        encoding = Encoding.of(self.map, X.shape[1], self.scale, self.decimals)
        qubits = encoding.circuit.qubits
        measured = [0] if self.readout == "first" else list(range(qubits))
        return ReadOut(encoding.circuit, _ansatz(qubits, self.layers), measured, encoding(X))

    def check(self, train: np.ndarray, unseen: int) -> None:
        reader = self.reader(train)
        (self.backend or Exact()).check("read_out", reader.encoding, reader.X, unseen)
        qubits, weights = reader.encoding.qubits, reader.ansatz.inputs
        needed = 2 * 16 * 2**qubits * max(len(train), unseen)
        what = f"Training on {qubits} qubits"
        require_memory(what, needed, memory_budget(None), "Use fewer features or rows.")
        if self.optimizer == "cobyla" and self.iterations < weights + 2:
            raise InputError(
                f"model.iterations={self.iterations} is too few: COBYLA needs {weights + 2} "
                f"evaluations to take one step in {weights} weights."
            )

    def fit(self, X: Any, y: Any) -> Self:
        reader, y = self.reader(np.asarray(X, float)), np.asarray(y)
        backend = self.backend or Exact()
        start = np.random.default_rng(self.seed).random(reader.ansatz.inputs)
        self.classes_ = np.array([0, 1])
        self.loss_curve_: list[float] = []
        train = self._cobyla if self.optimizer == "cobyla" else self._adam
        self.weights_ = train(lambda weights: backend.estimate(reader(weights)), start, y)
        self.training_scores_ = backend.estimate(reader(self.weights_[None])[0])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        p = (self.backend or Exact()).read_out(self.reader(np.asarray(X, float)), self.weights_)
        return np.column_stack([1 - p, p])

    def predict(self, X: Any) -> np.ndarray:
        return (self.predict_proba(X)[:, 1] > 0.5).astype(int)

    def training_scores(self) -> np.ndarray:
        return self.training_scores_

    def findings(self) -> Findings:
        return Findings(curves={"loss": self.loss_curve_}, details={"weights": list(self.weights_)})

    def _log_loss(self, p: np.ndarray, y: np.ndarray) -> float:
        self.loss_curve_.append(float(-np.log2(np.where(y, p, 1 - p).clip(CLIP)).mean()))
        return self.loss_curve_[-1]

    def _cobyla(self, probabilities: Probabilities, start: np.ndarray, y: np.ndarray) -> np.ndarray:
        from scipy.optimize import minimize

        def loss(weights: np.ndarray) -> float:
            return self._log_loss(probabilities(weights[None])[0], y)

        return minimize(loss, start, method="COBYLA", options={"maxiter": self.iterations}).x

    def _adam(self, probabilities: Probabilities, start: np.ndarray, y: np.ndarray) -> np.ndarray:
        weights, mean, square = start, np.zeros_like(start), np.zeros_like(start)
        for step in range(1, self.iterations + 1):
            p, gradient = loss_gradient(probabilities, weights, y)
            self._log_loss(p, y)
            mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
            size = np.sqrt(square / (1 - 0.999**step)) + 1e-8
            weights = weights - ADAM_RATE * mean / (1 - 0.9**step) / size
        return weights


def loss_gradient(
    probabilities: Probabilities, weights: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities at `weights`, and the loss's gradient by the parameter-shift rule."""
    shift = np.pi / 2 * np.eye(len(weights))
    p = probabilities(np.vstack([weights, weights + shift, weights - shift]))
    forward, backward = np.split(p[1:], 2)
    # Under shots a probability can come out as 0; the floor keeps one row from taking over.
    slope = np.where(y, -1, 1) / np.where(y, p[0], 1 - p[0]).clip(1e-3) / np.log(2)
    return p[0], (forward - backward) / 2 @ slope / len(y)
