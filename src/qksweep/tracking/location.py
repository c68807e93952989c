"""Where the store is, and the care that a SQLite file needs."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from sqlalchemy import make_url

SQLITE = "sqlite:///"
BESIDE_STORE = "qksweep.artifacts_beside_store"


def tracking_uri() -> str:
    """For SQLite, with an absolute path, as MLflow keeps one connection for each URI."""
    if (file := database_file()) is None:
        return _given_uri()
    _, mark, options = _given_uri().partition("?")
    return sqlite_uri(file) + mark + options


def sqlite_uri(database: Path) -> str:
    return SQLITE + _escaped(database)


def database_file() -> Path | None:
    uri = _given_uri()
    return Path(str(make_url(uri).database)).resolve() if uri.startswith(SQLITE) else None


def store_exists() -> bool:
    return (file := database_file()) is None or file.exists()


@contextmanager
def store_at(database: Path) -> Iterator[None]:
    """Meanwhile, every store that this process opens is this file."""
    before = os.environ.get("MLFLOW_TRACKING_URI")
    os.environ["MLFLOW_TRACKING_URI"] = sqlite_uri(database)
    try:
        yield
    finally:
        if before is None:
            del os.environ["MLFLOW_TRACKING_URI"]
        else:
            os.environ["MLFLOW_TRACKING_URI"] = before


def _given_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"


def _escaped(path: Path) -> str:
    """SQLAlchemy and MLflow read a path as part of a URL."""
    return re.sub("[%?#]", lambda match: quote(match[0]), str(path))


def without_password(text: str, uri: str) -> str:
    """`text` with the credentials of any URI hidden, and those of `uri` wherever they stand."""
    text = re.sub(r"(?<=://)[^/\s]*@", "***@", text)
    for password in passwords_in(uri):
        text = text.replace(password, "***")
    return text


def passwords_in(uri: str) -> set[str]:
    """As they are written there, and decoded."""
    written = {"".join(found) for found in re.findall(r"://[^/:]*:(.+)@|password=([^&]+)", uri)}
    return written | set(map(unquote, written))


def artifact_root(database: Path) -> Path:
    return database.parent / "mlruns"


def artifact_location(database: Path, name: str) -> str:
    return _escaped(artifact_root(database) / name)


def beside(database: Path, uri: str) -> Path | None:
    """The folder that an artifact URI names, if it lies in the `mlruns` beside the database."""
    path = Path(unquote(uri))
    return path if path.is_relative_to(artifact_root(database)) else None


def follow_move(database: Path, relative: bool = False) -> None:
    """Point qksweep's studies at the `mlruns` beside the database.

    MLflow stores absolute artifact paths and has no call to change them. Without this, a moved
    folder would lose its artifacts and a copied one would write into the original. `relative`
    paths name no place on this machine, and hold for a program that starts beside the database.
    """
    place = Path(database.name) if relative else database
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        studies = db.execute(
            "SELECT experiment_id, artifact_location, value FROM experiments "
            "JOIN experiment_tags USING (experiment_id) WHERE key = ?",
            (BESIDE_STORE,),
        )
        for study, old, name in studies.fetchall():
            if old != (new := artifact_location(place, name)):
                db.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                    (new, study),
                )
                db.execute(
                    "UPDATE runs SET artifact_uri = ? || '/' || run_uuid || '/artifacts' "
                    "WHERE experiment_id = ?",
                    (new, study),
                )
