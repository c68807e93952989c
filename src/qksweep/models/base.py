"""What a run may ask of qksweep's own models, besides `fit` and their scores."""

import numpy as np
from sklearn.base import BaseEstimator

from qksweep.findings import Findings
from qksweep.tasks import Task


class Model(BaseEstimator):
    """Any other estimator is treated as if it had these defaults."""

    def for_task(self, task: Task, epsilon: float | None = None) -> "Model":
        """The form of this model that serves `task`. `epsilon` is for a kernel's regression."""
        return self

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
