"""Targets that are classes, numbered from 0."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from qksweep.errors import InputError
from qksweep.stats import CLASS_METRICS
from qksweep.tasks.base import GIVEAWAY, Scored, Task, checked_scores, kind_of

MIN_ROWS_PER_CLASS = 10
MIN_TEST_ROWS = 15  # of each class; with fewer, the bootstrap cannot be trusted
MAX_CLASSES = 100


class Classes(Task):
    metrics = CLASS_METRICS
    paper_metric = "balanced_accuracy"

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def as_classes(self, y: np.ndarray) -> np.ndarray:
        return y

    def is_given_away(self, codes: np.ndarray, ordered: bool, y: np.ndarray) -> bool:
        """Whether it parts every two classes, by its order or by its values in any order."""
        counts = [np.bincount(codes[y == label], minlength=codes.max() + 1) for label in set(y)]

        def parts(first: np.ndarray, second: np.ndarray) -> bool:
            if not ordered:
                order = np.argsort(second / np.maximum(first + second, 1))
                first, second = first[order], second[order]
            auc = second @ (first.cumsum() - first / 2) / (first.sum() * second.sum())
            return bool(max(auc, 1 - auc) >= GIVEAWAY)

        return len(counts) > 1 and all(parts(*pair) for pair in combinations(counts, 2))

    def is_served_by(self, model: Any) -> bool:
        return kind_of(model) == "classifier"

    def too_few(self, units: np.ndarray, y: np.ndarray) -> str:
        rows = min(len(np.unique(units[y == label])) for label in np.unique(y))
        if rows >= MIN_TEST_ROWS:
            return ""
        return f"One class has only {rows} test rows, of {MIN_TEST_ROWS} needed."


class Binary(Classes):
    """Class 1 is the one to detect. A model gives each row one score, and a threshold calls it."""

    name = "binary"
    metric = "roc_auc"
    rules: ClassVar = {"auto": metric, "cv": "accuracy", "cv_auc": "roc_auc", "train": "accuracy"}

    def checked(self, y: np.ndarray, names: Sequence) -> np.ndarray:
        if not np.isin(y, (0, 1)).all():
            raise InputError(
                f"The labels of two classes must be 0 or 1, but they have "
                f"{len(set(y.tolist()))} distinct values, not all of them such. Recode them."
            )
        y = y.astype(np.int8)
        rarer = np.bincount(y, minlength=2).min()
        if rarer < MIN_ROWS_PER_CLASS:
            raise InputError(
                f"Too few rows: the smaller class has {rarer} of {len(y)}. Training, validation "
                f"and test need at least {MIN_ROWS_PER_CLASS} of each class between them."
            )
        return y

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        centred = y - y.mean()
        return (centred / np.linalg.norm(centred))[:, None]

    def targets(self, y: np.ndarray) -> np.ndarray:
        return np.where(y > 0, 1.0, -1.0)[:, None]

    def scores_of(self, model: Any, X: np.ndarray) -> np.ndarray:
        """Decision values if the model has them, and else the probability of class 1."""
        if hasattr(model, "decision_function"):
            scores = model.decision_function(X)
        else:
            scores = model.predict_proba(X)[:, 1]
        return checked_scores(scores, (len(X),), "one finite score for each row")

    def own_threshold(self, model: Any) -> float:
        return 0.0 if hasattr(model, "decision_function") else 0.5

    def called(self, scores: np.ndarray, threshold: float | None) -> Scored:
        from qksweep.stats.ties import with_ties

        return Scored(with_ties(scores), (scores > (threshold or 0)).astype(np.int8))

    def under(
        self, weights: np.ndarray, units: np.ndarray, y: np.ndarray, scored: Scored, *names: str
    ) -> np.ndarray:
        from qksweep.stats.metrics import metrics_under

        columns = [self.metrics.index(name) for name in names]
        return metrics_under(weights, units, y, *scored)[:, columns]

    def constant_guess(self, metric: str, y: np.ndarray) -> Scored:
        guesses = [Scored(np.zeros(len(y)), np.full(len(y), label)) for label in (0, 1)]
        return max(guesses, key=lambda guess: self.score(metric, y, guess))

    def describe(self, y: np.ndarray) -> dict[str, float]:
        return {"size": len(y), "positive_rate": float(y.mean())}

    def test_rows(self, metrics: Mapping[str, float]) -> str:
        size, rate = metrics["test_size"], metrics["test_positive_rate"]
        return f"{size:,.0f} test rows, {rate:.1%} positive"


class Multiclass(Classes):
    """A model scores each class, and the highest is called. Every class weighs the same in a
    metric, except in accuracy."""

    name = "multiclass"
    metric = "balanced_accuracy"  # ROC-AUC is near 1 here even where many calls are wrong
    rules: ClassVar = Binary.rules | {"auto": metric}

    def checked(self, y: np.ndarray, names: Sequence) -> np.ndarray:
        if not 2 < len(names) <= MAX_CLASSES:
            remedy = "binary" if len(names) < 3 else "regression, or merge classes"
            raise InputError(
                f"A multiclass target has 3 to {MAX_CLASSES} classes, and this has {len(names)}. "
                f"Use the task {remedy}."
            )
        counts = np.bincount(y, minlength=len(names))
        rare = [
            f"{name!r} has {count}"
            for name, count in zip(names, counts, strict=True)
            if count < MIN_ROWS_PER_CLASS
        ]
        if len(rare) > 5:
            rare[5:] = ["and so on"]
        if rare:
            raise InputError(
                f"Too few rows: each of the {len(names)} classes needs {MIN_ROWS_PER_CLASS}, and "
                f"{', '.join(rare)}. Merge or remove such classes, or set data.positive to the "
                "one class to detect."
            )
        return y.astype(np.int8)

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        member = y[:, None] == np.unique(y)
        return member / np.sqrt(member.sum(axis=0))

    def targets(self, y: np.ndarray) -> np.ndarray:
        return np.where(y[:, None] == np.unique(y), 1.0, -1.0)

    def scores_of(self, model: Any, X: np.ndarray) -> np.ndarray:
        """Probabilities if the model has them, since logits do not compare across rows."""
        if hasattr(model, "predict_proba"):
            scores = model.predict_proba(X)
        elif "ovo" in _values_of(model, "decision_function_shape"):
            raise InputError(
                "The model scores pairs of classes. Use decision_function_shape='ovr'."
            )
        else:
            scores = model.decision_function(X)
        classes = len(getattr(model, "classes_", np.transpose(scores)))
        return checked_scores(scores, (len(X), classes), "one finite score for each row and class")

    def called(self, scores: np.ndarray, threshold: float | None) -> Scored:
        from qksweep.stats.ties import with_ties

        return Scored(
            np.column_stack([with_ties(each) for each in scores.T]), scores.argmax(axis=1)
        )

    def under(
        self, weights: np.ndarray, units: np.ndarray, y: np.ndarray, scored: Scored, *names: str
    ) -> np.ndarray:
        from qksweep.stats.metrics import macro_metrics_under

        if scored.scores.shape[1] <= y.max():
            raise InputError("The model did not score every class. Check its code.")
        return macro_metrics_under(weights, units, y, *scored, names)

    def constant_guess(self, metric: str, y: np.ndarray) -> Scored:
        commonest = np.bincount(y).argmax()
        return Scored(np.zeros((len(y), y.max() + 1)), np.full(len(y), commonest))

    def describe(self, y: np.ndarray) -> dict[str, float]:
        return {"size": len(y), "classes": len(np.unique(y))}

    def test_rows(self, metrics: Mapping[str, float]) -> str:
        return f"{metrics['test_size']:,.0f} test rows of {metrics['test_classes']:.0f} classes"


def _values_of(model: Any, parameter: str) -> list:
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    return [value for name, value in parameters.items() if name.endswith(parameter)]
