"""The Gram matrix of 1,000 rows in double precision, against qulacs, Aer and PennyLane.

    python benchmarks/gram.py zz:6 zz:12 zz:16 heisenberg:13

Each contestant runs in its own process, so that no thread pools mix. Every peer is first timed on
40 rows; those within 10% of the fastest then run the whole job, and must match qksweep's result.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import peers

ROWS, SAMPLE = 1000, 40
PEERS = {
    "qulacs, threads": peers.qulacs,
    "qulacs, processes": partial(peers.qulacs, processes=True),
    "qulacs, processes, fused to 3": partial(peers.qulacs, processes=True, block=3),
    "Aer": peers.aer,
    "PennyLane + JAX": peers.pennylane,
}


def best_time(work, seconds=3.0):
    """The fastest of as many calls as fit in `seconds`, and the result."""
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_qksweep(name, X):
    from qksweep import feature_map, fidelity_kernel
    from qksweep.simulate import CompiledCircuit

    circuit = feature_map(name, X.shape[1])
    start = time.perf_counter()
    compiled = CompiledCircuit(circuit)
    fidelity_kernel(compiled, X[:8])
    return time.perf_counter() - start, *best_time(lambda: fidelity_kernel(compiled, X), 6)


def time_peer(peer, name, X, whole):
    start = time.perf_counter()
    states = PEERS[peer](name, X.shape[1])
    states(X[:2])
    compile_time = time.perf_counter() - start
    if not whole:
        return compile_time, best_time(lambda: states(X), 1)[0] * ROWS / len(X), None
    products = [peers.hermitian_product] + [peers.general_product] * (X.shape[1] <= 8)
    timed = [best_time(lambda product=product: product(states(X))) for product in products]
    return compile_time, *min(timed, key=lambda pair: pair[0])


def alone(function, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def main(cases):
    for case in cases:
        name, features = case.split(":")
        X = 0.1 * np.random.default_rng(0).normal(size=(ROWS, int(features)))
        compile_time, ours, K = alone(time_qksweep, name, X)
        print(f"{case}: qksweep {ours:.4f} s (compile and load {compile_time:.2f} s)", flush=True)
        sample = X if int(features) <= 8 else X[:SAMPLE]
        entered = [peer for peer in PEERS if "fused" not in peer or name == "heisenberg"]
        trials = {peer: alone(time_peer, peer, name, sample, False) for peer in entered}
        for peer, (compile_time, seconds, _) in trials.items():
            note = "states only, from the sample"
            if seconds < 1.1 * min(trial[1] for trial in trials.values()):
                _, seconds, theirs = alone(time_peer, peer, name, X, True)
                np.testing.assert_allclose(theirs, K, atol=1e-10)
                note = f"whole job: {seconds / ours:.1f}x"
            print(f"  {peer}: {seconds:.4f} s, {note} (compile {compile_time:.2f} s)", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["zz:6", "zz:12", "zz:16", "heisenberg:13", "iqp:12", "iqp:16", "iqp:18"])
