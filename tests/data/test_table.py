import sys
import types

import numpy as np
import pandas as pd
import pytest
from support import refusal, rows, run

from qksweep import InputError
from qksweep.data.icu import APACHE, icu
from qksweep.data.table import table
from qksweep.data.wids import wids


def values(data):
    return np.array([*data.columns.values(), data.y])


SAVED_AS = {
    "semicolons and decimal commas": lambda f: f.to_csv(index=False, sep=";", decimal=","),
    "tabs": lambda f: f.to_csv(index=False, sep="\t"),
    "BOM and CRLF": lambda f: "\ufeff" + f.to_csv(index=False, lineterminator="\r\n"),
    "blank rows": lambda f: "\n" + f.to_csv(index=False).replace("\n", "\n\n,,,,\n  \n", 9),
    "title": lambda f: "Outcome, by ward; 2024\n\n" + f.to_csv(index=False),
    "upper case": lambda f: f.to_csv(index=False).upper(),
    "NA words": lambda f: f.to_csv(index=False, na_rep="N/A"),
    "padding": lambda f: f.to_csv(index=False, sep=";").replace(";", " ; "),
    "pandas' index": lambda f: f.to_csv(),
    "0 and 1": lambda f: f.assign(outcome=1.0 * (f["outcome"] == "yes")),
    "booleans": lambda f: f.assign(outcome=f["outcome"] == "yes"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_files_as_people_save_them_read_the_same(frame, read, way):
    clean = read(frame)
    assert clean.hash == read(frame.to_csv(index=False).replace(",False", ", false")).hash
    np.testing.assert_array_equal(clean.columns["dose"], frame["dose"])
    np.testing.assert_array_equal(clean.y, frame["outcome"] == "yes")
    np.testing.assert_array_equal(values(read(SAVED_AS[way](frame))), values(clean))


def test_parquet_and_excel_read_the_same(frame, read, tmp_path):
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"About": ["this book"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"]["A1"] = "A title"
    assert table(str(tmp_path / "t.XLSX"), "outcome", decimal="comma").hash == read(frame).hash
    for name in ("t.parquet", "t.XLSX"):
        assert table(str(tmp_path / name), "outcome").hash == read(frame).hash


def test_ids_and_free_text_are_left_out_aloud(frame, read):
    wide = frame.assign(
        PatientID=np.arange(80) // 2,
        n=np.arange(80),
        remark=[f"note {i}" for i in range(80)],
        acid=1.5,
    )
    data = read(wide)
    assert list(data.columns) == ["age", "dose", "ward", "smoker", "acid"]
    assert "PatientID (an id), n (a row number), remark (free text)" in data.notes["left_out"]
    assert list(read(wide, keep=["N", "age"]).columns) == ["age", "n"]
    assert "age" not in read(wide, drop="age").columns
    assert len(set(read(wide, group="patientid").groups)) == 40


def with_cell(frame, column, value):
    changed = frame.astype({column: object})
    changed.loc[5, column] = value
    return changed


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (
            lambda f: with_cell(f, "age", "unknown"),
            {},
            "'age' is read as numbers.*row 6.*'unknown'",
        ),
        (lambda f: with_cell(f, "age", "1,234"), {}, "data.decimal"),
        (lambda f: f.assign(age=f["age"].astype(str) + "%"), {}, "read as numbers"),
        (lambda f: with_cell(f, "age", np.inf), {}, "infinite in data row 6"),
        (lambda f: with_cell(f, "outcome", "maybe"), {}, "3 classes.*data.positive"),
        (lambda f: f.assign(outcome="no"), {}, "only one class"),
        (lambda f: f.head(12), {}, "Too few rows"),
        (lambda f: f.head(0), {}, "no rows below its header"),
        (lambda f: f, {"target": "death"}, "No column is named 'death'.*outcome"),
        (lambda f: f, {"positive": "dead"}, "not a class"),
        (lambda f: f, {"drop": ["agee"]}, "data.drop 'agee'"),
        (lambda f: f.rename(columns={"dose": "Age"}), {}, "Two columns"),
        (lambda f: f.assign(day="01/02/2024"), {"time": "day"}, "ambiguous"),
        (lambda f: f.to_csv().replace("North", "Süd").encode("cp1252"), {}, "data.encoding"),
        (lambda f: "", {}, "holds no table"),
    ],
)
def test_bad_tables_are_explained(frame, read, spoil, options, message):
    with pytest.raises(InputError, match=message):
        read(spoil(frame), **options)


def test_the_remedies_work(frame, read):
    assert read(with_cell(frame, "age", "1,234"), decimal="point").columns["age"][5] == 1234
    assert read(with_cell(frame, "outcome", "maybe"), positive="Yes").y[5] == 0
    assert (
        read(frame.assign(stage=["1", "2", "3a", "2"] * 20), categorical="stage")
        .columns["stage"]
        .max()
        == 2
    )
    assert read(frame.to_csv().encode("utf-16"), encoding="utf-16").hash == read(frame).hash
    days = pd.date_range("2024-01-01", periods=80)[::-1]
    assert list(read(frame.assign(day=days), time="day").times) == list(range(79, -1, -1))


def test_no_feature_value_is_stored(frame, folder):
    frame["age"] += 0.987654
    frame.assign(constant=1).to_csv("t.csv", index=False)
    source = ("data=table", "data.path=t.csv", "data.target=outcome", "features=5")
    run("-m", *source, "model=qsvm,column,logreg")
    # Nor in other units: a score that is linear in a column is that column.
    (column,) = rows("runs", "model=column")
    (path,) = folder.glob(f"mlruns/*/{column['run_id']}/artifacts/predictions.csv")
    kept = pd.read_csv(path).query("split == 'train'")
    age = frame["age"].to_numpy()[kept["row"]]
    assert list(np.argsort(kept["score"].to_numpy())) == list(np.argsort(age))
    assert np.corrcoef(kept["score"], age)[0, 1] < 0.995
    stored = b"".join(
        p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != "t.csv"
    )
    assert b"outcome" in stored
    assert not any(value in stored for value in (b"7654\n", b"7654,", b"south, upper"))


def test_wids_never_falls_back(folder, monkeypatch):
    """Against a file of the same columns, and a stand-in for kagglehub."""
    cohort = icu()
    made = cohort.X.rename(columns={"hemaglobin_apache": "hematocrit_apache"})
    made.loc[0, APACHE] = -1
    made.assign(hospital_death=cohort.y, other=1.5, icu_id=made.index % 40).to_csv(
        "training_v2.csv", index=False
    )
    kaggle = types.SimpleNamespace(competition_download=lambda name: str(folder))
    monkeypatch.setitem(sys.modules, "kagglehub", kaggle)
    data = wids()
    assert (len(data.columns), data.synthetic) == (21, False)
    assert np.isnan(data.columns[APACHE][0])
    monkeypatch.setitem(sys.modules, "kagglehub", None)
    assert "training_v2.csv" in refusal(run, "data=wids")
