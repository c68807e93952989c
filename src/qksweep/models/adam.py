"""The optimiser of every model that trains weights by their gradient."""

import numpy as np


class Adam:
    """Kingma and Ba (2015), with their default decay rates."""

    def __init__(self, start: np.ndarray, rate: float) -> None:
        self.weights, self.rate = start, rate
        self._mean = np.zeros_like(start)
        self._square = np.zeros_like(start)
        self._steps = 0

    def descend(self, gradient: np.ndarray) -> None:
        self._steps += 1
        self._mean = 0.9 * self._mean + 0.1 * gradient
        self._square = 0.999 * self._square + 0.001 * gradient**2
        size = np.sqrt(self._square / (1 - 0.999**self._steps)) + 1e-8
        self.weights = self.weights - self.rate * self._mean / (1 - 0.9**self._steps) / size
