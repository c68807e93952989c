"""Train a kernel's weights by centred kernel-target alignment (Cortes et al. 2012)."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from qksweep.errors import InputError
from qksweep.findings import Findings
from qksweep.models.adam import Adam
from qksweep.resources import one_thread_pool
from qksweep.simulate.progress import progress_bar

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]  # weights -> (alignment, gradient)

DECIMALS = 6  # so that rounding cannot change the circuit that a device's counts are kept under


class Alignment:
    """A(K) = <HKH, HLH> / (‖HKH‖ ‖HLH‖), where L = T Tᵀ for the targets T, and H centres."""

    def __init__(self, targets: np.ndarray) -> None:
        centred = targets - targets.mean(axis=0)
        size = np.linalg.norm(centred.T @ centred)
        self._ideal = centred @ centred.T / (size or 1)

    def __call__(self, K: np.ndarray) -> tuple[float, np.ndarray]:
        """A and ∂A/∂K for a symmetric K, which it overwrites."""
        means = K.mean(axis=0)
        means -= means.mean() / 2
        K -= means
        K -= means[:, None]
        size = float(np.sqrt(np.vdot(K, K)))
        if size < 1e-15 * len(K):  # constant but for rounding, so there is no way up
            return 0.0, np.zeros_like(K)
        value = float(np.vdot(K, self._ideal)) / size
        K *= -value / size
        K += self._ideal
        K /= size
        return value, K


@dataclass(frozen=True)
class Training:
    weights: np.ndarray  # those of the highest alignment on the curve
    curve: list[float]  # at the start, and after each step

    def findings(self, names: list[str]) -> Findings:
        return Findings(
            metrics={"alignment_untrained": self.curve[0], "alignment_trained": max(self.curve)},
            curves={"alignment_curve": self.curve},
            details={"weights": dict(zip(names, self.weights.tolist(), strict=True))},
        )


def align(objective: Objective, start: np.ndarray, iterations: int, rate: float) -> Training:
    if not isinstance(iterations, Integral) or iterations < 1:
        raise InputError(f"iterations must be a whole number of at least 1, not {iterations!r}.")
    if not isinstance(rate, Real) or not 0 < rate < np.inf:
        raise InputError(f"learning_rate must be a positive number, not {rate!r}.")
    adam = Adam(start, rate)
    best, highest = start, -np.inf
    curve = []
    with one_thread_pool(), progress_bar(iterations + 1, "alignment") as progress:
        for _ in range(iterations + 1):
            value, gradient = objective(adam.weights)
            curve.append(value)
            if value > highest:
                best, highest = adam.weights, value
            adam.descend(-gradient)
            progress.update()
    return Training(best.round(DECIMALS), curve)
