"""The benchmark's classical SVM. Unlike qksweep's `rbf_svm`, it takes γ as it is."""

from sklearn.svm import SVC

import qksweep


@qksweep.declare(nonlinear=True, tuned=["gamma"])
def rbf(C: float, gamma: float = 1.0) -> SVC:
    return SVC(C=C, gamma=gamma)
