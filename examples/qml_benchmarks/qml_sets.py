"""The benchmark's data sets: NAME_train.csv and NAME_test.csv, with the label (±1) last."""

import re
from pathlib import Path

import numpy as np

import qksweep

FAMILIES = (
    "linearly_separable",
    "hidden_manifold-6manifold",
    "hidden_manifold-10d",
    "hyperplanes",
    "two_curves-5degree",
    "two_curves-10d",
)
MOST_FEATURES = 12


def training_files(folder: Path) -> list[Path]:
    """Those of the six families with at most 12 features, anywhere below `folder`."""
    files = [file for family in FAMILIES for file in folder.rglob(f"{family}*_train.csv")]
    if not files:
        raise qksweep.InputError(
            f"{folder} holds no file like linearly_separable_2d_train.csv. Give the folder that "
            "the data scripts of qml-benchmarks wrote to."
        )
    return [file for file in sorted(files, key=_numbers) if _features(file) <= MOST_FEATURES]


def load(path: str) -> qksweep.Dataset:
    file = Path(path)
    name = file.name.removesuffix("_train.csv")
    train, test = _rows(file), _rows(file.with_name(f"{name}_test.csv"))
    if train.shape[1] != test.shape[1]:
        raise qksweep.InputError(f"The two files of {name} differ in width. Make them again.")
    rows = np.vstack([train, test])
    return qksweep.Dataset(
        rows[:, :-1],
        rows[:, -1] > 0,
        held_out=np.arange(len(rows)) >= len(train),
        name=name,
        family=next((family for family in FAMILIES if name.startswith(family)), ""),
        synthetic=True,
    )


def _rows(file: Path) -> np.ndarray:
    try:
        rows = np.loadtxt(file, delimiter=",", ndmin=2, comments=None, encoding="utf-8-sig")
    except (OSError, ValueError):
        rows = np.empty((0, 1))
    if not (len(rows) and np.isfinite(rows).all() and np.isin(rows[:, -1], (-1, 1)).all()):
        raise qksweep.InputError(
            f"{file} is missing, or its rows are not numbers between commas that end in 1 or -1. "
            "Make it again with the data scripts of qml-benchmarks."
        )
    return rows


def _features(file: Path) -> int:
    with file.open("rb") as lines:
        return lines.readline().count(b",")


def _numbers(file: Path) -> str:
    """A name that sorts 2d before 10d."""
    return re.sub(r"\d+", lambda number: number[0].zfill(4), file.name)
