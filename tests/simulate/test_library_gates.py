import numpy as np
import pytest
from library_gates import CLASHING, EXACT, ROWS, TROTTERISED, OnlyAMatrix, a, around
from qiskit import transpile
from qiskit.circuit import AnnotatedOperation, Gate, Parameter, QuantumCircuit, library
from qiskit.quantum_info import SparsePauliOp
from qiskit.synthesis import QDrift
from support import qiskit_kernel

from qksweep import InputError, fidelity_kernel
from qksweep.simulate import CompiledCircuit

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

OPERATIONS = EXACT | TROTTERISED


def assert_agrees(circuit):
    expected = qiskit_kernel(circuit, ROWS)
    np.testing.assert_allclose(fidelity_kernel(circuit, ROWS), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", OPERATIONS)
def test_library_gates_agree_with_qiskit(name):
    assert_agrees(around(OPERATIONS[name]()))


def test_a_random_synthesis_does_not_change_the_key():
    H = SparsePauliOp(["XX", "ZZ"])
    gates = [library.PauliEvolutionGate(H, 0.5, synthesis=QDrift(seed=seed)) for seed in range(8)]
    keys = {CompiledCircuit(around(gate)).key for gate in gates}
    assert keys == {CompiledCircuit(around(library.PauliEvolutionGate(H, 0.5))).key}


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        (library.RVGate(a, 1, 2), "'rv', which Qiskit can build only once"),
        (OnlyAMatrix(a), "'own', which Qiskit can build only once"),
        (AnnotatedOperation(library.RYGate(a), []).power(0.5), "whole power"),
        (Gate("opaque", 1, []).control(1, annotated=True), "'opaque', a gate with no definition"),
        (library.HamiltonianGate(np.eye(256), a), "8 qubits, and the limit is 7"),
        (library.Initialize([0.6, 0.8]), "prepare_state"),
    ],
)
def test_what_cannot_be_compiled_is_refused(operation, reason):
    with pytest.raises(InputError, match=reason):
        CompiledCircuit(around(operation))


def test_amplitude_encoding_is_refused():
    from qiskit_machine_learning.circuit.library import raw_feature_vector

    with pytest.raises(InputError, match="only once its parameters are numbers"):
        CompiledCircuit(raw_feature_vector(4))


def test_a_wide_evolution_is_refused_and_the_remedy_works():
    wide = library.PauliEvolutionGate(CLASHING.expand(SparsePauliOp("Z" * 6)), a)
    circuit = around(AnnotatedOperation(wide, []).inverse())
    with pytest.raises(InputError, match=r"spans 8 qubits.*qiskit\.transpile"):
        CompiledCircuit(circuit)
    assert_agrees(transpile(circuit, basis_gates=["u", "cx"]))


def test_a_hidden_parameter_is_refused_and_the_remedy_works():
    gate = Gate("own", 1, [])
    gate.definition = QuantumCircuit(1)
    gate.definition.ry(Parameter("hidden"), 0)
    with pytest.raises(InputError, match=r"parameter hidden.*decompose"):
        CompiledCircuit(around(gate))
    assert CompiledCircuit(around(gate).decompose()).inputs == 3
