"""A study outlives an upgrade only if identities stay put, and revisions move with results.

If a golden test fails because results were meant to change, raise the revision of the component
that changed them. Then `python tests/spec/test_identity.py` records the new values. It refuses to
record new results for an old revision.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from qiskit import qpy
from sklearn.pipeline import make_pipeline

import qksweep
from qksweep.backends.base import Sweep
from qksweep.config.call import Call
from qksweep.engine.evaluate import evaluate
from qksweep.engine.outcome import Listener
from qksweep.engine.run import Run
from qksweep.models.kernel_svc import RbfSVC
from qksweep.models.linear import Logistic
from qksweep.spec.paths import CONF

GOLDEN = Path(__file__).with_name("golden.json")
SMALL = {"data": "icu", "features": 3, "train_rows": 40, "val_rows": 60, "test_rows": 60}
TOLERANCE = 2e-3  # processors differ in the last bits, and solvers stop within a tolerance


def own_svm(scale, C):
    return make_pipeline(RbfSVC(scale, C))


def own_line():
    return make_pipeline(Logistic())


CASES = {
    **{f"map={name}": {"map": name} for name in ("zz", "pauli", "iqp", "custom", "product")},
    "map=heisenberg": {"map": "heisenberg", "map__steps": 4},
    "map=file": {"map": "file"},
    **{f"map={name}": {"map": name} for name in ("reuploading", "covariant")},
    **{
        f"model={name}": {"model": name, "scale": 0.5, "model__iterations": 10}
        for name in ("aligned_qsvm", "aligned_rbf_svm")
    },
    **{
        f"model={name}": {"model": name, "scale": 0.5}
        for name in ("qsvm", "projected_qsvm", "rbf_svm", "poly_svm", "logreg", "column")
    },
    "model=surrogate_svm": {"model": "surrogate_svm"},
    **{f"model={name}": {"model": name} for name in ("boosting", "random_forest", "mlp")},
    "model=ridge": {"model": "ridge", "data": "diabetes", "C": "auto"},
    **{
        f"{name} on {data}": {"model": name, "data": data, "scale": 0.5, "C": "auto"}
        for name in ("rbf_svm", "column", "boosting")
        for data in ("wine", "diabetes")
    },
    **{
        f"model={name}": {"model": name, "model__optimizer": "adam", "model__iterations": 5}
        for name in ("vqc", "qnn")
    },
    **{
        f"C={rule}": {"C": rule, "scale": 0.3, "map": "custom"}
        for rule in ("cv", "cv_auc", "train")
    },
    **{f"backend={name}": {"backend": name} for name in ("exact", "shots", "mps", "noisy")},
    **{f"protocol={name}": {"protocol": name} for name in ("standard", "article", "paper")},
    "protocol=nested": {
        "protocol": "nested",
        "fold": 1,
        "tune": {"scale": [0.1, 1]},
        "C": "cv_auc",
    },
    "backend=ibm_fake": {"backend": "ibm_fake", "train_rows": 4, "val_rows": 4, "test_rows": 4},
    "inputs=full": {"inputs": "full", "model": "logreg", "folds": 2},
    "data=breast_cancer": {"data": "breast_cancer", "val_rows": 57},
    "a user's SVM": {"model": own_svm, "scale": 0.5},
    "a user's line": {"model": own_line},
}


def run_of(**settings):
    (spec,) = Call(**settings).specs(Listener())
    return Run(spec, Sweep("test"))


def measured(name, folder):
    settings = SMALL | CASES[name]
    if settings.get("map") == "file":
        with (path := folder / "circuit.qpy").open("wb") as file:
            qpy.dump(qksweep.feature_map("custom", 3, reps=3), file)
        settings["map__path"] = path
    if settings.get("backend") == "ibm_fake":
        settings["backend__ledger"] = folder / "qpu"
    record = evaluate(run_of(**settings))
    lines = record.artifacts["predictions.csv"].decode().splitlines()[1:]
    scores = np.array([float(line.split(",")[4]) for line in lines])
    results = {key: value for key, value in record.metrics.items() if "seconds" not in key}
    results |= {"score_mean": scores.mean(), "score_spread": scores.std()}
    rounded = {key: float(f"{value:.6g}") for key, value in results.items()}
    return {"revisions": record.meaning.revisions, "results": rounded}


def same_results(now, then):
    """A release may add a metric."""
    kept = {key: now["results"].get(key) for key in then["results"]}
    return kept == pytest.approx(then["results"], rel=TOLERANCE, abs=TOLERANCE)


@pytest.mark.parametrize("name", CASES)
def test_results_change_only_with_a_revision(name, tmp_path):
    now, then = measured(name, tmp_path), json.loads(GOLDEN.read_text())[name]
    assert now["revisions"] == then["revisions"], f"record the new revision: python {__file__}"
    assert same_results(now, then), "the results have changed: raise that component's revision"


def test_every_built_in_component_has_a_golden_run():
    """Data sets count by their content, and `ibm` is the function that `ibm_fake` calls."""
    paths = (path for g in ("map", "model", "backend", "protocol") for path in CONF.glob(f"{g}/*"))
    assert {f"{path.parent.name}={path.stem}" for path in paths} - set(CASES) == {"backend=ibm"}


def test_one_identity_is_pinned():
    X = np.arange(80.0).reshape(40, 2) % 7
    meaning = run_of(data=qksweep.Dataset(X, np.arange(40) % 2), features=2, map="custom").meaning
    assert meaning.named_inputs == {
        "data": "dataset",
        "protocol": "standard",
        "protocol.reduce": "anova",
        "protocol.scaler": None,
        "protocol.preparation": "robust",
        "protocol.val_share": 0.1,
        "protocol.test_share": 0.2,
        "protocol.validation": "auto",
        "protocol.inner": 5,
        "protocol.calls": "learned",
        "inputs": "matched",
        "folds": 0,
        "decimals": None,
        "model": "qsvm",
        "model.weighting": "auto",
        "map": "custom",
        "map.reps": 2,
        "backend": "exact",
        "backend.precision": "double",
        "features": 2,
        "train_rows": 2000,
        "test_rows": 2000,
        "val_rows": 2000,
        "balance": False,
        "scale": 0.1,
        "C": 1.0,
        "seeds.split": 42,
        "seeds.subsample": 42,
        "seeds.bootstrap": 42,
        "task": "binary",
        "data_hash": "b252a71deb04d6b66b4d2f1ff45bcd82",
        "circuit_hash": "4490152f0fdacc0e81b476c02ffb8c62",
        "protocol function": "Protocol",
        "model function": "QuantumSVC",
        "map function": "custom",
        "backend function": "Exact",
        "scoring revision": 2,
        "data revision": 1,
        "protocol revision": 2,
        "model revision": 2,
        "map revision": 1,
        "backend revision": 1,
    }
    assert meaning.identity == "e4deef944813becc81d857d789262491"


def test_only_what_changes_results_changes_the_identity():
    def identity(**settings):
        return run_of(**SMALL | {"backend": "mps"} | settings).meaning.identity

    same = [{}, {"study": "x"}, {"memory": 1}, {"backend__max_bond": 9}, {"seeds__shots": 1}]
    other = [{"scale": 0.2}, {"C": 2}, {"seeds__split": 1}, {"map__reps": 3}, {"data__seed": 1}]
    other += [{"backend__shots": 9}, {"protocol__reduce": "pca"}, {"train_rows": 42}]
    assert len({identity(**settings) for settings in same}) == 1
    assert len({identity(**settings) for settings in [{}, *other]}) == 1 + len(other)


if __name__ == "__main__":
    golden = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    for case in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            new, old = measured(case, Path(scratch)), golden.get(case)
        if old is None or new["revisions"] != old["revisions"]:
            golden[case] = new
        elif not same_results(new, old):
            raise SystemExit(f"{case} has other results, and no revision was raised.")
    lines = [f"{json.dumps(case)}: {json.dumps(golden[case])}" for case in CASES]
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
