"""What becomes of each column: ids, levels, dates, labels and official splits."""

import numpy as np
import pandas as pd
import pytest

from qksweep import InputError
from qksweep.data.table import from_frame

PATIENT = np.arange(240) // 4


@pytest.fixture
def visits():
    """Four rows for each of 60 patients, whose labels are coin flips. It has no id yet."""
    rng = np.random.default_rng(1)
    return pd.DataFrame({"x": rng.normal(size=240), "outcome": rng.integers(2, size=60)[PATIENT]})


def coded(pattern, numbers=PATIENT):
    return [pattern.format(number) for number in numbers]


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("patient_id", PATIENT + 1000),
        ("PatientID", coded("P{:03}")),
        ("subject", coded("s {}")),
        ("Record No.", PATIENT * 37),
        ("userid", PATIENT),
    ],
)
def test_a_repeating_id_groups_the_rows(visits, name, ids):
    visits[name] = ids
    for options in ({}, {"keep": "x"}):
        data = from_frame(visits, "outcome", **options)
        np.testing.assert_array_equal(data.groups, PATIENT)
        assert list(data.columns) == ["x"]
        assert f"{name!r} repeats" in data.notes["grouped"]
    assert data.hash == from_frame(visits, "outcome", group=name).hash
    assert data.hash == from_frame(visits.set_index(name), -1).hash
    assert from_frame(visits, "outcome", drop=name).hash == data.hash
    assert from_frame(visits, "outcome", group=False).groups is None
    assert name in from_frame(visits, "outcome", include=name).notes["ungrouped"]


def test_rows_without_an_id_are_not_one_group(visits):
    visits["id"] = ["NA", "NA", None, "?", *coded("P{}")[4:]]
    assert len(set(from_frame(visits, "outcome").groups)) == 63
    visits["id"] = ["NA", "NA", *coded("P{}", range(238))]
    assert from_frame(visits, "outcome").groups is None


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"who": coded("Jane Doe {}")}, {}, "'who' has many values that repeat"),
        ({"who": coded("a{}", np.arange(240) % 237)}, {}, "'who' has many values that repeat"),
        ({"who": PATIENT * 3}, {}, "'who' .* same label"),
        ({"who": coded("P{}", np.minimum(PATIENT, 99))}, {"keep": "x"}, "'who'"),
        ({"who_id": PATIENT, "site_id": PATIENT // 5}, {}, "Several.*'site_id', 'who_id'"),
        ({"who_id": PATIENT, "day": np.arange(240) % 4}, {"time": "day"}, "'who_id'.*data.time"),
    ],
)
def test_an_unclear_id_is_refused_and_the_remedies_work(visits, columns, options, message):
    visits = visits.assign(**columns)
    who = next(iter(columns))
    with pytest.raises(InputError, match=message):
        from_frame(visits, "outcome", **options)
    grouped = from_frame(visits, "outcome", group=who, **options)
    assert len(set(grouped.groups)) == visits[who].nunique()
    assert who not in from_frame(visits, "outcome", drop=who, group=False, **options).columns
    assert who in from_frame(visits, "outcome", include=who, **options).columns


def test_few_text_ids_are_not_taken_for_a_category(visits):
    with pytest.raises(InputError, match=r"'who' .* same label"):
        from_frame(visits.assign(who=coded("P{}")).head(120), "outcome")


def test_an_id_with_few_values(visits):
    visits["site_id"] = PATIENT % 3
    with pytest.raises(InputError, match="'site_id' repeats, but its 3 values"):
        from_frame(visits, "outcome")
    assert "site_id" in from_frame(visits, "outcome", categorical="site_id").columns
    both = from_frame(visits.assign(patient_id=PATIENT), "outcome")
    np.testing.assert_array_equal(both.groups, PATIENT)
    assert "'site_id'" in both.notes["ungrouped"]


def test_features_that_repeat_are_not_ids(visits):
    visits = visits.assign(
        score=visits["outcome"] * 100 + np.arange(240) % 40,
        subject=["maths", "art", "law"] * 80,
        remark=["fine", "fine", "ill"] * 40 + coded("note {}", range(120)),
        study_id=7,
    )
    data = from_frame(visits, "outcome")
    assert (list(data.columns), data.groups) == (["x", "score", "subject"], None)


def test_decisions_do_not_depend_on_order_or_units(frame):
    income = np.sort(np.random.default_rng(0).choice(10**6, 80, replace=False))
    frame = frame.assign(income=income, n=np.arange(80))
    for changed in (frame, frame.sample(frac=1, random_state=0), frame.assign(n=frame["n"] * 1000)):
        data = from_frame(changed[changed.columns[::-1]], "outcome")
        assert set(data.columns) == {"age", "dose", "ward", "smoker", "income"}


@pytest.mark.parametrize("level", ["NA", "na", "null", "N/A", "None"])
def test_a_level_is_not_merged_with_the_gaps(frame, read, level):
    data = read(frame.replace("North", level))
    assert (data.X["ward"].nunique(), data.X["ward"].isna().sum()) == (3, 2)
    assert (data.X["ward"] == level.lower()).sum() == (frame["ward"] == "North").sum()


def test_na_among_numbers_is_missing(frame, read):
    frame = frame.assign(stage=["1", "2", "NA", "3"] * 20, region=["NA", "EU"] * 40)
    for data in (read(frame), from_frame(frame, "outcome", categorical="stage")):
        assert data.X["stage"].isna().sum() == 20
        assert list(data.X["region"][:2]) == ["na", "eu"]


@pytest.mark.parametrize("gap", ["?", "", "NA", "n/a", "-"])
@pytest.mark.parametrize("classes", [("no", "yes"), ("0", "1")])
def test_missing_labels_are_left_out_and_counted(frame, read, gap, classes):
    frame["outcome"] = frame["outcome"].map(dict(zip(("no", "yes"), classes, strict=True)))
    marked = frame.copy()
    marked.loc[:6, "outcome"] = gap
    for options in ({}, {"positive": classes[1]}):
        data = read(marked, **options)
        assert data.hash == read(frame[7:]).hash
        assert "7 of 80 rows" in data.notes["unlabelled"]
    marked.loc[20, "age"] = np.inf
    with pytest.raises(InputError, match="data row 21"):
        read(marked)


def test_pooled_classes_are_named(frame, read):
    frame.loc[:2, "outcome"] = "Y"
    noes = (frame["outcome"] == "no").sum()
    assert f"'no' in {noes} rows, 'y' in 3 rows" in read(frame, positive="yes").notes["pooled"]


@pytest.mark.parametrize(("no", "yes"), [("-", "+"), ("NA", "EU")])
def test_a_class_may_look_like_a_gap(frame, read, no, yes):
    assert read(frame.replace({"no": no, "yes": yes}), positive=yes).hash == read(frame).hash


@pytest.mark.parametrize("distinct", [4, 80])
def test_a_date_is_a_number_or_is_left_out(frame, read, distinct):
    days = np.arange(80) % distinct
    dates = pd.Timestamp("1970-01-01") + pd.to_timedelta(days, "D")
    for form in ("%Y-%m-%d", "%Y.%m.%d", "%Y-%m-%dT%H:%M", "%d/%m/%Y", "%d.%m.%y", "%b %d, %Y"):
        dated = frame.assign(seen=dates.strftime(form))
        data = read(dated)
        assert data.hash == read(frame).hash
        if form.startswith("%Y"):
            assert "seen (a date). To use one as well" in data.notes["left_out"]
            assert (
                read(dated, include="seen").hash == read(frame.assign(seen=days), include=-1).hash
            )
        else:
            assert "only if written like 2024-03-31" in data.notes["left_out"]
            with pytest.raises(InputError, match="ambiguous"):
                read(dated, include="seen")


def test_notes_hold_no_feature_value(visits):
    visits = visits.assign(
        patient_id=coded("secret{}"), ward="secret", seen="1999-12-31", n=np.arange(240) ** 3 + 1999
    )
    notes = from_frame(visits, "outcome", include="seen").notes
    assert {"grouped", "left_out", "categories", "dates", "possible_id"} == set(notes)
    assert not any(value in note for note in notes.values() for value in ("secret", "1999"))


@pytest.fixture
def read_pair(read, tmp_path):
    def read_pair(training, test, written=None, **options):
        test.to_csv(tmp_path / "test.csv", index=False, **written or {})
        return read(training, test_path=str(tmp_path / "test.csv"), **options)

    return read_pair


def test_a_test_file_and_a_split_column_agree(frame, read, read_pair):
    test = frame[60:][frame.columns[::-1]].rename(columns=str.upper).assign(extra=1)
    data = read_pair(frame[:60], test, {"sep": ";", "decimal": ",", "na_rep": ""}, target=-1)
    np.testing.assert_array_equal(data.held_out, np.arange(80) >= 60)
    np.testing.assert_array_equal(data.columns["dose"], frame["dose"])
    for name, no, yes in [("set", "Training", "hold-out"), ("is_test", 0, 1), ("train", "T", "F")]:
        assert read(frame.assign(**{name: [no] * 60 + [yes] * 20}), split=name).hash == data.hash


def test_a_split_column_marks_validation_rows(frame, read):
    data = read(frame.assign(set=["train", "train", "Dev", "test"] * 20), split="set")
    np.testing.assert_array_equal(data.validation, np.arange(80) % 4 == 2)
    np.testing.assert_array_equal(data.held_out, np.arange(80) % 4 == 3)


def test_test_rows_change_no_decision(frame, read, read_pair):
    training = frame.assign(n=np.arange(80), id=np.arange(80), late=np.nan)
    training = training.replace({"yes": "ill", "no": "well"})
    test = pd.concat([training] * 3).assign(ward=coded("w{}", range(240)), n=5, late=1.5)
    test["outcome"] = ["ill"] * 230 + ["well"] * 10
    both = pd.concat([training.assign(set="train"), test.assign(set="test")])
    alone = read(training)
    for data in (read_pair(training, test), read(both, split="set")):
        assert (list(data.columns), data.groups) == (list(alone.columns), None)
        np.testing.assert_array_equal(data.y[:80], alone.y)
        assert "'id'" in data.notes["ungrouped"]


def test_groups_that_an_official_split_divides_are_counted(visits, read_pair):
    visits["patient_id"] = PATIENT
    assert read_pair(visits[:162], visits[162:]).notes["shared_groups"].startswith("1 values")
    assert "shared_groups" not in read_pair(visits[:160], visits[160:]).notes


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: f.drop(columns="dose"), "lacks these columns of data.path: dose"),
        (lambda f: f.drop(columns="outcome"), "In the test file: No column is named 'outcome'"),
        (lambda f: f.assign(outcome="?"), "No test row has a label"),
        (lambda f: f.assign(outcome=f["outcome"] + "."), "spelled alike"),
        (lambda f: f.assign(age="old"), "row 1 of data.test_path holds 'old'"),
    ],
)
def test_bad_test_files_are_explained(frame, read_pair, spoil, message):
    with pytest.raises(InputError, match=message):
        read_pair(frame[:60], spoil(frame[60:]))


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        (["train", "spare"], "row 2 holds 'spare'"),
        (["train", None], "row 2 is empty"),
        ([0, 1], "row 1 holds '0'"),
        (["train", "val"], "no test rows"),
    ],
)
def test_bad_split_columns_are_explained(frame, marks, message):
    with pytest.raises(InputError, match=message):
        from_frame(frame.assign(set=marks * 40), "outcome", split="set")


@pytest.mark.parametrize("options", [{}, {"drop": "ptid"}])
def test_a_few_wrong_labels_do_not_hide_an_id(visits, options):
    visits = visits.assign(ptid=PATIENT * 3)
    visits.loc[::40, "outcome"] = visits["outcome"].iloc[::-1].to_numpy()[::40]
    visits.loc[0, "outcome"] = next(x for x in visits["outcome"] if x != visits["outcome"][1])
    with pytest.raises(InputError, match=r"'ptid' .* same label"):
        from_frame(visits, "outcome", **options)
