"""Intervals across seeds, and the verdict on a paired difference."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

ALPHA = 0.05
POWER = 0.8


def mean_interval(values: np.ndarray, comparisons: int = 1) -> tuple[float, float, float, float]:
    """Mean, standard deviation and the bounds of the 95% t interval. One value has no spread."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return mean, np.nan, np.nan, np.nan
    spread = float(np.std(values, ddof=1))
    quantile = stdtrit(len(values) - 1, 1 - ALPHA / 2 / comparisons)
    half = float(quantile * spread / np.sqrt(len(values)))
    return mean, spread, mean - half, mean + half


@dataclass(frozen=True)
class Difference:
    mean: float
    low: float
    high: float
    detectable: float  # the smallest true difference that is found four times in five
    comparisons: int = 1

    def verdict(self, margin: float) -> str:
        if -margin < self.low and self.high < margin:
            return "equivalent"
        if self.low > 0:
            return "better"
        if self.high < 0:
            return "worse"
        return "inconclusive"


def paired_difference(
    by_split: np.ndarray,
    resampled: np.ndarray,
    test_share: float,
    units: int,
    comparisons: int = 1,
    scale: float = 1.0,
    span: float = 1.0,
) -> Difference:
    """The mean difference, with the wider of two intervals at the Bonferroni level.

    One is Nadeau and Bengio's corrected t interval. Splits of one data set overlap, so the variance
    of their mean is (1/J + s/(1 - s)) times their own, for J splits that each test a share s of the
    rows. The other comes from resampling the test rows, with the same draw in every split; it
    carries the case where seeds share their test rows and so agree too well.

    Args:
        by_split: The difference on each split.
        resampled: The mean difference in each bootstrap resample.
        units: Distinct test rows, or groups. Even with no disagreement among them, 3/units could
            hide (the rule of three), so no interval is narrower.
        scale: The metric's unit, which that floor is a share of.
        span: The largest difference that the metric allows.
    """
    level = 1 - ALPHA / 2 / comparisons
    splits = len(by_split)
    # For each interval: its standard error, and its quantiles at `level` and at `POWER`.
    errors = [(float(np.nanstd(resampled, ddof=1)), ndtri(level), ndtri(POWER))]
    if splits > 1:
        variance = (1 / splits + test_share / (1 - test_share)) * np.var(by_split, ddof=1)
        errors.append((variance**0.5, stdtrit(splits - 1, level), stdtrit(splits - 1, POWER)))
    half = max(3 * scale / units, *(error * quantile for error, quantile, _ in errors))
    detectable = max(half, *(error * (quantile + power) for error, quantile, power in errors))
    mean = float(np.mean(by_split))
    low, high = np.clip([mean - half, mean + half], -span, span).tolist()
    return Difference(mean, low, high, min(float(detectable), span), comparisons)


def beats(lead: float, resampled: np.ndarray) -> bool:
    """Whether a lead in score is more than the choice of test rows can explain."""
    return bool(lead > ndtri(1 - ALPHA / 2) * np.nanstd(resampled, ddof=1) + 1e-12)
