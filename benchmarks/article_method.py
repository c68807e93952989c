"""The headline sweep by the ICU article's method, with no tracking.

One Statevector for each row, and one scikit-learn bootstrap loop for the test ROC-AUC. It starts
from prepared matrices, and so does less than qksweep does.
"""

import sys

import numpy as np
from qiskit.quantum_info import Statevector
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from qksweep import feature_map

data = np.load(sys.argv[1])
for name in ("zz", "pauli", "custom"):
    circuit = feature_map(name, 6)
    for scale in (0.05, 0.1, 0.2, 0.5, 1):
        states = {
            split: np.array(
                [Statevector(circuit.assign_parameters(scale * x)).data for x in data[split]]
            )
            for split in ("train", "val", "test")
        }
        K = {split: np.abs(S.conj() @ states["train"].T) ** 2 for split, S in states.items()}
        svc = SVC(kernel="precomputed").fit(K["train"], data["train_y"])
        y, scores = data["test_y"], svc.decision_function(K["test"])
        rng = np.random.default_rng(42)
        draws = (rng.integers(0, len(y), len(y)) for _ in range(1000))
        interval = np.percentile([roc_auc_score(y[i], scores[i]) for i in draws], [2.5, 97.5])
        print(name, scale, roc_auc_score(data["val_y"], svc.decision_function(K["val"])), interval)
