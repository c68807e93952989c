"""How often `rank` says "better", over simulated suites.

    python benchmarks/rank_calibration.py [SUITES] [CASE ...]

The two sides are RBF SVMs on one half of the features each. A suite draws its families from a pool
that went through the same run code as a user's. The pool holds each family twice, once with the two
halves swapped, and a coin picks between them. So neither side is better, however the pool fell.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import chain, product

import numpy as np
from calibration import FEATURES, HALVES, run_study

import qksweep
from qksweep.config.call import Call
from qksweep.engine.outcome import Listener
from qksweep.tables.study import Study
from qksweep.verdict.across import Across
from qksweep.verdict.rank import suite_of

FEW = 6  # families
POOL = 60  # data sets
ROWS = 500  # enough for a validation split, which is quicker than inner folds
SCALES = [0.01, 0.03, 10.0]  # the best lies on a plateau, so few leads are doubted for their grid


@dataclass
class Case:
    """`tilt` is the mean and the spread of how much a family's labels favour the quantum half."""

    families: int
    tilt: tuple[float, float]
    members: int = 1
    metrics: tuple[str, ...] = ("roc_auc",)
    declared: bool = True


CASES = {
    "equal": Case(12, (0, 0)),
    "either": Case(20, (0, 0.2)),
    "mixed": Case(17, (0, 0.2), metrics=("roc_auc", "pr_auc")),
    "families": Case(6, (0, 0.3), members=3),
    # These two are no null suites. The first hides its families, and the second has a real lead.
    "undeclared": Case(6, (0, 0.3), members=3, declared=False),
    "advantage": Case(12, (0.15, 0)),
}


@cache
def specs(metric):
    settings = {"scale": SCALES, "protocol__val_share": 0.2, "protocol__calls": "own"}
    call = Call(data="table", features=FEATURES, choose_on=metric, **HALVES, **settings)
    return call.specs(Listener())


def family(case, number, rng):
    """Its records, and unless one side is meant to lead, those with the halves swapped."""
    tilt, metric = rng.normal(*case.tilt), case.metrics[number % len(case.metrics)]
    orders = (
        [np.arange(FEATURES)] if case.tilt[0] else [np.arange(FEATURES), np.arange(FEATURES) ^ 1]
    )
    versions = [[] for _ in orders]
    for member in range(case.members):
        X = rng.normal(size=(ROWS, FEATURES))
        y = X @ np.resize([1 + tilt, 1 - tilt], FEATURES) + rng.normal(size=ROWS) > 0
        names = {"name": f"{number}.{member}", "family": str(number) if case.declared else ""}
        for records, order in zip(versions, orders, strict=True):
            data = qksweep.Dataset(X[:, order], y, published_order=True, **names)
            records += run_study(specs(metric), data)
    return versions


def draws(case, pool, suites, rng):
    """With few families, every fall of the coins is taken, which leaves nothing to chance."""
    while suites > 0:
        drawn = [pool[number] for number in rng.choice(len(pool), case.families, replace=False)]
        falls = [[versions[rng.integers(len(versions))] for versions in drawn]]
        if case.families <= FEW:
            falls = list(product(*drawn))
        suites -= len(falls)
        yield from falls


def verdicts(case, suites, rng):
    pool = [family(case, number, rng) for number in range(POOL // case.members)]
    for families in draws(case, pool, suites, rng):
        across = Across(suite_of(Study.of(list(chain(*families))), None, None))
        yield f"withheld {across.suggested}" if across.objections else across.verdict


if __name__ == "__main__":
    suites = int(sys.argv[1]) if sys.argv[1:] else 500
    for name in sys.argv[2:] or CASES:
        count = max(suites // 5, 1) if name in ("undeclared", "advantage") else suites
        tally = Counter(verdicts(CASES[name], count, np.random.default_rng(0)))
        print(f"{name}, {tally.total()} suites: {dict(tally)}", flush=True)
