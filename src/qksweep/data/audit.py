"""Look for the leaks that no protocol can prevent."""

import numpy as np

from qksweep.data.dataset import Dataset, is_categorical
from qksweep.data.layout import Rows
from qksweep.data.likeness import copies

GIVEAWAY_AUC = 0.995
SAMPLE = 5000


def leaks(data: Dataset, rows: Rows) -> dict[str, str]:
    found = {}
    scored = np.concatenate([rows.val, rows.test])
    if repeats := _copied_rows(data, rows.pool, scored):
        official = data.held_out is not None or data.validation is not None
        remedy = "Remove them from the training data" if official else "Remove the copies"
        found["duplicate_rows"] = (
            f"{repeats} of {len(scored)} validation and test rows also occur in the training "
            f"split, which can inflate scores. {remedy}."
        )
    times = data.times
    if times is not None and (later := (times[rows.pool] > times[scored].min()).sum()):
        found["time_order"] = (
            f"The official split is not in time order: {later} training rows are later than "
            "the first row that is scored. Use the data without it to test on the future."
        )
    sample = rows.pool[:: -(-len(rows.pool) // SAMPLE)]
    y = data.y[sample]
    names = [name for name, column in data.columns.items() if _gives_away(column[sample], y)]
    if names:
        found["label_giveaway"] = (
            f"Column {', '.join(map(repr, names))} alone separates the classes almost perfectly. "
            "If it is not known before the outcome, leave it out with data.drop."
        )
    return found


def _copied_rows(data: Dataset, train: np.ndarray, scored: np.ndarray) -> int:
    """Copies cross only a split that is prescribed: an official one, or a published method's."""
    if not np.isin(data.row_hashes[scored], data.row_hashes[train]).any():
        return 0
    records = copies(data, np.arange(len(data)))
    return 0 if records is None else int(np.isin(records[scored], records[train]).sum())


def _gives_away(values: np.ndarray, y: np.ndarray) -> bool:
    """By its order, by its categories, or by where it is missing."""
    levels, codes = np.unique(values, return_inverse=True)
    positive, negative = (np.bincount(codes[y == label], minlength=len(levels)) for label in (1, 0))
    if is_categorical(values) or len(levels) <= 10:
        order = np.argsort(positive / (positive + negative))
        positive, negative = positive[order], negative[order]
    auc = positive @ (negative.cumsum() - negative / 2) / max(positive.sum() * negative.sum(), 1)
    return bool(0 < y.mean() < 1 and max(auc, 1 - auc) >= GIVEAWAY_AUC)
