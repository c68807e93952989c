"""`fair` and its verdict on real tables, as whole processes.

    python benchmarks/fair.py [NAME or FILE:TARGET ...] [--beside OTHER_BIN]

The README's table is always included. OTHER_BIN is the `bin` folder of another installation.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from common import timed
from sklearn.datasets import load_breast_cancer


def study(bin_folder, source):
    path, _, target = source.partition(":")
    table = ("data=table", f"data.path='{Path(path).resolve()}'", f"data.target={target}")
    with tempfile.TemporaryDirectory() as folder:
        sweep = (
            bin_folder / "qksweep",
            "-m",
            "+experiment=fair",
            *(table if target else [f"data={path}"]),
        )
        seconds = timed(*sweep, folder=folder)[0]
        asked = (bin_folder / "qksweep-query", "compare", "--format=json")
        found = json.loads(subprocess.run(asked, cwd=folder, capture_output=True).stdout)[-1]
    bounds = f"[{found['difference_ci_low']:+.3f}, {found['difference_ci_high']:+.3f}]"
    print(
        f"{Path(source).name}, {found['quantum_score']:.3f} against {found['rival_score']:.3f}: "
        f"{found['verdict']}, {found['difference']:+.3f} {bounds}, "
        f"detectable {found['detectable']:.3f}, {seconds:.1f} s",
        flush=True,
    )
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--beside", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        load_breast_cancer(as_frame=True).frame.to_csv(readme := Path(scratch, "mine.csv"))
        for source in [f"{readme}:target", *options.sources]:
            ours = study(Path(sys.executable).parent, source)
            if options.beside:
                print(f"  {study(options.beside, source) / ours:.1f}x", flush=True)
