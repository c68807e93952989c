"""What must not change a whole run's results."""

import io

import numpy as np
import pandas as pd
import pytest

from qksweep.backends.base import Sweep
from qksweep.config.call import Call
from qksweep.engine.evaluate import evaluate
from qksweep.engine.outcome import Listener
from qksweep.engine.run import Run

ROWS, TRAINING = 220, 160
MODELS = {"model": ["qsvm", "rbf_svm", "logreg", "boosting"], "C": "cv_auc", "features": 4}
MODELS["tune"] = {"scale": [0.01, 0.3], "model.rounds": [5, 15]}


def table(rng):
    frame = pd.DataFrame({"dose": rng.normal(size=ROWS), "cost": rng.lognormal(0, 2, ROWS)})
    frame["ward"] = rng.choice(["a", "b", "c"], ROWS, p=[0.5, 0.3, 0.2])
    frame["y"] = frame["dose"] + (frame["ward"] == "a") + rng.normal(size=ROWS) > 1.3
    frame["dose"] = frame["dose"].mask(rng.random(ROWS) < 0.1)
    return frame.assign(part=np.where(np.arange(ROWS) < TRAINING, "train", "test"))


def records(frame, **settings):
    specs = Call(data=frame, data__target="y", **MODELS | settings).specs(Listener())
    return [evaluate(Run(spec, Sweep("test")).on_each_fold()[0]) for spec in specs]


def results(record, hidden=("seconds",)):
    metrics = {k: v for k, v in record.metrics.items() if not any(word in k for word in hidden)}
    searched = [value for tried in record.search for value in tried["metrics"].values()]
    return [*metrics.values(), *searched]


CHANGES = {
    "training rows shuffled": lambda f, rng: f.iloc[
        [*rng.permutation(TRAINING), *range(TRAINING, ROWS)]
    ],
    "columns reordered": lambda f, rng: f.iloc[:, ::-1],
    "categories renamed": lambda f, rng: f.assign(
        ward=f["ward"].map({"a": "z", "b": "NA", "c": "b"})
    ),
    "units changed": lambda f, rng: f.assign(dose=1000 * f["dose"] - 7, cost=f["cost"] / 2.54),
}


@pytest.mark.parametrize(("seed", "protocol"), [(0, "standard"), (1, "nested")])
def test_scores_do_not_depend_on_how_a_table_is_written(seed, protocol):
    rng = np.random.default_rng(seed)
    frame, settings = table(rng), {"protocol": protocol, "data__split": "part"}
    expected = records(frame, **settings)
    for name, change in CHANGES.items():
        for found, same in zip(records(change(frame, rng), **settings), expected, strict=True):
            hidden = ("seconds", "_ci_")  # a bootstrap draws rows by their positions
            close = pytest.approx(results(same, hidden), rel=1e-4, abs=1e-6)
            assert results(found, hidden) == close, (name, found.name)


@pytest.mark.parametrize("official", [False, True])
@pytest.mark.parametrize("protocol", ["standard", "nested", "paper"])
def test_changing_only_test_rows_changes_nothing_that_was_fitted_or_chosen(protocol, official):
    rng = np.random.default_rng(2)
    frame, settings = table(rng), {"protocol": protocol, "train_rows": 120, "test_rows": 60}
    settings |= {"data__split": "part"} if official else {"data__drop": "part"}
    before = records(frame, **settings)
    stored = pd.read_csv(io.BytesIO(before[0].artifacts["predictions.csv"]))
    tested = stored.query("split == 'test'")["row"]
    frame.loc[tested, ["dose", "cost"]] = 1e4 * rng.normal(size=(len(tested), 2))
    frame.loc[tested, "ward"] = rng.choice(["c", "new"], len(tested))
    if official:  # otherwise the labels decide the stratified draw
        frame.loc[tested, "y"] = rng.random(len(tested)) < 0.5
    for old, new in zip(before, records(frame, **settings), strict=True):
        assert results(new, ("seconds", "test_")) == results(old, ("seconds", "test_"))
        assert new.params == old.params
        assert new.metrics["test_roc_auc"] != old.metrics["test_roc_auc"]
