"""Ensembles of trees, from scikit-learn."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from annotated_types import Gt, Interval
from sklearn.base import is_regressor

from qksweep.models.penalty import PathScores
from qksweep.spec.declaration import declare
from qksweep.tasks import task_named


@declare(nonlinear=lambda options: options["trees"] >= 10)
def random_forest(
    trees: Annotated[int, Interval(ge=1, le=10_000)] = 100, seed: int = 42, task: str = "binary"
) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    from qksweep.models.standardised import ForestRegressor

    kind = RandomForestClassifier if task_named(task).has_classes else ForestRegressor
    return kind(trees, random_state=seed)


def _learns_interactions(options: Mapping[str, Any]) -> bool:
    """Stumps only add up their inputs, and a few tiny steps hardly leave the first tree."""
    return bool(options["depth"] > 1 and options["learning_rate"] * options["rounds"] >= 1)


@declare(nonlinear=_learns_interactions, tuned=("learning_rate", "depth", "rounds"))
def boosting(
    learning_rate: Annotated[float, Gt(0)] = 0.1,
    depth: Annotated[int, Interval(ge=1, le=1000)] = 3,
    rounds: Annotated[int, Interval(ge=1, le=10_000)] = 100,
    seed: int = 42,
    task: str = "binary",
) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    from qksweep.models.standardised import BoostingRegressor

    kind = HistGradientBoostingClassifier if task_named(task).has_classes else BoostingRegressor
    return kind(
        learning_rate=learning_rate,
        max_iter=rounds,
        max_depth=depth,
        min_samples_leaf=10,
        random_state=seed,
    )


def scores_along_rounds(
    model: Any, X: np.ndarray, y: np.ndarray, held_out_X: np.ndarray, rounds: list[int]
) -> PathScores:
    """As from one fit of `boosting` for each number of rounds, since each begins with the last."""
    model.set_params(max_iter=max(rounds)).fit(X, y)
    wanted = [min(count, model.n_iter_) for count in rounds]  # a large table can stop it early
    if is_regressor(model):
        staged = model.staged_predict
    elif len(model.classes_) == 2:
        staged = model.staged_decision_function
    else:
        staged = model.staged_predict_proba
    stages = enumerate(staged(np.vstack([X, held_out_X])), 1)
    kept = {count: scores for count, scores in stages if count in wanted}
    lines = np.array([kept[count] for count in wanted])
    return PathScores(training=lines[:, : len(X)], held_out=lines[:, len(X) :])
