"""This process's share of the machine: threads and memory."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import OpenBLASController, ThreadpoolController

from qksweep.errors import InputError
from qksweep.limits import own_memory_left, shared_memory_left, workers

T = TypeVar("T")
R = TypeVar("R")

GIB = 2**30
LIBRARIES = 2 * GIB  # of addresses, most of which never become memory
_WORKER = "qksweep-worker"


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # not on macOS or Windows
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def threads() -> int:
    """joblib sets NUMBA_NUM_THREADS in each worker to that worker's share of the cores."""
    return min(int(os.environ.get("NUMBA_NUM_THREADS", cores())), cores())


@cache
def _libraries(
    scipy_loaded: bool, sklearn_loaded: bool
) -> tuple[ThreadpoolController, ThreadpoolController]:
    """Those whose setting each thread has to itself, and those of BLAS."""
    loaded = ThreadpoolController()  # finds only the pools that are loaded by now
    per_thread = loaded.select(user_api="openmp", internal_api="mkl", threading_layer="openmp")
    return per_thread, loaded.select(user_api="blas")


class _BlasHold:
    """OpenBLAS has one setting for the whole process, so only the last holder restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limits: dict[ThreadpoolController, Any] = {}

    @contextmanager
    def on(self, libraries: ThreadpoolController) -> Iterator[None]:
        with self._lock:
            if libraries not in self._limits:
                self._limits[libraries] = libraries.limit(limits=1)
                OpenBLASController.clear_controlling_thread()  # or no other could restore it
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                while self._limits and not self._holders:
                    self._limits.popitem()[1].restore_original_limits()  # the latest first
                    OpenBLASController.clear_controlling_thread()


_blas_hold = _BlasHold()


@contextmanager
def one_thread_pool() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, leaving all parallel work to `in_threads`.

    Several pools would fight over the cores, and a fixed division of work gives the same bits on
    any number of threads.
    """
    per_thread, blas = _libraries("scipy.linalg" in sys.modules, "sklearn" in sys.modules)
    with per_thread.limit(limits=1), _blas_hold.on(blas):
        yield


@cache
def _pool(pid: int, size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, _WORKER)  # keyed by pid, as threads do not survive a fork


def in_threads(work: Callable[[T], R], tasks: Iterable[T], small: bool = False) -> Iterator[R]:
    """Map `work` over `tasks` side by side, and yield the results in order.

    `small` work, of about a millisecond in all, takes less than handing it to other threads.
    """
    tasks = list(tasks)
    if threading.current_thread().name.startswith(_WORKER):
        yield from map(work, tasks)  # the other threads are busy, and may be waiting for this one
        return
    with one_thread_pool():
        if len(tasks) > 1 and not small and threads() > 1:
            yield from _pool(os.getpid(), threads()).map(work, tasks)
        else:
            yield from map(work, tasks)


def memory_budget(gib: float | None) -> int:
    """Bytes to work in: `gib`, or this process's share of half the free memory."""
    shared, own = shared_memory_left(), own_memory_left()
    if gib:
        return min(int(gib * GIB), shared, own)
    return min(shared // workers(), own) // 2


def require_memory(what: str, needed: int, budget: int, remedy: str) -> None:
    if needed <= budget:
        return
    if (left := own_memory_left()) < min(2 * needed, shared_memory_left()):
        remedy = f"ulimit leaves this process only {size_text(left)}. Raise that limit."
    raise InputError(
        f"{what} needs {size_text(needed)} of memory, and the budget is {size_text(budget)}. "
        f"{remedy}"
    )


def require_room_for_libraries() -> None:
    """Without it they fail as they load, and OpenBLAS may try for ever."""
    if (left := own_memory_left()) < LIBRARIES:
        raise InputError(
            f"ulimit leaves this process {size_text(left)}, and a sweep's libraries alone reserve "
            f"about {size_text(LIBRARIES)}. Raise that limit to 3 GiB or more."
        )


def size_text(size: int) -> str:
    if size >= 2**70:
        return f"2^{size.bit_length() - 1} bytes"
    units = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
    step = max(size.bit_length() - 1, 0) // 10
    return f"{size / 1024**step:.4g} {units[step]}"
