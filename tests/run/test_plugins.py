import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import QKSWEEP, ROOT, SMALL, ask, rows, run

DOCS = (ROOT / "docs" / "extending.md").read_text()


@pytest.fixture
def write(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    yield write
    for name in ("mine", "helper"):
        sys.modules.pop(name, None)


def test_the_documented_examples_work(write):
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", DOCS, re.S):
        write(name, text)
    first, second = (shlex.split(line)[1:] for line in re.findall(r"qksweep --config-dir.*", DOCS))
    run(*first)
    found = rows("benchmark")
    assert {r["label"] for r in found} == {"qsvm ring", "knn"}
    assert min(r["test_roc_auc"] for r in found) > 0.9
    assert "8 done" in run(*second).out
    assert "11 of 11" in ask("verify").out
    run(*shlex.split(rows("provenance", found[0]["run_id"])[0]["repeat"])[1:])
    assert rows("runs")[-1]["test_roc_auc"] == found[0]["test_roc_auc"]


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


def test_editing_what_a_plugin_imports_makes_new_runs(write):
    write("parts/model/own.yaml", "_target_: mine.own")
    write("mine.py", "def own():\n    from helper import make\n    return make()\n")
    helper = "from sklearn.svm import SVC\ndef make(): return SVC(C={})\n"
    arguments = ["--config-dir=parts", "-m", *SMALL, "model=own,logreg"]
    write("helper.py", helper.format(1))
    run(*arguments)
    write("notes.py", "# not imported")
    assert "2 skipped" in run(*arguments).out
    write("helper.py", helper.format(100))
    assert "1 skipped, 1 done" in subprocess.check_output([QKSWEEP, *arguments], text=True)
    assert len({r["label"] for r in rows("benchmark")}) == 3


@pytest.mark.parametrize("page", ["simulators.md", "queries.md"])
def test_the_documented_python_works(headline, page):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    exec(example, names := {})
    assert names["search"].best_score_ > 0.8 if "search" in names else len(names["table"]) == 10
