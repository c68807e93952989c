"""A small neural network, from scikit-learn."""

import warnings
from typing import Annotated, Any

from annotated_types import Ge, Interval
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from qksweep.models.standardised import Standardised
from qksweep.spec.declaration import declare
from qksweep.tasks import task_named


class _OnABudget:
    """Running out of iterations is how this training ends, and nothing to warn of."""

    def fit(self, X: Any, y: Any) -> Any:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return super().fit(X, y)  # type: ignore[misc]


class _Classifier(_OnABudget, MLPClassifier): ...


class _Regressor(_OnABudget, Standardised, MLPRegressor): ...


@declare(
    nonlinear=lambda options: options["units"] >= 4 and options["iterations"] >= 20,
    tuned=("units", "decay"),
)
def mlp(
    units: Annotated[int, Interval(ge=1, le=10_000)] = 16,
    decay: Annotated[float, Ge(0)] = 1.0,
    iterations: Annotated[int, Interval(ge=1, le=100_000)] = 100,
    seed: int = 42,
    task: str = "binary",
) -> Any:
    """One hidden layer of ReLU `units`, trained by L-BFGS with the weight penalty `decay`."""
    kind = _Classifier if task_named(task).has_classes else _Regressor
    return kind(
        hidden_layer_sizes=(units,),
        solver="lbfgs",
        alpha=decay,
        max_iter=iterations,
        random_state=seed,
    )
