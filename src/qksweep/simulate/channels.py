"""Noisy gates as matrices on a density matrix, which on n qubits is a vector on 2n.

Bit 2q of an index is qubit q's bit in the ket, and bit 2q + 1 its bit in the bra. A channel's
matrix has its kets as the low bits and its bras as the high ones, as Qiskit's `SuperOp` has.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
from qiskit.circuit import Instruction, Parameter
from qiskit.quantum_info import Operator

from qksweep.simulate.angles import Angles
from qksweep.simulate.gates import MAX_WAVES, Gate, lower
from qksweep.simulate.operations import alone
from qksweep.simulate.program import Program
from qksweep.simulate.waves import WaveMatrix, add, product


class NoisyGate(NamedTuple):
    operation: Instruction
    qubits: tuple[int, ...]
    noise: WaveMatrix | None  # the channel that follows it


class Channel(NamedTuple):
    qubits: tuple[int, ...]
    matrix: WaveMatrix


def constant(matrix: np.ndarray) -> WaveMatrix:
    return WaveMatrix.sum_of([((), matrix)])


def forward(qubits: int, gates: Sequence[NoisyGate], parameters: Sequence[Parameter]) -> Program:
    """The program whose states are the density matrices that `gates` make of |0><0|."""
    angles = Angles(parameters)
    return _program(qubits, _channels(gates, angles), angles)


def backward(
    effects: np.ndarray, gates: Sequence[NoisyGate], parameters: Sequence[Parameter]
) -> Program:
    """The program whose states are the matrices M with Tr(Mρ) = P(an outcome after `gates` on ρ).

    `effects[q, b]` is the chance that qubit q gives its part of the outcome if it ends in state b.
    """
    angles = Angles(parameters)
    channels = []
    for qubit, chances in enumerate(effects):
        start = np.zeros((4, 4))
        start[[0, 3], 0] = chances  # turns |0><0| into diag(chances)
        channels.append(Channel((qubit,), constant(start)))
    for channel in reversed(list(_channels(gates, angles))):
        channels.append(Channel(channel.qubits, _adjoint(channel.matrix)))
    return _program(len(effects), channels, angles)


def _channels(gates: Iterable[NoisyGate], angles: Angles) -> Iterator[Channel]:
    for operation, qubits, noise in gates:
        for gate in lower(alone(operation), qubits, angles):
            yield Channel(gate.qubits, _on_both_sides(gate.matrix))
        if noise is not None:
            yield Channel(qubits, noise)


def _program(qubits: int, channels: Iterable[Channel], angles: Angles) -> Program:
    gates = []
    for channel in _fuse(channels):
        kets = [2 * qubit for qubit in channel.qubits]
        bras = [2 * qubit + 1 for qubit in channel.qubits]
        gates.append(Gate((*kets, *bras), channel.matrix))
    return Program(2 * qubits, gates, angles)


def _fuse(channels: Iterable[Channel]) -> list[Channel]:
    """Multiply each run on one qubit, and each run on one pair, into a single channel.

    One-qubit channels join a pair's run only when they lie inside it. A noisy CX-RZ-CX thus mixes
    4 entries at a time, where a full matrix would mix 16.
    """
    fused: dict[int, Channel] = {}
    history: dict[int, list[int]] = defaultdict(list)  # qubit -> its channels' places in `fused`
    for place, channel in enumerate(channels):
        run = _open_run(channel.qubits, fused, history)
        waves = len(channel.matrix.terms) * prod(len(fused[each].matrix.terms) for each in run)
        if run and waves <= MAX_WAVES:
            channel = _join([*(fused.pop(each) for each in run), channel])
            for qubit in channel.qubits:
                while history[qubit] and history[qubit][-1] in run:
                    history[qubit].pop()
        fused[place] = channel
        for qubit in channel.qubits:
            history[qubit].append(place)
    return list(fused.values())


def _open_run(
    qubits: tuple[int, ...], fused: dict[int, Channel], history: dict[int, list[int]]
) -> list[int]:
    """The places of the last channel on just these qubits, and of the smaller ones since then.

    It is empty if one of the qubits has met another qubit in the meantime.
    """
    starts, inside = set(), []
    for qubit in qubits:
        start = None
        for place in reversed(history[qubit]):
            if len(fused[place].qubits) >= len(qubits):
                start = place
                break
            inside.append(place)
        if start is None or set(fused[start].qubits) != set(qubits):
            return []
        starts.add(start)
    return sorted([*starts, *inside])


def _join(run: list[Channel]) -> Channel:
    qubits, matrix = run[0]
    for later in run[1:]:
        places = tuple(qubits.index(qubit) for qubit in later.qubits)
        matrix = product(_widened(later.matrix, places, len(qubits)), matrix)
    return Channel(qubits, matrix)


@lru_cache(4096)
def _on_both_sides(gate: WaveMatrix) -> WaveMatrix:
    """ρ -> UρU†. Here and below, the cache gives one object for a repeated gate."""
    waves = gate.terms.items()
    return WaveMatrix.sum_of(
        (add(f, g, -1), np.kron(bra.conj(), ket)) for f, ket in waves for g, bra in waves
    )


@lru_cache(4096)
def _adjoint(channel: WaveMatrix) -> WaveMatrix:
    return WaveMatrix({add((), f, -1): matrix.conj().T for f, matrix in channel.terms.items()})


@lru_cache(4096)
def _widened(channel: WaveMatrix, places: tuple[int, ...], qubits: int) -> WaveMatrix:
    """The channel on `qubits` qubits that applies `channel` to these places among them."""
    if places == tuple(range(qubits)):
        return channel
    bits = [*places, *(qubits + place for place in places)]
    identity = Operator(np.eye(4**qubits))
    return WaveMatrix({f: identity.compose(m, bits).data for f, m in channel.terms.items()})
