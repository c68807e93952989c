"""Official splits, and copies of rows."""

import numpy as np
import pandas as pd
import pytest

from qksweep import Dataset, InputError
from qksweep.content import digest
from qksweep.data.protocol import Design, Matched, Protocol

ROW = np.arange(400)
TEST, VAL = ROW % 4 == 0, ROW % 8 == 1
SMALL = Matched(2, 60, 20, 20, True, 0)
PROTOCOLS = [
    Protocol(),
    Protocol("nested"),
    Protocol(impute_on="all", preparation="plain"),
    Protocol("counts", standardise=False, reduce="pca", preparation="plain"),
]


def table(**extras):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    return Dataset(X, X[:, 0] + rng.normal(size=400) > 0.3, **extras)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("validation", [None, VAL])
def test_official_test_rows_are_all_tested_and_never_seen(protocol, validation):
    design = Design(table(held_out=TEST, validation=validation), protocol, 0, SMALL)
    s = design.splits()
    assert design.outer_folds == 1
    assert list(s.test.rows) == list(ROW[TEST])
    assert "all 100 test rows" in s.warnings["official_split"]
    assert len(s.train.rows) == 60
    for each in (s, *design.inner()):
        assert not TEST[each.train.rows].any() and not TEST[each.val.rows].any()


@pytest.mark.parametrize("held_out", [None, TEST])
def test_official_validation_rows_validate_unless_the_protocol_is_nested(held_out):
    data = table(held_out=held_out, validation=VAL)
    s = Design(data, Protocol(), 0, SMALL).splits()
    assert list(s.val.rows) == list(ROW[VAL])
    assert not VAL[s.train.rows].any() and not VAL[s.test.rows].any()
    nested = Design(data, Protocol("nested"), 0, None).splits()
    assert sorted([*nested.train.rows, *nested.test.rows]) == list(ROW)


def test_a_group_that_straddles_the_official_split_is_only_tested():
    groups, held_out = ROW // 7, ROW >= 300  # rows 294 to 300 are one group
    s = Design(table(held_out=held_out, groups=groups), Protocol(), 0, None).splits()
    assert sorted([*s.train.rows, *s.val.rows]) == [*range(294)]
    assert list(s.test.rows) == [*range(300, 400)]
    assert "Left out 6 rows" in s.warnings["straddling_groups"]
    with pytest.raises(InputError, match="299 of the 300 official training rows share a group"):
        Design(table(held_out=TEST, groups=groups), Protocol(), 0, None).splits()


def test_validation_follows_training_in_time_within_an_official_split():
    s = Design(
        table(held_out=ROW >= 300, times=ROW), Protocol(validation="holdout"), 0, None
    ).splits()
    assert (list(s.val.rows), s.warnings) == ([*range(270, 300)], {})
    s = Design(
        table(held_out=ROW < 100, times=ROW), Protocol(validation="holdout"), 0, None
    ).splits()
    assert "270 training rows are later" in s.warnings["time_order"]


@pytest.mark.parametrize(
    ("extras", "message"),
    [
        ({"held_out": TEST[:9]}, r"held_out has shape \(9,\)"),
        ({"held_out": np.where(TEST, "test", "train")}, "held_out is test in data row 1"),
        ({"validation": np.where(VAL, 1, np.nan)}, "validation is nan in data row 1"),
        ({"held_out": TEST, "validation": ROW < 50}, "row 1 is in both"),
        ({"held_out": ROW < 0}, "official test split has no rows of class 0, 1"),
        ({"held_out": TEST, "validation": ~TEST}, "official training split has no rows of class"),
        ({"groups": range(7)}, "7 groups for 400 rows"),
    ],
)
def test_bad_splits_are_refused(extras, message):
    with pytest.raises(InputError, match=message):
        table(**extras)


def test_only_a_validation_split_adds_to_the_hash():
    data = table(held_out=pd.Series(TEST.astype(int)))
    stored = digest(["0", "1", "2", "3"], *data.X.to_numpy().T, data.y, None, None, TEST)
    assert data.hash == stored != table(held_out=TEST, validation=VAL).hash


@pytest.mark.parametrize("protocol", PROTOCOLS[:2])
@pytest.mark.parametrize("extras", [{}, {"groups": ROW // 2}, {"times": ROW}])
def test_copies_stay_on_one_side(protocol, extras):
    source, record = table(), np.random.default_rng(1).integers(250, size=400)
    data = Dataset(source.X.iloc[record], source.y[record], **extras)
    design = Design(data, protocol, 0, None)
    s = design.splits()
    assert f"{400 - len(set(record))} rows are exact copies" in s.warnings["copies"]
    assert "duplicate_rows" not in s.warnings
    for each in (s, *design.inner()):
        sides = [set(record[part.rows]) for part in (each.train, each.val, each.test)]
        assert sum(map(len, sides)) == len(set.union(*sides))
    assert pd.Series(design.units).groupby(record).nunique().max() == 1


def test_copies_across_a_prescribed_split_are_reported():
    source = table()
    data = Dataset(source.X.iloc[ROW % 370], source.y[ROW % 370], held_out=ROW >= 300)
    warnings = Design(data, Protocol("nested"), 0, None).splits().warnings
    assert warnings["duplicate_rows"].startswith("30 of 100")


def test_equal_rows_of_a_few_discrete_columns_are_not_copies():
    source = table()
    s = Design(Dataset(source.X.round(), source.y), Protocol(), 0, None).splits()
    assert source.X.round().duplicated().sum() > 100
    assert list(s.test.rows) == list(Design(source, Protocol(), 0, None).splits().test.rows)
    assert s.warnings == {}
