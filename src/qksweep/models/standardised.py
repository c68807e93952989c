"""scikit-learn's regressors, fitted on a standardised target.

Its trees take a variance under 1e-16 for none, and its networks start near 0, so either would fail
on a target in very small units, or far from zero.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor


class Standardised:
    """Goes before a regressor among a class's bases."""

    def fit(self, X: Any, y: Any) -> Any:
        self.centre_, self.spread_ = np.mean(y), np.std(y) or 1.0
        return super().fit(X, (y - self.centre_) / self.spread_)  # type: ignore[misc]

    def predict(self, X: Any) -> np.ndarray:
        return self._in_own_units(super().predict(X))  # type: ignore[misc]

    def _in_own_units(self, standardised: np.ndarray) -> np.ndarray:
        restored: np.ndarray = self.centre_ + self.spread_ * standardised
        return restored


class ForestRegressor(Standardised, RandomForestRegressor): ...


class BoostingRegressor(Standardised, HistGradientBoostingRegressor):
    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return map(self._in_own_units, super().staged_predict(X))
