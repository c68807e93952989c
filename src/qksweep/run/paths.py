"""Where the config files and a user's plug-ins are."""

import sys
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

# Inside the package in a wheel, and at the top of a checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def allow_plugins(config_dirs: Iterable[str]) -> None:
    """Last on the path, so that a user's file cannot shadow a library."""
    folders = [str(Path(folder).resolve()) for folder in (".", *config_dirs)]
    sys.path += [folder for folder in folders if folder not in sys.path]
