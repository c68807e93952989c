"""Choose among settings by their validation scores, inside a run and across runs alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from qksweep.spec.text import param_text

DIGITS = 12  # scores that agree this far are tied


def choose(settings: Sequence[Mapping[str, Any]], scores: Sequence[float]) -> int:
    """The position of the best. Ties go to the larger scale, and then to smaller values."""
    in_order = sorted(range(len(settings)), key=lambda i: sortable(settings[i]))
    return max(in_order, key=lambda i: (round(scores[i], DIGITS), settings[i].get("scale", 0)))


def sortable(setting: Mapping[str, Any]) -> tuple:
    """Numbers sort by size, and before anything else."""
    return tuple(
        (key, "", value) if isinstance(value, int | float) else (key, param_text(value), 0)
        for key, value in setting.items()
    )
