"""Trainable circuits: a feature map, then `real_amplitudes`, read out as a class probability."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Interval
from qiskit.circuit.library import real_amplitudes
from sklearn.base import ClassifierMixin

from qksweep.backends.base import Backend
from qksweep.backends.simulated import Exact, Simulated
from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.models.adam import Adam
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
        optimizer: COBYLA, or Adam. Its gradients come from the adjoint method, or under shots
            from the parameter-shift rule.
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
        encoding = Encoding.of(self.map, X.shape[1], self.scale, self.decimals, self.seed)
        qubits = encoding.circuit.qubits
        measured = [0] if self.readout == "first" else list(range(qubits))
        return ReadOut(encoding.circuit, _ansatz(qubits, self.layers), measured, encoding(X))

    def check(self, train: np.ndarray, unseen: int) -> None:
        reader = self.reader(train)
        self._backend().check("read_out", reader.encoding, reader.X, unseen)
        qubits, weights = reader.encoding.qubits, reader.ansatz.inputs
        copies = 3 if self.optimizer == "adam" else 2  # encoded states, evolved ones, and duals
        needed = 16 * 2**qubits * max(copies * len(train), 2 * unseen)
        what = f"Training on {qubits} qubits"
        require_memory(what, needed, memory_budget(None), "Use fewer features or rows.")
        if self.optimizer == "cobyla" and self.iterations < weights + 2:
            raise InputError(
                f"model.iterations={self.iterations} is too few: COBYLA needs {weights + 2} "
                f"evaluations to take one step in {weights} weights."
            )

    def fit(self, X: Any, y: Any) -> Self:
        reader, y = self.reader(np.asarray(X, float)), np.asarray(y)
        backend = self._backend()
        start = np.random.default_rng(self.seed).random(reader.ansatz.inputs)
        self.classes_ = np.array([0, 1])
        self.loss_curve_: list[float] = []
        train = self._cobyla if self.optimizer == "cobyla" else self._adam
        self.weights_ = train(reader, backend, start, y)
        self.training_scores_ = backend.estimate(reader(self.weights_[None])[0])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        reader = self.reader(np.asarray(X, float))
        p = self._backend().read_out(reader, self.weights_)
        return np.column_stack([1 - p, p])

    def predict(self, X: Any) -> np.ndarray:
        return (self.predict_proba(X)[:, 1] > 0.5).astype(int)

    def training_scores(self) -> np.ndarray:
        return self.training_scores_

    def findings(self) -> Findings:
        return Findings(curves={"loss": self.loss_curve_}, details={"weights": list(self.weights_)})

    def _backend(self) -> Backend:
        return self.backend or Exact()

    def _log_loss(self, p: np.ndarray, y: np.ndarray) -> float:
        of_true_class = np.where(y, p, 1 - p).clip(CLIP)
        loss = float(-np.log2(of_true_class).mean())
        self.loss_curve_.append(loss)
        return loss

    def _cobyla(
        self, reader: ReadOut, backend: Backend, start: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        from scipy.optimize import minimize

        def loss(weights: np.ndarray) -> float:
            return self._log_loss(backend.estimate(reader(weights[None]))[0], y)

        return minimize(loss, start, method="COBYLA", options={"maxiter": self.iterations}).x

    def _adam(
        self, reader: ReadOut, backend: Backend, start: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        def sampled(settings: np.ndarray) -> np.ndarray:
            return backend.estimate(reader(settings))

        adam = Adam(start, ADAM_RATE)
        for _ in range(self.iterations):
            if isinstance(backend, Simulated) and backend.shots:
                p, gradient = shift_gradient(sampled, adam.weights, y)
            else:
                p, gradient = reader.differentiate(adam.weights, partial(loss_slope, y=y))
            self._log_loss(p, y)
            adam.descend(gradient)
        return adam.weights


def loss_slope(p: np.ndarray, y: np.ndarray) -> np.ndarray:
    """∂L/∂p for each row."""
    # Under shots a probability can come out as 0; the floor keeps one row from taking over.
    slope: np.ndarray = np.where(y, -1, 1) / np.where(y, p, 1 - p).clip(1e-3)
    return slope / (len(y) * math.log(2))


def shift_gradient(
    probabilities: Probabilities, weights: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities at `weights`, and the loss's gradient by the parameter-shift rule."""
    shift = np.pi / 2 * np.eye(len(weights))
    p = probabilities(np.vstack([weights, weights + shift, weights - shift]))
    forward, backward = np.split(p[1:], 2)
    return p[0], (forward - backward) / 2 @ loss_slope(p[0], y)
