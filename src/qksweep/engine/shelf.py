"""A sweep's data sets: each is loaded once, and only one is in memory."""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import IO

from qksweep.content import Cache
from qksweep.data import Dataset


class Shelf:
    """A sweep checks every data set before it runs any, so it needs each one twice. In between,
    they wait in a file that has no name, and so goes with the process however that ends.

    Attributes:
        cache: For all that is made from the data set in use. It is emptied for the next.
    """

    def __init__(self) -> None:
        self.cache = Cache()
        self._in_use: dict[Hashable, Dataset] = {}
        self._places: dict[Hashable, int] = {}

    def take(self, key: Hashable, load: Callable[[], Dataset]) -> Dataset:
        if key not in self._in_use:
            self._put_back()
            self._in_use[key] = self._read(key) if key in self._places else load()
        return self._in_use[key]

    def _put_back(self) -> None:
        for key in self._in_use.keys() - self._places.keys():
            place = self._file.seek(0, 2)
            pickle.dump(self._in_use[key], self._file, pickle.HIGHEST_PROTOCOL)
            self._places[key] = place
        self._in_use.clear()
        self.cache.clear()

    def _read(self, key: Hashable) -> Dataset:
        self._file.seek(self._places[key])
        data: Dataset = pickle.load(self._file)
        return data

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
