"""Check a card's kernels against the CPU's, and time them beside a batched PyTorch simulation.

    pip install -e ".[dev,gpu]" torch
    python benchmarks/gpu.py
    NUMBA_ENABLE_CUDASIM=1 python benchmarks/gpu.py   # no card: tiny sizes, and meaningless times

Times are for a Gram matrix in double precision, from the rows to the result on the host. They leave
out compiling. It exits with 1 if any result is wrong. The targets are for an H100.
"""

import os
import sys
import time
from functools import partial, reduce
from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from gram import best_time

from qksweep import InputError, feature_map, fidelity_kernel
from qksweep.backends.noisy.backend import Noisy
from qksweep.simulate import CompiledCircuit, Statevectors

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import random_circuit

TOLERANCE, SPEED_UP, LARGE_SECONDS = 1e-10, 4, 1.5
if os.environ.get("NUMBA_ENABLE_CUDASIM") == "1":
    DEVICE, ROWS, STEPS, GATES, SECONDS = "cpu", 4, 1, 4, 1e-9
    RANDOM, NOISY, COMPARED, LARGE, LARGEST = (1, 3), (1,), (3,), 4, 5
    sys.setswitchinterval(1e-5)  # the simulator polls its threads
else:
    DEVICE, ROWS, STEPS, GATES, SECONDS = "cuda", 1000, 40, 80, 2.0
    RANDOM, NOISY, COMPARED, LARGE, LARGEST = range(1, 21), (2, 4, 7), (16, 18), 22, 26

wrong = []


def check(what, ours, expected):
    error = np.abs(ours - expected).max()
    print(f"{what}: differs by {error:.1e}", flush=True)
    if not error <= TOLERANCE:
        wrong.append(what)


def exact_results(circuit, X, accelerator, memory=None):
    states = Statevectors(circuit, X, memory=memory, accelerator=accelerator)
    return np.concatenate([states.gram(), states.against(X[:3] / 2), states.bloch_vectors()], None)


def noisy_results(circuit, X, accelerator):
    backend = Noisy(accelerator=accelerator)
    chances = backend.kernel(circuit, X).against(X / 2, None)
    return np.concatenate([chances, backend.bloch_vectors(circuit, X)], None)


def check_agreement():
    rng = np.random.default_rng(0)
    X = 0.2 * rng.normal(size=(min(ROWS, 50), 3))
    for qubits in RANDOM:
        circuit = CompiledCircuit(random_circuit(rng, qubits, 3, GATES))
        expected = exact_results(circuit, X, "cpu")
        check(f"Random circuit on {qubits} qubits", exact_results(circuit, X, "gpu"), expected)
    check("The last one under memory=0.75", exact_results(circuit, X, "gpu", 0.75), expected)
    for qubits in NOISY:
        circuit = CompiledCircuit(random_circuit(rng, qubits, 3, GATES // 4, neighbours=True))
        results = (noisy_results(circuit, X, on) for on in ("gpu", "cpu"))
        check(f"Noisy random circuit on {qubits} qubits", *results)


def torch_iqp(circuit, X):
    """Both repetitions share one diagonal, which is a single matrix product."""
    qubits = circuit.num_qubits
    i, j = map(list, zip(*combinations(range(qubits), 2), strict=True))
    bits = (
        torch.arange(2**qubits, device=DEVICE) >> torch.arange(qubits, device=DEVICE)[:, None] & 1
    )
    parities = torch.cat([bits, bits[i] ^ bits[j]]).double()

    def states():
        x = torch.as_tensor(X, device=DEVICE)
        diagonal = torch.exp(2j * (torch.cat([x, x[:, i] * x[:, j]], 1) @ parities))
        state = diagonal / 2**qubits
        for qubit in range(qubits):
            zero, one = state.view(len(X), -1, 2, 2**qubit).unbind(2)
            zero += one
            torch.sub(zero, one, alpha=2, out=one)
        return state.mul_(diagonal)

    return states


def torch_heisenberg(circuit, X):
    """RXX, RYY and RZZ at one angle are one gate, which moves only |01> and |10>."""
    qubits = circuit.num_qubits
    starts = [gate.operation.to_matrix()[:, 0] for gate in circuit.data[:qubits]]
    start = torch.as_tensor(reduce(np.kron, reversed(starts)), device=DEVICE)

    def states():
        angles = 2 * torch.as_tensor(X, device=DEVICE) / STEPS
        shares = -1j * torch.sin(angles) * torch.exp(1j * angles)
        state = start.repeat(len(X), 1)
        for qubit in [*range(qubits - 1)] * STEPS:
            _, a, b, _ = state.view(len(X), -1, 4, 2**qubit).unbind(2)
            moved = (b - a).mul_(shares[:, qubit, None, None])
            a += moved
            b -= moved
        return state

    return states


def torch_gram(states):
    state = states()
    return (state @ state.mH).abs().square().cpu().numpy()


def problem(name, qubits):
    features, options = (qubits - 1, {"steps": STEPS}) if name == "heisenberg" else (qubits, {})
    X = 0.1 * np.random.default_rng(0).normal(size=(ROWS, features))
    return CompiledCircuit(feature_map(name, features, **options)), X


def time_card(circuit, X):
    fidelity_kernel(circuit, X[:1], accelerator="gpu")  # schedules and uploads the passes
    return best_time(lambda: fidelity_kernel(circuit, X, accelerator="gpu"), SECONDS)


def compare(name, qubits, peer):
    circuit, X = problem(name, qubits)
    ours, K = time_card(circuit, X)
    gram = partial(torch_gram, peer(circuit.circuit, X))
    gram()
    theirs, expected = best_time(gram, SECONDS)
    torch.cuda.empty_cache()
    check(f"{name} on {qubits} qubits, against PyTorch", K, expected)
    ratio = f"{theirs / ours:.1f}x (target {SPEED_UP}x)"
    print(f"  {ours:.3g} s, and PyTorch {theirs:.3g} s: {ratio}", flush=True)


def time_large(qubits, target):
    circuit, X = problem("iqp", qubits)
    try:
        seconds, K = time_card(circuit, X)
    except InputError as refusal:
        print(refusal)
        return
    some = np.linspace(0, ROWS - 1, 4).astype(int)
    expected = fidelity_kernel(circuit, X[some], accelerator="cpu")
    check(f"iqp on {qubits} qubits, four rows against the CPU", K[np.ix_(some, some)], expected)
    print(f"  {seconds:.3g} s (target: {target})", flush=True)


if __name__ == "__main__":
    start = time.perf_counter()
    first = Statevectors(*problem("iqp", 2), accelerator="gpu")
    first.gram()
    print(f"{first.machine.card}, {ROWS} rows. Starting took {time.perf_counter() - start:.1f} s.")
    check_agreement()
    for qubits in COMPARED:
        compare("iqp", qubits, torch_iqp)
        compare("heisenberg", qubits, torch_heisenberg)
    time_large(LARGE, f"{LARGE_SECONDS} s")
    time_large(LARGEST, "it runs")
    sys.exit(f"Wrong: {'; '.join(wrong)}" if wrong else 0)
