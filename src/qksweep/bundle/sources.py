"""The user's own modules and YAML files that a study has used, and no others."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import yaml

from qksweep.bundle.configs import Part, read_yaml
from qksweep.bundle.places import on_disk
from qksweep.errors import InputError
from qksweep.tracking.user_source import code_of, is_local, source_files

_NOT_FILES = ("", "__main__", "qksweep", "sklearn", "qiskit")


def own_modules(parts: Iterable[Part]) -> dict[str, Path]:
    """By name. Those that are installed are pinned instead."""
    modules: dict[str, Path] = {}
    for part in parts:
        if (module := part.target.rpartition(".")[0]).partition(".")[0] in _NOT_FILES:
            continue
        try:
            files = source_files(module)
            for file in files.values():
                code_of(file.read_bytes())
        except SyntaxError as error:
            raise InputError(
                f"{part.group}={part.name} needs the module {module}, but it or one that it "
                f"imports cannot be read ({error.msg}, line {error.lineno}). Mend that first."
            ) from None
        if not files:
            raise InputError(
                f"{part.group}={part.name} needs the module {module}, which cannot be found. "
                "Bundle from the folder where the sweep ran, with the module in its place."
            )
        modules |= {name: file for name, file in files.items() if is_local(name)}
    return modules


def import_root(module: str, file: Path) -> Path:
    """The folder that it is imported from."""
    return on_disk(str(file)).parents[module.count(".") + (file.name == "__init__.py")]


def own_yaml(folder: Path, parts: Sequence[Part], commands: Iterable[str]) -> set[Path]:
    """In one of the user's config folders: the options, the sweeps, and what these include."""
    waiting = {f"{part.group}/{part.name}" for part in parts}
    for command in commands:
        names = re.findall(r"\bexperiment=['\"]*([\w./-]+)", command)
        waiting |= {f"experiment/{name}" for name in names}
    files: set[Path] = set()
    while waiting:
        file = on_disk(f"{folder}/{waiting.pop().removesuffix('.yaml')}.yaml")
        if file not in files and file.is_relative_to(folder) and file.is_file():
            files.add(file)
            group = file.parent.relative_to(folder).as_posix()
            for name in _defaults(file):
                waiting.add(name if name.startswith("/") else f"{group}/{name}")
    return files


def _defaults(file: Path) -> Iterator[str]:
    """The entries of its defaults list as paths, such as `base` or `/protocol/mine`."""
    try:
        content = read_yaml(file.read_bytes())
    except yaml.YAMLError:
        raise InputError(f"{file} is not valid YAML any more. Mend it first.") from None
    entries = content.get("defaults") if isinstance(content, dict) else None
    for entry in entries or ():
        if isinstance(entry, str):
            yield entry.partition("@")[0]
            continue
        for key, options in entry.items():
            group = key.split()[-1].partition("@")[0]  # as in `override /protocol`
            if not group.startswith("/hydra"):  # a launcher describes the author's cluster
                for option in options if isinstance(options, list) else [options]:
                    yield f"{group}/{option}"
