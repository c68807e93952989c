import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import ROOT, SMALL, rows

from qksweep.tracking import provenance
from qksweep.tracking.git import git_state


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def commit_all(folder):
    git(folder, "init", "-q"), git(folder, "add", "-A"), git(folder, "commit", "-qm", "Start")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def checkout(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    copy = tmp_path / "checkout"
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def test_the_commit_is_the_codes_own(checkout, monkeypatch):
    package = checkout / "src" / "qksweep"
    commit_all(checkout.parent)
    assert git_state(package)["commit"] == "unknown"
    commit = commit_all(checkout)
    monkeypatch.setattr(provenance, "PACKAGE", package)
    code_hash = provenance.code_hash
    before = code_hash()
    (checkout / "README.md").write_text("Other docs")
    assert (git_state(package), code_hash()) == ({"commit": commit, "dirty": "false"}, before)
    (package / "stats" / "new.py").write_text("x = 1")
    assert git_state(package)["dirty"] == "true" and code_hash() != before


def test_a_wheel_knows_its_commit_inside_another_repository(checkout, folder):
    commit = commit_all(checkout)
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=checkout, check=True
    )
    with zipfile.ZipFile(next(checkout.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site := folder / "site")
    shutil.rmtree(checkout)
    assert commit_all(folder) != commit
    program = f"import sys; sys.path.insert(0, {json.dumps(str(site))})"
    program += "; from qksweep.cli.run import main; main()"
    subprocess.run([sys.executable, "-c", program, "-m", *SMALL], check=True)
    (found,) = rows("runs")
    assert (found["mlflow.source.git.commit"], found["git_dirty"]) == (commit, False)
    assert found["code_hash"] == provenance.code_hash()
