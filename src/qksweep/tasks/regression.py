"""A target that is a quantity."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from qksweep.errors import InputError
from qksweep.tasks.base import GIVEAWAY, Scored, Task, checked_scores, kind_of

MIN_ROWS = 30  # in a data set, and among the test rows of a verdict
LARGEST = 1e30  # far below where squares, or a model in single precision, overflow


class Regression(Task):
    name = "regression"
    metrics = ("r2", "rmse", "mae")
    metric = paper_metric = "r2"
    rules: ClassVar = dict.fromkeys(("auto", "cv", "train"), metric)
    has_classes = False

    def checked(self, y: np.ndarray, names: Sequence) -> np.ndarray:
        y = y.astype(float)
        wild = np.isnan(y) | (np.abs(y) >= LARGEST)
        if wild.any():
            raise InputError(
                f"The target is missing, infinite or over {LARGEST:g} in data row "
                f"{wild.argmax() + 1}. Give it a number, or remove the row."
            )
        if len(y) < MIN_ROWS:
            raise InputError(f"Too few rows: regression needs {MIN_ROWS}, and there are {len(y)}.")
        if not np.ptp(y):
            raise InputError("The target is the same in every row. Give one that varies.")
        return y

    def strata(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y), np.int8)

    def as_classes(self, y: np.ndarray) -> np.ndarray:
        return (y > np.median(y)).astype(np.int8)

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        return self.targets(y) / np.sqrt(len(y))

    def is_given_away(self, codes: np.ndarray, ordered: bool, y: np.ndarray) -> bool:
        """By its rank correlation with the target, once categories are put in their best order."""
        from scipy.stats import rankdata

        ranks, sizes = rankdata(y), np.bincount(codes)
        midranks, mean_target_ranks = sizes.cumsum() - sizes / 2, np.bincount(codes, ranks) / sizes
        places = midranks if ordered else mean_target_ranks
        if not (np.ptp(places) and np.ptp(ranks)):
            return False
        return bool(abs(np.corrcoef(places[codes], ranks)[0, 1]) >= GIVEAWAY)

    def is_served_by(self, model: Any) -> bool:
        return kind_of(model) == "regressor"

    def targets(self, y: np.ndarray) -> np.ndarray:
        return ((y - y.mean()) / (y.std() or 1))[:, None]

    def scores_of(self, model: Any, X: np.ndarray) -> np.ndarray:
        return checked_scores(np.ravel(model.predict(X)), (len(X),), "one finite number a row")

    def called(self, scores: np.ndarray, threshold: float | None) -> Scored:
        return Scored(scores, scores)

    def under(
        self, weights: np.ndarray, units: np.ndarray, y: np.ndarray, scored: Scored, *names: str
    ) -> np.ndarray:
        """Where the target does not vary, R² is 0, or 1 if every answer is right."""
        errors, centred = scored.called - y, y - y.mean()
        terms = np.array([np.ones(len(y)), errors**2, np.abs(errors), centred, centred**2])
        rows, *sums = terms @ weights[:, units].T
        squared, absolute, mean, square = sums / np.where(rows, rows, np.nan)
        variance = square - mean**2
        constant = variance <= 1e-12 * square
        r2 = np.where(constant, squared == 0, 1 - squared / np.where(constant, 1, variance))
        values = {"r2": r2, "rmse": np.sqrt(squared), "mae": absolute}
        return np.column_stack([values[name] for name in names])

    def constant_guess(self, metric: str, y: np.ndarray) -> Scored:
        best = np.median(y) if metric == "mae" else y.mean()
        return self.called(np.full(len(y), best), None)

    def describe(self, y: np.ndarray) -> dict[str, float]:
        return {"size": len(y), "target_std": float(y.std())}

    def test_rows(self, metrics: Mapping[str, float]) -> str:
        size, spread = metrics["test_size"], metrics["test_target_std"]
        return f"{size:,.0f} test rows, whose target has a standard deviation of {spread:.4g}"

    def too_few(self, units: np.ndarray, y: np.ndarray) -> str:
        rows = len(np.unique(units))
        if rows >= MIN_ROWS:
            return ""
        return f"There are only {rows} test rows, of {MIN_ROWS} needed."
