"""Classical models without a kernel."""

from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Gt, Interval

from qksweep.errors import unknown
from qksweep.findings import Findings
from qksweep.models.base import Model
from qksweep.models.penalty import C_GRID, choose_penalty, draws_splits
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty
from qksweep.stats.metrics import point_metrics


@declare(seeded=draws_splits)
class Logistic(Model):
    """Logistic regression, with C chosen by the same rules as the SVMs'."""

    def __init__(self, C: Penalty = 1.0, seed: int = 42) -> None:
        self.C, self.seed = C, seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        from sklearn.linear_model import LogisticRegression

        def path(fitted: np.ndarray, scored: np.ndarray) -> np.ndarray:
            model = LogisticRegression(max_iter=1000, warm_start=True)
            fits = (model.set_params(C=C).fit(X[fitted], y[fitted]) for C in C_GRID)
            return np.array([fit.decision_function(X[scored]) for fit in fits])

        self.C_ = choose_penalty(self.C, y, self.seed, path)
        self.model_ = LogisticRegression(C=self.C_, max_iter=1000).fit(X, y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def findings(self) -> Findings:
        return Findings({"chosen_C": self.C_})


@declare(nonlinear=True)
def random_forest(trees: Annotated[int, Interval(ge=1, le=10_000)] = 100, seed: int = 42) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(trees, random_state=seed)


@declare(nonlinear=True, tuned=("learning_rate", "depth"))
def boosting(
    learning_rate: Annotated[float, Gt(0)] = 0.1,
    depth: Annotated[int, Interval(ge=1, le=1000)] = 3,
    seed: int = 42,
) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        learning_rate=learning_rate, max_depth=depth, min_samples_leaf=10, random_state=seed
    )


class Column(Model):
    """One input as the score: the named one, or the one with the best training ROC-AUC.

    Its direction and its threshold, midway between the class means, come from the training rows.
    """

    def __init__(self, columns: list[str], column: str | None = None) -> None:
        self.columns, self.column = columns, column

    def check(self, train: np.ndarray, unseen: int) -> None:
        if self.column is not None and self.column not in self.columns:
            raise unknown("model.column", self.column, dict.fromkeys(self.columns))

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        allowed = [i for i, name in enumerate(self.columns) if self.column in (None, name)]
        lead = {i: point_metrics(y, X[:, i], y)["roc_auc"] - 0.5 for i in allowed}
        self.index_ = max(lead, key=lambda i: abs(lead[i]))
        self.sign_ = 1 if lead[self.index_] >= 0 else -1
        self.threshold_ = (X[y == 0, self.index_].mean() + X[y == 1, self.index_].mean()) / 2
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """A signed rank among the rows of X: scores are stored, and feature values must not be."""
        margin = self.sign_ * (X[:, self.index_] - self.threshold_)
        levels, ranks = np.unique(margin, return_inverse=True)
        return (ranks + 0.5 - np.searchsorted(levels, 0, side="right")) / len(levels)

    def findings(self) -> Findings:
        return Findings(details={"column": self.columns[self.index_]})
