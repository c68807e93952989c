"""Each feature through the command line and through Python, at a usual size and at ten times that.

    python benchmarks/features.py [FEATURE ...]

A command is a whole process on an empty store. The Python calls share one warm process, as in a
notebook. Each query reads the study of the sweep above it.
"""

import contextlib
import io
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import QUERY, RUN, timed

import qksweep
from qksweep.spec.text import override
from qksweep.tracking.creation import create_database

ROWS, SETS = 300, 4
TABLE = {"data": "table", "data.path": "../two.csv", "data.target": "y"}
TUNED = {"protocol": "nested", "fold": 0, "+tune.scale": [[0.03, 0.1, 0.3, 1]], "C": "auto"}
SIDES = {"model": ["qsvm", "rbf_svm"], "map": "custom"}
LINEAR = {"map": "custom", "scale": [0.1, 0.3]}


def write_tables(folder, times):
    def table(rows, seed):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(rows, 12)).round(4)).add_prefix("x")
        signal = frame["x0"] * frame["x1"] + frame["x2"] + rng.normal(size=rows)
        return frame.assign(ward=rng.choice(list("abcd"), rows)), signal

    frame, signal = table(ROWS * times, 0)
    two = frame.assign(y=signal > 0.5)
    two.to_csv(folder / "two.csv", index=False)
    two.to_csv(folder / "two.csv.gz", index=False)
    two.tail(len(two) // 4).assign(x3=0.5).to_csv(folder / "test.csv", index=False)
    frame.assign(y=pd.qcut(signal, 4, list("ABCD"))).to_csv(folder / "four.csv", index=False)
    frame.assign(y=signal).to_csv(folder / "quantity.csv", index=False)
    table(5000 * times, 1)[0].to_csv(folder / "new.csv", index=False)
    (folder / "sets").mkdir()
    for number in range(SETS * times):
        frame, signal = table(120, 2 + number)
        frame.assign(y=signal > 0).to_csv(folder / "sets" / f"set{number}.csv", index=False)


def features(times):
    """Each sweep, with the queries on it. Sizes grow in rows, unless a name says otherwise."""
    seeds = {"scale": [0.03, 0.1, 0.3], "seed": list(range(3 * times))}
    rival = {"model": ["qsvm", "surrogate_svm"]}
    return {
        "runs (18)": [SIDES | seeds, "compare", "pair", "seeds", "ablation", "report", "verify"],
        "nested search": [TABLE | SIDES | TUNED, "predict"],
        "official split": [TABLE | {"data.path": "../two.csv.gz", "data.test_path": "../test.csv"}],
        "classes": [TABLE | SIDES | TUNED | {"data.path": "../four.csv"}, "compare", "predict"],
        "quantity": [TABLE | SIDES | TUNED | {"data.path": "../quantity.csv"}, "compare"],
        "aligned": [TABLE | {"model": ["aligned_qsvm", "aligned_rbf_svm"]}],
        "noisy": [TABLE | LINEAR | {"backend": "noisy"}],
        "shots": [TABLE | LINEAR | rival | {"backend": ["exact", "shots"]}, "feasibility"],
        "data sets (4)": [TABLE | SIDES | TUNED | {"data.path": "../sets/*.csv"}, "rank", "report"],
    }


def first_run():
    return qksweep.query.runs()["run_id"][0]


def as_command(step):
    if isinstance(step, dict):
        listed = {key: value if isinstance(value, list) else [value] for key, value in step.items()}
        return RUN, "-m", *(override(key, *values) for key, values in listed.items())
    if step == "predict":
        return QUERY, step, first_run(), "../new.csv", "--format=csv"
    return (QUERY, "compare", "--pair", "qsvm", "rbf_svm") if step == "pair" else (QUERY, step)


def in_python(step):
    if isinstance(step, dict):
        settings = {key.lstrip("+").replace(".", "__"): value for key, value in step.items()}
        qksweep.sweep(**{"data": "icu"} | settings)
    elif step == "predict":
        qksweep.load(first_run()).predict(pd.read_csv("../new.csv"))
    elif step == "pair":
        qksweep.query.compare(pair=["qsvm", "rbf_svm"])
    else:
        getattr(qksweep.query, step)()


def seconds_of(step, root, name):
    with contextlib.chdir(root / f"{name} by command"):
        command = timed(*as_command(step), folder=Path.cwd())[0]
    with contextlib.chdir(root / f"{name} by call"), contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        in_python(step)
        return command, time.perf_counter() - start


def main(scratch):
    with contextlib.chdir(scratch):
        qksweep.sweep("icu", model=["qsvm", "logreg"])  # loads the libraries
    create_database(scratch / "empty.db")
    roots = {times: scratch / f"times {times}" for times in (1, 10)}
    for times, root in roots.items():
        root.mkdir()
        write_tables(root, times)
    print(f"{'':28} command, x10    Python, x10")
    for name in sys.argv[1:] or features(1):
        for root in roots.values():
            for door in ("command", "call"):
                (folder := root / f"{name} by {door}").mkdir()
                shutil.copy(scratch / "empty.db", folder / "mlflow.db")
        for number, step in enumerate(features(1)[name]):
            small, large = (
                seconds_of(features(times)[name][number], root, name)
                for times, root in roots.items()
            )
            label = f"  {step}" if number else name
            print(f"{label:28} {small[0]:6.1f} {large[0]:6.1f}  {small[1]:6.2f} {large[1]:6.2f}")
            sys.stdout.flush()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
