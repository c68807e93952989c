"""Time whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HEADLINE = ["-m", "scale=0.05,0.1,0.2,0.5,1", "map=zz,pauli,custom"]
FMNIST = os.environ.get("FMNIST", "/usr/share/datasets/fashion-mnist")
RUN, QUERY = (str(Path(sys.executable).with_name(name)) for name in ("qksweep", "qksweep-query"))


def timed(*command, folder=None, env=None):
    """(seconds, peak MiB of the largest process), in `folder` or else in a new one."""
    with tempfile.TemporaryDirectory() as fresh, tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder or fresh, env=os.environ | (env or {}), stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            output.seek(0)
            raise RuntimeError(output.read()[-3000:])
    return seconds, usage.ru_maxrss / 1024


def show(what, *command, **options):
    seconds, memory = timed(*command, **options)
    print(f"{what}: {seconds:.1f} s, {memory:.0f} MiB", flush=True)
    return seconds


def paper_rows(features, train_rows=800):
    """Fashion-MNIST as protocol=paper prepares it."""
    from qksweep.data.protocol import Design, Matched, Protocol
    from qksweep.data.public import fmnist

    protocol = Protocol("counts", standardise=False, reduce="pca")
    return Design(fmnist(FMNIST), protocol, 42, Matched(features, train_rows, 200, 200, False, 42))
