"""How rows become a circuit's inputs: the map, the scale and the precision of the controls."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from qiskit.circuit import QuantumCircuit

from qksweep.errors import InputError
from qksweep.maps import feature_map
from qksweep.simulate import CompiledCircuit

Map: TypeAlias = str | QuantumCircuit | CompiledCircuit


@dataclass(frozen=True)
class Encoding:
    circuit: CompiledCircuit
    scale: float
    decimals: int | None

    @classmethod
    def of(cls, map: Map, features: int, scale: float, decimals: int | None) -> "Encoding":
        source = feature_map(map, features) if isinstance(map, str) else map
        circuit = source if isinstance(source, CompiledCircuit) else CompiledCircuit(source)
        if circuit.inputs != features:
            raise InputError(
                f"The map has {circuit.inputs} parameters, but the model gets {features} features. "
                f"Use features={circuit.inputs} with inputs=matched, or another circuit."
            )
        return cls(circuit, scale, decimals)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """What is rounded is the control value: the scaled input times the map's `control_gain`."""
        if self.decimals is None:
            return self.scale * X
        gain = self.circuit.circuit.metadata.get("control_gain", 1)
        rounded: np.ndarray = np.round(self.scale * X * gain, self.decimals) / gain
        return rounded + 0.0  # -0.0 would hash apart from 0.0
