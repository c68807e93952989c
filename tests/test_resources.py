import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np  # noqa: F401  (loads the BLAS that is held)
import psutil
import pytest
from support import QKSWEEP
from threadpoolctl import threadpool_info, threadpool_limits

import qksweep
from qksweep import limits, resources
from qksweep.resources import GIB, memory_budget, one_thread_pool

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """16 cores and 64 GiB free, with no limits until a test writes some."""
    memory = SimpleNamespace(total=128 * GIB, available=64 * GIB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(resources, "cores", lambda: 16)
    monkeypatch.setattr(limits, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def python(code, **env):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize(
    ("membership", "job", "limit", "usage", "cache"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file"),
        ("0::/", ".", "memory.max", "memory.current", "active_file"),
        (
            "4:memory:/docker/not-mounted-here\n3:cpu:/",
            "memory",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file",
        ),
    ],
)
def test_the_budget_knows_a_containers_limit(machine, membership, job, limit, usage, cache):
    (machine / "cgroup").write_text(membership)
    (machine / job / "step").mkdir(parents=True)
    (machine / job / "step" / limit).write_text("max\n")
    (machine / job / limit).write_text(f"{8 * GIB}\n")
    (machine / job / usage).write_text(f"{3 * GIB}\n")
    (machine / job / "memory.stat").write_text(f"anon {2 * GIB}\n{cache} {GIB}\n")
    assert (memory_budget(None), memory_budget(5), memory_budget(20)) == (3 * GIB, 5 * GIB, 6 * GIB)


@pytest.mark.parametrize(
    "asked", [{"MEM_PER_NODE": "16384"}, {"MEM_PER_CPU": "4096", "CPUS_ON_NODE": "4"}]
)
def test_the_budget_knows_a_slurm_jobs_request(machine, monkeypatch, asked):
    for name, value in asked.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    used = psutil.Process().memory_info().rss
    assert memory_budget(None) == pytest.approx((16 * GIB - used) / 2, abs=2**23)


@linux_only
@pytest.mark.parametrize(("kind", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_the_budget_knows_ulimit(kind, used):
    (budget,) = python(
        "import psutil, resource; from qksweep.resources import memory_budget\n"
        f"limit = psutil.Process().memory_info().{used} + 2**28\n"
        f"resource.setrlimit(resource.{kind}, (limit, limit)); print(memory_budget(None))"
    )
    assert int(budget) == pytest.approx(2**27, abs=2**22)


def test_fewer_threads_leave_the_budget_whole(machine, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    assert memory_budget(None) == 32 * GIB


def test_workers_share_the_budget_whatever_their_threads():
    budgets = python(
        "from joblib import Parallel, delayed\n"
        "def budget():\n"
        "    from qksweep import resources\n"
        "    resources.shared_memory_left = lambda: 600\n"
        "    return resources.memory_budget(None)\n"
        "print(*Parallel(3)([delayed(budget)()]), budget())",
        NUMBA_NUM_THREADS="2",
    )
    assert budgets == ["100", "300"]


@linux_only
def test_a_read_only_install_with_no_home_compiles(tmp_path):
    """Files stand where the folders would go, since permissions do not stop root."""
    source, ignore = Path(qksweep.__file__).parent, shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(source, tmp_path / "site" / "qksweep", ignore=ignore)
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    (package / "stats" / "probe.py").write_text(
        "import numba\n@numba.njit(cache=True)\ndef answer(): return 42"
    )
    nowhere = str(package / "__pycache__" / "home")
    env = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), nowhere)
    code = "import numba; from qksweep.stats.probe import answer; print(answer())"
    assert python(code, PYTHONPATH=str(package.parent), TMPDIR=str(tmp_path), **env) == ["42"]
    assert list(tmp_path.glob(f"qksweep-numba-{os.getuid()}/*/probe.answer*.nbi"))


@linux_only
def test_blas_gets_its_threads_back_when_the_last_holder_leaves():
    def blas_threads():
        pools = threadpool_info()  # Aer brings a BLAS that has no threads
        return {pool["num_threads"] for pool in pools if pool.get("threading_layer") == "pthreads"}

    entered, may_leave = threading.Event(), threading.Event()

    def second_holder():
        with one_thread_pool():
            entered.set()
            may_leave.wait()

    second = threading.Thread(target=second_holder)
    with threadpool_limits(2, "blas"):
        with one_thread_pool():
            second.start()
            entered.wait()
        meanwhile = blas_threads()
        may_leave.set()
        second.join()
        assert (meanwhile, blas_threads()) == ({1}, {2})


@linux_only
def test_a_tight_ulimit_is_named(tmp_path, monkeypatch):
    command = ["sh", "-c", 'ulimit -v 1800000; exec "$0"', QKSWEEP]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and done.stderr.startswith("error: ulimit leaves")
    monkeypatch.setattr(resources, "own_memory_left", lambda: 2**20)
    with pytest.raises(qksweep.InputError, match=r"only 1 MiB\. Raise that limit"):
        resources.require_memory("This", 2**21, 2**19, "Use fewer rows.")
