import json
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hydra import compose, initialize_config_dir
from jupyter_client.manager import start_new_kernel
from qiskit.circuit import ParameterVector, QuantumCircuit
from sklearn.datasets import make_circles
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import ask, client, refusal, rows, run

import qksweep
from qksweep import InputError, query

X, y = make_circles(300, noise=0.15, factor=0.5, random_state=0)
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.where(y, "yes", "no")})


def ring(features, twist: float = 1.0):
    circuit, x = QuantumCircuit(features), ParameterVector("x", features)
    for i in range(features):
        circuit.ry(x[i], i)
    circuit.rzz(twist * x[0] * x[1], 0, 1)
    return circuit


def test_python_and_the_command_line_make_the_same_records(folder, capsys):
    frame = FRAME.assign(site=np.resize([" North", "south", None], 300))
    before = frame.copy()
    table = qksweep.sweep(frame, "kind", features=2, scale=[0.5, 1], map__reps=np.arange(1, 3))
    pd.testing.assert_frame_equal(frame, before)
    assert list(table["status"]) == ["FINISHED"] * 4 and "4/4" in capsys.readouterr().err
    frame.to_csv("t.csv", index=False)
    same = ("-m", "data=table", "data.path=t.csv", "data.target=kind", "features=2")
    assert "4 skipped" in run(*same, "scale=0.5,1", "map.reps=1,2").out
    run(*same, "scale=0.5,1", "map.reps=1,2", "study=shell")
    results = "^(train|val|test|offdiag)_|^(scale|map|name|side|data_hash)$"
    shell = query.runs("shell").filter(regex=results)
    pd.testing.assert_frame_equal(table[shell.columns], shell, check_exact=True)


def test_every_form_of_data(folder):
    forms = [(X, y), (FRAME[["a", "b"]], FRAME["kind"]), (X, 2 * y - 1), qksweep.Dataset(X, y)]
    scores = [qksweep.sweep(form, features=2, scale=1)["test_roc_auc"].item() for form in forms]
    assert len(set(scores)) == 1 and scores[0] > 0.6
    assert qksweep.sweep("icu", map="custom")["test_roc_auc"].item() == pytest.approx(
        0.798, abs=1e-3
    )


def test_a_list_of_columns_is_one_value(folder):
    leaky = FRAME.assign(one=y + X[:, 0] / 9, two=y + X[:, 1] / 9)
    table = qksweep.sweep(leaky, "kind", features=2, model="logreg", data__drop=["one", "two"])
    assert table["test_roc_auc"].item() < 0.7


def test_circuits_functions_and_estimators(folder):
    models = ["qsvm", SVC(C=50), make_pipeline(StandardScaler(), qksweep.QuantumSVC("iqp", 0.7))]
    maps = [ring(2), ring(2, twist=2), ring]
    table = qksweep.sweep(FRAME, "kind", model=models, map=maps, scale=1)
    assert list(table["side"]) == ["quantum"] * 3 + ["classical", "quantum"]
    first, second, function, svc, _ = table.to_dict("records")
    assert first["offdiag_mean"] == function["offdiag_mean"] != second["offdiag_mean"]
    assert svc["model.C"] == 50 and len(set(query.seeds()["label"])) == 5

    assert "given={'data': ..., 'map': ...}" in query.verify()["differences"][0][0]
    assert query.verify(given={"data": FRAME, "map": maps, "model": models[1:]})["ok"].all()
    other = {"data": FRAME, "model": SVC(C=50).set_params(kernel="linear")}
    assert not query.verify(svc["run_id"], given=other)["ok"].any()


def test_an_estimator_keeps_its_parameters_unless_the_sweep_sets_them(folder):
    def scores(model, **settings):
        return list(qksweep.sweep(FRAME, "kind", features=2, model=model, **settings)["val_f1"])

    tiny, large = scores(SVC(C=50, gamma=0.01), C=[1e-3, 1e5])
    assert scores(SVC(C=1e5, gamma=0.01)) == [large] != [tiny]
    assert scores(SVC(C=1e5), model__gamma=0.01) == [large]
    forest = make_pipeline(StandardScaler(), RandomForestClassifier(2))
    again = scores(forest, seeds__model=[1, 2, 3], rerun=True)
    assert scores(forest, seeds__model=[1, 2, 3], rerun=True) == again and len(set(again)) > 1


def test_a_printed_python_remedy_works(folder):
    circuit = ring(2)
    qksweep.sweep(FRAME, "kind", map=circuit, scale=[0.1, 0.5, 1], seed=[1, 2])
    with pytest.raises(InputError, match="no classical rival") as refused:
        query.compare()
    exec(str(refused.value).split("gap: ")[1], {"qksweep": qksweep, "data": FRAME})
    assert query.compare().iloc[-1]["rival_score"] > 0.9


@pytest.mark.parametrize("way", ["deleted", "failed"])
def test_a_lost_estimator_is_not_made_up_for_by_another_of_its_class(folder, way):
    def sweep(**settings):
        return qksweep.sweep(FRAME, "kind", features=2, seed=[1, 2], **settings)

    sweep(model=["qsvm", "rbf_svm"], map="iqp", scale=[0.1, 0.5, 2])
    kernels = ["rbf" if way == "deleted" else "no such kernel", "linear"]
    with warnings.catch_warnings(action="ignore"):
        table = sweep(model=[make_pipeline(SVC(kernel=kernel)) for kernel in kernels])
    for run_id in table["run_id"][table["test_roc_auc"] > 0.8]:
        client().delete_run(run_id)
    with pytest.raises(InputError, match=rf"lacks 2 planned runs \(2 {way}\)"):
        query.compare()


def test_a_modules_constant_is_part_of_a_function(folder, monkeypatch):
    (folder / "knobs.py").write_text("C = 1.0")
    monkeypatch.syspath_prepend(folder)
    scope = {"SVC": SVC, "__name__": "__main__"}
    exec("import knobs\ndef model(): return SVC(C=knobs.C)", scope)
    first = qksweep.sweep((X, y), features=2, model=scope["model"])["run_id"].item()
    scope["knobs"].C = 0.001
    assert qksweep.sweep((X, y), features=2, model=scope["model"])["run_id"].item() != first


def test_a_failure_is_a_warning_and_a_row(folder):
    def broken(scale):
        return SVC(C=scale - 1)

    with pytest.warns(UserWarning, match="1 of 2 runs failed"):
        table = qksweep.sweep((X, y), features=2, model=broken, scale=[0.5, 2])
    assert list(table["status"]) == ["FAILED", "FINISHED"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scael": 1}, "Did you mean scale"),
        ({"scale": []}, "empty list"),
        ({"scale": -1}, "scale=-1 is not valid"),
        ({"map": 3}, "map must be a name, a circuit or a function"),
        ({"map__twist": 2}, "map.twist has no effect"),
        ({"experiment": "nope"}, "Unknown experiment"),
        ({"data": X}, r"data must be a DataFrame, \(X, y\)"),
        ({"data": (X, y[1:])}, "as many labels"),
        ({"data": FRAME}, "needs the setting data.target"),
        ({"data": FRAME, "target": "kid"}, "kid"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(folder, arguments, message):
    with pytest.raises(InputError, match=message):
        qksweep.sweep(**{"data": "icu"} | arguments)
    assert "no runs" in refusal(ask, "runs")


def test_a_callers_own_hydra_is_left_alone(folder):
    (folder / "own.yaml").write_text("answer: 42")
    with initialize_config_dir(str(folder), version_base="1.3"):
        assert len(qksweep.sweep("icu", experiment="icu_ablation", model="logreg")) == 1
        assert compose("own").answer == 42


NOTEBOOK = """
import pandas as pd, qksweep
from qiskit.circuit import ParameterVector, QuantumCircuit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_circles
from sklearn.neighbors import KNeighborsClassifier

X, y = make_circles(300, noise=0.2, factor=0.5, random_state=0)
frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y})
circuit, x = QuantumCircuit(2), ParameterVector("x", 2)
circuit.ry(x[0], 0), circuit.ry(x[1], 1), circuit.cx(0, 1)
K = 15

def inner():
    return KNeighborsClassifier(K)

class Near(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.inner_ = inner().fit(X, y)
        return self
    def predict_proba(self, X):
        return self.inner_.predict_proba(X)

def go():
    table = qksweep.sweep(frame, "y", model=["qsvm", Near(), inner], map=circuit, scale=[0.5, 1])
    print(table[["run_id", "test_roc_auc"]].to_json(orient="split"))
"""


@pytest.fixture
def notebook(folder, monkeypatch):
    """Runs cells in a new Jupyter kernel, and gives what each printed and the runs it returned."""
    kernel = folder / "jupyter" / "kernels" / "own"
    kernel.mkdir(parents=True)
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "own"}))
    monkeypatch.setenv("JUPYTER_PATH", str(folder / "jupyter"))
    monkeypatch.setenv("IPYTHONDIR", str(folder / "ipython"))

    def session(*cells):
        manager, kernel_client = start_new_kernel(120, "own")
        try:
            for cell in cells:
                messages = []
                reply = kernel_client.execute_interactive(
                    cell, output_hook=messages.append, timeout=240
                )
                assert reply["content"]["status"] == "ok", reply["content"]
                texts = {"stdout": "", "stderr": ""}
                for content in (m["content"] for m in messages if m["msg_type"] == "stream"):
                    texts[content["name"]] += content["text"]
                yield "".join(texts.values()), json.loads(texts["stdout"].splitlines()[-1])["data"]
        finally:
            kernel_client.stop_channels()
            manager.shutdown_kernel(now=True)

    return session


@pytest.mark.slow
def test_a_notebook_resumes_and_sees_what_was_redefined(notebook):
    (progress, first), (_, again), (changed, redefined) = notebook(
        NOTEBOOK + "go()", "go()", "K = 1\ngo()"
    )
    assert "4/4" in progress and again == first
    assert redefined[:2] == first[:2] and "because model code was" in changed
    assert all(new[1] < old[1] for new, old in zip(redefined[2:], first[2:], strict=True))
    ((printed, restarted),) = notebook("\n\n# a comment\n" + NOTEBOOK + "go()")
    assert "Skipping 4" in printed and restarted == first
    assert len(rows("runs")) == 6
