"""Make a new SQLite store. MLflow's migrations take over a second, so an empty one is cached."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mlflow

from qksweep.tracking.location import BESIDE_STORE, follow_move, sqlite_uri

BUILT_IN_STUDY = "0"  # every store has this experiment, named Default


def create_database(database: Path) -> None:
    with _in_place_of(database) as new:
        try:
            shutil.copyfile(_cached(), new)
        except (OSError, RuntimeError):  # there is no home to keep one in
            _migrate(new)
    follow_move(database)


def _cached() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    empty = home.absolute() / "qksweep" / f"empty-mlflow-{mlflow.__version__}.db"
    if not empty.exists():
        empty.parent.mkdir(parents=True, exist_ok=True)
        with _in_place_of(empty) as new, contextlib.chdir(new.parent):  # so it names no project
            _migrate(new)
    return empty


def _migrate(new: Path) -> None:
    """The tag lets `follow_move` point the built-in experiment at the store's own `mlruns`."""
    client = mlflow.MlflowClient(sqlite_uri(new))
    client.set_experiment_tag(BUILT_IN_STUDY, BESIDE_STORE, BUILT_IN_STUDY)


@contextlib.contextmanager
def _in_place_of(database: Path) -> Iterator[Path]:
    """It is built under another name, so that a kill midway leaves no half-made store."""
    with tempfile.TemporaryDirectory(prefix=".mlflow-new-", dir=database.parent) as folder:
        yield Path(folder, "new.db")
        Path(folder, "new.db").replace(database)
