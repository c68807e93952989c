"""What the stored configs of a study name: its components, and their files."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from qksweep.bundle.places import on_disk
from qksweep.spec.settings import GROUPS

ACCOUNTS = ("backend.account", "backend.instance")
LEDGER = "backend.ledger"

_OUR_PATHS = ("data.path", "data.test_path", "map.path", LEDGER)


def read_yaml(text: str | bytes) -> Any:
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@dataclass(frozen=True)
class Part:
    """A component as a config holds it. An object from a Python session has no `target`."""

    group: str
    name: str
    target: str
    settings: Mapping[str, Any]  # by their whole names, such as data.path

    @property
    def is_own(self) -> bool:
        return not self.target.startswith("qksweep.")

    def paths(self) -> Iterator[tuple[str, str]]:
        """Each setting that names a file or a folder, with its value."""
        for key, value in self.settings.items():
            for text in value if isinstance(value, list) else [value]:
                if not (isinstance(text, str) and text):
                    continue
                if key in _OUR_PATHS or (self.is_own and _is_path(key, text)):
                    yield key, text


def parts_of(configs: Iterable[Mapping[str, Any]]) -> list[Part]:
    """Each one once. The candidates of a search count too."""
    parts = {}
    for config in configs:
        for changes in (config, *config.get("candidates", ())):
            whole = {**config, **changes}
            for group in (group for group in GROUPS if group in whole):
                options = dict(whole[group])
                target = options.pop("_target_", "")
                settings = {f"{group}.{key}": value for key, value in options.items()}
                part = Part(group, whole["choices"][group], target, settings)
                parts[repr(part)] = part
    return list(parts.values())


def _is_path(key: str, text: str) -> bool:
    """A user's function does not declare its paths. A folder may share its name with any word."""
    if re.match(r"(~|\.\.|/[^/]+)/", text):  # it leads outside, whether or not it is there
        return True
    if os.path.isdir(path := on_disk(text)):  # noqa: PTH112 (Path raises on a long text)
        return bool(re.search("(path|dir|folder|root)s?$", key))
    return os.path.isfile(path)  # noqa: PTH113
