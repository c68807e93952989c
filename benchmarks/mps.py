"""A 1,000-row Heisenberg Gram matrix on 101 qubits, against quimb's CircuitMPS.

quimb is timed on a sample, at the loosest cutoff whose entries are within 1e-6, and is credited
with perfect use of every core.
"""

import os
import time
from itertools import combinations

import peers
from common import paper_rows
from threadpoolctl import threadpool_limits

from qksweep import feature_map
from qksweep.simulate import CompiledCircuit
from qksweep.simulate.mps import MatrixProducts

ROWS, SAMPLE = 1000, 6


def quimb_state(x, cutoff):
    from quimb.tensor import CircuitMPS

    qubits, gates, angles_of = peers.layout("heisenberg", len(x))
    circuit, bonds = CircuitMPS(qubits, cutoff=cutoff), [peers.bond(a) for a in angles_of(x)]
    for kind, on, column in gates:
        if kind == "u":
            circuit.apply_gate("U3", *column, 0, *on)
        else:
            circuit.apply_gate_raw(bonds[column], on)
    return circuit.psi


def quimb_overlap(a, b):
    return abs(a.H @ b) ** 2


for features in (25, 50, 200, 100):
    X = 0.05 * paper_rows(features, ROWS).splits().train.X
    start = time.perf_counter()
    circuit = CompiledCircuit(feature_map("heisenberg", features))
    MatrixProducts(circuit, X[:8]).gram()
    ready = time.perf_counter()
    K = (states := MatrixProducts(circuit, X)).gram()
    ours = time.perf_counter() - ready
    print(
        f"{features} features: {ours:.2f} s (compile {ready - start:.2f} s), bond "
        f"{states.largest_bond}, error bound {2 * states.state_error:.1e}"
    )

pairs = list(combinations(range(SAMPLE), 2))
with threadpool_limits(1):
    quimb_overlap(*[quimb_state(X[0], 1e-10)] * 2)  # compiles quimb's loops
    for cutoff in (1e-10, 1e-12, 1e-14, 1e-16, 1e-18, 1e-20):
        start = time.perf_counter()
        sample = [quimb_state(x, cutoff) for x in X[:SAMPLE]]
        middle = time.perf_counter()
        error = max(abs(quimb_overlap(sample[i], sample[j]) - K[i, j]) for i, j in pairs)
        state, overlap = (middle - start) / SAMPLE, (time.perf_counter() - middle) / len(pairs)
        total = (ROWS * state + ROWS * (ROWS - 1) / 2 * overlap) / os.cpu_count()
        print(
            f"quimb, cutoff {cutoff:g}: differs by {error:.1e}; {state:.2f} s a state, "
            f"{1000 * overlap:.1f} ms an overlap, so {total:,.0f} s: {total / ours:,.0f}x "
            f"({ROWS * state / os.cpu_count() / ours:.0f}x if its overlaps were free)"
        )
        if error <= 1e-6:
            break
    else:
        raise SystemExit("quimb never agreed to 1e-6")
