"""Which of a circuit's parameters are trainable weights, and the values that they start from."""

import re
from collections.abc import Iterable

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qksweep.content import natural
from qksweep.errors import InputError
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.compiled import require_circuit
from qksweep.simulate.weighted import TrainableCircuit, WeightedCircuit
from qksweep.spec.component import Names
from qksweep.spec.text import param_text

HOW_TO_NAME = "map.weights=NAME (for an estimator: qksweep.with_weights(circuit, NAME))"

_MARK = "qksweep_weights"
_INDEX = r"(\[\d+\]|_?\d+_?)"  # OpenQASM has no vectors, so Qiskit exports w[0] as _w_0_


def with_weights(circuit: QuantumCircuit, names: Names | None) -> QuantumCircuit:
    """A copy of `circuit` that says, in its metadata, which parameters are trainable weights.

    Args:
        names: One name or several. "w" means the parameters w, w[0], w0, w_0 and _w_0_, with any
            number. The others are the features, in the order of `circuit.parameters`.
    """
    require_circuit(circuit)
    if not names and _MARK not in circuit.metadata:
        return circuit
    marked = circuit.copy()
    marked.metadata.pop(_MARK, None)
    if not names:
        return marked
    marked.metadata[_MARK] = [names] if isinstance(names, str) else list(names)
    for name in marked.metadata[_MARK]:
        if not _named(circuit, name):
            stems = {re.sub(rf"^_|{_INDEX}$", "", each.name) for each in circuit.parameters}
            raise InputError(
                f"map.weights={name} names no parameter of the circuit. "
                f"Choose from: {', '.join(sorted(stems))}."
            )
    if len(weights_of(marked)) == marked.num_parameters:
        raise InputError(
            f"map.weights={param_text(names)} names every parameter of the circuit, and leaves "
            "none for the features. Give those a name of their own, such as x."
        )
    return marked


def weight_names(circuit: QuantumCircuit) -> list[str]:
    """The names from `with_weights`, less any whose parameters have been bound since."""
    return [name for name in circuit.metadata.get(_MARK, ()) if _named(circuit, name)]


def weights_of(circuit: QuantumCircuit) -> list[Parameter]:
    """In natural order, so that a seed draws the same weights in every file format."""
    names = circuit.metadata.get(_MARK, ())
    return in_natural_order({weight for name in names for weight in _named(circuit, name)})


def count_features(circuit: QuantumCircuit, names: Names | None) -> int:
    """The parameters that are not weights, by `names` or else by the circuit's own mark."""
    marked = with_weights(circuit, names) if names else circuit
    return int(marked.num_parameters) - len(weights_of(marked))


def compile_map(circuit: QuantumCircuit, seed: int) -> CompiledCircuit:
    """A map of its features alone. `seed` draws any weights uniformly from -π to π."""
    require_circuit(circuit)
    weights = weights_of(circuit)
    if not weights:
        return CompiledCircuit(circuit)
    values = np.random.default_rng([seed, 2]).uniform(-np.pi, np.pi, len(weights))
    return WeightedCircuit(TrainableCircuit(with_weights(circuit, None), weights), values)


def in_natural_order(parameters: Iterable[Parameter]) -> list[Parameter]:
    return sorted(parameters, key=lambda parameter: natural(parameter.name))


def _named(circuit: QuantumCircuit, name: str) -> list[Parameter]:
    pattern = re.compile(rf"_?{re.escape(str(name))}{_INDEX}?")
    return [parameter for parameter in circuit.parameters if pattern.fullmatch(parameter.name)]
