"""How often `rank` says "better", over whole simulated suites.

    python benchmarks/rank_calibration.py [SUITES] [CASE ...]

Every data set of every suite is new, and goes through the same run and verdict code as a user's.
The two sides are RBF SVMs on one half of the features each, so neither is better unless the labels
favour its half. Each suite is judged whole, and again with a tenth of its runs lost at random.
"""

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import cycle
from multiprocessing import get_context

import numpy as np
from calibration import FEATURES, HALVES, LOST, run_study

import qksweep
from qksweep.config.call import Call
from qksweep.engine.outcome import Listener
from qksweep.tables.study import Study
from qksweep.tracking.record import Record, StoredPlan
from qksweep.verdict.across import Across
from qksweep.verdict.rank import TooFewSets, suite_of

ROWS = 500  # enough for a validation split, which is five times quicker than inner folds
SCALES = [0.01, 0.03, 10.0]  # the best lies on a plateau, so no lead is doubted for its grid


def data_set(rng, name, tilt, family=""):
    """A positive `tilt` favours the quantum side's half."""
    X = rng.normal(size=(ROWS, FEATURES))
    signal = X @ np.resize([1 + tilt, 1 - tilt], FEATURES) + rng.normal(size=ROWS)
    return qksweep.Dataset(X, signal > 0, name=name, family=family, published_order=True)


def equal(rng):
    """Twelve data sets, on each of which the sides are exactly as good."""
    return [data_set(rng, f"set{n}", 0) for n in range(12)]


def either(rng):
    """Twenty, each of which favours one side or the other."""
    return [data_set(rng, f"set{n}", rng.normal(0, 0.2)) for n in range(20)]


def families(rng, declared=True):
    """Six families of three, each of which favours one side or the other throughout."""
    tilts = enumerate(np.repeat(rng.normal(0, 0.3, 6), 3))
    return [data_set(rng, f"set{n}", x, f"family{n // 3}" if declared else "") for n, x in tilts]


def mixed(rng):
    """As `either`, with every other data set scored by accuracy instead of ROC-AUC."""
    return either(rng)


def undeclared(rng):
    """As `families`, as if nobody had said that they are related. This is no valid study."""
    return families(rng, declared=False)


def advantage(rng):
    """Twelve that favour the quantum side."""
    return [data_set(rng, f"set{n}", 0.15) for n in range(12)]


CASES = {each.__name__: each for each in (equal, either, mixed, families, undeclared, advantage)}


@cache
def specs(metric):
    settings = {"scale": SCALES, "protocol__val_share": 0.2, "protocol__calls": "own"}
    settings["choose_on"] = metric
    return Call(data="table", features=FEATURES, **HALVES, **settings).specs(Listener())


def judge(records, plan):
    try:
        suite = suite_of(Study.of(records, [plan]), None, None)
    except TooFewSets:
        return "refused"
    if not suite.contests:
        return "refused"
    across = Across(suite)
    return f"withheld {across.suggested}" if across.objections else across.verdict


def verdicts(case, number):
    rng = np.random.default_rng(number)
    metrics = cycle(["roc_auc", "accuracy"] if case == "mixed" else ["roc_auc"])
    records = [run for data in CASES[case](rng) for run in run_study(specs(next(metrics)), data)]
    blanks = [Record(r.name, r.params, r.meaning, status="NOT RUN") for r in records]
    plan = StoredPlan("calibration", "qksweep", blanks, ended=True)
    kept = [record for record in records if rng.random() >= LOST]
    return {"whole": judge(records, plan), "a tenth lost": judge(kept, plan)}


if __name__ == "__main__":
    os.environ["NUMBA_NUM_THREADS"] = "1"
    suites = int(sys.argv[1]) if sys.argv[1:] else 200
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for case in sys.argv[2:] or CASES:
            count = max(suites // 5, 1) if case in ("undeclared", "advantage") else suites
            results = list(pool.map(verdicts, [case] * count, range(count)))
            for state in results[0]:
                tally = dict(Counter(result[state] for result in results))
                print(f"{case}, {state}, {count} suites: {tally}", flush=True)
