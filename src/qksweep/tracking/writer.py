"""A second process that stores records, while this one computes the next.

Storing a small run takes MLflow longer than computing it, and all of that holds Python's lock.
"""

import gc
import os
import signal
import sqlite3
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import NamedTuple

from sqlalchemy import Engine, event

from qksweep.tracking.location import database_file, tracking_uri
from qksweep.tracking.record import Record
from qksweep.tracking.store import Store

BACKLOG = 2  # one being written and one waiting
PAGE_CACHE_KIB = 16_384


class _Order(NamedTuple):
    record: Record
    replace: bool
    then: Callable[[Record], None]


class Writer:
    """Writes as `Store.write` does, and calls `then` with what was stored.

    The helper process is only a help. If it ends, whether it was killed or the store failed, this
    process writes what is left and meets any error itself.
    """

    def __init__(self) -> None:
        """The helper starts now, but touches no store until `begin`."""
        self._sent, self._ready = deque[_Order](), False
        self._line, theirs = Pipe()
        environment = {
            "MLFLOW_TRACKING_URI": tracking_uri(),
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        with theirs:
            self._helper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=os.environ | environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def begin(self, store: Store) -> None:
        self._store = store
        with suppress(OSError):  # `write` finds out that the helper is gone
            self._line.send(None)

    def write(self, record: Record, replace: bool, then: Callable[[Record], None]) -> None:
        while not self._line.closed and self._line.poll():
            self._receive()
        if len(self._sent) >= BACKLOG and database_file():
            self._receive()  # SQLite takes one writer at a time, and puts a second to sleep
        if not self._ready or len(self._sent) >= BACKLOG:
            then(self._store.write(record, replace))
            return
        self._sent.append(_Order(record, replace, then))
        try:
            self._line.send((record, replace))
        except OSError:
            self._take_over()

    def finish(self) -> None:
        """Returns once everything is stored."""
        while self._sent:
            self._receive()

    def close(self) -> None:
        """The helper stores what it has been sent, and ends."""
        self._line.close()
        if not self._ready:
            self._helper.kill()
        self._helper.wait()

    def _receive(self) -> None:
        try:
            run_id = self._line.recv()
        except (EOFError, OSError):
            self._take_over()
            return
        if self._ready:
            record, _, then = self._sent.popleft()
            record.run_id = run_id
            then(record)
        self._ready = True

    def _take_over(self) -> None:
        self._ready = False
        self.close()
        while self._sent:
            record, replace, then = self._sent.popleft()
            self._store.close_abandoned(record.params["study"], ())
            then(self._store.write(record, replace))


def _serve(line: Connection) -> None:
    """Until the other end closes. An interrupt is for the sweep, which then closes it."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if database_file():
        event.listen(Engine, "connect", _reuse_the_journal)
        event.listen(Engine, "connect", _keep_pages)
    line.recv()  # the sweep has been planned, and the store exists
    store, run_id = Store(writing=True), ""
    while True:
        with suppress(OSError):  # the sweep has gone, but may have left one more record
            line.send(run_id)  # and no more, or both ends could wait for room to send
        run_id = store.write(*line.recv()).run_id


def _reuse_the_journal(connection: sqlite3.Connection, _: object) -> None:
    """As safe as making the file anew for each commit. The sweep's last write removes it."""
    if connection.execute("PRAGMA journal_mode").fetchone() == ("delete",):  # a user may want WAL
        connection.execute("PRAGMA journal_mode = PERSIST")


def _keep_pages(connection: sqlite3.Connection, _: object) -> None:
    """MLflow sorts its tables by key, so one run touches more pages than SQLite keeps unasked."""
    connection.execute(f"PRAGMA cache_size = -{PAGE_CACHE_KIB}")


if __name__ == "__main__":
    gc.set_threshold(100_000, 20, 20)
    try:
        _serve(Connection(int(sys.argv[1])))
    finally:
        os._exit(0)  # there is nothing to save, and the sweep waits for this
