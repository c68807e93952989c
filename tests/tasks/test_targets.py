"""Which task a target sets, and how its rows are split."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif

from qksweep import Dataset, InputError
from qksweep.data.protocol import Design, Matched, Protocol
from qksweep.data.table import from_frame, table

RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame(RNG.normal(size=(300, 3)), columns=["a", "b", "c"])
SPECIES = RNG.choice(["Gentoo", "Adelie", "Chinstrap"], 300)
WEIGHT = RNG.normal(70, 10, 300).round(1)


def read(target, **settings):
    return from_frame(FEATURES.assign(y=target), "y", **settings)


@pytest.mark.parametrize(
    ("target", "settings", "task", "classes"),
    [
        (SPECIES, {}, "multiclass", ["Adelie", "Chinstrap", "Gentoo"]),
        (SPECIES, {"positive": "gentoo"}, "binary", ["not Gentoo", "Gentoo"]),
        (np.where(WEIGHT > 75, "Yes", "No"), {}, "binary", ["No", "Yes"]),
        (WEIGHT, {}, "regression", []),
        (WEIGHT.round(), {}, "regression", []),
        (np.arange(300) % 3 * 5, {"task": "multiclass"}, "multiclass", [0, 5, 10]),
        (np.arange(300) % 3, {"task": "regression"}, "regression", []),
        (
            np.tile(["EU", "NA", "AS"], 100),
            {"task": "multiclass"},
            "multiclass",
            ["AS", "EU", "NA"],
        ),
    ],
)
def test_the_task_is_inferred_where_it_is_clear(target, settings, task, classes):
    data = read(target, **settings)
    assert (data.task, list(data.classes)) == (task, classes)
    if not settings.get("positive"):
        np.testing.assert_array_equal(np.array(classes)[data.y] if classes else data.y, target)


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        (np.arange(300) % 3, {}, "3 distinct numbers.*data.task=multiclass or data.task=regress"),
        (np.arange(300) % 25, {}, "25 distinct numbers.*data.task"),
        (np.arange(300) % 4 / 2, {}, "4 distinct numbers.*data.task"),
        (SPECIES, {"task": "regression"}, "data row 1 holds.*data.task=multiclass"),
        (SPECIES, {"task": "binary"}, "3 classes.*data.positive"),
        (SPECIES, {"task": "multiclass", "positive": "adelie"}, "data.positive makes two"),
        ([*SPECIES[:-2], "Gento", "Gento"], {}, "'Gento' has 2.*data.positive"),
        (WEIGHT, {"task": "multiclass"}, "3 to 100 classes.*regression"),
        (WEIGHT > 70, {"task": "multiclass"}, "has 2. Use the task binary"),
        ([*WEIGHT[:-1], np.inf], {}, "infinite.*data row 300"),
        ([*map(str, WEIGHT[:-1]), ">100"], {}, "data row 300 holds '>100'"),
        (np.ones(300), {"task": "regression"}, "same in every row"),
    ],
)
def test_an_unclear_or_unusable_target_is_explained(target, settings, message):
    with pytest.raises(InputError, match=message):
        read(target, **settings)


def test_a_quantity_is_read_as_people_save_it(tmp_path):
    frame = FEATURES.round(3).assign(y=WEIGHT)
    frame.loc[[3, 4], "y"] = np.nan
    frame.to_csv(tmp_path / "de.csv", sep=";", decimal=",", na_rep="NA", index=False)
    data = table(str(tmp_path / "de.csv"), "y", decimal="comma")
    np.testing.assert_array_equal(data.y, frame["y"].dropna())
    assert "Left out 2 of 300" in data.notes["unlabelled"]


def test_a_dataset_takes_names_or_is_told_its_task():
    assert Dataset(FEATURES, SPECIES).classes == ["Adelie", "Chinstrap", "Gentoo"]
    assert Dataset(FEATURES, WEIGHT).task == "regression"
    with pytest.raises(InputError, match="task='multiclass'"):
        Dataset(FEATURES, np.arange(300) % 3)
    with pytest.raises(InputError, match="no rows of class 'Gentoo'"):
        Dataset(FEATURES, SPECIES, held_out=(np.arange(300) < 99) & (SPECIES != "Gentoo"))


@pytest.mark.parametrize("seed", range(12))
def test_every_part_holds_every_class_and_honours_groups_and_time(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(range(5), [150, 70, 40, 25, 15]))
    target = y + rng.normal(size=300) if seed % 2 else y
    groups = rng.integers(0, 120, 300) if seed % 3 == 1 else None
    times = np.arange(300) // 3 if seed % 3 == 2 else None
    data = Dataset(FEATURES, target, groups, times, task="regression" if seed % 2 else "multiclass")
    protocol = Protocol(split="nested" if seed < 6 else "shares")
    matched = Matched(2, train_rows=60, test_rows=12, val_rows=12, balance=False, seed=seed)
    for fold in range(Design(data, protocol, seed, matched).outer_folds):
        design = Design(data, protocol, seed, matched, fold=fold)
        outer = design.splits()
        assert len(outer.train.y) <= 60
        for fitted, scored in [
            (outer.train, outer.test),
            *((f.train, f.val) for f in design.inner()),
        ]:
            assert seed % 2 or set(fitted.y) == set(scored.y) == set(range(5))
            apart = np.arange(300) if groups is None else groups
            assert not set(apart[fitted.rows]) & set(apart[scored.rows])
            assert times is None or times[fitted.rows].max() < times[scored.rows].min()


def test_subsamples_keep_or_balance_the_shares_of_the_classes():
    data = Dataset(FEATURES, np.repeat(["a", "b", "c"], [150, 90, 60]))

    def counts(size, balance, data=data):
        matched = Matched(2, size, test_rows=12, val_rows=12, balance=balance, seed=0)
        return np.bincount(Design(data, Protocol(), 0, matched).splits().train.y).tolist()

    assert (counts(50, False), counts(60, True)) == ([25, 15, 10], [20, 20, 20])
    with pytest.raises(InputError, match="train_rows=144 or less"):
        counts(200, True)
    with pytest.raises(InputError, match="no classes to balance"):
        counts(50, True, Dataset(FEATURES, WEIGHT))


def test_inputs_are_ranked_by_anova_and_a_giveaway_is_named():
    y = np.arange(300) % 3
    X = FEATURES.assign(middle=FEATURES["a"] / 9 + (y == 1), rising=FEATURES["b"] + y / 2)
    splits = Design(Dataset(X, y, task="multiclass"), Protocol(), 0, None).splits()
    F = f_classif(X.iloc[splits.train.rows], splits.train.y)[0]
    assert splits.columns == list(X.columns[np.argsort(-F)])
    assert "label_giveaway" not in splits.warnings  # `middle` parts only one class from the rest
    for target, task in ((y, "multiclass"), (WEIGHT, "regression")):
        leaky = Dataset(FEATURES.assign(bill=np.exp(target / 9 + X["c"] / 1e3)), target, task=task)
        assert "'bill'" in Design(leaky, Protocol(), 0, None).splits().warnings["label_giveaway"]


@pytest.mark.parametrize("targets", [WEIGHT, SPECIES])
def test_an_unnamed_id_is_noticed_for_every_task(targets):
    with pytest.raises(InputError, match=r"'chart'.*data\.group"):
        from_frame(FEATURES.assign(chart=np.arange(300) // 4, y=targets[:75].repeat(4)), "y")


@pytest.mark.parametrize(
    ("labels", "settings", "classes"),
    [
        (["AA", "Aa", "aa"], {"classes": ["AA", "Aa", "aa"]}, ["AA", "Aa", "aa"]),
        (["M", "m", "M", "F"], {"classes": ["M", "F"]}, ["M", "F"]),
        (["AF", "AS", "EU", "NA"], {"classes": ["NA", "EU", "AS", "AF"]}, ["AF", "AS", "EU", "NA"]),
        (["1.1", "1.10", "1.2"], {"task": "multiclass"}, ["1.1", "1.10", "1.2"]),
        (["01", "02", "10"], {"task": "multiclass"}, ["01", "02", 10]),
        (["Died", "Died", "DIED", "Lived"], {}, ["Died", "Lived"]),
    ],
)
def test_classes_are_neither_merged_nor_lost_unasked(tmp_path, labels, settings, classes):
    FEATURES.assign(y=np.resize(labels, 300)).to_csv(tmp_path / "t.csv", index=False)
    data = table(str(tmp_path / "t.csv"), "y", **settings)
    assert (list(data.classes), len(data)) == (classes, 300)
    assert ("spellings" in data.notes) == (not settings)


def test_a_doubtful_class_points_to_the_setting_that_decides():
    with pytest.raises(InputError, match=r"'AA' and 'Aa' and 'aa'.*data\.classes"):
        read(np.resize(["AA", "Aa", "aa", "BB"], 300))
    assert "data.classes" in read(np.resize(["-", "+", "++", "+++"], 300)).notes["unlabelled"]
    with pytest.raises(InputError, match="differ in 'gentoo'"):
        read(SPECIES, classes=["Adelie", "Chinstrap"])
