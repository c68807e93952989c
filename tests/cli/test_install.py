"""Install qksweep as a user would, with no network, and use it where there is no checkout."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from support import HEADLINE, ROOT, commit_all, rows

from qksweep.tracking import provenance

FROM_PYTHON = """
import qksweep
print(qksweep.__file__)
qksweep.sweep("icu", model="rbf_svm", scale=[0.1, 0.2])
qksweep.query.report()
"""


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def install(source, environment):
    """The new environment sees this one's libraries, but not its editable qksweep."""
    venv.create(environment, symlinks=True)
    (site,) = environment.glob("lib/*/site-packages")
    libraries = [path for path in sys.path if Path(path).name == "site-packages"]
    (site / "libraries.pth").write_text("\n".join(libraries))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check")
    pip = (environment / "bin" / "python", "-m", "pip", "install", "--no-cache-dir")
    output(*pip, *offline, "--ignore-installed", "--no-compile", source)
    return site


def installed_files(environment):
    """What pip installed, without its own notes on where that came from."""
    (site,) = environment.glob("lib/*/site-packages")
    files = [*site.glob("qksweep/**/*.*"), *site.glob("hydra_plugins/**/*.*")]
    files += site.glob("*.dist-info/entry_points.txt")
    return {file.relative_to(site): file.read_bytes() for file in files}


def lend_compiled_code(site):
    """Spares Numba ten seconds. It trusts its cache only beside an unchanged source file."""
    for cached in (source := ROOT / "src").glob("qksweep/**/__pycache__/*.nb[ic]"):
        module = cached.parents[1] / f"{cached.name.partition('.')[0]}.py"
        if module.exists():
            shutil.copystat(module, site / module.relative_to(source))
            (copy := site / cached.relative_to(source)).parent.mkdir(exist_ok=True)
            shutil.copy(cached, copy)


@pytest.mark.slow
def test_a_wheel_and_a_git_url_work_without_the_checkout(checkout, folder):
    pytest.importorskip("pip")
    commit = commit_all(checkout)
    output(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=checkout)
    install(f"git+{checkout.as_uri()}", folder / "from_git")
    site = install(next(checkout.glob("dist/*.whl")), folder / "from_wheel")
    shutil.rmtree(checkout)
    assert installed_files(folder / "from_git") == installed_files(folder / "from_wheel")

    shutil.rmtree(folder / "from_git")  # the same files, so one of the two is enough to run
    (folder / ".gitignore").write_text("from_wheel")
    assert commit_all(folder) != commit  # the user's own repository is not qksweep's
    lend_compiled_code(site)
    programs = folder / "from_wheel" / "bin"
    assert "15 done" in output(programs / "qksweep", *HEADLINE)
    assert str(site) in output(programs / "python", "-c", FROM_PYTHON)
    assert "0.798 [0.737, 0.854]" in output(programs / "qksweep-query", "ablation")
    assert "rbf_svm" in (folder / "report" / "default" / "report.html").read_text("utf-8")
    stamps = {(r["mlflow.source.git.commit"], r["git_dirty"], r["code_hash"]) for r in rows("runs")}
    assert stamps == {(commit, False, provenance.code_hash())}
