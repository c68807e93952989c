"""Whether the user's files are still those that the runs used."""

import secrets
from collections.abc import Iterator

from qksweep.backends.base import Sweep
from qksweep.content import some
from qksweep.engine.again import run_again, stored_config
from qksweep.errors import InputError
from qksweep.tracking.record import Record
from qksweep.tracking.store import Store

_FILES = ("data.path", "map.path")


def changed_files(store: Store, finished: list[Record]) -> Iterator[str]:
    """One warning, if a table, circuit file or module was edited. No run is repeated."""
    samples = {}
    for run in finished:
        meaning = run.meaning
        if meaning.code or any(run.params.get(key) for key in _FILES):
            samples[meaning.data_hash, run.params.get("map.path"), *meaning.code.values()] = run
    sweep, changes = Sweep(secrets.token_hex(8)), []
    for run in samples.values():
        try:
            now = run_again(run, stored_config(store, run), sweep, {}, "").meaning_so_far()
        except InputError:  # it needs objects from Python, or packages that are not installed
            continue
        if now.revisions != run.meaning.revisions:  # that alone may explain other hashes
            continue
        for name, change in now.changes_since(run.meaning).items():
            if name.endswith(" code") or (name.endswith("_hash") and now.data_hash):
                changes.append(change)
    if changes:
        yield (
            f"Your files have changed since the runs were made ({some(changes)}). The bundle "
            "describes them as they are now, so run verify before you share it."
        )
