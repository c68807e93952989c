"""Progress on standard error, for both of the engine's callers."""

import sys
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Self, TypeVar

from tqdm import tqdm

from qksweep.engine.outcome import Listener, Outcome
from qksweep.simulate.progress import progress_bar

T = TypeVar("T")

HEARTBEAT = 15  # seconds between two signs of life from one run


class Progress(Listener):
    """Makes sure that no long stretch of work is silent."""

    def __init__(self) -> None:
        self._over = threading.Event()

    def watch(self, items: Sequence[T], what: str) -> Iterable[T]:
        with progress_bar(len(items), what) as bar:
            for item in items:
                yield item
                bar.update()

    def started(self, name: str) -> None:
        self._over = threading.Event()
        threading.Thread(target=self._beat, args=(name, self._over), daemon=True).start()

    def stopped(self) -> None:
        self._over.set()

    def _beat(self, name: str, over: threading.Event) -> None:
        start = time.monotonic()
        pause = HEARTBEAT
        while not over.wait(pause):
            self.news(f"{name}: still running after {time.monotonic() - start:.0f} s")
            pause = min(2 * pause, 600)


class Bars(Progress):
    """One bar for a whole sweep, which suits a notebook."""

    _bar: tqdm | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def note(self, text: str) -> None:
        tqdm.write(text)

    def news(self, text: str) -> None:
        tqdm.write(text, file=sys.stderr)

    def finished(self, number: int, total: int, outcome: Outcome) -> None:
        if self._bar is None:
            self._bar = tqdm(total=total, desc="Runs", unit="run")
        self._bar.update()
