"""A refitted run as a scikit-learn pipeline, from raw rows to answers."""

import warnings
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from qksweep.data.cells import word
from qksweep.data.dataset import Dataset
from qksweep.data.new_rows import Cells, NewRows
from qksweep.data.protocol import Design
from qksweep.engine.refit import Refit
from qksweep.errors import InputError, unknown
from qksweep.resources import one_thread_pool
from qksweep.tasks import Scored

BATCH = 4096  # rows at a time, so that a kernel against very many stays small


def pipeline_of(refit: Refit) -> Pipeline:
    data = refit.run.data
    answerer = Classifier if data.kind.has_classes else Regressor
    model = answerer(refit.model, refit.threshold, data)
    return Pipeline([("prepare", Preparation(refit.run.design)), ("model", model)])


class _Fitted(BaseEstimator):
    @classmethod
    def _get_param_names(cls) -> list[str]:
        return []

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> "_Fitted":
        return self

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        raise InputError("A loaded run is fitted already. To fit on other rows, sweep on them.")


class Preparation(TransformerMixin, _Fitted):
    """Raw rows to the model's inputs, by what the run learned from its training rows."""

    def __init__(self, design: Design) -> None:
        self.inputs = design.inputs()
        self.reader = NewRows(design.data, self.inputs.needed)

    def transform(self, X: Any) -> np.ndarray:
        matrix, notes = self.matrix(self.reader.from_memory(X))
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return matrix

    def matrix(self, new: Cells) -> tuple[np.ndarray, list[str]]:
        if not len(new.frame):
            raise InputError("There are no rows to predict. Give at least one.")
        columns, notes = self.reader.columns(new)
        notes += [
            f"{name} is far outside the training rows' range in {count} of {len(new.frame)} rows, "
            "and was clipped. Check its units and its decimal mark."
            for name, count in self.inputs.wild_cells(columns).items()
        ]
        return self.inputs(np.arange(len(new.frame)), columns), notes

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.inputs.names, object)


class _Answerer(_Fitted):
    """`estimator` is the run's own model. Its classes are numbers from 0."""

    def __init__(self, estimator: Any, threshold: float | None, data: Dataset) -> None:
        self.estimator, self.threshold, self.task = estimator, threshold, data.kind
        if data.classes:
            kinds = {type(name) for name in data.classes}
            self.classes_ = np.array(data.classes, object if len(kinds) > 1 else None)

    def scored(self, X: np.ndarray) -> Scored:
        batches = np.array_split(np.array(X, float), -(-len(X) // BATCH))
        with one_thread_pool():
            scores = [self.task.scores_of(self.estimator, batch) for batch in batches]
        return self.task.called(np.concatenate(scores), self.threshold)


class Classifier(ClassifierMixin, _Answerer):
    def predict(self, X: np.ndarray) -> np.ndarray:
        names: np.ndarray = self.classes_[self.scored(X).called]
        return names

    def score(self, X: np.ndarray, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. With one class against the rest, any other label is the negative class."""
        numbers = {spell(name): i for spell in (word, str) for i, name in enumerate(self.classes_)}
        other = 0 if self.classes_[0] == f"not {self.classes_[1]}" else -1
        truth = np.array([numbers.get(str(each), numbers.get(word(each), other)) for each in y])
        if (truth < 0).any():
            raise unknown("class", list(y)[truth.argmin()], self.classes_)
        return float(np.average(truth == self.scored(X).called, weights=sample_weight))

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """With two classes, above 0 where the second is called. With more, a score for each."""
        return self.scored(X).scores - (self.threshold or 0)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        probabilities: np.ndarray = self.estimator.predict_proba(np.array(X, float))
        return probabilities


class Regressor(RegressorMixin, _Answerer):
    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.scored(X).called
