"""`fair` and its verdict on real tables, as whole processes, beside another installation.

    python benchmarks/fair.py OTHER_BIN [FILE:TARGET[:SETTING] ...]

OTHER_BIN is the `bin` folder of that installation. The README's table is always included.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from common import timed
from sklearn.datasets import load_breast_cancer


def study(bin_folder, path, target, *settings):
    table = ("data=table", f"data.path='{Path(path).resolve()}'", f"data.target={target}")
    with tempfile.TemporaryDirectory() as folder:
        sweep = (bin_folder / "qksweep", "-m", "+experiment=fair", *table, *settings)
        seconds = timed(*sweep, folder=folder)[0]
        asked = (bin_folder / "qksweep-query", "compare", "--format=json")
        found = json.loads(subprocess.run(asked, cwd=folder, capture_output=True).stdout)[-1]
    bounds = f"[{found['difference_ci_low']:+.3f}, {found['difference_ci_high']:+.3f}]"
    print(
        f"{Path(path).stem}, {found['quantum_score']:.3f} against {found['rival_score']:.3f}: "
        f"{found['verdict']}, {found['difference']:+.3f} {bounds}, "
        f"detectable {found['detectable']:.3f}, {seconds:.1f} s",
        flush=True,
    )
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        load_breast_cancer(as_frame=True).frame.to_csv(readme := Path(scratch, "mine.csv"))
        for table in [(readme, "target"), *(each.split(":") for each in sys.argv[2:])]:
            theirs = study(Path(sys.argv[1]), *table)
            print(f"  {theirs / study(Path(sys.executable).parent, *table):.1f}x", flush=True)
