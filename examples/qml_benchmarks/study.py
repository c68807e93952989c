"""Rerun the kernel models of qml-benchmarks (Bowles, Ahmed and Schuld, arXiv:2403.07059), or tune
their bandwidths too. docs/qml_benchmarks.md has the results."""

import argparse
import sys
from pathlib import Path

import pandas as pd
from qml_sets import training_files

import qksweep

FOLD_ROWS = 48
KEYS = ["data", "model", "setting", "C"]
MODELS = {"qsvm qml_iqp": "iqp", "qsvm separable": "separable", "qml_rbf": "rbf"}


def run(study: str, folder: Path) -> pd.DataFrame:
    return qksweep.sweep(
        "qml",
        experiment=study,
        study=study,
        config_dir=Path(__file__).parent,
        data__path=training_files(folder),
    )


def fold_by_fold(published: pd.DataFrame) -> pd.DataFrame:
    """Each published fold beside ours, with the run that holds it."""
    tried = qksweep.query.ablation("published")
    ours = pd.DataFrame(
        {
            "data": tried["data_name"],
            "model": tried["label"].map(MODELS),
            "setting": tried["model.gamma"].fillna(tried["map.reps"].astype(float)),
            "C": tried["C"],
            "run_id": tried["run_id"],
            "ours": tried["inner_folds"],
        }
    ).explode("ours")
    ours["fold"] = "fold" + ours.groupby(level=0).cumcount().astype(str)
    theirs = published.melt(KEYS, ours["fold"].unique(), "fold", "published")
    folds = theirs.merge(ours.astype({"ours": float}), "left", [*KEYS, "fold"])
    return folds.assign(rows_off=((folds["ours"] - folds["published"]) * FOLD_ROWS).abs().round())


def agreement(folds: pd.DataFrame) -> str:
    off = folds["rows_off"]
    return (
        f"{(off == 0).sum():,} of {len(off):,} published folds are equal "
        f"({(off == 0).mean():.2%}), {(off == 1).sum():,} are off by one row, "
        f"{(off > 1).sum():,} by more, and {off.isna().sum():,} did not run."
    )


def read_published(file: Path) -> pd.DataFrame:
    columns = [*KEYS, *(f"fold{k}" for k in range(5))]
    try:
        return pd.read_csv(file, usecols=columns).astype({"setting": float, "C": float})
    except (OSError, ValueError):
        raise qksweep.InputError(
            f"Cannot read {file}. Give a CSV file with the columns {', '.join(columns)}."
        ) from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["published", "tuned"])
    parser.add_argument("folder", type=Path, help="where the NAME_train.csv files are")
    parser.add_argument("--folds", type=Path, help="published scores to check `published` against")
    options = parser.parse_args()
    if options.folds and options.study != "published":
        parser.error("--folds goes with the study `published`")
    try:
        published = read_published(options.folds) if options.folds else None
        run(options.study, options.folder)
        if published is not None:
            folds = fold_by_fold(published)
            folds.to_csv("folds.csv", index=False)
            print(agreement(folds), "folds.csv gives each with its run.")
    except qksweep.InputError as error:
        sys.exit(f"error: {error}")
    print(f"Next: qksweep-query rank --study {options.study}")


if __name__ == "__main__":
    main()
