import numpy as np
import pytest
from library_gates import CLASHING, ROWS, a, around, b, block
from qiskit import qasm3, qpy, transpile
from qiskit.circuit import QuantumCircuit, library
from support import qiskit_kernel

from qksweep import InputError, fidelity_kernel
from qksweep.maps.file import from_file

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")


def saved(circuit, path):
    if path.suffix == ".qpy":
        with path.open("wb") as stream:
            qpy.dump(circuit, stream)
    else:
        path.write_text(qasm3.dumps(circuit))
    return str(path)


def assert_is(path, circuit, X=ROWS):
    K = fidelity_kernel(from_file(path), X)
    np.testing.assert_allclose(K, qiskit_kernel(circuit, X), rtol=0, atol=1e-10)


@pytest.mark.parametrize("name", ["own.qpy", "own.qasm"])
def test_a_transpiled_map_loads(tmp_path, name):
    circuit = library.zz_feature_map(4)
    path = saved(transpile(circuit, basis_gates=["rz", "sx", "cx"]), tmp_path / name)
    assert_is(path, circuit, np.hstack([ROWS, ROWS**2]))


@pytest.mark.parametrize("time", [a, 0.7])
def test_an_evolution_is_exact_in_qpy_and_its_steps_in_openqasm(tmp_path, time):
    circuit = around(library.PauliEvolutionGate(CLASHING, time))
    assert_is(saved(circuit, tmp_path / "own.qpy"), circuit)
    assert_is(saved(circuit, tmp_path / "own.qasm"), circuit.decompose())


@pytest.mark.parametrize("nested", [False, True])
def test_an_annotated_gate_in_qpy_keeps_its_parameters(tmp_path, nested):
    circuit = QuantumCircuit(3)
    circuit.h(range(3))
    circuit.append(block().control(1, annotated=True), range(3))
    outer = QuantumCircuit(3)
    outer.append(circuit.to_gate(), range(3))
    assert_is(saved(outer if nested else circuit, tmp_path / "own.qpy"), circuit)


def test_a_wrong_export_is_refused_and_both_remedies_work(tmp_path):
    circuit = around(library.PauliEvolutionGate(CLASHING, 2 * a))
    with pytest.raises(InputError, match=r"calls PauliEvolution\(2\*_x_0_\).*QPY.*transpile"):
        from_file(saved(circuit, tmp_path / "own.qasm"))
    assert_is(saved(circuit, tmp_path / "own.qpy"), circuit)
    plain = transpile(circuit, basis_gates=["u", "cx"])
    assert_is(saved(plain, tmp_path / "own.qasm"), circuit.decompose())


def test_a_gate_written_by_hand_may_reuse_the_name_of_an_input(tmp_path):
    (tmp_path / "own.qasm").write_text(
        'OPENQASM 3;\ninclude "stdgates.inc";\ninput float a;\ninput float b;\n'
        "gate turn(a) q { ry(a) q; }\nqubit r;\nturn(2*a + b) r;\n"
    )
    circuit = QuantumCircuit(1)
    circuit.ry(2 * a + b, 0)
    assert_is(str(tmp_path / "own.qasm"), circuit)


def test_what_qiskit_cannot_read_back_is_refused_and_the_remedy_works(tmp_path):
    circuit = around(block())  # the importer cannot multiply two of a gate's angles
    with pytest.raises(InputError, match=r"Cannot read.*transpile"):
        from_file(saved(circuit, tmp_path / "own.qasm"))
    assert_is(saved(transpile(circuit, basis_gates=["u", "cx"]), tmp_path / "own.qasm"), circuit)
