"""Circuits whose parameters are partly features and partly trainable weights."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from qiskit.circuit import CircuitError, Parameter, QuantumCircuit

from qksweep.errors import InputError
from qksweep.simulate.adjoint import Adjoint
from qksweep.simulate.compiled import CompiledCircuit


class TrainableCircuit:
    """Feature i binds the i-th of the circuit's parameters that is not among the `weights`."""

    def __init__(self, circuit: QuantumCircuit, weights: Sequence[Parameter]) -> None:
        self.unbound, self.weights = CompiledCircuit(circuit), list(weights)
        column = {parameter: i for i, parameter in enumerate(circuit.parameters)}
        self.columns = [column.pop(weight) for weight in weights]
        self._feature_columns = list(column.values())

    def __reduce__(self) -> tuple:
        return TrainableCircuit, (self.unbound.circuit, self.weights)

    @cached_property
    def adjoint(self) -> Adjoint:
        return Adjoint(self.unbound, self.columns)

    def rows(self, X: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The values of all parameters, for each row of features."""
        rows = np.empty((len(X), self.unbound.inputs))
        rows[:, self._feature_columns] = X
        rows[:, self.columns] = values
        return rows


class WeightedCircuit(CompiledCircuit):
    """A trainable circuit with numbers for its weights. To a backend it is a map like any other."""

    def __init__(self, trainable: TrainableCircuit, values: np.ndarray) -> None:
        self.trainable, self.values = trainable, values
        numbers = dict(zip(trainable.weights, values.tolist(), strict=True))
        try:
            bound = trainable.unbound.circuit.assign_parameters(numbers)
        except CircuitError as error:
            raise InputError(
                f"The map's weights cannot be set ({error.message}). A weight may become any real "
                "number, so write w**2 or w.exp() where an angle needs a positive one."
            ) from None
        super().__init__(bound)

    def __reduce__(self) -> tuple:
        return WeightedCircuit, (self.trainable, self.values)
