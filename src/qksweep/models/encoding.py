"""How rows become a circuit's inputs: the map, the scale and the precision of the controls."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from qiskit.circuit import QuantumCircuit

from qksweep.errors import InputError
from qksweep.maps import feature_map
from qksweep.maps.weights import HOW_TO_NAME, compile_map
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.weighted import WeightedCircuit

Map: TypeAlias = str | QuantumCircuit | CompiledCircuit


@dataclass(frozen=True)
class Encoding:
    circuit: CompiledCircuit
    scale: float
    decimals: int | None

    @classmethod
    def of(
        cls, map: Map, features: int, scale: float, decimals: int | None, seed: int = 42
    ) -> "Encoding":
        """`seed` draws the map's weights, if it has any that are not yet numbers."""
        source = feature_map(map, features) if isinstance(map, str) else map
        circuit = source if isinstance(source, CompiledCircuit) else compile_map(source, seed)
        if circuit.inputs != features:
            raise _mismatch(circuit, features)
        return cls(circuit, scale, decimals)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """What is rounded is the control value: the scaled input times the map's `control_gain`."""
        if self.decimals is None:
            return self.scale * X
        gain = self.circuit.circuit.metadata.get("control_gain", 1)
        rounded: np.ndarray = np.round(self.scale * X * gain, self.decimals) / gain
        return rounded + 0.0  # -0.0 would hash apart from 0.0


def _mismatch(circuit: CompiledCircuit, features: int) -> InputError:
    besides = " besides its weights" if isinstance(circuit, WeightedCircuit) else ""
    message = (
        f"The map has {circuit.inputs} parameters{besides}, but the model gets {features} "
        f"features. Use features={circuit.inputs} with inputs=matched, or another circuit."
    )
    if circuit.inputs > features:
        message += f" If some of them are trainable, name them with {HOW_TO_NAME}."
    return InputError(message)
