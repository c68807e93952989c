"""Kinds of file, their headers, and rows that could get lost."""

import bz2
import csv
import gzip
import lzma
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from qksweep import InputError
from qksweep.data.table import from_frame, table


def as_r_writes(frame, separator):
    def cell(value):
        if pd.isna(value):
            return "NA"
        return f'"{value}"' if isinstance(value, str) else str(value).upper()

    rows = [frame.columns, *([str(i + 1), *row] for i, *row in frame.itertuples())]
    return "".join(separator.join(map(cell, row)) + "\n" for row in rows)


def test_the_hash_of_a_plain_file_is_pinned(read):
    rows = [f"{i % 7 / 4},{'abc'[i % 3]},{i},{i % 2}\n" for i in range(40)]
    assert read("dose,ward,id,outcome\n" + "".join(rows)).hash == "2d09a9eabc3bb9ee2b39739ecc0be080"


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed_files(frame, read, suffix, module):
    text = frame.to_csv(index=False, sep=";", decimal=",").encode()
    data = read(module.compress(text), f"trial.v2.csv.{suffix}")
    assert (data.hash, data.name) == (read(frame).hash, "trial.v2")
    with pytest.raises(InputError, match="Cannot read"):
        read(module.compress(text)[:-40], f"cut.csv.{suffix}")


def test_zip_files(frame, read, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.parquet", frame.to_parquet())
    data = table(str(path), "outcome", name="mine")
    assert (data.hash, data.name) == (read(frame).hash, "mine")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", "a,b")
    with pytest.raises(InputError, match=r"holds 2 files\. Unpack"):
        table(str(path), "outcome")


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize("target", ["outcome", -1])
def test_r_write_table(frame, read, separator, target):
    assert read(as_r_writes(frame, separator), target=target).hash == read(frame).hash


def test_a_closing_separator_does_not_shift_the_names(frame, read):
    header, rest = frame.to_csv(index=False).split("\n", 1)
    assert read(f"{header}\n" + rest.replace("\n", ",\n")).hash == read(frame).hash


def test_columns_aligned_by_spaces_or_tabs(frame, read):
    frame = frame.dropna().replace("South, upper", "South")
    aligned = frame.to_string(index=False)
    assert read(aligned).hash == read(frame).hash
    tabs = frame.to_csv(index=False, sep="\t").replace("\tEast", "\t\tEast")
    assert read(tabs).hash == read(frame).hash
    lines = aligned.splitlines()
    lines[30] = lines[30].rsplit(maxsplit=1)[0]
    with pytest.raises(InputError, match=r"Line 31 .* 4 values"):
        read("\n".join(lines))


def test_arff(frame, read):
    frame = frame.replace("North", "Süd")
    head = """% a comment
@RELATION trial
@attribute age integer
@attribute 'dose' REAL
@attribute ward {Süd, 'South, upper', East}
@attribute smoker string
@attribute outcome {yes, no}
@attribute seen date "yyyy-MM-dd"
@data
"""
    rows = frame.assign(seen="2024-01-02").to_csv(
        index=False, header=False, na_rep="?", quotechar="'"
    )
    assert read(head + rows, "t.arff").hash == read(frame).hash


def test_a_line_break_in_a_name(frame, read):
    broken = frame.rename(columns={"dose": "dose\n(mg)", "outcome": "final\noutcome"})
    data = read(broken, target="final outcome", keep="dose (mg)")
    np.testing.assert_array_equal(data.X.iloc[:, 0], frame["dose"])


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_a_file_with_no_header(frame, read, separator):
    text = frame.to_csv(index=False, header=False, sep=separator, na_rep="N/A")
    for target in ("outcome", "yes", "no", -1, 4):
        with pytest.raises(InputError, match=r"data\.header=false"):
            read(text, target=target)
    data = read(text, target=-1, header=False)
    assert data.hash == from_frame(frame.set_axis(range(5), axis=1), 4).hash
    assert list(read(text, target="-1", header=False, drop=[0, "2"]).columns) == ["1", "3"]


def test_words_alone_and_sheets_with_no_header(frame, read, tmp_path):
    words = frame[["outcome", "ward"]].assign(smoker=frame["smoker"].map({True: "s", False: "n"}))
    with pytest.raises(InputError, match=r"data\.header=false"):
        read(words.to_csv(index=False, header=False), target=0)
    assert len(read(words, target=0)) == 80
    frame.to_excel(path := tmp_path / "t.xlsx", index=False, header=False)
    with pytest.raises(InputError, match=r"data\.header=false"):
        table(str(path), -1)
    np.testing.assert_array_equal(table(str(path), -1, header=False).columns["0"], frame["age"])


def test_a_target_by_position(frame, read):
    titled = "Outcome, by ward\n\n" + frame.to_csv(index=False)
    assert read(titled, target=-1).hash == read(frame).hash
    assert read(titled).notes["title"].endswith(": 1.")
    signs = frame.assign(outcome=np.where(frame["outcome"] == "yes", 1, -1))
    assert read(signs, target=-1).hash == read(frame).hash
    named = read(frame.rename(columns={"smoker": "-1"}), target=-1)
    np.testing.assert_array_equal(named.y, frame["smoker"])
    with pytest.raises(InputError, match=r"data\.target 5"):
        from_frame(frame, 5)


def test_a_label_spelled_like_the_target_is_not_the_header(frame, read):
    frame = frame.rename(columns={"outcome": "y", "dose": ""}).replace({"yes": "y", "no": "n"})
    assert len(read(frame.to_csv(), target="y")) == 80


def test_rows_above_the_header_are_not_lost(frame, read):
    lines = frame.to_csv(index=False).splitlines()
    with pytest.raises(InputError, match="rows of data above the header"):
        read("\n".join([*lines[1:4], lines[0], *lines[4:]]))


@pytest.mark.parametrize("place", [0, 2, 5])
@pytest.mark.parametrize("quoted", [(10, 30), (10, 11), (10,), (250, 260)])
def test_stray_quotes_are_refused_with_their_line(frame, read, place, quoted):
    frame = pd.concat([frame] * 4, ignore_index=True).replace("South, upper", "South")
    frame.insert(place, "remark", "fine")
    frame.loc[list(quoted), "remark"] = '"'
    with pytest.raises(InputError, match=f"quote .* on line {quoted[0] + 2} "):
        read(frame.to_csv(index=False, quoting=csv.QUOTE_NONE, quotechar="'"))
    assert len(read(frame)) == 320


def test_a_remark_may_run_over_lines(frame, read):
    assert len(read(frame.assign(remark="pale,\nweak, thin, cold, tired, slow, ill"))) == 80


@pytest.mark.parametrize("separator", [";", "\t", " "])
def test_a_point_that_may_separate_thousands(read, separator):
    area = np.r_[np.arange(300) % 90 + 500, 1032, 2010]
    written = [f"{value:,}".replace(",", ".") for value in area]
    made = pd.DataFrame({"area": written, "outcome": np.arange(302) % 7 < 3})
    text = made.to_csv(index=False, sep=separator)
    with pytest.raises(InputError, match=re.escape("'area' holds '1.032'")):
        read(text)
    np.testing.assert_array_equal(read(text, decimal="comma").columns["area"], area)
    assert read(text, decimal="point").columns["area"][-1] == 2.01
    proven = made.assign(dose=[1] * 301 + [0.5]).to_csv(
        index=False, sep=separator, float_format="%g"
    )
    assert read(proven).columns["area"][-1] == 2.01


def test_a_frame_reads_like_its_file_and_is_not_altered(frame, read):
    frame = frame.assign(
        dose=frame["dose"].astype("float32"),
        ward=frame["ward"].replace("East", "NA").astype("category"),
        count=pd.array([1, None, 3, 4] * 20, "Int64"),
        text=[" 1.5", "NA", "2", "?"] * 20,
        tags=[["a"], ["a", "b"]] * 40,
        seen=pd.date_range("2024-01-01", periods=80),
    ).set_index(np.arange(80)[::-1] // 2)
    before = frame.copy(deep=True)
    assert from_frame(frame, -5, include="seen").hash == read(frame, include="seen").hash
    pd.testing.assert_frame_equal(frame, before)
