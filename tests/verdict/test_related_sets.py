"""One table must never count as several, however it is cut, shuffled or labelled."""

import shlex

import numpy as np
import pandas as pd
import pytest
from support import run

import qksweep
from qksweep import Dataset, InputError, query
from qksweep.data.table import from_frame

QUICK = {"model": "logreg", "features": 2, "protocol__validation": "holdout"}


def table(seed, rows=80):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=frame["a"] * frame["b"] > 0, z=frame["c"] > 0)


def families(study="default"):
    return query.rank(study).query("kind == 'score'").set_index("data_set")["family"].to_dict()


def test_copies_of_a_table_are_one_family(folder):
    one = table(0)
    inputs = one[["a", "b", "c"]]
    sets = {
        "one": Dataset(inputs, one["y"]),
        "shuffled": from_frame(one.sample(frac=1, random_state=0).rename(columns={"a": "A1"}), "y"),
        "retargeted": Dataset(inputs[["c", "b"]], one["z"]),
        "split": Dataset(inputs, one["y"], held_out=np.arange(80) < 30),
        "unrelated": from_frame(table(1), "y"),
    }
    qksweep.sweep(sets, **QUICK)
    assert families() == dict.fromkeys(sets, "one") | {"unrelated": "unrelated"}


def test_tables_of_few_values_share_a_mark_only_if_all_columns_agree():
    first, second = (pd.DataFrame(np.random.default_rng(s).integers(0, 3, (90, 6))) for s in (0, 1))
    second[0], y = first[0], np.arange(90) % 2
    assert Dataset(first, y).marks == Dataset(first.iloc[::-1, ::-1], 1 - y).marks
    assert not set(Dataset(first, y).marks) & set(Dataset(second, y).marks)


def test_a_family_can_be_declared_after_the_runs(folder):
    sets = {"p,q": table(0), "r": table(1), "s": table(2)}
    qksweep.sweep(sets, "y", **QUICK)
    assert query.rank(family=["p,q"]).iloc[0]["family"] == "p,q"
    qksweep.sweep({"r": sets["r"], "s": sets["s"]}, "y", data__family="kin", **QUICK)
    assert families() == {"p,q": "p,q", "r": "kin", "s": "kin"}
    assert len(query.runs()) == 3


def test_every_bad_table_in_memory_is_named_and_one_name_serves_one(folder):
    sets = {"ok": table(0), "tiny": table(1, 8), "xy": (np.zeros((5, 2)), np.zeros(4)), "no": None}
    with pytest.raises(
        InputError, match=r"(?s)3 of the 4.*tiny: Too few.*xy: X has 5.*no: data must"
    ):
        qksweep.sweep(sets, "y", **QUICK)
    with pytest.raises(InputError, match="cannot name several"):
        qksweep.sweep({"a": table(0), "b": table(1)}, "y", data__name="both", **QUICK)


def test_a_filter_on_features_keeps_narrow_tables(folder):
    sets = {"narrow": table(0)[["a", "b", "y"]], "wide": table(1)}
    qksweep.sweep(sets, "y", **QUICK | {"features": [1, 3]})
    assert list(query.runs(features=3)["features"]) == [2, 3]
    assert list(query.runs(features=1)["features"]) == [1, 1]


def test_one_remedy_completes_every_data_set(folder):
    for seed in range(5):
        table(seed).to_csv(f"t{seed}.csv", index=False)
    shared = ("-m", "data=table", "data.target=y", "features=2", "protocol.validation=holdout")
    run(*shared, "data.path='t*.csv'", "map=custom", "scale=0.3,1")
    run(*shared, "data.path=t0.csv", "model=rbf_svm", "scale=0.3,1")
    remedy = query.rank().iloc[-1]["remedy"].removeprefix("To fill the gap: ")
    for command in remedy.split(" && "):
        run(*shlex.split(command)[1:])
    assert query.rank().iloc[-1]["n_families"] == 5


def test_a_remedy_in_python_names_its_tables(folder):
    first, second = table(0), table(1)
    settings = {"features": 2, "protocol__validation": "holdout", "scale": [0.3, 1]}
    qksweep.sweep({"first": first, "second": second}, "y", map="custom", **settings)
    qksweep.sweep({"first": first}, "y", model="rbf_svm", **settings)
    exec(query.rank().iloc[-1]["remedy"].removeprefix("To fill the gap: "))
    assert query.rank().iloc[-1]["n_families"] == 2
    assert set(query.runs()["data_name"]) == {"first", "second"}
