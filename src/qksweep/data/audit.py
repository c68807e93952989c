"""Look for the two leaks that no protocol can prevent."""

import numpy as np

from qksweep.data.dataset import Dataset, is_categorical
from qksweep.data.rows import Rows

GIVEAWAY_AUC = 0.995
SAMPLE = 5000


def leaks(data: Dataset, rows: Rows) -> dict[str, str]:
    found = {}
    scored = np.concatenate([rows.val, rows.test])
    if repeats := np.isin(data.row_hashes[scored], data.row_hashes[rows.pool]).sum():
        found["duplicate_rows"] = (
            f"{repeats} of {len(scored)} validation and test rows also occur in the training "
            "split, which can inflate scores. Remove duplicates, or set data.group."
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


def _gives_away(values: np.ndarray, y: np.ndarray) -> bool:
    """By its order, by its categories, or by where it is missing."""
    levels, codes = np.unique(values, return_inverse=True)
    positive, negative = (np.bincount(codes[y == label], minlength=len(levels)) for label in (1, 0))
    if is_categorical(values) or len(levels) <= 10:
        order = np.argsort(positive / (positive + negative))
        positive, negative = positive[order], negative[order]
    auc = positive @ (negative.cumsum() - negative / 2) / max(positive.sum() * negative.sum(), 1)
    return bool(0 < y.mean() < 1 and max(auc, 1 - auc) >= GIVEAWAY_AUC)
