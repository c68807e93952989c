"""Feature maps: each is a function from a number of features to one Qiskit circuit."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

from qiskit.circuit import QuantumCircuit

from qksweep.errors import InputError, unknown
from qksweep.maps.circuits import custom, heisenberg, iqp, pauli, product, zz
from qksweep.maps.trainable import covariant, reuploading
from qksweep.maps.weights import with_weights

__all__ = [
    "covariant",
    "custom",
    "feature_map",
    "heisenberg",
    "iqp",
    "pauli",
    "product",
    "reuploading",
    "with_weights",
    "zz",
]

_BUILT_IN: tuple[Callable[..., QuantumCircuit], ...] = (
    zz,
    pauli,
    custom,
    iqp,
    heisenberg,
    product,
    reuploading,
    covariant,
)


def feature_map(name: str, features: int, **options: Any) -> QuantumCircuit:
    """The map `name` on `features` inputs. `options` are its `map.*` settings, such as `reps`."""
    maps = {build.__name__: build for build in _BUILT_IN}
    if name not in maps:
        raise unknown("map", name, maps)
    if not isinstance(features, Integral) or features < 1:
        raise InputError(f"features must be a whole number of at least 1, not {features!r}.")
    return maps[name](int(features), **options)
