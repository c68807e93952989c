"""Whether a model was really tuned, and whether its grid was wide enough."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from qksweep.content import grouped
from qksweep.tables.tuning import tuned_values
from qksweep.tracking.record import Record
from qksweep.verdict.field import Entrant

RISE = 0.005  # a smaller gain in the validation score is a plateau
STEP = 2  # the gain is measured over at least this factor, so a fine grid cannot hide it
USUAL_RATE, USUAL_STEPS = 0.1, 50  # of training a kernel

# Options of the SVM and not of its kernel, with their defaults. Either side gains by them alike.
SHARED_OPTIONS = {"model.epsilon": 0.1, "model.weighting": "auto"}

# How far a grid of a built-in model can go. What a user's own options allow is not known.
HIGHEST = {"scale": 1e6, "C": 1e9, "model.learning_rate": 1, "model.trees": 10_000}
HIGHEST |= {"model.depth": 1000, "model.degree": 1000, "model.rounds": 10_000}
HIGHEST |= {"model.units": 10_000, "model.decay": 1e6, "model.iterations": 100_000}


@dataclass(frozen=True)
class Edge:
    setting: str
    value: float
    upwards: bool


def strongest(entrants: Sequence[Entrant]) -> Entrant:
    """By the mean validation score."""

    def score(entrant: Entrant) -> float:
        return round(float(np.mean([t.validation(t.chosen) for t in entrant.tunings])), 12)

    return max(entrants, key=score)


def main_rival(rivals: Sequence[Entrant]) -> Entrant | None:
    """The strongest that is tuned and non-linear, and a built-in one if there is such."""
    serious = [each for each in rivals if is_tuned_nonlinear(each)]
    built_in = [each for each in serious if not each.users_own]
    return strongest(built_in or serious) if serious else None


def is_tuned_nonlinear(entrant: Entrant) -> bool:
    """A kernel must have tried several scales, and one at which it is neither nearly constant
    nor nearly the identity. Elsewhere it is a linear model, or none."""
    if any(sum(run.meaning.nonlinear for run in each.tried) < 2 for each in entrant.tunings):
        return False
    if any(len(tuning.scales) == 1 for tuning in entrant.tunings):
        return False
    return any("kernel_flag" not in run.tags for each in entrant.tunings for run in each.tried)


def trainings(entrants: Iterable[Entrant]) -> set[tuple[float, int]]:
    """The learning rates and the steps with which they trained their kernels."""
    trained = (entrant for entrant in entrants if entrant.example.trained_kernel)
    tried = (run.params for each in trained for run in each.tunings[0].tried)
    return {
        (
            _number(params.get("model.learning_rate")) or USUAL_RATE,
            int(_number(params.get("model.iterations")) or USUAL_STEPS),
        )
        for params in tried
    }


def values_tried(entrants: Iterable[Entrant], option: str) -> set:
    """Of one of the `SHARED_OPTIONS`."""
    runs = (run for entrant in entrants for run in entrant.tunings[0].tried)
    return {run.params.get(option, SHARED_OPTIONS[option]) for run in runs}


def searches_c(entrant: Entrant) -> bool:
    """Whether it chose C on its training rows, by a rule or among a list."""

    def chooses(run: Record) -> bool:
        return isinstance(run.params.get("C"), str) or "C" in run.meaning.search

    return all(any(map(chooses, tuning.runs)) for tuning in entrant.tunings)


def rising_edges(entrant: Entrant, tuned: Collection[str]) -> list[Edge]:
    """The numeric settings whose best value is the last one tried, with the score still rising."""
    edges = []
    for setting in tuned_values(entrant.example, tuned):
        profile = _profile(entrant, setting, tuned)
        if len(profile) < 2:
            continue
        values = sorted(profile)
        for edge, upwards in ((values[0], False), (values[-1], True)):
            lowest = 1 if type(edge) is int else 0
            at_limit = edge >= HIGHEST.get(setting, np.inf) if upwards else 0 <= edge <= lowest
            if not at_limit and _rises_to(edge, profile):
                edges.append(Edge(setting, edge, upwards))
    return edges


def _profile(entrant: Entrant, setting: str, tuned: Collection[str]) -> dict[float, float]:
    """For each value that every split tried, the mean of the best validation scores, in units."""
    best: dict[float, list[float]] = {}
    for tuning in entrant.tunings:
        by_value = grouped(tuning.tried, lambda run: _number(tuned_values(run, tuned).get(setting)))
        for value, runs in by_value.items():
            if value is not None:
                best.setdefault(value, []).append(max(map(tuning.validation, runs)) / tuning.unit)
    everywhere = len(entrant.tunings)
    return {v: float(np.mean(scores)) for v, scores in best.items() if len(scores) == everywhere}


def _rises_to(edge: float, profile: dict[float, float]) -> bool:
    others = {value: score for value, score in profile.items() if value != edge}
    far = [s for v, s in others.items() if v * edge <= 0 or not 1 / STEP < v / edge < STEP]
    if not far:  # the whole grid is too narrow to show a plateau
        return profile[edge] >= max(others.values())
    return profile[edge] > max(far) + RISE and profile[edge] >= max(others.values()) - RISE


def _number(value: object) -> float | None:
    return value if type(value) in (int, float) else None  # type: ignore[return-value]
