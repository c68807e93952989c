"""Content hashes, and ways to hold many things: groups, short lists and bounded caches."""

import hashlib
import json
import re
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

LISTED = 8
_REORDERING = threading.RLock()  # one for all caches, so that they can be pickled


def digest(*parts: Any) -> str:
    """A 128-bit hash of arrays, bytes and JSON values that is the same on every machine."""
    sha = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            sha.update(f"{part.dtype.str}{part.shape}".encode())
            sha.update(np.ascontiguousarray(part).data)
        else:
            text = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
            sha.update(b"%d:%b" % (len(text), text))
    return sha.hexdigest()[:32]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def some(items: Iterable[str]) -> str:
    """A list for a message, cut short if it is long."""
    items = list(dict.fromkeys(items))
    if len(items) > LISTED:
        items[LISTED:] = [f"and {len(items) - LISTED} more"]
    return "; ".join(items)


def natural(text: str) -> list:
    """A key that sorts 2d before 10d."""
    parts: list = re.split(r"(\d+)", text)
    parts[1::2] = map(int, parts[1::2])
    return parts


class Recent(Generic[T]):
    """Keeps the `size` values that were used last."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.values: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with _REORDERING:
            value = self.values.get(key)
            if value is not None:
                self.values.move_to_end(key)
                return value
            while len(self.values) >= self.size:  # first, so that old and new never coexist
                self.values.popitem(last=False)
        value = self.values[key] = make()
        return value


class Cache:
    """What the runs of one sweep share: the last few values of each kind."""

    def __init__(self) -> None:
        self._kinds: dict[str, Recent[Any]] = {}

    def get(self, kind: str, key: Hashable, make: Callable[[], T], keep: int) -> T:
        value: T = self._kinds.setdefault(kind, Recent(keep)).get(key, make)
        return value

    def clear(self) -> None:
        self._kinds.clear()

    def __reduce__(self) -> tuple:
        return Cache, ()  # a copy of whatever holds it starts empty
