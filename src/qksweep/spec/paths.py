"""Where the config files and a user's plug-ins are."""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parents[1]

# Inside the package in a wheel, and at the top of a checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


@cache
def main_config() -> dict[str, Any]:
    config: dict[str, Any] = yaml.safe_load((CONF / "config.yaml").read_text("utf-8"))
    return config


def shared_options(group: str) -> list[str]:
    """The options that config.yaml names for a group, so that one sweep can mix its choices."""
    return list(main_config().get(group, ()))


def allow_plugins(config_dirs: Iterable[str]) -> None:
    """Last on the path, so that a user's file cannot shadow a library."""
    folders = [str(Path(folder).absolute()) for folder in (".", *config_dirs)]
    sys.path += [folder for folder in folders if folder not in sys.path]
