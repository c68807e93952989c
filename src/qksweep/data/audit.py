"""Look for the leaks that no protocol can prevent."""

import math

import numpy as np

from qksweep.data.dataset import Dataset, is_categorical
from qksweep.data.layout import Rows
from qksweep.data.likeness import copies

SAMPLE = 5000


def leaks(data: Dataset, rows: Rows) -> dict[str, str]:
    found = {}
    scored = np.concatenate([rows.val, rows.test])
    if repeats := _copied_rows(data, rows.pool, scored):
        remedy = "Remove the copies"
        if data.has_official_split:
            remedy = "Remove them from the training data"
        found["duplicate_rows"] = (
            f"{repeats} of {len(scored)} validation and test rows also occur in the training "
            f"split, which can inflate scores. {remedy}."
        )
    if later := _later_rows(data, rows.pool, scored):
        found["time_order"] = (
            f"The official split is not in time order: {later} training rows are later than "
            "the first row that is scored. Use the data without it to test on the future."
        )
    step = math.ceil(len(rows.pool) / SAMPLE)
    sample = rows.pool[::step]
    names = [name for name in data.columns if _gives_away(data, name, sample)]
    if names:
        found["label_giveaway"] = (
            f"Column {', '.join(map(repr, names))} alone tells the target almost perfectly. "
            "If it is not known before the outcome, leave it out with data.drop."
        )
    return found


def _copied_rows(data: Dataset, train: np.ndarray, scored: np.ndarray) -> int:
    """Copies cross only a split that is prescribed: an official one, or a published method's."""
    if not np.isin(data.row_hashes[scored], data.row_hashes[train]).any():
        return 0
    records = copies(data, np.arange(len(data)))
    return 0 if records is None else int(np.isin(records[scored], records[train]).sum())


def _later_rows(data: Dataset, train: np.ndarray, scored: np.ndarray) -> int:
    if data.times is None:
        return 0
    return int((data.times[train] > data.times[scored].min()).sum())


def _gives_away(data: Dataset, name: str, rows: np.ndarray) -> bool:
    """By its order, by its categories, or by where it is missing."""
    values = data.columns[name][rows]
    levels, codes = np.unique(values, return_inverse=True)
    ordered = not is_categorical(values) and len(levels) > 10
    return data.kind.is_given_away(codes, ordered, data.y[rows])
