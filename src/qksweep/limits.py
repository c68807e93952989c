"""How much memory this process may still take, and how many workers it shares the machine with."""

import multiprocessing
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import psutil

MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
RECOUNT_SECONDS = 5  # listing the machine's processes is too slow to do for every run

# A cgroup's limit, its usage, and the lines of memory.stat for file caches, which would give way.
_VERSION_2 = ("memory.max", "memory.current", ("active_file", "inactive_file"))
_VERSION_1 = (
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
)


def shared_memory_left() -> int:
    """The least that the machine, a container or a Slurm job leaves to all its processes."""
    return max(0, min(psutil.virtual_memory().available, *_cgroups_left(), _slurm_left()))


def own_memory_left() -> int:
    """What `ulimit -v` and `ulimit -d` leave. Each process has these to itself."""
    left = sys.maxsize
    if sys.platform == "linux":  # other systems do not enforce them
        import resource

        for kind, used in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            limit = resource.getrlimit(kind)[0]
            if limit != resource.RLIM_INFINITY:
                left = min(left, limit - getattr(psutil.Process().memory_info(), used))
    return max(0, left)


def workers() -> int:
    """The size of the pool that this process works in, whether joblib's or the standard one."""
    if multiprocessing.parent_process() is None:
        return 1
    return _siblings(os.getppid(), time.monotonic() // RECOUNT_SECONDS)


@lru_cache(1)
def _siblings(parent: int, period: float) -> int:
    count = 0
    for process in psutil.Process(parent).children():
        with suppress(psutil.Error):  # it has just ended
            is_helper = "resource_tracker" in " ".join(process.cmdline())
            if process.exe() == psutil.Process().exe() and not is_helper:
                count += 1
    return max(count, 1)


def _cgroups_left() -> Iterator[int]:
    for folder, (limit, usage, caches) in _limiting_cgroups(MEMBERSHIPS, CGROUPS):
        left = _number(folder / limit) - _number(folder / usage, otherwise=0)
        with suppress(OSError):
            stats = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            left += sum(int(stats.get(name, 0)) for name in caches)
        yield left


@cache
def _limiting_cgroups(memberships: Path, root: Path) -> list[tuple[Path, tuple]]:
    """This process's cgroup and those above it, where they allow less than the machine has."""
    if not memberships.exists():
        return []
    candidates: list[tuple[Path, tuple]] = []
    for line in memberships.read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        own = Path(name.lstrip("/"))
        if not controllers:
            candidates += [(root / each, _VERSION_2) for each in (own, *own.parents)]
        elif "memory" in controllers.split(","):
            candidates += [(root / "memory" / each, _VERSION_1) for each in (own, *own.parents)]
    total = psutil.virtual_memory().total
    return [(folder, files) for folder, files in candidates if _number(folder / files[0]) < total]


def _number(file: Path, otherwise: int = sys.maxsize) -> int:
    try:
        return int(file.read_text())
    except (OSError, ValueError):  # there is no such file, or it says "max"
        return otherwise


def _slurm_left() -> int:
    """Some clusters set no cgroup, and instead kill a job that they find above its request."""
    mebibytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    if not mebibytes:
        return sys.maxsize
    return mebibytes * 2**20 - workers() * psutil.Process().memory_info().rss


def _slurm(name: str) -> int:
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdigit() else 0
