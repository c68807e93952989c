"""Classical models without a kernel."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Gt, Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qksweep.errors import unknown
from qksweep.findings import Findings
from qksweep.models.base import Model
from qksweep.models.inner_splits import Split, inner_splits, row_codes
from qksweep.models.penalty import C_GRID, PathScores, checked_path, choose_penalty, draws_splits
from qksweep.models.threshold import Trial, choose_threshold, predicted_classes
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty
from qksweep.stats.metrics import point_metrics


@declare(seeded=draws_splits, revision=2)
class Logistic(Model):
    """Logistic regression, with C and `threshold_` chosen by the same rules as the SVMs'."""

    def __init__(self, C: Penalty = 1.0, seed: int = 42) -> None:
        self.C, self.seed = C, seed

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        """Inner splits keep each of the `groups` together, and train on earlier `times` only."""
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        groups, times = row_codes("groups", groups, len(y)), row_codes("times", times, len(y))

        def path(fitted: np.ndarray, scored: np.ndarray) -> np.ndarray:
            return self.scores_along_c(X[fitted], y[fitted], X[scored], C_GRID).held_out

        def trial(split: Split) -> Trial:
            fitted, held = split
            scores = _regression(X, self.C_).fit(X[fitted], y[fitted]).decision_function(X)
            return Trial(y[fitted], [scores[fitted]], y[held], scores[held])

        self.C_ = choose_penalty(self.C, y, self.seed, path, groups, times, X)
        self.model_ = _regression(X, self.C_).fit(X, y)
        self.threshold_ = 0.0
        if self.C == "cv_auc":
            trials = [trial(split) for split in inner_splits(y, groups, times, self.seed, X)]
            self.threshold_ = choose_threshold(0.0, y, [self.model_.decision_function(X)], trials)
        return self

    def scores_along_c(self, X: Any, y: Any, held_out_X: Any, penalties: Any) -> PathScores:
        """As from one fit for each rising C."""
        positive, penalties = checked_path(y, penalties)
        X = np.asarray(X, float)
        model, lines = _regression(X, penalties[0]), []
        for C in penalties:
            model.C = C
            model.fit(X, positive)
            lines.append([*model.coef_[0], model.intercept_[0]])
        weights, offsets = np.array(lines)[:, :-1], np.array(lines)[:, -1:]
        return PathScores(weights @ X.T + offsets, weights @ np.asarray(held_out_X).T + offsets)

    def decision_function(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.model_.decision_function(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return self.model_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        return predicted_classes(self.decision_function(X), self.classes_, self.threshold_)

    def findings(self) -> Findings:
        return Findings({"chosen_C": self.C_})

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)


def _regression(X: np.ndarray, C: float) -> Any:
    """Newton's method, which converges in a few steps. A wide table's Hessian is not stored."""
    from sklearn.linear_model import LogisticRegression

    solver = "newton-cholesky" if X.shape[1] <= 500 else "newton-cg"
    return LogisticRegression(C=C, solver=solver, tol=1e-10, max_iter=1000, warm_start=True)


@declare(nonlinear=lambda options: options["trees"] >= 10)
def random_forest(trees: Annotated[int, Interval(ge=1, le=10_000)] = 100, seed: int = 42) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(trees, random_state=seed)


def _learns_interactions(options: Mapping[str, Any]) -> bool:
    """Stumps only add up their inputs, and a few tiny steps hardly leave the first tree."""
    return bool(options["depth"] > 1 and options["learning_rate"] * options["rounds"] >= 1)


@declare(nonlinear=_learns_interactions, tuned=("learning_rate", "depth", "rounds"))
def boosting(
    learning_rate: Annotated[float, Gt(0)] = 0.1,
    depth: Annotated[int, Interval(ge=1, le=1000)] = 3,
    rounds: Annotated[int, Interval(ge=1, le=10_000)] = 100,
    seed: int = 42,
) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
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
    stages = enumerate(model.staged_decision_function(np.vstack([X, held_out_X])), 1)
    kept = {count: scores for count, scores in stages if count in wanted}
    return PathScores(*np.hsplit(np.array([kept[count] for count in wanted]), [len(X)]))


@declare(revision=2)
class Column(Model):
    """One input as the score: the named one, or the one with the best training ROC-AUC.

    Its direction and its threshold come from the training rows.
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
