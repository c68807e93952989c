"""Whether a model was really tuned, and whether its grid was wide enough."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from qksweep.content import grouped
from qksweep.tables.tuning import tuned_values
from qksweep.verdict.field import Entrant

RISE = 0.005  # a smaller gain in the validation score is a plateau
STEP = 2  # the gain is measured over at least this factor, so a fine grid cannot hide it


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


def is_tuned_nonlinear(entrant: Entrant) -> bool:
    """A kernel must have tried several scales, and one at which it is neither nearly constant
    nor nearly the identity. Elsewhere it is a linear model, or none."""
    if not entrant.example.meaning.nonlinear or entrant.tried < 2:
        return False
    if any(len(tuning.scales) == 1 for tuning in entrant.tunings):
        return False
    return any("kernel_flag" not in run.tags for each in entrant.tunings for run in each.runs)


def searches_c(entrant: Entrant) -> bool:
    rules = ([isinstance(run.params.get("C"), str) for run in t.runs] for t in entrant.tunings)
    return all(map(any, rules))


def rising_edges(entrant: Entrant, tuned: Collection[str]) -> list[Edge]:
    """The numeric settings whose best value is the last one tried, with the score still rising."""
    edges = []
    for setting in tuned_values(entrant.example, tuned):
        profile = _profile(entrant, setting, tuned)
        if len(profile) < 2:
            continue
        values = sorted(profile)
        for edge, upwards in ((values[0], False), (values[-1], True)):
            at_natural_limit = not upwards and (edge == 0 or (edge == 1 and type(edge) is int))
            if not at_natural_limit and _rises_to(edge, profile):
                edges.append(Edge(setting, edge, upwards))
    return edges


def _profile(entrant: Entrant, setting: str, tuned: Collection[str]) -> dict[float, float]:
    """For each value that every split tried, the mean of the best validation scores there."""
    best: dict[float, list[float]] = {}
    for tuning in entrant.tunings:
        by_value = grouped(tuning.runs, lambda run: _number(tuned_values(run, tuned).get(setting)))
        for value, runs in by_value.items():
            if value is not None:
                best.setdefault(value, []).append(max(map(tuning.validation, runs)))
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
