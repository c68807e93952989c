"""Move as little as needed for every part of a split to hold whole units and every class.

A split that needs nothing comes back as it was.
"""

import numpy as np

from qksweep.data.layout import Layout


def mend_parts(layout: Layout, parts: list[np.ndarray], seed: int) -> list[np.ndarray]:
    """It succeeds whenever each class occurs in as many units as there are parts, unless there
    are over two classes and units that mix them."""
    rows = np.concatenate(parts)
    units, y = layout.units[rows], layout.strata[rows]
    drawn = np.repeat(np.arange(len(parts)), [len(part) for part in parts])

    # A unit goes where its first row was drawn, which favours no part.
    position = np.zeros(len(layout.strata), np.int64)
    position[layout.free] = np.arange(len(layout.free))
    order = np.argsort(position[rows])
    _, first, inverse = np.unique(units[order], return_index=True, return_inverse=True)
    part_of = drawn[order][first]
    unit_of = np.empty(len(rows), np.int64)
    unit_of[order] = inverse

    holds = np.zeros((len(first), len(layout.classes)), bool)
    holds[unit_of, y] = True
    rng = np.random.default_rng(seed)
    for part in range(len(parts)):
        for label in reversed(layout.classes):
            if not holds[part_of == part, label].any():
                spare = _spare_units(part_of, holds, label)
                if len(spare):
                    part_of[rng.choice(spare)] = part
    return [rows[part_of[unit_of] == part] for part in range(len(parts))]


def _spare_units(part_of: np.ndarray, holds: np.ndarray, label: int) -> np.ndarray:
    """Units with `label` that the part richest in it can give up without losing a class."""
    richest = part_of == np.bincount(part_of, holds[:, label]).argmax()
    is_last = holds & (holds[richest].sum(axis=0) == 1)
    return np.flatnonzero(richest & holds[:, label] & ~is_last.any(axis=1))


def cut_in_time(layout: Layout, rows: np.ndarray, cuts: list[int]) -> list[np.ndarray] | None:
    """Consecutive periods, each with every class, or None if there are no such periods.

    A period starts at each of the times `cuts`, or as near to it as the classes allow. A unit
    belongs to the period of its first row, and its rows in later periods are left out.
    """
    assert layout.times is not None
    rows = rows[np.argsort(layout.times[rows], kind="stable")]
    times, y = layout.times[rows], layout.strata[rows]
    _, first, inverse = np.unique(layout.units[rows], return_index=True, return_inverse=True)
    began = times[first][inverse]
    end = int(times[-1]) + 1

    edges = [0, *cuts, end]
    for i in range(1, len(cuts) + 1):  # end each period late enough to hold every class
        inside = began >= edges[i - 1]
        arrivals = [times[inside & (y == label)].min(initial=end) for label in layout.classes]
        edges[i] = max(edges[i], max(arrivals) + 1)
    for i in range(len(cuts), 0, -1):  # and start each early enough
        inside = times < edges[i + 1]
        departures = [began[inside & (y == label)].max(initial=0) for label in layout.classes]
        edges[i] = min(edges[i], *departures)

    periods = [rows[(began >= edges[i]) & (times < edges[i + 1])] for i in range(len(cuts) + 1)]
    return periods if all(map(layout.will_do, periods)) else None
