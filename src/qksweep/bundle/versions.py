"""The versions that a reader should install."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from qksweep.bundle.configs import Part
from qksweep.tracking.record import Record
from qksweep.tracking.user_source import imports_of


def requirements(newest: Record, parts: Iterable[Part], modules: Mapping[str, Path]) -> str:
    """Names and versions only: a URL could name a private host, or hold a token.

    The libraries that records name are pinned as the newest run had them, and others as they are
    installed. So is MLflow, which opens only the schema that the bundle was written with.
    """
    pins = {}
    for name in _of_qksweep() | _imported(parts, modules):
        with suppress(metadata.PackageNotFoundError):
            pins[re.sub("[_.]", "-", name.lower())] = metadata.version(name)
    pins |= json.loads(newest.tags["versions"]) | {"mlflow": metadata.version("mlflow")}
    del pins["python"], pins["qksweep"]  # the note says how to get these
    return "".join(f"{name}=={version}\n" for name, version in sorted(pins.items()))


def _of_qksweep() -> set[str]:
    try:
        lines = metadata.requires("qksweep") or []
    except metadata.PackageNotFoundError:  # it runs from a checkout
        return set()
    return {re.split(r"[^\w.-]", line)[0] for line in lines if "extra ==" not in line}


def _imported(parts: Iterable[Part], modules: Mapping[str, Path]) -> set[str]:
    names = [part.target for part in parts if part.is_own]
    names += [each for name, file in modules.items() for each in imports_of(name, file)]
    if not (tops := {name.partition(".")[0] for name in names} - modules.keys()):
        return set()  # looking through all that is installed takes a second
    installed = metadata.packages_distributions()
    return {distribution for top in tops for distribution in installed.get(top, ())}
