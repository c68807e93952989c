"""The report's figures. Each function draws one, or returns None if it has nothing to show."""

from qksweep.report.figures.answers import confusion, predicted_against_true, roc_and_pr
from qksweep.report.figures.bandwidth import overfitting, scaling
from qksweep.report.figures.hardware import feasibility
from qksweep.report.figures.models import forest, kernels, losses, seed_spread

OF_ONE_DATA_SET = (
    *(forest, seed_spread, feasibility, scaling, overfitting),
    *(roc_and_pr, confusion, predicted_against_true, kernels, losses),
)
