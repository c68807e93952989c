"""How one column becomes inputs: its numbers, its categories, and where it is missing."""

from dataclasses import dataclass

import numpy as np

from qksweep.data.dataset import is_categorical
from qksweep.data.scalers import NO_LIMITS, tame_limits

MIN_MISSING = 5  # fewer empty training cells are only filled: they are too few to learn from


@dataclass(frozen=True)
class Number:
    fill: float
    limits: tuple[float, float] = NO_LIMITS

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        values = np.clip(raw, *self.limits)
        values[np.isnan(raw)] = self.fill
        return values


@dataclass(frozen=True)
class Level:
    """1 for one category. A category that training never saw matches no level."""

    level: int
    if_missing: bool

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        return np.where(raw < 0, self.if_missing, raw == self.level).astype(float)


@dataclass(frozen=True)
class Missing:
    def __call__(self, raw: np.ndarray) -> np.ndarray:
        return (raw < 0 if is_categorical(raw) else np.isnan(raw)).astype(float)


Encoding = Number | Level | Missing


def plain_encodings(raw: np.ndarray) -> list[Encoding]:
    """Medians and modes fill the gaps, and the category that sorts first has no input."""
    if is_categorical(raw):
        counts = np.bincount(raw + 1, minlength=2)[1:]
        mode = counts.argmax()
        return [Level(int(level), bool(level == mode)) for level in np.flatnonzero(counts)[1:]]
    known = raw[~np.isnan(raw)]
    if not len(known):
        return []
    return [Number(float(np.median(known, overwrite_input=True)))]


def robust_encodings(raw: np.ndarray) -> list[Encoding]:
    """Every category has an input, so has missingness, and wild numbers are clipped."""
    if is_categorical(raw):
        return _levels(raw)
    ordered = np.sort(raw[~np.isnan(raw)])
    if not len(ordered):
        return []
    median = ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1].mean()
    number = Number(float(median), tame_limits(ordered))
    return [number, Missing()] if len(raw) - len(ordered) >= MIN_MISSING else [number]


def _levels(raw: np.ndarray) -> list[Encoding]:
    """Names decide nothing: of equally common categories, the one met first counts as commoner."""
    known = raw[raw >= 0]
    if not len(known):
        return []
    levels, first, counts = np.unique(known, return_index=True, return_counts=True)
    commonest, *others = levels[np.lexsort((first, -counts))].tolist()
    missing_counts = len(raw) - len(known) >= MIN_MISSING
    encodings: list[Encoding] = [Level(level, False) for level in others]
    if missing_counts:
        encodings.append(Missing())
    if len(encodings) > 1:  # between two alternatives, a second input would only mirror the first
        encodings.insert(0, Level(commonest, if_missing=not missing_counts))
    return encodings
