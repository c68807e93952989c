import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import QKSWEEP, ROOT, SMALL, ask, refusal, rows, run

import qksweep
from qksweep import QuantumSVC


@pytest.fixture
def write(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    yield write
    for name in ("mine", "helper"):
        sys.modules.pop(name, None)


def test_the_stored_command_repeats_a_plugins_run(write):
    write("parts/model/own.yaml", "_target_: sklearn.svm.SVC")
    run("--config-dir=parts", *SMALL, "model=own")
    (first,) = rows("runs")
    run(*shlex.split(rows("provenance", first["run_id"])[0]["repeat"])[1:])
    assert [r["test_roc_auc"] for r in rows("runs")] == [first["test_roc_auc"]] * 2


def test_a_crash_fails_only_its_own_run(write):
    write("parts/map/fragile.yaml", "_target_: mine.fragile")
    write(
        "mine.py",
        "import qksweep\n"
        "def fragile(features):\n"
        "    if features != 3: raise RuntimeError(f'cannot do {features} at 36.625')\n"
        "    return qksweep.feature_map('zz', 3)\n",
    )
    printed = run("--config-dir=parts", "-m", *SMALL, "map=fragile", "features=2,3,4", ok=False).out
    assert "cannot do 2 at 36.625 (mine.py, line 3)" in printed and "cannot do 4" in printed
    found = rows("runs")
    assert [r["status"] for r in found] == ["FAILED", "FINISHED", "FAILED"]
    assert found[0]["error"].startswith("RuntimeError: cannot do 2 at #")
    assert "Not counted: qsvm fragile" in ask("ablation").out


@pytest.mark.slow
def test_editing_what_a_plugin_imports_makes_new_runs(write):
    write("parts/model/own.yaml", "_target_: mine.own")
    write("mine.py", "def own():\n    from helper import make\n    return make()\n")
    helper = "from sklearn.svm import SVC\ndef make(): return SVC(C={})\n"
    arguments = ["--config-dir=parts", "-m", *SMALL, "model=own,logreg"]
    write("helper.py", helper.format(1))
    run(*arguments)
    write("notes.py", "not_imported = True")
    write("helper.py", '"""A docstring."""  # and a comment\n' + helper.format(1))
    assert "2 skipped" in run(*arguments).out
    write("helper.py", helper.format(100))
    printed = subprocess.check_output([QKSWEEP, *arguments], text=True)
    assert "1 skipped, 1 done" in printed and "because model code was" in printed
    assert len({r["label"] for r in rows("benchmark")}) == 3


@pytest.mark.parametrize("page", ["simulators.md", "queries.md"])
def test_the_documented_python_works(headline, page):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    exec(example, names := {})
    if page == "simulators.md":
        assert names["search"].best_score_ > 0.8
    else:
        assert len(names["table"]) == 10


def test_loaders_from_one_factory_keep_their_own_data(write):
    write(
        "mine.py",
        "import numpy as np\n"
        "def loader(signal):\n"
        "    def load():\n"
        "        rng = np.random.default_rng(0)\n"
        "        X = rng.normal(size=(600, 3))\n"
        "        return X, signal * X[:, 0] + rng.normal(size=600) > 0\n"
        "    return load\n"
        "easy, noise = loader(30), loader(0)\n",
    )
    for name in ("easy", "noise"):
        write(f"parts/data/{name}.yaml", f"_target_: mine.{name}")
    run("--config-dir=parts", "-m", "data=easy,noise", "features=3", "model=logreg")
    easy, noise = rows("runs")
    assert easy["test_roc_auc"] > 0.99 and noise["test_roc_auc"] < 0.65


def test_a_plugin_keeps_its_own_defaults(write):
    write(
        "mine.py",
        "from sklearn.tree import DecisionTreeClassifier\n"
        "def tree(depth=10): return DecisionTreeClassifier(max_depth=depth, random_state=0)\n",
    )
    write("parts/model/tree.yaml", "_target_: mine.tree")
    write("parts/model/ada.yaml", "_target_: sklearn.ensemble.AdaBoostClassifier")
    write("parts/model/mlp.yaml", "_target_: sklearn.neural_network.MLPClassifier\nmax_iter: 5")
    run("--config-dir=parts", "-m", "model=tree,ada,mlp,boosting")
    tree, ada, mlp, boosting = rows("runs")
    assert (tree["model.depth"], boosting["model.depth"]) == (10, 3)
    assert tree["train_roc_auc"] > 0.99
    assert (ada["model.learning_rate"], mlp["model.learning_rate"]) == (1, "constant")
    # The user's mlp.yaml comes before the built-in one, through both doors.
    assert qksweep.sweep("icu", model="mlp", config_dir="parts")["run_id"].item() == mlp["run_id"]
    assert not list(Path().glob(".qksweep-*"))


def test_no_run_can_affect_another(write):
    write(
        "mine.py",
        "from qksweep import QuantumSVC\n"
        "class Vandal(QuantumSVC):\n"
        "    def fit(self, X, y):\n"
        "        super().fit(X, y)\n"
        "        y[:], X[:], self.gram_[:] = 1 - y, 0, 0.5\n"
        "        self.map.circuit.measure_all()\n"
        "        return self\n"
        "def witness(map, scale, backend, columns):\n"
        "    columns.clear()\n"
        "    return QuantumSVC(map.circuit, scale, backend=backend)\n",
    )
    write("parts/model/vandal.yaml", "_target_: mine.Vandal")
    write("parts/model/witness.yaml", "_target_: mine.witness")
    run("--config-dir=parts", "-m", "model=vandal,witness,qsvm")
    run("study=alone")
    (alone,) = rows("runs", "--study=alone")
    for row in rows("runs")[1:]:
        assert all(row[key] == alone[key] for key in ("test_roc_auc", "offdiag_mean", "train_f1"))


def test_estimators_share_nothing():
    X = np.random.default_rng(0).normal(size=(30, 3))
    first = QuantumSVC().fit(X, X[:, 0] > 0)
    before = first.decision_function(X)
    first.gram_[:] = 0
    np.testing.assert_array_equal(QuantumSVC().fit(X, X[:, 0] > 0).decision_function(X), before)


def test_a_model_declares_what_it_is(write):
    write(
        "mine.py",
        "import qksweep\n"
        "@qksweep.declare(side='quantum', tuned='reps', operational='verbose')\n"
        "def own(scale, reps=1, verbose=False):\n"
        "    return qksweep.QuantumSVC(qksweep.feature_map('custom', 6, reps=reps), scale)\n"
        "@qksweep.declare(tasks='regression')\n"
        "def line(): ...\n",
    )
    write("parts/model/own.yaml", "_target_: mine.own")
    write("parts/model/line.yaml", "_target_: mine.line")
    sweep = ("--config-dir=parts", "-m", "model=own,rbf_svm", "scale=0.1,1", "+model.reps=1,2")
    run(*sweep)
    assert "6 skipped" in run(*sweep, "+model.verbose=true").out
    assert [row["label"] for row in rows("seeds")] == ["own", "rbf_svm"]
    printed = " ".join(ask("compare").out.split())
    assert "quantum side chose among 4 settings (own), and the classical side among 2" in printed
    assert "does not serve a binary target" in refusal(run, "--config-dir=parts", "model=line")


def test_a_run_that_crashes_while_it_is_checked_is_never_started(write):
    write(
        "mine.py",
        "from pathlib import Path\nfrom sklearn.svm import SVC\n"
        "def flaky():\n"
        "    if not Path('once').exists(): Path('once').touch(); raise OSError('first call')\n"
        "    return SVC()\n",
    )
    write("parts/model/flaky.yaml", "_target_: mine.flaky")
    assert "first call" in run("--config-dir=parts", *SMALL, "model=flaky", ok=False).out
