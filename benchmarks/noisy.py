"""backend=noisy beside Aer's density-matrix method, and beside ibm_fake. All on one thread."""

import os
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ.update(RAYON_NUM_THREADS="1")
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
from aer_reference import Aer

from qksweep import feature_map, fidelity_kernel
from qksweep.backends.base import Sweep
from qksweep.backends.ibm.backend import ibm
from qksweep.backends.ibm.services import Local
from qksweep.backends.noisy.backend import Noisy
from qksweep.config.call import Call
from qksweep.engine.outcome import Listener
from qksweep.engine.run import Run
from qksweep.simulate import CompiledCircuit

DEVICE, SHOTS = "fake_guadalupe", 100_000
MAPS = ("zz", "pauli", "iqp", "custom", "product", "heisenberg")


def icu_rows(features):
    """The scaled training rows of the default run, and its validation and test rows."""
    (spec,) = Call(data="icu", features=features).specs(Listener())
    splits = Run(spec, Sweep()).design.splits()
    return spec.settings.scale * splits.train.X, spec.settings.scale * splits.unseen


def linear_zz(qubits):
    return CompiledCircuit(feature_map("zz", qubits, entanglement="linear"))


def cpu_seconds(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def joined(left, right):
    return [np.concatenate(pair) for pair in product(left, right)]


def speed(aer, qubits, pairs, share=1):
    """With a `share` under 1, so many of the rows are simulated, and the rest is extrapolated."""
    train, unseen = icu_rows(qubits)
    entries = len(train) * (len(train) - 1) // 2 + len(train) * len(unseen)
    train, unseen = train[: int(share * len(train))], unseen[: int(share * len(unseen))]
    backend, circuit = Noisy(DEVICE), linear_zz(qubits)

    def prepare():
        placed = backend.on_device("kernel", circuit)
        return placed, placed.states.from_zero, placed.effects.from_zero

    def simulate():
        kernel = backend.kernel(circuit, train)
        kernel.gram()
        return kernel.against(unseen, None)

    setup, (placed, *_) = cpu_seconds(prepare)
    seconds, K = cpu_seconds(simulate)
    ours = setup + seconds / share
    if share < 1:  # the product grows with the square of the rows, so it is timed by itself
        held, streamed = np.ones((64, 4**qubits)), np.ones((8, 4**qubits))
        an_entry = cpu_seconds(np.matmul, streamed, held.T)[0] / (64 * 8)
        ours += an_entry * len(train) * (len(train) + len(unseen)) / share**2

    # Aer gets all pairs in one call, and is not charged for what a call costs besides them.
    sample = joined(unseen[: pairs + 1], train[:1])
    one, _ = cpu_seconds(aer.all_zeros, placed.transpiled, sample[:1])
    several, expected = cpu_seconds(aer.all_zeros, placed.transpiled, sample)
    a_pair = (several - one) / pairs
    print(
        f"{qubits} qubits, {entries:,} entries: {ours:.3g} s from {share:.0%} of the rows, of "
        f"which setup {setup:.2f} s. Aer {1000 * a_pair:.3g} ms a pair, {entries * a_pair:,.0f} s. "
        f"{entries * a_pair / ours:,.0f}x. Error {np.abs(K[: pairs + 1, 0] - expected).max():.1e}",
        flush=True,
    )


def agreement(aer, device):
    """Every built-in map at its defaults, on six features."""
    train, unseen = icu_rows(6)
    for name in MAPS:
        backend, circuit = Noisy(device), CompiledCircuit(feature_map(name, 6))
        K = backend.kernel(circuit, train[:1]).against(unseen[:1], None)
        placed = backend.on_device("kernel", circuit)
        expected = aer.all_zeros(placed.transpiled, joined(unseen[:1], train[:1]))
        print(
            f"{name} on {device}: {placed.metrics['two_qubit_gates']} two-qubit gates, barrier "
            f"{placed.barrier}, error {abs(K.item() - expected.item()):.1e}",
            flush=True,
        )


def distance_from_ibm_fake():
    train, unseen = (rows[:6] for rows in icu_rows(6))
    circuit, needed = linear_zz(6), np.arange(len(train))
    K = Noisy(DEVICE).kernel(circuit, train).against(unseen, needed)
    with tempfile.TemporaryDirectory() as ledger:
        fake = ibm(DEVICE, SHOTS, fake="noisy", ledger=ledger, budget=1e6)
        measured = fake.kernel(circuit, train).against(unseen, needed)
    exact = fidelity_kernel(circuit, unseen, train)
    print(
        f"ibm_fake at {SHOTS:,} shots, {K.size} entries: RMS distance "
        f"{np.sqrt(np.mean((K - measured) ** 2)):.5f}, largest {np.abs(K - measured).max():.5f}. "
        f"Shot noise alone {np.sqrt(np.mean(K * (1 - K)) / SHOTS):.5f}. "
        f"From the noiseless kernel {np.sqrt(np.mean((exact - measured) ** 2)):.3f}"
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["agreement"]:
        for device in (DEVICE, "fake_torino"):
            agreement(Aer(Local().device(device, 6)), device)
    else:
        aer = Aer(Local().device(DEVICE, 6), max_parallel_threads=1)
        Noisy(DEVICE).kernel(linear_zz(2), np.eye(2)).gram()  # loads the loops and the device
        speed(aer, 6, pairs=200)
        speed(aer, 8, pairs=40)
        speed(aer, 10, pairs=6, share=0.08)
        distance_from_ibm_fake()
