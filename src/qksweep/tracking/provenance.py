"""Which qksweep ran, and where. None of this enters a run's identity."""

import json
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import psutil

from qksweep.content import digest
from qksweep.resources import cores, size_text
from qksweep.tracking.git import git_state
from qksweep.tracking.record import COMMIT
from qksweep.version import __version__

PACKAGE = Path(__file__).resolve().parents[1]
_LIBRARIES = (
    *("numpy", "scipy", "pandas", "numba", "scikit-learn", "qiskit", "qiskit-aer"),
    *("qiskit-ibm-runtime", "hydra-core", "mlflow"),
)


@cache
def environment() -> dict[str, str]:
    git = git_state(PACKAGE)
    memory = size_text(psutil.virtual_memory().total)
    return {
        "mlflow.source.name": "qksweep",
        COMMIT: git["commit"],
        "git_dirty": git["dirty"],
        "code_hash": code_hash(),
        "versions": json.dumps(versions()),
        "machine": f"{platform.node()}, {platform.platform()}, {cores()} cores, {memory}",
    }


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "qksweep": __version__}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def code_hash() -> str:
    """Of all of qksweep's source, so that it tells apart edits that were never committed."""
    return digest(
        sorted(
            (path.relative_to(PACKAGE).as_posix(), digest(path.read_text("utf-8")))
            for path in PACKAGE.rglob("*.py")
        )
    )
