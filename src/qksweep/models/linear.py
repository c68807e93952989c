"""Linear models, with C chosen by the same rules as the SVMs'."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qksweep.findings import Findings
from qksweep.models.base import Model
from qksweep.models.inner_splits import Split, inner_splits, row_codes
from qksweep.models.penalty import (
    C_GRID,
    PathScores,
    choose_penalty,
    draws_splits,
    goes_by_ranking,
    rising,
)
from qksweep.models.threshold import Trial, choose_threshold, predicted_classes
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty
from qksweep.tasks import BINARY, REGRESSION, Task, task_for_classes


class Linear(Model):
    def __init__(self, C: Penalty = 1.0, seed: int = 42) -> None:
        self.C, self.seed = C, seed

    def scores_along_c(self, X: Any, y: Any, held_out_X: Any, penalties: Any) -> PathScores:
        """As from one fit for each rising C."""
        raise NotImplementedError

    def findings(self) -> Findings:
        return Findings({"chosen_C": self.C_})

    def _choose_c(self, X: np.ndarray, task: Task, y: np.ndarray, groups: Any, times: Any) -> None:
        def path(fitted: np.ndarray, scored: np.ndarray) -> np.ndarray:
            return self.scores_along_c(X[fitted], y[fitted], X[scored], C_GRID).held_out

        self.C_ = choose_penalty(self.C, task, y, self.seed, path, groups, times, X)

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)


@declare(seeded=draws_splits, counterpart="ridge", revision=2)
class Logistic(ClassifierMixin, Linear):
    """Logistic regression, with `threshold_` learned as an SVM's is."""

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Inner splits keep each of the `groups` together, and train on earlier `times` only."""
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        groups, times = row_codes("groups", groups, len(y)), row_codes("times", times, len(y))
        task = task_for_classes(len(self.classes_))

        def trial(split: Split) -> Trial:
            fitted, held = split
            scores = _logistic(X, y, self.C_).fit(X[fitted], y[fitted]).decision_function(X)
            return Trial(y[fitted], [scores[fitted]], y[held], scores[held])

        self._choose_c(X, task, y, groups, times)
        self.model_ = _logistic(X, y, self.C_).fit(X, y)
        self.threshold_ = 0.0
        if goes_by_ranking(self.C, task):
            trials = [trial(split) for split in inner_splits(y, groups, times, self.seed, X)]
            self.threshold_ = choose_threshold(0.0, y, [self.model_.decision_function(X)], trials)
        return self

    def scores_along_c(self, X: Any, y: Any, held_out_X: Any, penalties: Any) -> PathScores:
        from scipy.special import softmax

        X, penalties = np.asarray(X, float), rising(penalties)
        model = _logistic(X, y, penalties[0])
        both = np.vstack([X, held_out_X])
        lines = []
        for C in penalties:
            model.C = C
            model.fit(X, y)
            lines.append(both @ model.coef_.T + model.intercept_)
        training, held_out = np.hsplit(np.array(lines), [len(X)])
        if task_for_classes(len(model.classes_)) is BINARY:
            return PathScores(training[..., 0], held_out[..., 0])
        return PathScores(None, softmax(held_out, axis=2))

    def decision_function(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.model_.decision_function(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.model_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        return predicted_classes(self.decision_function(X), self.classes_, self.threshold_)


def _logistic(X: np.ndarray, y: np.ndarray, C: float) -> Any:
    """Newton's method, which converges in a few steps. A large Hessian is not stored."""
    from sklearn.linear_model import LogisticRegression

    weights = X.shape[1] * max(len(np.unique(y)) - 1, 1)
    solver = "newton-cholesky" if weights <= 500 else "newton-cg"
    return LogisticRegression(C=C, solver=solver, tol=1e-10, max_iter=1000, warm_start=True)


@declare(seeded=draws_splits, counterpart="logreg")
class Ridge(RegressorMixin, Linear):
    """Least squares with the penalty ‖w‖²/C, which is scikit-learn's `Ridge(alpha=1 / C)`."""

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Inner splits keep each of the `groups` together, and train on earlier `times` only."""
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        groups, times = row_codes("groups", groups, len(y)), row_codes("times", times, len(y))
        self._choose_c(X, REGRESSION, y, groups, times)
        weights, offsets = _ridge_lines(X, y, np.array([self.C_]))
        self.coef_, self.intercept_ = weights[0], offsets[0]
        return self

    def scores_along_c(self, X: Any, y: Any, held_out_X: Any, penalties: Any) -> PathScores:
        weights, offsets = _ridge_lines(np.asarray(X, float), np.asarray(y), rising(penalties))
        return PathScores(None, weights @ np.asarray(held_out_X).T + offsets[:, None])

    def predict(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        predicted: np.ndarray = X @ self.coef_ + self.intercept_
        return predicted


def _ridge_lines(
    X: np.ndarray, y: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the offset for each C, all from one singular value decomposition."""
    centre = X.mean(axis=0)
    left, sizes, right = np.linalg.svd(X - centre, full_matrices=False)
    shrunk_inverses = sizes / (sizes**2 + 1 / penalties[:, None])
    weights = (shrunk_inverses * ((y - y.mean()) @ left)) @ right
    return weights, y.mean() - weights @ centre
