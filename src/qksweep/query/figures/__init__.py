"""The report's figures. Each function draws one, or returns None if it has nothing to show."""

from qksweep.query.figures.curves import against_features, against_scale, overfitting, scaling
from qksweep.query.figures.models import confusion, forest, kernels, losses, roc_and_pr, seed_spread

ALL = (
    *(forest, against_scale, against_features, scaling, overfitting),
    *(seed_spread, roc_and_pr, confusion, kernels, losses),
)
