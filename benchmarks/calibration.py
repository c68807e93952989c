"""How often `compare` says "better", over whole simulated studies.

    python benchmarks/calibration.py [STUDIES]

Each study draws new data and goes through the same run and verdict code as a user's, with the
records kept in memory. It has 5 seeds and 4 scales.
"""

import os
import sys
import uuid
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

import numpy as np
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf
from sklearn.datasets import load_breast_cancer

from qksweep import feature_map, fidelity_kernel
from qksweep.query.study import Study
from qksweep.query.verdict import verdict_table
from qksweep.run.evaluate import evaluate, start_record
from qksweep.run.job import Job
from qksweep.run.paths import CONF

ROWS, FEATURES = 400, 4
SCALES = (0.03, 0.1, 0.4, 1.0)
RIVALS = ("model=rbf_svm", "model=poly_svm")


def shuffled(study: int):
    """Real features, with labels that mean nothing."""
    X, y = load_breast_cancer(return_X_y=True)
    return X, np.random.default_rng(study).permutation(y)


def symmetric(study: int):
    """Labels depend alike on two halves of the features. See `half`."""
    rng = np.random.default_rng(study)
    X = rng.normal(size=(ROWS, FEATURES))
    return X, X.sum(axis=1) + rng.normal(size=ROWS) > 0


def half(scale: float, C, seed: int, side: int, map=None):
    """An RBF SVM on one half of the features: two different models that are exactly as good."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    from qksweep.models.kernel_svc import RbfSVC

    return make_pipeline(FunctionTransformer(lambda X: X[:, side::2]), RbfSVC(scale, C, seed))


def classical_half(scale: float, C, seed: int):
    return half(scale, C, seed, side=1)


def engineered(study: int):
    """Labels from a random function in the space of the custom kernel at scale 1."""
    rng = np.random.default_rng(study)
    X = rng.normal(size=(ROWS, FEATURES))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    X = np.vstack([X, -X])
    signal = fidelity_kernel(feature_map("custom", FEATURES), X) @ rng.normal(size=len(X))
    return X, signal > np.median(signal)


CASES = {
    "shuffled": ("map=zz", "map=custom", *RIVALS),
    "symmetric": (
        "model._target_=calibration.half +model.side=0",
        "model=rbf_svm model._target_=calibration.classical_half",
    ),
    "engineered": ("map=zz", "map=custom", *RIVALS),
}


def verdict(case, number):
    records = []
    with initialize_config_dir(str(CONF), version_base="1.3"):
        shared = ["data=table", f"data._target_=calibration.{case}", f"+data.study={number}"]
        shared += [f"features={FEATURES}"]
        configs = [
            compose("config", [*shared, *model.split()], return_hydra_config=True)
            for model in CASES[case]
        ]
    choices = [dict(config.pop("hydra").runtime.choices) for config in map(_unlocked, configs)]
    for seed, scale, i in product(range(5), SCALES, range(len(configs))):
        configs[i].seed, configs[i].scale = seed, scale
        job = Job(OmegaConf.to_container(configs[i], resolve=True), choices[i], "calibration")
        records.append(evaluate(job, start_record(job)))
        records[-1].run_id = uuid.uuid4().hex
    table = verdict_table(Study(records), None)
    return table["verdict"].iloc[-1], (table["verdict"].iloc[:-1] == "better").any()


def _unlocked(config):
    OmegaConf.set_struct(config, False)
    return config


if __name__ == "__main__":
    os.environ["NUMBA_NUM_THREADS"] = "1"
    studies = int(sys.argv[1]) if sys.argv[1:] else 200
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for case in CASES:
            count = max(studies // 10, 1) if case == "engineered" else studies
            results = list(pool.map(verdict, [case] * count, range(count)))
            print(
                f"{case}, {count} studies: {dict(Counter(v for v, _ in results))}; "
                f"'better' in any other row: {sum(other for _, other in results)}",
                flush=True,
            )
