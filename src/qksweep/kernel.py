"""The simulator as a qiskit-machine-learning kernel."""

from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from qksweep.simulate import fidelity_kernel
from qksweep.simulate.accelerator import Accelerator

try:
    from qiskit_machine_learning.kernels import BaseKernel
except ModuleNotFoundError:
    raise ImportError("qksweep.Kernel needs: pip install qiskit-machine-learning") from None


class Kernel(BaseKernel):
    """A drop-in for `FidelityQuantumKernel` in `QSVC` and `QSVR`. It is exact, and hence PSD."""

    def __init__(self, *, feature_map: QuantumCircuit, accelerator: Accelerator = "auto") -> None:
        super().__init__(feature_map=feature_map, enforce_psd=False)
        self.accelerator = accelerator

    def evaluate(self, x_vec: Any, y_vec: Any = None) -> np.ndarray:
        X, Y = self._validate_input(x_vec, y_vec)
        if Y is not None and np.array_equal(X, Y):
            Y = None  # a Gram matrix takes half the work
        return fidelity_kernel(self.feature_map, X, Y, accelerator=self.accelerator)
