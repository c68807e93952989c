from functools import reduce
from itertools import combinations

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit import Parameter
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SparsePauliOp
from scipy.linalg import expm, hadamard
from support import SMALL, ask, qiskit_kernel, refusal, run

from qksweep import InputError, feature_map, fidelity_kernel
from qksweep.maps.file import from_file
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.lanes import from_lanes

NAMES = ("zz", "pauli", "custom", "iqp", "heisenberg", "product")
X = np.random.default_rng(0).normal(size=(5, 4))


def test_zz_is_qiskits_and_no_two_maps_are_the_same():
    kernels = {name: fidelity_kernel(feature_map(name, 4), X) for name in NAMES}
    np.testing.assert_allclose(kernels["zz"], qiskit_kernel(zz_feature_map(4), X), atol=1e-10)
    assert all(np.abs(a - b).max() > 0.01 for a, b in combinations(kernels.values(), 2))


@pytest.mark.parametrize("name", NAMES)
def test_one_feature_works(name):
    assert feature_map(name, 1).num_parameters == 1


def test_iqp_is_its_formula():
    z = 1 - 2 * (np.arange(16)[:, None] >> np.arange(4) & 1)
    H, fields = hadamard(16) / 4, X @ z.T
    phases = np.exp(-1j * (fields + (fields**2 - (X**2).sum(axis=1, keepdims=True)) / 2))
    states = phases * ((phases / 4) @ H)
    expected = np.abs(states.conj() @ states.T) ** 2
    np.testing.assert_allclose(fidelity_kernel(feature_map("iqp", 4), X), expected, atol=1e-12)


def test_heisenberg_is_the_matrix_exponential():
    bonds = [
        SparsePauliOp.from_sparse_list(
            [(p, [j, j + 1], 1) for p in ("XX", "YY", "ZZ")], 5
        ).to_matrix()
        for j in range(4)
    ]

    def simulate(x, steps):
        program = CompiledCircuit(feature_map("heisenberg", 4, steps=steps)).program
        return from_lanes(program.states(x[None]))[0]

    x, start = 0.3 * X[0], simulate(np.zeros(4), 1)
    step = reduce(lambda U, j: expm(-1j * x[j] / 7 * bonds[j]) @ U, range(4), np.eye(32))
    assert abs(np.vdot(np.linalg.matrix_power(step, 7) @ start, simulate(x, 7))) == pytest.approx(
        1, abs=1e-12
    )
    evolved = expm(-1j * np.tensordot(x, bonds, 1)) @ start
    assert abs(np.vdot(evolved, simulate(x, 400))) == pytest.approx(1, abs=1e-5)


def test_start_states_are_haar_random_and_independent_of_the_length():
    def angles(features, seed):
        gates = feature_map("heisenberg", features, steps=1, seed=seed).data[: features + 1]
        return np.array([gate.params[:2] for gate in gates])

    theta, phi = angles(2000, 1).T
    bloch = np.array([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])
    np.testing.assert_allclose(np.cov(bloch), np.eye(3) / 3, atol=0.03)
    np.testing.assert_array_equal(angles(3, 1), angles(9, 1)[:4])
    assert not np.allclose(angles(3, 1), angles(3, 2))


@pytest.mark.parametrize("file", ["own.qpy", "own.qasm"])
def test_files_bind_in_natural_order(tmp_path, file):
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("x1") + 2 * Parameter("x2") + 3 * Parameter("x10"), 0)
    with (tmp_path / file).open("wb") as stream:
        qpy.dump(circuit, stream) if file.endswith("qpy") else stream.write(
            qasm3.dumps(circuit).encode()
        )
    K = fidelity_kernel(from_file(str(tmp_path / file)), np.eye(3), np.zeros((1, 3)))
    np.testing.assert_allclose(K[:, 0], np.cos(np.array([1, 2, 3]) / 2) ** 2)


def test_a_file_that_repeats_a_map_is_reported(folder):
    (folder / "own.qasm").write_text(qasm3.dumps(zz_feature_map(3)))
    run("-m", *SMALL, "map=zz,pauli,file", "map.path=own.qasm", "scale=0.1,1")
    assert "one model: qsvm zz and qsvm file." in ask("ablation").out
    assert "features=3" in refusal(run, "map=file", "map.path=own.qasm")


def test_bad_maps_are_explained(tmp_path):
    with pytest.raises(InputError, match="Choose from: zz, pauli"):
        feature_map("ZZZ", 3)
    with pytest.raises(InputError, match="entanglement=linear"):
        feature_map("zz", 784)
    (tmp_path / "bad.qasm").write_text("OPENQASM 3; nonsense(")
    with pytest.raises(InputError, match="Cannot read"):
        from_file(str(tmp_path / "bad.qasm"))
