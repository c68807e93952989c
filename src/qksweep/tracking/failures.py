"""Turn whatever goes wrong with a store into one message with its remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qksweep.errors import StoreError
from qksweep.tracking.location import without_password


@contextmanager
def explained(uri: str) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except Exception as error:  # from MLflow, SQLAlchemy, a driver, HTTP or the disk
        cause = without_password(" ".join(str(error).split()), uri)
        name = without_password(uri, uri)
        raise StoreError(f"Cannot use the store {name}: {_remedy(cause)}") from None


def _remedy(cause: str) -> str:
    if version := re.search(r"out-of-date database schema \(found version (\w+)", cause):
        import mlflow.store.db_migrations as migrations

        if any(Path(migrations.__file__).parent.glob(f"versions/{version[1]}*")):
            return "an older MLflow wrote it. Back it up, then run `mlflow db upgrade <its URI>`."
        return "a newer MLflow wrote it. Run `pip install --upgrade mlflow`."
    if re.search("No space left|disk is full|disk I/O|quota exceeded|too large", cause):
        return "the disk is full. Free some space and repeat the command; finished runs are kept."
    return (
        f"{cause[:300].rstrip('.')}. Check MLFLOW_TRACKING_URI and that the store is reachable, "
        "then repeat the command; finished runs are kept."
    )
