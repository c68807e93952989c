"""Which code ran, and where."""

import ast
import json
import platform
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

import psutil

import qksweep
from qksweep.content import digest
from qksweep.resources import cores, size_text
from qksweep.tracking.git import git_state
from qksweep.tracking.record import COMMIT

PACKAGE = Path(qksweep.__file__).resolve().parent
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
    found = {"python": platform.python_version(), "qksweep": qksweep.__version__}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def code_hash() -> str:
    """Of the source that a run can execute. Docs and queries change no result."""
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    return _hash_files(
        {name: path for name, path in files.items() if not name.startswith("query/")}
    )


def plugin_hash(modules: list[str]) -> str:
    """Of a user's modules and all they import from outside the installed libraries."""
    files: dict[str, Path] = {}
    waiting = [(name, True) for name in modules]
    libraries = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    while waiting:
        name, named = waiting.pop()
        path = None if name in files or name.split(".")[0] == "qksweep" else _source_of(name)
        installed = path and any(path.is_relative_to(folder) for folder in libraries)
        if path and (named or not installed):
            files[name] = path
            waiting += [] if installed else [(module, False) for module in _imports(name, path)]
    return _hash_files(files) if files else ""


def _hash_files(files: dict[str, Path]) -> str:
    return digest(sorted((name, digest(path.read_bytes().replace(b"\r\n", b"\n")))
                         for name, path in files.items()))  # fmt: skip


def _source_of(module: str) -> Path | None:
    """Found without importing, so that imports inside functions count too."""
    origin = getattr(sys.modules.get(module), "__file__", None)
    if origin is None:
        folders = sys.path
        for part in module.split("."):
            if not (spec := PathFinder.find_spec(part, folders)):
                return None
            origin, folders = spec.origin, list(spec.submodule_search_locations or [])
    return Path(origin) if origin and origin.endswith(".py") else None


def _imports(module: str, path: Path) -> Iterator[str]:
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    yield ".".join(module.split(".")[:-1]) or module
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            source = ".".join([*base, *filter(None, [node.module])])
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))
