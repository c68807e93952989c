"""The simplest rival: what one input alone can tell."""

from typing import Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from qksweep.errors import unknown
from qksweep.findings import Findings
from qksweep.models.base import Model
from qksweep.models.threshold import choose_threshold
from qksweep.spec.declaration import declare
from qksweep.stats.metrics import point_metrics
from qksweep.tasks import BINARY, Task

STEPS = 10
STEP_ROWS = 10  # at least, in each step


@declare(revision=2)
class Column(ClassifierMixin, Model):
    """One input as the score: the named one, or the one with the best training ROC-AUC.

    Its direction and its threshold come from the training rows.
    """

    def __init__(self, columns: list[str], column: str | None = None) -> None:
        self.columns, self.column = columns, column

    def for_task(self, task: Task, epsilon: float | None = None) -> Model:
        return self if task is BINARY else SteppedColumn(self, task)

    def allowed(self) -> list[int]:
        return [i for i, name in enumerate(self.columns) if self.column in (None, name)]

    def check(self, train: np.ndarray, unseen: int) -> None:
        if self.column is not None and self.column not in self.columns:
            raise unknown("model.column", self.column, dict.fromkeys(self.columns))

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        lead = {i: point_metrics(y, X[:, i], y)["roc_auc"] - 0.5 for i in self.allowed()}
        self.index_ = max(lead, key=lambda i: abs(lead[i]))
        self.sign_ = 1 if lead[self.index_] >= 0 else -1
        signed = self.sign_ * X[:, self.index_]
        midway = (signed[y == 0].mean() + signed[y == 1].mean()) / 2
        self.threshold_ = choose_threshold(midway, y, [signed], [])
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """A signed rank among the rows of X: scores are stored, and feature values must not be."""
        margin = self.sign_ * X[:, self.index_] - self.threshold_
        levels, ranks = np.unique(margin, return_inverse=True)
        return (ranks + 0.5 - np.searchsorted(levels, 0, side="right")) / len(levels)

    def findings(self) -> Findings:
        return Findings(details={"column": self.columns[self.index_]})


class SteppedColumn(Model):
    """For several classes or a quantity: the input whose best few steps fit the training rows best.

    A step answers with its rows' shares of the classes, or their mean. A straight line would put
    the input's own values into the stored scores.
    """

    def __init__(self, column: Column, task: Task) -> None:
        self.column, self.task = column, task

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if self.task.has_classes else "regressor"
        return tags

    def check(self, train: np.ndarray, unseen: int) -> None:
        self.column.check(train, unseen)

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        from sklearn.tree import DecisionTreeRegressor

        wanted = self.task.targets(y)
        self.centre_: float = 0.5 if self.task.has_classes else y.mean()
        self.spread_: float = 0.5 if self.task.has_classes else y.std()
        least = min(STEP_ROWS, max(len(y) // STEPS, 1))
        trees = {}
        for index in self.column.allowed():
            tree = DecisionTreeRegressor(
                max_leaf_nodes=STEPS, min_samples_leaf=least, random_state=0
            )
            trees[index] = tree.fit(X[:, [index]], wanted)
        self.index_ = max(trees, key=lambda index: trees[index].score(X[:, [index]], wanted))
        self.tree_ = trees[self.index_]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        answers: np.ndarray = self.centre_ + self.spread_ * self.tree_.predict(X[:, [self.index_]])
        return answers

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.task.called(self.predict_proba(X), None).called

    def findings(self) -> Findings:
        return Findings(details={"column": self.column.columns[self.index_]})
