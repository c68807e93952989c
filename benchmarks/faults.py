"""Kill sweeps at random moments, resume them, and compare the tables with an undisturbed sweep's.

python benchmarks/faults.py [KILLS]
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from common import HEADLINE, RUN, timed

from qksweep import query
from qksweep.errors import InputError

SWEEP = (RUN, *HEADLINE, "seed=1,2,3")
WORKERS = ("hydra/launcher=joblib", "+hydra.job.env_set.WORKER=1")  # the second forces a launcher
SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)


def tables(folder):
    """Without run ids and timings, which differ between any two sweeps."""
    with contextlib.chdir(folder):
        both = (
            query.ablation().sort_values(["map", "seed", "scale"]),
            query.seeds().sort_values("map"),
        )
    kept = (t.filter(regex="^(?!run_id|seconds_|scale_wins)").sort_index(axis=1) for t in both)
    return [table.to_json(orient="records", double_precision=15) for table in kept]


def statuses(folder):
    with contextlib.chdir(folder), contextlib.suppress(InputError):  # killed before the first run
        return dict(query.runs()[["run_id", "status"]].to_numpy())
    return {}


def interrupt(command, folder, delay, number, whole_group):
    """Returns whether the sweep was still running when the signal came."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=folder, start_new_session=True, **quiet)
    time.sleep(delay)
    hit = process.poll() is None
    if hit:
        (os.killpg if whole_group else os.kill)(process.pid, number)
    process.wait(60)
    return hit, process.pid


def campaign(kills, seed=0):
    rng, counts = random.Random(seed), Counter()
    with tempfile.TemporaryDirectory() as folder:
        duration = timed(*SWEEP, folder=folder)[0]
        expected = tables(folder)
    while counts["kills"] < kills:
        with tempfile.TemporaryDirectory() as folder:
            finished, groups = set(), []
            while len(finished) < 45 and counts["kills"] < kills:
                kind = min(("serial", "parallel"), key=counts.__getitem__)
                command = SWEEP + WORKERS if kind == "parallel" else SWEEP
                number = rng.choice(SIGNALS)
                delay = rng.uniform(0.2, 1.7 if kind == "parallel" else 0.9) * duration
                hit, group = interrupt(command, folder, delay, number, rng.random() < 0.7)
                groups.append(group)
                counts.update(["kills", kind, number.name] * hit)
                now = {run for run, status in statuses(folder).items() if status == "FINISHED"}
                assert finished <= now, "a finished run was lost"
                finished = now
            timed(*command, folder=folder)
            for group in groups:  # workers that outlived their sweep
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)
            final = Counter(statuses(folder).values())
            assert final.keys() <= {"FINISHED", "KILLED"} and final["FINISHED"] == 45, final
            assert tables(Path(folder)) == expected
            counts.update(["sweeps"] + ["runs cut off midway"] * final["KILLED"])
    return dict(counts)


if __name__ == "__main__":
    print("All tables equal the undisturbed sweep's.", campaign(int((sys.argv[1:] or [100])[0])))
