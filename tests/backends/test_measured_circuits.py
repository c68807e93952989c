import numpy as np
import pytest
from library_gates import CLASHING, COMMUTING, EXACT, ROWS, TROTTERISED, a, around, block
from qiskit import transpile
from qiskit.circuit import QuantumCircuit, library
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector
from qiskit.synthesis import QDrift, SuzukiTrotter
from support import qiskit_kernel

from qksweep import InputError
from qksweep.backends.ibm.backend import ibm
from qksweep.backends.ibm.circuits import as_measured, fingerprint, in_sequence, transpile_for
from qksweep.simulate import CompiledCircuit

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

DEVICE = GenericBackendV2(4, seed=0)


def there_and_back(circuit):
    return in_sequence(circuit, circuit, list(range(circuit.num_qubits)), undo=True)


def assert_measures(circuit, meant):
    """The first row of the kernel, whose first entry is K(x, x)."""
    fingerprint(sent := there_and_back(circuit))
    native = transpile_for(DEVICE, sent, 1, 0, None).remove_final_measurements(inplace=False)
    kept = [parameter.index for parameter in native.parameters]
    states = [Statevector(native.assign_parameters(np.r_[ROWS[0], y][kept])) for y in ROWS]
    expected = qiskit_kernel(meant, ROWS)
    np.testing.assert_allclose([abs(state[0]) ** 2 for state in states], expected[0], atol=1e-8)
    np.testing.assert_allclose(qiskit_kernel(as_measured(circuit), ROWS), expected, atol=1e-8)


@pytest.mark.parametrize("name", EXACT)
def test_a_device_measures_qiskits_kernel(name):
    assert_measures(around(EXACT[name]()), around(EXACT[name]()))


@pytest.mark.parametrize("name", TROTTERISED)
def test_a_device_measures_the_trotter_steps(name):
    circuit = around(TROTTERISED[name]())
    assert_measures(circuit, transpile(circuit, basis_gates=["u", "cx"], optimization_level=0))


def test_the_halves_of_an_evolution_cancel_on_the_fake_device(tmp_path):
    circuit = around(library.PauliEvolutionGate(CLASHING, a))
    backend = ibm(fake="noiseless", shots=4000, depolarising_correction=True, ledger=str(tmp_path))
    K = backend.kernel(CompiledCircuit(circuit), ROWS).gram()
    assert backend.findings().metrics["measured_diagonal"] == 1
    np.testing.assert_allclose(K, qiskit_kernel(circuit.decompose(), ROWS), atol=0.04)


def test_a_random_synthesis_is_refused():
    circuit = around(library.PauliEvolutionGate(CLASHING, 0.7, synthesis=QDrift()))
    with pytest.raises(InputError, match=r"QDrift.*LieTrotter"):
        there_and_back(circuit)


def test_an_input_that_expanding_drops_keeps_its_column():
    circuit = QuantumCircuit(2)
    circuit.append(block().power(0, annotated=True), [0, 1])
    assert list(as_measured(circuit).parameters) == list(circuit.parameters) != []


def test_a_map_may_name_its_parameters_as_the_sent_circuit_does():
    circuit = library.zz_feature_map(2, parameter_prefix="v")
    assert_measures(transpile(circuit, basis_gates=["rz", "sx", "cx"]), circuit)


def test_annotated_gates_do_not_share_paid_counts():
    gates = [kind(a).control(3, annotated=True) for kind in (library.RYGate, library.RZGate)]
    assert len({fingerprint(there_and_back(around(gate))) for gate in gates}) == 2


PINNED = [
    (
        library.PauliEvolutionGate(COMMUTING, a),
        "fc32313d62f132b820716864f46d1661",
        "99d745410b8daa6aec8b0aab5ab126c0",
    ),
    (
        library.PauliEvolutionGate(COMMUTING, a, synthesis=SuzukiTrotter(2)),
        "f7293e5bbd8ebdd40689f76c365bb550",
        "d2110675a28b650f051b915fe205da76",
    ),
    (library.QFTGate(3), "8a96ab6e82d50a8ae2962d663b50c60f", "4fcff6d36189761cdb60e8ff76afdac4"),
]


@pytest.mark.parametrize(("gate", "key", "paid_under"), PINNED)
def test_stored_runs_and_paid_counts_keep_their_names(gate, key, paid_under):
    assert CompiledCircuit(around(gate)).key == key
    assert fingerprint(there_and_back(around(gate))) == paid_under


def test_a_symmetric_formula_keeps_its_paid_counts():
    gate = library.PauliEvolutionGate(CLASHING.tensor(COMMUTING), a, synthesis=SuzukiTrotter(2))
    assert fingerprint(there_and_back(around(gate))) == "f3e7c95c22ee4680952d6fc6e87617f3"
