"""Keep Python's garbage collector from scanning a million objects to free none."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def never_collected() -> Iterator[None]:
    """For a command's imports, whose objects live as long as it does."""
    with collection_paused():
        yield
        gc.freeze()
