"""This process's share of the machine: threads and memory."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import psutil
from threadpoolctl import ThreadpoolController

from qksweep.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

GIB = 2**30
_WORKER = "qksweep-worker"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    """joblib sets NUMBA_NUM_THREADS in each worker to that worker's share of the cores."""
    return min(int(os.environ.get("NUMBA_NUM_THREADS", cores())), cores())


@cache
def _libraries(scipy_loaded: bool, sklearn_loaded: bool) -> ThreadpoolController:
    return ThreadpoolController()  # finds only the pools that are loaded by now


@contextmanager
def one_thread_pool() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, leaving all parallel work to `in_threads`.

    Several pools would fight over the cores, and a fixed division of work gives the same bits on
    any number of threads.
    """
    with _libraries("scipy.linalg" in sys.modules, "sklearn" in sys.modules).limit(limits=1):
        yield


@cache
def _pool(pid: int, size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, _WORKER)  # keyed by pid, as threads do not survive a fork


def in_threads(work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """Map `work` over `tasks` side by side, and yield the results in order."""
    tasks = list(tasks)
    if threading.current_thread().name.startswith(_WORKER):
        yield from map(work, tasks)  # the other threads are busy, and may be waiting for this one
        return
    with one_thread_pool():
        if len(tasks) > 1 and threads() > 1:
            yield from _pool(os.getpid(), threads()).map(work, tasks)
        else:
            yield from map(work, tasks)


def memory_budget(gib: float | None) -> int:
    """Bytes to work in: `gib`, or this process's share of half the free memory."""
    free = psutil.virtual_memory().available
    return min(int(gib * GIB), free) if gib else free * threads() // (2 * cores())


def require_memory(what: str, needed: int, budget: int, remedy: str) -> None:
    if needed > budget:
        raise InputError(
            f"{what} needs {size_text(needed)} of memory, and the budget is {size_text(budget)}. "
            f"{remedy}"
        )


def size_text(size: int) -> str:
    if size >= 2**70:
        return f"2^{size.bit_length() - 1} bytes"
    units = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
    step = max(size.bit_length() - 1, 0) // 10
    return f"{size / 1024**step:.4g} {units[step]}"
