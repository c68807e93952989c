"""Random studies in memory, with made-up scores, to test the verdict's rules on."""

import itertools

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from qksweep.spec.meaning import Meaning
from qksweep.stats.metrics import point_metrics
from qksweep.tables.study import Study
from qksweep.tracking.record import COMMIT, CONFIG, PREDICTIONS, Record, StoredPlan
from qksweep.verdict.compare import Unfair, verdict_table

ROWS, TESTED = 2000, 150
SCALES = (0.03, 0.3, 3.0)
NONLINEAR = ("rbf_svm", "poly_svm")

_numbers = itertools.count()


def record(name, scale, seed, strength, rng, validation=None, rate=0.5, sweep="first"):
    """A run whose scores part the classes by `strength` standard deviations."""
    split = np.random.default_rng(seed)
    rows = split.permutation(ROWS)[:TESTED]
    y = (rows % 100 < 100 * rate).astype(int)
    scores = strength * (y - 0.5) + split.normal(size=TESTED) + 0.3 * rng.normal(size=TESTED)
    called = (scores > 0.8 * np.log((1 - rate) / rate)).astype(int)
    metrics = {f"test_{key}": value for key, value in point_metrics(y, scores, called).items()}
    if validation is None:  # coarse, so that there are ties
        validation = round(roc_auc_score(y, scores) + 0.02 * rng.normal(), 1)
    metrics |= {key.replace("test_", "val_"): validation for key in list(metrics)}
    metrics |= {"test_size": TESTED, "test_positive_rate": y.mean()}

    model = dict(zip(("model", "map"), name.split(), strict=False)) | {"features": 4}
    tuned = {"scale": scale} if scale else {}
    seeds = dict.fromkeys(("seeds.split", "seeds.subsample", "seeds.bootstrap"), seed)
    meaning = Meaning(
        *("made", "made", "d" * 32, {"protocol": "standard"}, model, tuned, seeds),
        side="quantum" if "map" in model else "classical",
        nonlinear=name in NONLINEAR,
    )
    tags = {f"{part}_hash": f"{part}{seed}" for part in ("train", "val", "test")}
    tags |= {COMMIT: "c" * 40, "data_rows": str(ROWS), "sweep": sweep, "synthetic": "true"}
    table = {"split": "test", "group": rows, "label": y, "score": scores, "predicted": called}
    artifacts = {
        PREDICTIONS: pd.DataFrame(table).to_csv(index=False).encode(),
        CONFIG: b"{choices: {}, config_dirs: []}",
    }
    number = next(_numbers)
    params = {"study": "made", "seed": seed} | meaning.settings
    return Record(
        f"{name} {scale} {seed}", params, meaning, tags, metrics, {}, artifacts,
        started=number, run_id=f"{number:032x}",
    )  # fmt: skip


def model(name, strengths, seeds, rng, scales=SCALES, **options):
    """One strength for each scale. Validation ranks the scales truly."""
    return [
        record(name, scale, seed, strength, rng, validation=0.5 + strength / 10, **options)
        for seed in seeds
        for scale, strength in zip(scales, strengths, strict=True)
    ]


def random_study(rng):
    """The quantum side is good, and the classical side is as good only here and there.

    So which classical runs are at hand decides the verdict.
    """
    seeds, records = range(rng.integers(3, 6)), []
    names = ["qsvm zz", "qsvm pauli"][: rng.integers(1, 3)] + list(NONLINEAR)
    luck = rng.choice([0, 0.3, 1])
    for name, seed, scale in itertools.product(names, seeds, SCALES):
        strong = name.startswith("qsvm") or (name == "poly_svm" and rng.random() < luck)
        strength = (2.5 if strong else 1.0) if scale == SCALES[1] else 0.3
        records.append(record(name, scale, seed, strength, rng))
    return records + [record("logreg", None, seed, 0.5, rng) for seed in seeds]


def plan_of(records, ended=True, sweep="first"):
    blanks = [Record(r.name, r.params, r.meaning, status="NOT RUN", started=-1) for r in records]
    return StoredPlan(sweep, "qksweep -m again", blanks, -1, ended)


def table_of(records, plans=(), metric=None, **filters):
    """None if there is no verdict at all."""
    try:
        return verdict_table(Study.of(records, plans).filtered(filters), metric)
    except Unfair:
        return None


def verdict_of(records, plans=(), metric=None, **filters):
    table = table_of(records, plans, metric, **filters)
    return {"verdict": "refused"} if table is None else table.iloc[-1]
