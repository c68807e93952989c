"""Two classes, labelled 0 and 1."""

from typing import Any, NamedTuple

import numpy as np

from qksweep.errors import InputError
from qksweep.stats import METRICS
from qksweep.stats.metrics import intervals, metrics_under, point_metrics


class Scored(NamedTuple):
    scores: np.ndarray  # higher for class 1
    called: np.ndarray  # the class that the model gives each row


def score(model: Any, X: np.ndarray, known: np.ndarray | None = None) -> Scored:
    """The model's answers for `X`. `known` are its scores, if it has them already."""
    margin = hasattr(model, "decision_function")
    if known is None:
        known = model.decision_function(X) if margin else model.predict_proba(X)[:, 1]
    scores = np.array(known, float)
    if scores.shape != (len(X),) or not np.isfinite(scores).all():
        raise InputError("The model did not give one finite score for each row. Check its code.")
    return Scored(scores, (scores > (0 if margin else 0.5)).astype(np.int8))


def measure(y: np.ndarray, scored: Scored) -> dict[str, float]:
    return point_metrics(y, *scored)


def bounds(y: np.ndarray, scored: Scored, seed: int, groups: np.ndarray | None) -> dict[str, float]:
    return intervals(y, *scored, seed, groups)


def resampled(
    metric: str, weights: np.ndarray, units: np.ndarray, y: np.ndarray, scored: Scored
) -> np.ndarray:
    """`metric` once for each row of `weights`, which says how often each unit is drawn."""
    return metrics_under(weights, units, y, *scored)[:, METRICS.index(metric)]


def describe(y: np.ndarray) -> dict[str, float]:
    return {"size": len(y), "positive_rate": float(y.mean())}


def constant_guess(metric: str, y: np.ndarray) -> Scored:
    """The better of always answering 0 and always answering 1."""
    guesses = [Scored(np.zeros(len(y)), np.full(len(y), label)) for label in (0, 1)]
    return max(guesses, key=lambda guess: measure(y, guess)[metric])
