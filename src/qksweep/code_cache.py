"""Somewhere for Numba to keep compiled code. With nowhere, it refuses to define a function."""

import getpass
import os
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

PACKAGE = Path(__file__).parent


def provide_code_cache() -> None:
    """Name a temporary folder, if Numba can write to none of the places that it would try."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if chosen and _writable(Path(chosen)):
        return
    beside_code = (file.with_name("__pycache__") for file in PACKAGE.glob("*/__init__.py"))
    if all(map(_writable, beside_code)):
        return
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if Path(home).is_absolute() and _writable(Path(home, "numba")):
        return
    os.environ["NUMBA_CACHE_DIR"] = _private_folder()
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _private_folder() -> str:
    """The same one each time, unless someone else could have put code into it."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    folder = Path(tempfile.gettempdir(), f"qksweep-numba-{user}")
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid == user and found.st_mode == stat.S_IFDIR | 0o700:
            return str(folder)
    return tempfile.mkdtemp(prefix="qksweep-numba-")
