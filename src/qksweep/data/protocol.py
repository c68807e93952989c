"""From a data set to the three matrices that a model sees."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from qksweep.content import Cache, digest
from qksweep.data.audit import leaks
from qksweep.data.dataset import Dataset
from qksweep.data.preprocess import Preprocessor, Reduction
from qksweep.data.rows import Rows, folds_of, split_by_count, split_by_share, subsample
from qksweep.errors import InputError

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class Protocol:
    split: Literal["shares", "counts"] = "shares"
    impute_on: Literal["train", "all"] = "train"
    standardise: bool = True
    reduce: Reduction = "anova"
    shuffle: bool = False

    @property
    def metric(self) -> str:
        """What choices are made on. The paper's split goes with the paper's metric."""
        return "balanced_accuracy" if self.split == "counts" else "roc_auc"


@dataclass(frozen=True)
class Matched:
    """The rows and features that a quantum model can afford, given to every model alike."""

    features: int
    train_rows: int
    test_rows: int
    val_rows: int
    balance: bool
    seed: int


@dataclass(frozen=True, eq=False)
class Part:
    rows: np.ndarray  # positions in the data set, from 0
    X: np.ndarray
    y: np.ndarray


@dataclass(frozen=True, eq=False)
class Splits:
    train: Part
    val: Part
    test: Part
    columns: list[str]
    warnings: dict[str, str]

    @property
    def unseen(self) -> np.ndarray:
        """Validation rows, then test rows: scored in one call, so that kernels are built once."""
        return np.concatenate([self.val.X, self.test.X])


@dataclass(frozen=True)
class Design:
    """Everything that decides the matrices. Without `matched`, they hold all rows and columns."""

    data: Dataset
    protocol: Protocol
    seed: int
    matched: Matched | None
    cache: Cache = field(default_factory=Cache, compare=False)

    def splits(self) -> Splits:
        return self.cache.get("splits", self, lambda: _splits(self), keep=2)

    def folds(self, count: int) -> list[Splits]:
        """Cross-validation folds, each preprocessed without the held-out rows."""
        folds = folds_of(self.data, _choose_rows(self)[0], count, self.seed)
        return [_transform(self, _with_both_classes(self.data, rows), {}) for rows in folds]


def _splits(design: Design) -> Splits:
    rows, warnings = _choose_rows(design)
    if design.protocol.split == "shares":
        warnings |= leaks(design.data, rows)
    if np.bincount(design.data.y[rows.val]).min() < 10:
        warnings["small_validation"] = (
            "The validation split has under 10 rows of one class, so the choice of scale is "
            "mostly chance. Use more rows, or read the results across many seeds."
        )
    return _transform(design, rows, design.data.notes | warnings)


def _choose_rows(design: Design) -> tuple[Rows, dict[str, str]]:
    data, matched = design.data, design.matched
    if design.protocol.split == "counts":
        if matched is None:
            raise InputError("protocol=paper fixes the number of rows. Use inputs=matched.")
        rows = split_by_count(
            data, matched.train_rows, matched.test_rows, design.seed, design.protocol.shuffle
        )
        rows = Rows(rows.pool, rows.train, rows.val[: matched.val_rows], rows.test)
        return _with_both_classes(data, rows), {}
    rows = _with_both_classes(data, split_by_share(data, design.seed))
    if matched is None:
        return rows, {}
    parts, cut = {}, []
    for offset, name in enumerate(("train", "test", "val")):
        whole, setting = getattr(rows, name), f"{name}_rows"
        size, balance = getattr(matched, setting), matched.balance and name != "val"
        parts[name] = subsample(whole, data.y, size, matched.seed + offset, balance, setting)
        if size < len(whole) and not matched.balance:
            cut.append(f"{size} of {len(whole)} ({setting})")
    note = f"Subsampled to {', '.join(cut)}. Raise these settings to use more rows."
    return Rows(rows.pool, **parts), {"subsampled": note} if cut else {}


def _with_both_classes(data: Dataset, rows: Rows) -> Rows:
    for name in SPLITS:
        if len(np.unique(labels := data.y[getattr(rows, name)])) < 2:
            raise InputError(
                f"The {name} split ({len(labels)} rows) lacks one of the two classes. "
                "Use more rows, or another seed, data.group or data.time."
            )
    return rows


def _transform(design: Design, rows: Rows, warnings: dict[str, str]) -> Splits:
    data, protocol = design.data, design.protocol
    impute_rows = np.arange(len(data)) if protocol.impute_on == "all" else rows.pool
    preprocessor = design.cache.get(
        "preprocessor",
        digest(data.hash, rows.pool, protocol.impute_on, protocol.standardise),
        lambda: Preprocessor(data, rows.pool, impute_rows, protocol.standardise),
        keep=12,
    )
    features = design.matched.features if design.matched else None
    parts = []
    for chosen in (rows.train, rows.val, rows.test):
        X, columns = preprocessor.transform(chosen, features, protocol.reduce)
        X.flags.writeable = False  # shared between runs
        parts.append(Part(chosen, X, data.y[chosen]))
    return Splits(parts[0], parts[1], parts[2], columns, warnings)
