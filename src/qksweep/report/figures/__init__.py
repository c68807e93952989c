"""The report's figures. Each function draws one, or returns None if it has nothing to show."""

from qksweep.report.figures.answers import confusion, predicted_against_true, roc_and_pr
from qksweep.report.figures.curves import against_features, against_scale, overfitting, scaling
from qksweep.report.figures.hardware import feasibility
from qksweep.report.figures.models import forest, kernels, losses, seed_spread
from qksweep.report.figures.suite import critical_difference, quantum_against_classical

ACROSS = (critical_difference, quantum_against_classical)
ALL = (
    *(feasibility, forest, against_scale, against_features, scaling, overfitting),
    *(seed_spread, roc_and_pr, confusion, predicted_against_true, kernels, losses),
)
