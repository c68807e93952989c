"""A feature map's own classical stand-in."""

from functools import partial

import numpy as np

from qksweep.backends.base import FittedKernel
from qksweep.backends.simulated import Exact
from qksweep.models.encoding import Encoding, Map
from qksweep.models.kernel_svc import FormulaKernel, KernelSVC, gaussian
from qksweep.models.solver import Weighting
from qksweep.simulate import CompiledCircuit, fidelity_kernel
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty

STEP = 1e-4  # of the finite differences. It leaves about seven digits


def fubini_study_metric(circuit: CompiledCircuit, point: np.ndarray) -> np.ndarray:
    """The matrix G with |<φ(x)|φ(x + d)>|² = 1 - dᵀGd to second order, at x = `point`.

    It comes from the fidelities among the 2n states one small step away along each of n inputs.
    """
    n = len(point)
    steps = STEP * np.vstack([np.eye(n), -np.eye(n)])
    far = -np.log(fidelity_kernel(circuit, point + steps))
    metric: np.ndarray = (far[:n, n:] + far[n:, :n] - far[:n, :n] - far[n:, n:]) / (8 * STEP**2)
    return metric


@declare(side="classical", nonlinear=True, revision=1)
class SurrogateSVC(KernelSVC):
    """An SVM on exp(-(x - y)ᵀG(x - y)) for the scaled inputs x and y.

    G is the map's Fubini-Study metric at the mean of the training rows, so this kernel and the
    map's own agree for rows near that mean. However many rows there are, it simulates 2n states.
    """

    def __init__(
        self,
        map: Map = "zz",
        scale: float = 0.1,
        C: Penalty = 1.0,
        seed: int = 42,
        weighting: Weighting = "auto",
    ) -> None:
        self.map, self.scale, self.C, self.seed = map, scale, C, seed
        self.weighting = weighting

    def check(self, train: np.ndarray, unseen: int) -> None:
        super().check(train, unseen)
        features = train.shape[1]
        Exact().check("kernel", self._circuit(features), np.empty((2 * features, features)), 0)

    def _circuit(self, features: int) -> CompiledCircuit:
        return Encoding.of(self.map, features, self.scale, None, self.seed).circuit

    def _fit_kernel(self, X: np.ndarray) -> FittedKernel:
        metric = fubini_study_metric(self._circuit(X.shape[1]), self.scale * X.mean(axis=0))
        values, vectors = np.linalg.eigh(metric)
        root = self.scale * vectors * np.sqrt(values.clip(0))
        return FormulaKernel(partial(_stretched_gaussian, root=root), X)


def _stretched_gaussian(A: np.ndarray, B: np.ndarray, root: np.ndarray) -> np.ndarray:
    return gaussian(A @ root, B @ root, gamma=1)
