import numpy as np
import pytest
from support import SMALL, ask, random_circuit, refusal, rows, run

from qksweep import InputError, feature_map
from qksweep.simulate import CompiledCircuit, Statevectors
from qksweep.simulate.mps import MatrixProducts


def true_error(circuit, X, Y, tolerance):
    """The largest error against the exact simulator, which must lie inside the claimed bound."""
    compiled = CompiledCircuit(circuit)
    exact, states = Statevectors(compiled, X), MatrixProducts(compiled, X, tolerance)
    error = max(
        np.abs(states.gram() - exact.gram()).max(),
        np.abs(states.against(Y) - exact.against(Y)).max(),
    )
    assert error <= 2 * states.state_error <= tolerance
    assert np.abs(states.bloch_vectors() - exact.bloch_vectors()).max() <= 2 * states.state_error
    return error


@pytest.mark.parametrize(
    ("name", "features", "options"),
    [
        *((name, 16, {"entanglement": "linear"}) for name in ("zz", "pauli", "iqp")),
        *((name, 7, {}) for name in ("zz", "pauli", "iqp")),
        ("zz", 10, {"entanglement": "circular"}),
        ("custom", 16, {}),
        ("product", 16, {}),
        ("product", 1, {}),
        ("heisenberg", 15, {}),
    ],
)
def test_every_map_agrees_with_the_exact_simulator(name, features, options):
    X, Y = np.split(0.1 * np.random.default_rng(0).normal(size=(14, features)), [11])
    assert true_error(feature_map(name, features, **options), X, Y, 1e-6) <= 1e-6


@pytest.mark.parametrize("seed", range(24))
def test_random_circuits_stay_inside_the_bound(seed):
    rng = np.random.default_rng(seed)
    circuit = random_circuit(rng, 2 + seed % 15, 3, gates=70, neighbours=True)
    X, Y = np.split(rng.normal(size=(13, 3)), [10])
    X[0] = 0  # a row of lower rank than those in its block
    true_error(circuit, X, Y, tolerance=(1e-6, 1e-2)[seed % 2])


def test_a_loose_tolerance_really_truncates():
    X, Y = np.split(0.3 * np.random.default_rng(0).normal(size=(12, 11)), [9])
    assert true_error(feature_map("heisenberg", 11, steps=10), X, Y, 1e-2) > 1e-7


def test_a_hundred_qubits_give_the_closed_form_even_for_tiny_overlaps():
    X = np.random.default_rng(0).normal(size=(10, 100)) * np.geomspace(0.01, 2, 10)[:, None]
    K = MatrixProducts(CompiledCircuit(feature_map("product", 100)), X).gram()
    assert K.min() < 1e-40
    np.testing.assert_allclose(K, np.prod(np.cos(X[:, None] - X) ** 2, axis=2), rtol=1e-9)


def test_a_hundred_qubits_agree_with_aer():
    from qiskit_aer import AerSimulator

    circuit, X = (
        feature_map("heisenberg", 100, steps=3),
        0.03 * np.random.default_rng(0).normal(size=(2, 100)),
    )
    there_and_back = circuit.assign_parameters(X[0]).compose(
        circuit.assign_parameters(X[1]).inverse()
    )
    there_and_back.save_amplitudes_squared([0])
    result = AerSimulator(method="matrix_product_state").run(there_and_back, shots=1).result()
    K = MatrixProducts(CompiledCircuit(circuit), X).gram()
    assert 0.1 < K[0, 1] < 0.9
    assert K[0, 1] == pytest.approx(result.data()["amplitudes_squared"][0], abs=1e-6)


def test_too_much_entanglement_or_too_little_memory_is_refused():
    X = np.random.default_rng(0).normal(size=(8, 30))
    circuit = CompiledCircuit(feature_map("heisenberg", 30))
    with pytest.raises(InputError, match=r"entangles too much.*max_bond=16"):
        MatrixProducts(circuit, 10 * X, max_bond=16).probe(8)
    with pytest.raises(InputError, match="of memory"):
        MatrixProducts(circuit, 0.05 * X, memory=0.1).probe(10**6)


def test_runs_log_the_bond_and_the_bound(folder):
    models = ("model=qsvm,projected_qsvm", "map=heisenberg", "decimals=3")
    run("-m", *SMALL, *models, "backend=exact,mps", "backend.shots=null,100000")
    found = {(r["model"], r["backend"], r["backend.shots"]): r for r in rows("runs")}
    assert len(found) == 6
    for model in ("qsvm", "projected_qsvm"):
        exact, mps, sampled = (
            found[model, *k] for k in (("exact", None), ("mps", None), ("mps", 100000))
        )
        assert abs(mps["offdiag_mean"] - exact["offdiag_mean"]) <= mps["kernel_error_bound"] <= 1e-6
        assert mps["largest_bond"] > 1
        assert 1e-6 < abs(sampled["offdiag_mean"] - exact["offdiag_mean"]) < 5e-3


def test_refusals_point_to_the_other_backend(folder):
    wide = ("data=breast_cancer", "features=30")
    assert "backend=mps may do it" in refusal(run, *wide, "map=custom")
    assert "entangles too much" in refusal(run, *wide, "backend=mps", "backend.max_bond=8")
    assert "cannot serve vqc" in refusal(run, "backend=mps", "model=vqc")


def test_the_error_bound_is_the_runs_own_whatever_ran_before(folder):
    sizes = ("train_rows=8", "val_rows=8", "test_rows=200,16", "features=8")
    run("-m", *sizes, "backend=mps", "map=heisenberg", "scale=0.3", "backend.tolerance=1e-3")
    many, few = rows("runs")
    assert few["kernel_error_bound"] < many["kernel_error_bound"]
    assert "1 of 1" in ask("verify", few["run_id"]).out
