"""The article's VQC fit (200 rows, 60 COBYLA evaluations, 1,024 shots), against Qiskit's VQC."""

import time

import numpy as np
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.primitives import StatevectorSampler
from qiskit_machine_learning.algorithms import VQC
from qiskit_machine_learning.optimizers import COBYLA

from qksweep.backends.simulated import Shots
from qksweep.data.icu import icu
from qksweep.data.protocol import Design, Matched, Protocol
from qksweep.models.variational import VariationalClassifier

train = (
    Design(icu(), Protocol(impute_on="all"), 42, Matched(6, 200, 200, 500, True, 42)).splits().train
)


def seconds(model):
    start = time.perf_counter()
    model.fit(train.X, train.y)
    return time.perf_counter() - start


first, *later = (seconds(VariationalClassifier("zz", 1.0, backend=Shots(1024))) for _ in range(4))
peer = seconds(
    VQC(
        feature_map=zz_feature_map(6),
        ansatz=real_amplitudes(6, reps=2),
        optimizer=COBYLA(maxiter=60),
        sampler=StatevectorSampler(default_shots=1024, seed=np.random.default_rng(42)),
    )
)
print(f"qiskit-machine-learning: {peer:.1f} s")
print(f"qksweep: {np.median(later):.3f} s, {peer / np.median(later):.0f}x")
print(f"qksweep, first fit of a process: {first:.3f} s, {peer / first:.0f}x")
