"""A hash of a user's modules, so that editing one makes its runs new runs."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from qksweep.content import digest

# These count by their declared revisions, or by the versions that each record names.
_KNOWN = ("qksweep", "sklearn", "qiskit")
_LIBRARY_FOLDERS = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]


def source_hash(module: str) -> str:
    """Of `module` and all that it imports from outside the installed libraries.

    Comments, docstrings and layout do not enter it.
    """
    texts = {name: code_of(path.read_bytes()) for name, path in source_files(module).items()}
    return digest(texts) if texts else ""


def source_files(module: str) -> dict[str, Path]:
    """The files that `source_hash` covers, by the names of their modules."""
    files: dict[str, Path] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in files or not (is_local(name) or (name == module and _users_file(name))):
            continue
        files[name] = Path(str(_users_file(name)))
        if is_local(name):
            waiting += imports_of(name, files[name])
    return files


def code_of(source: str | bytes) -> str:
    """Without comments, docstrings and layout."""
    return ast.unparse(_without_docstrings(ast.parse(source)))


def is_local(module: str) -> bool:
    """Whether it is a user's file that is not installed."""
    path = _users_file(module)
    if path is None or "site-packages" in path.parts:
        return False
    return not any(path.is_relative_to(folder) for folder in _LIBRARY_FOLDERS)


def _users_file(module: str) -> Path | None:
    """Found without importing, so that imports inside functions count too."""
    if module.partition(".")[0] in _KNOWN:
        return None
    origin = getattr(sys.modules.get(module), "__file__", None)
    if origin is None:
        folders = sys.path
        for part in module.split("."):
            if not (spec := PathFinder.find_spec(part, folders)):
                return None
            origin, folders = spec.origin, list(spec.submodule_search_locations or [])
    return Path(origin) if origin and origin.endswith(".py") else None


def _without_docstrings(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree


def imports_of(module: str, path: Path) -> Iterator[str]:
    """Every name that may be a module which it imports."""
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    yield ".".join(module.split(".")[:-1]) or module
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            source = ".".join([*base, *filter(None, [node.module])])
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))
