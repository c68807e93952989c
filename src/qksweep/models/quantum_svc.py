"""Support vector classifiers on quantum kernels."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from qksweep.backends.base import Backend, FittedKernel
from qksweep.backends.simulated import Exact
from qksweep.findings import Findings
from qksweep.models.encoding import Encoding, Map
from qksweep.models.kernel_svc import KernelSVC, default_gamma, gaussian
from qksweep.models.solver import Weighting
from qksweep.simulate.accelerator import Accelerator
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty


@declare(side="quantum", operational=("accelerator",))
class QuantumSVC(KernelSVC):
    """An SVM on the fidelity kernel K(x, y) = |<φ(scale · x)|φ(scale · y)>|².

    Standardise the inputs first and tune `scale`: it is the kernel's bandwidth, and at 1 most maps
    score at chance.

    Args:
        map: The name of a feature map, or a circuit with one parameter for each feature.
        scale: What the inputs are multiplied by.
        C: The penalty, or "cv", "cv_auc" or "train" to choose it on the training rows.
        decimals: Round the control values to this many places.
        backend: From `qksweep.backends`. The default is exact simulation.
        seed: For the splits that choose C.
        weighting: "balanced" as in scikit-learn, "none", or "auto": balanced only if a class
            has under a fifth of the rows, or if the SVM would otherwise learn next to nothing.
        accelerator: "cpu", "gpu", or "auto" to leave it to the backend, which by default takes
            an NVIDIA card where that is faster.
    """

    _need = "kernel"

    def __init__(
        self,
        map: Map = "zz",
        scale: float = 0.1,
        C: Penalty = 1.0,
        decimals: int | None = None,
        backend: Backend | None = None,
        seed: int = 42,
        weighting: Weighting = "auto",
        accelerator: Accelerator = "auto",
    ) -> None:
        self.map, self.scale, self.C, self.weighting = map, scale, C, weighting
        self.decimals, self.backend, self.seed = decimals, backend, seed
        self.accelerator = accelerator

    def encoding(self, features: int) -> Encoding:
        return Encoding.of(self.map, features, self.scale, self.decimals, self.seed)

    def check(self, train: np.ndarray, unseen: int) -> None:
        super().check(train, unseen)
        encoding = self.encoding(train.shape[1])
        self._backend().check(self._need, encoding.circuit, encoding(train), unseen)

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        return self._measured(self.encoding(X.shape[1]), X)

    def _measured(self, encoding: Encoding, X: np.ndarray) -> FittedKernel:
        self.encoding_ = encoding
        return _Encoded(encoding, self._backend().kernel(encoding.circuit, encoding(X)))

    def _fidelity_qubits(self) -> int | None:
        return self.encoding_.circuit.qubits

    def _backend(self) -> Backend:
        return (self.backend or Exact()).on(self.accelerator)


@dataclass
class _Encoded:
    encoding: Encoding
    kernel: FittedKernel

    def gram(self) -> np.ndarray:
        return self.kernel.gram()

    def against(self, Y: np.ndarray, needed: np.ndarray) -> np.ndarray:
        return self.kernel.against(self.encoding(Y), needed)


class ProjectedSVC(QuantumSVC):
    """An SVM on exp(-γ Σ (<P>ₓ - <P>ᵧ)²), over the Paulis P of each qubit (Huang et al. 2021).

    γ = 1 / (3 · qubits · variance of the training rows' expectation values).
    """

    _need = "bloch_vectors"

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        return _Projected(self.encoding(X.shape[1]), self._backend(), X)

    def _fidelity_qubits(self) -> int | None:
        return None

    def _kernel_findings(self) -> Findings:
        projected = cast("_Projected", self.kernel_).training
        return Findings({"bloch_std": float(np.sqrt(projected.var(axis=0).mean()))})


class _Projected:
    def __init__(self, encoding: Encoding, backend: Backend, X: np.ndarray) -> None:
        self.encoding, self.backend = encoding, backend
        self.training = self._project(X)
        # Below this floor, the expectation values are all zero but for rounding.
        self.gamma = min(default_gamma(self.training), 1e12)

    def gram(self) -> np.ndarray:
        return self._kernel(self.training)

    def against(self, Y: np.ndarray, needed: np.ndarray) -> np.ndarray:
        return self._kernel(self._project(Y))

    def _project(self, X: np.ndarray) -> np.ndarray:
        vectors = self.backend.bloch_vectors(self.encoding.circuit, self.encoding(X))
        return vectors.reshape(len(X), -1)

    def _kernel(self, projected: np.ndarray) -> np.ndarray:
        # A state that is off by an angle a moves each Bloch vector by at most 2a, and
        # exp(-γd²) is nowhere steeper than √(2γ/e).
        qubits = self.encoding.circuit.qubits
        self.backend.bound_error(2 * np.sqrt(qubits * 2 * self.gamma / np.e))
        return gaussian(projected, self.training, self.gamma)
