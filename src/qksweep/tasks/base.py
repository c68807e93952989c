"""What the rest of qksweep may ask about a kind of target."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from qksweep.errors import InputError

GIVEAWAY = 0.995  # a column that agrees this well with the target is suspect


class Scored(NamedTuple):
    scores: np.ndarray  # one a row, or with several classes one for each row and class
    called: np.ndarray  # the class or the quantity that the model gives each row

    @classmethod
    def from_table(cls, predictions: Any) -> "Scored":
        """From rows of a run's stored predictions."""
        if "score" in predictions:
            scores = predictions["score"]
        else:
            scores = predictions.filter(like="score_")
        return cls(scores.to_numpy(float), predictions["predicted"].to_numpy())

    def of_rows(self, rows: Any) -> "Scored":
        return Scored(self.scores[rows], self.called[rows])


class Task(ABC):
    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]
    metric: ClassVar[str]  # what choices are made on, unless the user names another
    paper_metric: ClassVar[str]  # the same, under the bandwidth paper's protocol
    rules: ClassVar[Mapping[str, str]]  # for each way of choosing C, the metric that it goes by
    has_classes: ClassVar[bool] = True

    # Data

    @abstractmethod
    def checked(self, y: np.ndarray, names: Sequence) -> np.ndarray:
        """The labels as a data set keeps them. Refuses too few. `names` are the classes'."""

    @abstractmethod
    def strata(self, y: np.ndarray) -> np.ndarray:
        """Numbers from 0. Every part of a split must hold each, in about the same share."""

    @abstractmethod
    def as_classes(self, y: np.ndarray) -> np.ndarray:
        """Numbers from 0 that rows with a like target share."""

    @abstractmethod
    def contrasts(self, y: np.ndarray) -> np.ndarray:
        """Orthonormal columns that span what a centred input can share with the target."""

    @abstractmethod
    def is_given_away(self, codes: np.ndarray, ordered: bool, y: np.ndarray) -> bool:
        """Whether a column alone tells the target. `codes` number its distinct values."""

    # Models

    @abstractmethod
    def is_served_by(self, model: Any) -> bool: ...

    @abstractmethod
    def targets(self, y: np.ndarray) -> np.ndarray:
        """T of shape (rows, columns), with entries of about ±1. The ideal kernel is T Tᵀ."""

    @abstractmethod
    def scores_of(self, model: Any, X: np.ndarray) -> np.ndarray: ...

    def own_threshold(self, model: Any) -> float | None:
        """The score at which the model itself parts two classes. Other tasks have none."""
        return None

    @abstractmethod
    def called(self, scores: np.ndarray, threshold: float | None) -> Scored: ...

    # Scores

    @abstractmethod
    def under(
        self, weights: np.ndarray, units: np.ndarray, y: np.ndarray, scored: Scored, *names: str
    ) -> np.ndarray:
        """The metrics `names`, once for each row of `weights`.

        Row i counts `weights[:, units[i]]` times. Where that leaves them undefined, they are NaN.
        """

    def score(self, metric: str, y: np.ndarray, scored: Scored) -> float:
        return float(self._plain(y, scored, metric)[0])

    def measure(self, y: np.ndarray, scored: Scored) -> dict[str, float]:
        return dict(zip(self.metrics, self._plain(y, scored, *self.metrics).tolist(), strict=True))

    def bounds(
        self,
        y: np.ndarray,
        scored: Scored,
        seed: int,
        groups: np.ndarray | None,
        folds: np.ndarray | None = None,
    ) -> dict[str, float]:
        """95% bootstrap bounds. Rows of one group are not independent, so groups are drawn whole.

        With each row's number in `folds`, they are bounds of the mean over the folds.
        """
        from qksweep.stats.bootstrap import percentile_bounds

        units = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        parts = [slice(None)] if folds is None else [folds == fold for fold in np.unique(folds)]

        def each_part(weights: np.ndarray) -> list[np.ndarray]:
            return [
                self.under(weights, units[rows], y[rows], scored.of_rows(rows), *self.metrics)
                for rows in parts
            ]

        lows, highs = percentile_bounds(each_part, int(units.max()) + 1, seed)
        bounds = {f"{name}_ci_low": low for name, low in zip(self.metrics, lows, strict=True)}
        bounds |= {f"{name}_ci_high": high for name, high in zip(self.metrics, highs, strict=True)}
        return bounds

    @abstractmethod
    def constant_guess(self, metric: str, y: np.ndarray) -> Scored:
        """The best of the answers that are the same for every row."""

    # Words

    @abstractmethod
    def describe(self, y: np.ndarray) -> dict[str, float]:
        """What a record keeps of a split's labels."""

    @abstractmethod
    def test_rows(self, metrics: Mapping[str, float]) -> str:
        """A run's test rows, in a few words."""

    @abstractmethod
    def too_few(self, units: np.ndarray, y: np.ndarray) -> str:
        """Why a bootstrap of these test rows cannot be trusted. Empty if it can."""

    def _plain(self, y: np.ndarray, scored: Scored, *names: str) -> np.ndarray:
        once = np.ones((1, 1), np.int32)
        values: np.ndarray = self.under(once, np.zeros(len(y), np.int64), y, scored, *names)[0]
        return values


def checked_scores(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    scores = np.array(values, float)
    if scores.shape != shape or not np.isfinite(scores).all():
        raise InputError(f"The model did not give {what}. Check its code.")
    return scores


def kind_of(model: Any) -> str:
    """Its estimator type, by its scikit-learn tags. A user's model may have only its methods."""
    if hasattr(model, "__sklearn_tags__"):
        declared: str | None = model.__sklearn_tags__().estimator_type
        if declared:
            return declared
    if hasattr(model, "decision_function") or hasattr(model, "predict_proba"):
        return "classifier"
    return "regressor"
