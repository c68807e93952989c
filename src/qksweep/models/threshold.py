"""Choose the score above which a row is called positive.

A model can rank perfectly and still call every row negative. The aim here is the break-even
threshold, which calls as many new rows positive as are positive. It makes no error if the ranking
is perfect, its F1 is near the best there is, and it needs the labels only for their share.

No one set of scores shows where that is. Training scores mislead if the model overfits, and the
held-out scores of refits mislead if their offsets differ by more than their signal. So each way of
placing it is tried on inner splits, and the one that works is applied to the final model.
"""

from dataclasses import dataclass

import numpy as np

from qksweep.stats.ties import with_ties

ODDS_FACTOR = 2.0  # the model's own threshold may miss the odds of a positive by this factor
STANDARD_ERRORS = 2.0  # and may lose this much balanced accuracy


@dataclass(frozen=True)
class Trial:
    """One fit on an inner split. Labels are 0 and 1."""

    y: np.ndarray
    views: list[np.ndarray]  # the fitted rows' scores: plain, then other stand-ins for new rows
    held_y: np.ndarray
    held_scores: np.ndarray


def choose_threshold(
    own: float, y: np.ndarray, views: list[np.ndarray], trials: list[Trial]
) -> float:
    """`own` if its calls are about as good; else the final model's break-even threshold.

    `y` and `views` are the final model's, as in `Trial`. With no trials, its training scores are
    all there is to go on.
    """
    if np.ptp(views[0]) == 0:
        return own
    trials = trials or [Trial(y, views, y, views[0])]
    held_y = np.concatenate([trial.held_y for trial in trials])
    held_scores = np.concatenate([trial.held_scores for trial in trials])

    thresholds = [break_even(view, y.mean()) for view in views]
    margins = [
        [trial.held_scores - break_even(trial.views[way], trial.y.mean()) for trial in trials]
        for way in range(len(views))
    ]
    calls = [[margin > 0 for margin in way] for way in margins]
    # The last way corrects the first by how far off it was on the held-out rows.
    correction = break_even(np.concatenate(margins[0]), y.mean())
    if views[0].min() <= thresholds[0] + correction < views[0].max():
        thresholds.append(thresholds[0] + correction)
        calls.append([margin > correction for margin in margins[0]])

    best = _first_that_works(calls, [trial.y.mean() for trial in trials])
    if own_is_as_good(own, y, views[0], held_y, held_scores, np.concatenate(calls[best])):
        return own
    return thresholds[best]


def predicted_classes(scores: np.ndarray, classes: np.ndarray, threshold: float) -> np.ndarray:
    """From one score a row for two classes, or one for each class."""
    if scores.ndim == 1:
        return classes[(scores > threshold).astype(int)]
    return classes[scores.argmax(axis=1)]


def break_even(scores: np.ndarray, share: float) -> float:
    """The cut between two scores that leaves nearest to `share` of them above it."""
    falling = np.sort(with_ties(scores))[::-1]
    # Scores that the solver made equal differ in their last digits, and must not be parted.
    quartiles = falling[len(scores) // 4] - falling[3 * len(scores) // 4]
    above = 1 + np.flatnonzero(falling[:-1] - falling[1:] > 1e-5 * quartiles)
    if len(above) == 0:
        return float(falling[0])
    count = above[np.abs(np.log(above / (share * len(scores)))).argmin()]  # nearest by ratio
    middle = (falling[count - 1] + falling[count]) / 2
    return float(middle if middle < falling[count - 1] else falling[count])


def own_is_as_good(
    own: float,
    y: np.ndarray,
    training_scores: np.ndarray,
    held_y: np.ndarray,
    held_scores: np.ndarray,
    rival_calls: np.ndarray,
) -> bool:
    """Whether it calls a plausible share of rows, and is not clearly less accurate on them."""
    calls, share = held_scores > own, y.mean()
    training_calls = training_scores > own
    if not (_near_odds(calls.mean(), share) and _near_odds(training_calls.mean(), share)):
        return False
    weights = np.where(held_y == 1, 1 / share, -1 / (1 - share))
    losses = weights * (rival_calls.astype(int) - calls)
    return bool(losses.sum() <= STANDARD_ERRORS * np.linalg.norm(losses))


def _near_odds(called: float, share: float) -> bool:
    ours, right = called * (1 - share), share * (1 - called)
    return right / ODDS_FACTOR <= ours <= right * ODDS_FACTOR


def _first_that_works(calls: list[list[np.ndarray]], shares: list[float]) -> int:
    """The first way that calls as near the right number of rows as any, give or take chance.

    `calls[way][trial]` are the calls on the held-out rows. Misses are in units of variance.
    """
    counts = np.array([[held.sum() for held in way] for way in calls])
    expected = np.array([len(held) for held in calls[0]]) * shares
    variance = expected * (1 - np.array(shares))
    in_each = (counts - expected) ** 2 / variance
    in_all = (counts.sum(axis=1) - expected.sum()) ** 2 / variance.sum()
    misses = in_each.mean(axis=1) + in_all
    return int(np.argmax(misses <= misses.min() + 1))
