import pickle

import numpy as np
import pytest
from qiskit import qasm3, qpy
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit
from support import qiskit_kernel

import qksweep
from qksweep import InputError, QuantumSVC, feature_map, fidelity_kernel, with_weights
from qksweep.backends.base import Sweep
from qksweep.config.call import Call
from qksweep.engine.evaluate import evaluate
from qksweep.engine.outcome import Listener
from qksweep.engine.run import Run
from qksweep.maps.weights import compile_map, weights_of
from qksweep.models.quantum_svc import ProjectedSVC
from qksweep.models.surrogate import SurrogateSVC
from qksweep.models.variational import VariationalClassifier
from qksweep.tracking.user_objects import object_hash

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2))
y = (X[:, 0] > 0).astype(int)


def own(features=2, name="w"):
    """With eleven weights, alphabetical and natural order differ."""
    circuit, x, w = QuantumCircuit(2), ParameterVector("x", features), ParameterVector(name, 11)
    for i in range(11):
        (circuit.rx if i % 3 else circuit.ry)(w[i] * x[i % features] + 0.1 * i, i % 2)
        circuit.cz(0, 1)
    return circuit


def runs_of(**settings):
    specs = Call(data=qksweep.Dataset(X, y), **settings).specs(Listener())
    sweep = Sweep("test")
    return [Run(spec, sweep) for spec in specs]


@pytest.mark.parametrize("name", ["w", "z"])
@pytest.mark.parametrize("door", ["object", "marked", "function", "qpy", "qasm"])
def test_every_door_gives_the_same_map_however_the_weights_sort(door, name, tmp_path):
    circuit, path = own(name=name), tmp_path / f"own.{door}"
    settings = {"map": "file", "map__path": path, "map__weights": name, "features": 2}
    if door == "qpy":
        with path.open("wb") as file:
            qpy.dump(circuit, file)
    elif door == "qasm":
        path.write_text(qasm3.dumps(circuit))
    else:
        settings = {
            "object": {"map": circuit, "map__weights": name},
            "marked": {"map": with_weights(circuit, name)},
            "function": {
                "map": lambda features: own(features, name),
                "map__weights": name,
                "features": 2,
            },
        }[door]
    (run,) = runs_of(**settings, seeds__model=7)
    drawn = np.random.default_rng([7, 2]).uniform(-np.pi, np.pi, 11)
    bound = circuit.assign_parameters({f"{name}[{i}]": value for i, value in enumerate(drawn)})
    np.testing.assert_allclose(
        fidelity_kernel(run.circuit, X[:4]), qiskit_kernel(bound, X[:4]), atol=1e-12
    )
    assert run.meaning.replicate["seeds.model"] == 7


def test_seeds_are_replicates_of_one_map():
    first, second = runs_of(map=own(), map__weights="w", seeds__model=[1, 2])
    assert first.circuit.key != second.circuit.key
    assert first.meaning.identity != second.meaning.identity
    assert first.meaning.model == second.meaning.model


@pytest.mark.parametrize("model", [QuantumSVC, ProjectedSVC, SurrogateSVC, VariationalClassifier])
def test_an_untrained_estimator_draws_its_weights_from_its_seed(model):
    def scores(circuit):
        return model(circuit, seed=5).fit(X, y).training_scores()

    marked = with_weights(own(), "w")
    np.testing.assert_array_equal(scores(marked), scores(compile_map(marked, 5).circuit))
    assert not np.allclose(scores(marked), scores(compile_map(marked, 42).circuit))


def test_a_users_model_gets_a_map_of_the_features_alone():
    def mine(map):
        assert map.circuit.num_parameters == 2
        return QuantumSVC(pickle.loads(pickle.dumps(map)))

    theirs, ours = (
        evaluate(run) for run in runs_of(model=[mine, "qsvm"], map="reuploading", features=2)
    )
    assert theirs.metrics["offdiag_mean"] == ours.metrics["offdiag_mean"]


def test_numbers_named_weights_stay_an_option_of_the_function():
    def mine(features, weights=(1.0, 2.0)):
        return own(features).assign_parameters({f"w[{i}]": weights[i % 2] for i in range(11)})

    (run,) = runs_of(map=mine, map__weights=(3.0, 4.0), features=2)
    assert run.circuit.key == compile_map(mine(2, (3.0, 4.0)), 0).key
    assert "seeds.model" not in run.meaning.replicate


def test_several_names_mark_a_copy_and_binding_ends_the_mark():
    circuit = QuantumCircuit(1)
    circuit.rx(Parameter("w") * Parameter("wind") + Parameter("b_1"), 0)
    marked = with_weights(circuit, ["w", "b"])
    assert [weight.name for weight in weights_of(marked)] == ["b_1", "w"]
    assert weights_of(circuit) == weights_of(marked.assign_parameters({"w": 1, "b_1": 2})) == []
    assert object_hash(with_weights(circuit, "w")) != object_hash(with_weights(circuit, "b"))
    assert runs_of(map=circuit, map__weights=("w", "b"))[0].circuit.inputs == 1


def test_reuploading_has_its_own_number_of_qubits_and_no_idle_weight():
    circuit = feature_map("reuploading", 5, qubits=2, reps=1)
    start = compile_map(circuit, seed=0)
    assert (start.qubits, start.inputs, len(start.values)) == (2, 5, 18)
    rows = start.trainable.rows(rng.normal(size=(3, 5)), start.values)
    for step in 0.1 * np.eye(23)[start.trainable.columns]:
        assert (
            np.abs(fidelity_kernel(circuit, rows + step) - fidelity_kernel(circuit, rows)).max()
            > 1e-5
        )


def test_a_list_of_edges_is_one_graph():
    (one,) = runs_of(map="covariant", features=6, map__edges=[[0, 2], [1, 2]])
    assert one.spec.params["map.edges"] == [[0, 2], [1, 2]]
    assert len(runs_of(map="covariant", features=6, map__edges=[[[0, 2]], [(0, 1), (1, 2)]])) == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"map": own}, "13 parameters.* name them with map.weights=NAME"),
        ({"map": own, "map__weights": "theta"}, "names no parameter.* Choose from: w, x"),
        ({"map": own, "map__weights": ("w", "x")}, "leaves none for the features"),
        ({"map": own, "map__weights": True}, "map.weights=true is not valid"),
        ({"map": "zz", "map__weights": "w"}, "no effect with map=zz"),
        ({"map": "reuploading", "map__weights": "x"}, "name of this map's features"),
        ({"map": "covariant", "map__edges": [[0, 1]]}, r"holds \[0, 1\].* from 0 to 0"),
    ],
)
def test_bad_weights_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        runs_of(features=2, **settings)[0].check()
