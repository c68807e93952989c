"""The folder of built-in config files that Hydra is given."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from qksweep.spec.paths import CONF


@contextmanager
def built_in_configs(config_dirs: Sequence[str]) -> Iterator[Path]:
    """Without those that have the name of one of the user's, which Hydra would silently ignore.

    So a new built-in model or data set never takes the place of a user's own.
    """
    options = (path.relative_to(CONF) for path in CONF.glob("*/*.yaml"))
    taken = [name for name in options if any(Path(own, name).is_file() for own in config_dirs)]
    if not taken:
        yield CONF
        return
    with tempfile.TemporaryDirectory(prefix=".qksweep-", dir=".") as scratch:  # workers see it here
        copy = Path(scratch, "conf").resolve()
        shutil.copytree(CONF, copy, copy_function=shutil.copyfile)
        for name in taken:
            (copy / name).parent.chmod(0o700)  # an installed package may be read-only
            (copy / name).unlink()
        yield copy
