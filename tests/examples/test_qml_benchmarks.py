import ast
import importlib
import tarfile

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from support import ROOT, qiskit_kernel, reference_file

import qksweep

EXAMPLE = ROOT / "examples" / "qml_benchmarks"


@pytest.fixture
def study(monkeypatch, folder):
    monkeypatch.syspath_prepend(EXAMPLE)
    return importlib.import_module("study")


def write_set(folder, name, features):
    X = np.random.default_rng(features).normal(size=(80, features))
    rows = np.column_stack([X, np.sign(X[:, 0] * X[:, 1] + 0.3 * X[:, 0])])
    np.savetxt(folder / f"{name}_train.csv", rows[:60], delimiter=",")
    np.savetxt(folder / f"{name}_test.csv", rows[60:], delimiter=",")
    return rows[:60, :-1], rows[:60, -1]


def test_it_uses_public_names_only():
    for file in EXAMPLE.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "qksweep." not in ast.unparse(node)
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "qksweep":
                assert node.attr in qksweep.__all__


def test_the_folds_are_those_of_a_plain_grid_search(study, folder):
    X, y = write_set(folder, "linearly_separable_2d", 2)
    write_set(folder, "linearly_separable_13d", 13)
    assert set(study.run("published", folder)["data_name"]) == {"linearly_separable_2d"}
    tried = qksweep.query.ablation("published")

    grid = GridSearchCV(SVC(), {"C": [10], "gamma": [1]}, cv=5).fit(X, y).cv_results_
    (ours,) = tried.loc[(tried["C"] == 10) & (tried["model.gamma"] == 1), "inner_folds"]
    assert ours == pytest.approx([grid[f"split{k}_test_score"][0] for k in range(5)])

    circuit, wanted = importlib.import_module("qml_circuits").iqp(2, 5), []
    for fitted, held in StratifiedKFold(5).split(X, y):
        angles = MinMaxScaler((-np.pi / 2, np.pi / 2)).fit(X[fitted]).transform(X)
        K = qiskit_kernel(circuit, angles)[:, fitted]
        svm = SVC(C=10, kernel="precomputed", tol=1e-8).fit(K[fitted], y[fitted])
        wanted.append(svm.score(K[held], y[held]))
    iqp = tried[tried["label"] == "qsvm qml_iqp"]
    (ours,) = iqp.loc[(iqp["C"] == 10) & (iqp["map.reps"] == 5), "inner_folds"]
    assert ours == pytest.approx(wanted)


def test_the_tuned_study_is_a_fair_one(study, folder):
    write_set(folder, "linearly_separable_2d", 2), write_set(folder, "hyperplanes-3n", 3)
    study.run("tuned", folder)
    table = qksweep.query.rank("tuned")
    assert set(table["family"].dropna()) == {"linearly_separable", "hyperplanes"}
    rivals = set(table.loc[table["kind"] == "model", "second"])
    assert rivals == {"rbf_svm", "qsvm product", "qsvm separable", "surrogate_svm qml_iqp"}


def test_published_folds(study, folder):
    names = ("hidden_manifold-6manifold-4d", "two_curves-5degree-0.1offset-3d")
    with tarfile.open(reference_file("qml_benchmarks_sets.tar.xz")) as archive:
        for member in archive:
            if (name := member.name.rpartition("/")[2]).rpartition("_")[0] in names:
                (folder / name).write_bytes(archive.extractfile(member).read())
    published = study.read_published(reference_file("qml_benchmarks_folds.csv"))
    runs = study.run("published", folder)
    folds = study.fold_by_fold(published[published["data"].isin(names)])
    assert len(folds) == 440 and folds["rows_off"].max() <= 1 and folds["rows_off"].sum() <= 2
    assert set(folds["run_id"]) == set(runs["run_id"]) and not pd.isna(folds["ours"]).any()
