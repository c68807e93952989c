"""What a run may ask of qksweep's own models, besides `fit` and their scores."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from qksweep.findings import Findings


class Model(ClassifierMixin, BaseEstimator):
    """Any other classifier is treated as if it had these defaults."""

    def check(self, train: np.ndarray, unseen: int) -> None:
        """Refuse, before any work, to be fitted on `train` and to score `unseen` more rows."""

    def training_scores(self) -> np.ndarray | None:
        """The scores of the training rows, if fitting has left them."""
        return None

    def kernel_summary(self) -> Findings:
        """The little that a search keeps of each candidate's kernel."""
        return Findings()

    def findings(self) -> Findings:
        return Findings()


def extras_of(model: object) -> Model:
    return model if isinstance(model, Model) else Model()
