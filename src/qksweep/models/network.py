"""A small neural network, from scikit-learn."""

import sys
import warnings
from typing import Annotated, Any

from annotated_types import Ge, Interval
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from qksweep.models.standardised import Standardised
from qksweep.spec.declaration import declare
from qksweep.tasks import task_named


class _OnABudget:
    """Every step takes all rows, and running out of steps is the end. Neither needs a warning."""

    def fit(self, X: Any, y: Any) -> Any:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "Got `batch_size`")
            return super().fit(X, y)  # type: ignore[misc]


class _Classifier(_OnABudget, MLPClassifier): ...


class _Regressor(_OnABudget, Standardised, MLPRegressor): ...


@declare(
    nonlinear=lambda options: options["units"] >= 4 and options["iterations"] >= 50,
    tuned=("units", "decay"),
)
def mlp(
    units: Annotated[int, Interval(ge=1, le=10_000)] = 16,
    decay: Annotated[float, Ge(0)] = 1.0,
    iterations: Annotated[int, Interval(ge=1, le=100_000)] = 200,
    seed: int = 42,
    task: str = "binary",
) -> Any:
    """One hidden layer of ReLU `units`, trained by Adam with the weight penalty `decay`.

    L-BFGS would magnify rounding, so that another processor gave other scores.
    """
    kind = _Classifier if task_named(task).has_classes else _Regressor
    return kind(
        hidden_layer_sizes=(units,),
        batch_size=sys.maxsize,
        shuffle=False,
        learning_rate_init=0.03,
        n_iter_no_change=iterations,
        alpha=decay,
        max_iter=iterations,
        random_state=seed,
    )
