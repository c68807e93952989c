"""iqp on 22 qubits with the paper's rows, under an 8 GiB budget, and how fast its products run."""

import resource
import time

import numpy as np
from common import paper_rows

from qksweep import feature_map
from qksweep.simulate import CompiledCircuit, Statevectors, overlaps

QUBITS, BUDGET = 22, 8


def blas_peak():
    A, best = np.random.default_rng(0).random((4000, 4000)), np.inf
    for _ in range(4):
        start = time.perf_counter()
        A @ A
        best = min(best, time.perf_counter() - start)
    return 2 * 4000**3 / best / 1e9


in_products, write_fidelities = [], overlaps.write_fidelities


def clocked(*args):
    start = time.perf_counter()
    write_fidelities(*args)
    in_products.append(time.perf_counter() - start)


overlaps.write_fidelities = clocked
peak, splits = blas_peak(), paper_rows(QUBITS).splits()
start = time.perf_counter()
circuit = CompiledCircuit(feature_map("iqp", QUBITS))
states = Statevectors(circuit, 0.1 * splits.train.X, memory=BUDGET)
states.gram(), states.against(0.1 * splits.test.X)
seconds = time.perf_counter() - start
rate = 6 * 2**QUBITS * (800 * 800 / 2 + 200 * 800) / sum(in_products) / 1e9
memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
print(
    f"{seconds:.0f} s, of which {sum(in_products):.0f} s in products; peak memory {memory:.2f} GiB"
)
print(
    f"Products: {rate:.0f} GFLOP/s done, {rate / peak:.0%} of the BLAS peak of {peak:.0f} GFLOP/s"
)
