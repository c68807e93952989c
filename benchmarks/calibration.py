"""How often `compare` says "better", over whole simulated studies.

    python benchmarks/calibration.py [STUDIES] [CASE ...]

Each study draws new data and goes through the same run and verdict code as a user's, with the
records kept in memory. It is judged whole, and again with a tenth of its runs lost at random.
"""

import os
import sys
import uuid
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import qksweep
from qksweep.backends.base import Sweep
from qksweep.config.call import Call
from qksweep.engine.evaluate import evaluate
from qksweep.engine.outcome import Listener
from qksweep.engine.run import Run
from qksweep.models.kernel_svc import RbfSVC
from qksweep.spec.component import Component, Given
from qksweep.tables.study import Study
from qksweep.tasks import task_named
from qksweep.tracking.record import Record, StoredPlan
from qksweep.verdict.compare import Unfair, verdict_table

ROWS, FEATURES = 300, 4
SCALES = [0.03, 0.1, 0.4, 1.0, 2.5, 8.0]
LOST = 0.1


def shuffled(rng):
    """Real features, with labels that mean nothing."""
    X, y = load_breast_cancer(return_X_y=True)
    rows = rng.choice(len(y), ROWS, replace=False)
    return qksweep.Dataset(X[rows, :10], rng.permutation(y[rows]))


def imbalanced(rng):
    """A tenth are positive, by a linear rule. Logistic regression is the true model."""
    X = rng.normal(size=(ROWS, FEATURES))
    signal = X.sum(axis=1) + rng.logistic(size=ROWS)
    return qksweep.Dataset(X, signal > np.quantile(signal, 0.9))


def grouped(rng):
    """Four near-copies of each patient, whose label follows a linear rule."""
    patients = np.arange(ROWS) // 4
    X = rng.normal(size=(ROWS // 4, FEATURES))
    y = X.sum(axis=1) + rng.logistic(size=len(X)) > 0
    rows = X[patients] + 0.05 * rng.normal(size=(ROWS, FEATURES))
    return qksweep.Dataset(rows, y[patients], groups=patients)


def symmetric(rng):
    """Labels depend alike on two halves of the features. See `half`."""
    X = rng.normal(size=(ROWS, FEATURES))
    return qksweep.Dataset(X, X.sum(axis=1) + rng.normal(size=ROWS) > 0, published_order=True)


def half(scale, C, seed, task, side):
    """An RBF SVM on one half of the features: two different models that are exactly as good."""
    model = RbfSVC(scale, C, seed).for_task(task_named(task))
    return make_pipeline(FunctionTransformer(lambda X: X[:, side::2]), model)


@qksweep.declare(side="quantum")
def first_half(scale: float, C, seed: int, task: str):
    return half(scale, C, seed, task, side=0)


@qksweep.declare(nonlinear=True)
def second_half(scale: float, C, seed: int, task: str):
    return half(scale, C, seed, task, side=1)


def quantum_signal(rng):
    """Rows, and a random function of them in the space of the custom kernel at scale 1."""
    X = rng.normal(size=(ROWS, FEATURES))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    X = np.vstack([X, -X])
    K = qksweep.fidelity_kernel(qksweep.feature_map("custom", FEATURES), X)
    return X, K @ rng.normal(size=len(X))


def engineered(rng):
    X, signal = quantum_signal(rng)
    return qksweep.Dataset(X, signal > np.median(signal), published_order=True)


def three_classes(rng):
    """Unequal classes, by a linear rule. Multinomial logistic regression is the true model."""
    X = rng.normal(size=(ROWS, FEATURES))
    logits = X @ rng.normal(size=(FEATURES, 3)) + [0.7, 0, -0.7]
    return qksweep.Dataset(X, (logits + rng.gumbel(size=(ROWS, 3))).argmax(1), task="multiclass")


def symmetric_classes(rng):
    """Three bands of the signal of `symmetric`."""
    X = rng.normal(size=(ROWS, FEATURES))
    y = np.digitize(X.sum(axis=1) + rng.normal(size=ROWS), [-1, 1])
    return qksweep.Dataset(X, y, published_order=True, task="multiclass")


def quantity(rng):
    """A linear rule with heavy-tailed noise. It depends alike on two halves of the features."""
    X = rng.normal(size=(ROWS, FEATURES))
    return qksweep.Dataset(X, X.sum(axis=1) + rng.standard_t(3, ROWS), published_order=True)


def engineered_classes(rng):
    X, signal = quantum_signal(rng)
    y = np.digitize(signal, np.quantile(signal, [1 / 3, 2 / 3]))
    return qksweep.Dataset(X, y, published_order=True, task="multiclass")


def engineered_quantity(rng):
    return qksweep.Dataset(*quantum_signal(rng), published_order=True)


FAIR = {"experiment": "fair"}
SEEDS = {"scale": SCALES, "seed": range(5)}  # the standard split, tuned across runs
HALVES = {"model": [first_half, second_half]}
KERNELS = {"model": ["qsvm", "rbf_svm", "poly_svm"], "map": ["zz", "custom"]}
NESTED = {"protocol": "nested", "tune": {"scale": SCALES}}
CASES = {
    "shuffled": (shuffled, FAIR),
    "imbalanced": (imbalanced, FAIR),
    "grouped": (grouped, FAIR),
    "engineered": (engineered, FAIR),
    "symmetric": (symmetric, HALVES | NESTED),
    "symmetric-seeds": (symmetric, HALVES | SEEDS),
    "engineered-seeds": (engineered, KERNELS | SEEDS),
    "classes": (three_classes, FAIR),
    "symmetric-classes": (symmetric_classes, HALVES | NESTED),
    "symmetric-classes-seeds": (symmetric_classes, HALVES | SEEDS),
    "engineered-classes": (engineered_classes, KERNELS | SEEDS),
    "quantity": (quantity, FAIR),
    "symmetric-quantity": (quantity, HALVES | NESTED),
    "symmetric-quantity-seeds": (quantity, HALVES | SEEDS),
    "engineered-quantity": (engineered_quantity, KERNELS | SEEDS),
}


@cache
def specs_of(case):
    """Without the rival on all columns, which has no say in the verdict."""
    specs = Call(data="table", features=FEATURES, **CASES[case][1]).specs(Listener())
    matched = (spec for spec in specs if spec.settings.inputs == "matched")
    return list({str(spec.params): spec for spec in matched}.values())


def run_study(specs, data):
    source = Component("data", "made", Given("made", lambda: data, data), {})
    sweep = Sweep("calibration")

    def on_data(spec):
        candidates = [on_data(each) for each in spec.candidates]
        return replace(spec, parts={**spec.parts, "data": source}, candidates=candidates)

    runs = [each for spec in specs for each in Run(on_data(spec), sweep).on_each_fold()]
    runs = [run for run in runs if run.serves_its_task()]
    runs.sort(key=lambda run: (run.settings.seed, run.settings.fold or 0))
    return [replace(evaluate(run), run_id=uuid.uuid4().hex) for run in runs]


def judge(records, plan):
    try:
        found = verdict_table(Study.of(records, [plan]), None).iloc[-1]
    except Unfair:
        return "refused"
    withheld = found["verdict"] == "inconclusive" and "scores better, but" in found["conclusion"]
    return "withheld lead" if withheld else found["verdict"]


def verdicts(case, number):
    rng = np.random.default_rng(number)
    records = run_study(specs_of(case), CASES[case][0](rng))
    blanks = [Record(r.name, r.params, r.meaning, status="NOT RUN") for r in records]
    plan = StoredPlan("calibration", "qksweep", blanks, ended=True)
    kept = [record for record in records if rng.random() >= LOST]
    return {"whole": judge(records, plan), "a tenth lost": judge(kept, plan)}


if __name__ == "__main__":
    os.environ["NUMBA_NUM_THREADS"] = "1"
    studies = int(sys.argv[1]) if sys.argv[1:] else 200
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for case in sys.argv[2:] or CASES:
            count = max(studies // 10, 1) if "engineered" in case else studies
            results = list(pool.map(verdicts, [case] * count, range(count)))
            for state in results[0]:
                tally = dict(Counter(result[state] for result in results))
                print(f"{case}, {state}, {count} studies: {tally}", flush=True)
