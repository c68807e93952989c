"""Sweeps for quantum-kernel experiments in which every number can be traced."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from qksweep.code_cache import provide_code_cache
from qksweep.version import __version__

if TYPE_CHECKING:
    from qksweep import query
    from qksweep.api import sweep, unseal
    from qksweep.data import Dataset
    from qksweep.errors import InputError
    from qksweep.kernel import Kernel
    from qksweep.maps import feature_map, with_weights
    from qksweep.models.aligned import AlignedQuantumSVC
    from qksweep.models.quantum_svc import QuantumSVC
    from qksweep.models.quantum_svr import QuantumSVR
    from qksweep.predict import load
    from qksweep.simulate import fidelity_kernel
    from qksweep.spec.declaration import declare

__all__ = [
    "AlignedQuantumSVC",
    "Dataset",
    "InputError",
    "Kernel",
    "QuantumSVC",
    "QuantumSVR",
    "__version__",
    "declare",
    "feature_map",
    "fidelity_kernel",
    "load",
    "query",
    "sweep",
    "unseal",
    "with_weights",
]

# MLflow reads this when it is imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
provide_code_cache()

_HOMES = {
    "AlignedQuantumSVC": "models.aligned",
    "Dataset": "data",
    "InputError": "errors",
    "Kernel": "kernel",
    "QuantumSVC": "models.quantum_svc",
    "QuantumSVR": "models.quantum_svr",
    "declare": "spec.declaration",
    "feature_map": "maps",
    "fidelity_kernel": "simulate",
    "load": "predict",
    "sweep": "api",
    "unseal": "api",
    "with_weights": "maps",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that no command pays for libraries that it does not need."""
    if name == "query":
        return import_module("qksweep.query")
    if name in _HOMES:
        return getattr(import_module(f"qksweep.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'qksweep' has no attribute {name!r}")
