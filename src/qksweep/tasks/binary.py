"""Two classes, labelled 0 and 1."""

from typing import Any, NamedTuple

import numpy as np

from qksweep.errors import InputError
from qksweep.stats import METRICS
from qksweep.stats.metrics import intervals, metrics_under, point_metrics


class Scored(NamedTuple):
    scores: np.ndarray  # higher for class 1
    called: np.ndarray  # the class that the model gives each row


def scores_of(model: Any, X: np.ndarray) -> np.ndarray:
    """Decision values if the model has them, and else the probability of class 1."""
    margin = hasattr(model, "decision_function")
    scores = np.array(model.decision_function(X) if margin else model.predict_proba(X)[:, 1], float)
    if scores.shape != (len(X),) or not np.isfinite(scores).all():
        raise InputError("The model did not give one finite score for each row. Check its code.")
    return scores


def own_threshold(model: Any) -> float:
    return 0.0 if hasattr(model, "decision_function") else 0.5


def called(scores: np.ndarray, threshold: float) -> Scored:
    return Scored(scores, (scores > threshold).astype(np.int8))


def measure(y: np.ndarray, scored: Scored) -> dict[str, float]:
    return point_metrics(y, *scored)


def bounds(
    y: np.ndarray, scored: Scored, seed: int, units: np.ndarray | None, folds: np.ndarray | None
) -> dict[str, float]:
    return intervals(y, *scored, seed, units, folds)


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
