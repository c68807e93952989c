"""Keep the rows that share an id together.

If one patient's rows fall on both sides of a split, a model scores by recognising the patient.
"""

import numpy as np
import pandas as pd

from qksweep.data.cells import NUMBER_GAPS, without
from qksweep.data.features import FREE_TEXT, ID
from qksweep.data.ids import MIN_GROUPS, is_id, is_row_number, refuse_unnamed_id
from qksweep.errors import InputError


def id_to_group_by(
    known: pd.DataFrame,
    y: np.ndarray,
    reasons: dict[str, str | None],
    dropped: list[str],
    timed: bool,
) -> str | None:
    """The id that repeats in the training rows. `reasons` says why each column is no feature.

    Dropping an id keeps it from the model, but its rows are as alike as before.
    """
    ids = {name: known[name] for name, why in reasons.items() if why == ID}
    if group := _named_id(ids, timed):
        return group
    if timed:  # dropping an id then asks for a test on all later rows
        dropped = []
    dropped = [name for name in dropped if known[name].nunique() >= MIN_GROUPS]
    dropped_ids = {name: known[name] for name in dropped if is_id(name, known[name])}
    if group := _named_id(dropped_ids, timed):
        return group
    for name in sorted([*reasons, *dropped]):
        if reasons.get(name) in (None, FREE_TEXT):
            refuse_unnamed_id(name, known[name], y, free_text=reasons.get(name) == FREE_TEXT)
    return None


def group_notes(
    frame: pd.DataFrame, ids: list[str], group: str | None, test: np.ndarray
) -> dict[str, str]:
    """What was done about each of the `ids` that repeats. `group` is among them if it was found."""
    notes = {}
    groups = np.arange(len(frame)) if group is None else group_codes(frame[group])
    if group in ids:
        notes["grouped"] = (
            f"The id {group!r} repeats, so the rows of each of its {len(np.unique(groups))} groups "
            "stay on one side of a split. If it is no grouping, set data.group=false."
        )
    if shared := len(np.intersect1d(groups[test], groups[~test])):
        notes["shared_groups"] = (
            f"{shared} values of {group!r} occur both in the official test rows and in the others."
        )
    if crossing := [name for name in ids if _crosses(frame[name], groups, test)]:
        notes["ungrouped"] = (
            f"These ids repeat, but rows are not grouped by them: {', '.join(map(repr, crossing))}"
            ". Set data.group to one to keep its rows together."
        )
    return notes


def _repeats(values: pd.Series) -> bool:
    """Whether some rows share a value, and others do not."""
    known = without(values, NUMBER_GAPS)
    return bool(1 < known.nunique() < known.count())


def group_codes(values: pd.Series) -> np.ndarray:
    """One number for each id. A row without an id is a group of its own."""
    codes = pd.factorize(without(values, NUMBER_GAPS))[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _named_id(ids: dict[str, pd.Series], timed: bool) -> str | None:
    """The one of these ids to group by, if any repeats. Where that is not clear, it is refused."""
    repeating = sorted(name for name, values in ids.items() if _repeats(values))
    if not repeating:
        return None
    codes = {name: pd.factorize(group_codes(ids[name]))[0] for name in repeating}
    usable = [name for name in repeating if codes[name].max() + 1 >= MIN_GROUPS]
    if not usable:
        name = repeating[0]
        raise InputError(
            f"The id {name!r} repeats, but its {ids[name].nunique()} values are too few to keep "
            f"each on one side of a split, which needs {MIN_GROUPS}. If rows that share one are "
            "independent, list it in data.categorical to use it, or in data.drop to leave it out."
        )
    if any(not np.array_equal(codes[name], codes[usable[0]]) for name in usable):
        raise InputError(
            f"Several ids repeat: {', '.join(map(repr, usable))}. Set data.group to the one whose "
            "rows must stay on one side of a split, or data.group=false if rows are independent."
        )
    if timed:
        raise InputError(
            f"The id {usable[0]!r} repeats, and data.time is set. Set data.group to it to test "
            "only on ids not seen earlier, or list it in data.drop to test on all later rows."
        )
    return usable[0]


def _crosses(values: pd.Series, groups: np.ndarray, test: np.ndarray) -> bool:
    """Whether one id occurs in two groups. A row count that restarts in the test file does not."""
    if not _repeats(values):
        return False
    restarts = test.any() and all(is_row_number(values[part]) for part in (test, ~test))
    if restarts and values[test].min() == values[~test].min():
        return False
    return bool(pd.Series(groups).groupby(group_codes(values)).nunique().max() > 1)
