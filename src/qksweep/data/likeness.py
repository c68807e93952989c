"""What the contents of rows say about them: which are copies, and an order that is their own.

Neither depends on the order of the columns, the names of categories or the units of numbers.
"""

import numpy as np
import pandas as pd

from qksweep.data.dataset import Dataset, is_categorical

BEYOND_CHANCE = 20  # repeats are copies once they are this many times as common as chance has it
COMMON_SHARE = 0.05  # a row that fills more of the table is a usual value, such as all blanks


def copies(data: Dataset, rows: np.ndarray) -> np.ndarray | None:
    """A number for each of `rows`, shared by copies of one record. None if there are no copies.

    Equal rows in a table of a few discrete columns are coincidences, and are not copies.
    """
    _, first, kind, counts = np.unique(
        data.row_hashes[rows], return_index=True, return_inverse=True, return_counts=True
    )
    repeated = (counts > 1) & (counts <= max(10, COMMON_SHARE * len(rows)))
    if not repeated.any() or repeated.sum() < BEYOND_CHANCE * _coincidences(data, rows[first]):
        return None
    return np.where(repeated[kind], first[kind], np.arange(len(rows)))


def _coincidences(data: Dataset, rows: np.ndarray) -> float:
    """How many pairs of `rows` would be equal if each column were drawn independently."""
    pairs = len(rows) * (len(rows) - 1) / 2
    for column in data.columns.values():
        counts = np.unique(column[rows], return_counts=True)[1]
        pairs *= float(np.sum((counts / len(rows)) ** 2))
    return pairs


def content_order(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """`rows` in an order that looks random, and is the same however the file was sorted."""
    numbers = [column for column in data.columns.values() if not is_categorical(column)]
    categories = [column for column in data.columns.values() if is_categorical(column)]
    if data.times is not None:
        numbers.append(data.times)
    if data.groups is not None:
        categories.append(data.groups)

    labels = _scramble(np.unique(data.y[rows], return_inverse=True)[1] + 1)
    keys = labels.copy()
    for column in numbers:  # a number is known by its rank, and its column by all of its ranks
        ranks = _scramble(np.unique(column[rows], return_inverse=True)[1] + 3)
        keys += _scramble(ranks + _scramble(ranks + labels).sum())
    for _ in range(3):  # a category is known by the rows that have it; each pass tells more apart
        known = _scramble(keys)
        for column in categories:
            levels = column[rows] + 1
            totals = np.zeros(levels.max() + 1, np.uint64)
            np.add.at(totals, levels, known)
            keys += _scramble(totals[levels])
    return rows[np.lexsort((data.row_hashes[rows], keys))]


def _scramble(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each value. Sums of hashes wrap around, and ignore order."""
    hashes: np.ndarray = pd.util.hash_array(values.astype(np.uint64))
    return hashes
