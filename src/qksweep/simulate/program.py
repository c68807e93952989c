"""Schedule fused gates into a few passes over the state, and run them on blocks of rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from qksweep.resources import in_threads, threads
from qksweep.simulate import loops
from qksweep.simulate.angles import Angles
from qksweep.simulate.gates import Gate
from qksweep.simulate.lanes import LANES, aligned, blocks_for, padded, to_lanes
from qksweep.simulate.operations import MAX_DENSE_QUBITS
from qksweep.simulate.progress import progress_bar
from qksweep.simulate.waves import EntryTable, Frequency, WaveMatrix, add

TILE_QUBITS = 8  # 32 KiB of amplitudes: the first-level cache
WIDE_TILE_QUBITS = 12  # fewer passes, for states that live in main memory
CACHED_QUBITS = 16
MIN_PHASE_RUN = 3  # a shorter diagonal run is cheaper among its neighbours than as its own pass

Pass = tuple[Callable[..., None], tuple[np.ndarray, ...]]


class Tiling(NamedTuple):
    qubits: int  # in a tile
    low: int  # of the lowest qubits are in every tile, which keeps the reads from memory long


class Program:
    def __init__(
        self, qubits: int, gates: list[Gate], angles: Angles, tiling: Tiling | None = None
    ) -> None:
        self.qubits, self.angles = qubits, angles
        self._gates = gates
        if tiling is None:
            wide = qubits > CACHED_QUBITS
            tiling = Tiling(WIDE_TILE_QUBITS, 2) if wide else Tiling(TILE_QUBITS, 0)
        self._tile, self._low = min(qubits, tiling.qubits), min(qubits, tiling.low)

    def with_tiling(self, tiling: Tiling) -> "Program":
        """The same gates, scheduled for another processor."""
        return Program(self.qubits, self._gates, self.angles, tiling)

    def states(
        self, X: np.ndarray, dtype: Any = float, out: np.ndarray | None = None
    ) -> np.ndarray:
        """U(x)|0> for each row, in the layout of `lanes` and up to a global phase."""
        blocks = blocks_for(len(X))
        states = aligned((blocks, 2**self.qubits, 2, LANES), dtype) if out is None else out[:blocks]
        angles = self.angles(padded(X))
        table, passes = self.from_zero
        shared = blocks % threads() if self.qubits > CACHED_QUBITS else 0  # too few to go round
        step = max(1, min(blocks_for(blocks * LANES // threads()), 2**17 >> self.qubits, 256))

        def tables(first: int, count: int) -> np.ndarray:
            entries = table(angles[:, first * LANES : (first + count) * LANES])
            return to_lanes(entries, states.dtype)

        def simulate(first: int) -> None:
            self._run(passes, states[first : first + step], tables(first, step))

        with progress_bar(blocks, "states") as progress:
            small = len(X) << self.qubits < 2**15
            for _ in in_threads(simulate, range(0, blocks - shared, step), small):
                progress.update(step)
            if shared:
                last = tables(blocks - shared, shared)
                for each in passes:
                    self._share(each, states[-shared:], last)
        return states

    def evolve(self, states: np.ndarray, settings: np.ndarray) -> Iterator[np.ndarray]:
        """U(w) applied to all `states`, for each row w of `settings`. Yields one reused array."""
        table, passes = self.from_any_state
        evolved = aligned(states.shape, states.dtype)
        tables = aligned((len(states), len(table), 2, LANES), states.dtype)
        for entries in table(self.angles(settings)).T:
            evolved[:] = states
            tables[:] = to_lanes(entries[:, None].repeat(LANES, axis=1), states.dtype)
            self._run(passes, evolved, tables)
            yield evolved

    @cached_property
    def from_zero(self) -> tuple[EntryTable, list[Pass]]:
        """Gates that act before anything else on their qubit only choose a product state."""
        table = EntryTable(len(self.angles.texts))
        one, zero = table.number((((), 1),)), table.number(())  # a constant wave, and no wave
        columns = np.array([[one, zero]] * self.qubits)
        touched: set[int] = set()
        rest = []
        for gate in self._gates:
            if len(gate.qubits) == 1 and touched.isdisjoint(gate.qubits):
                columns[gate.qubits[0]] = [table.number(gate.matrix.entry(i, 0)) for i in (0, 1)]
            else:
                rest.append(gate)
            touched.update(gate.qubits)
        return table, [(loops.prepare_product, (columns,)), *self._schedule(rest, table)]

    @cached_property
    def from_any_state(self) -> tuple[EntryTable, list[Pass]]:
        table = EntryTable(len(self.angles.texts))
        return table, list(self._schedule(self._gates, table))

    def _run(self, passes: list[Pass], states: np.ndarray, tables: np.ndarray) -> None:
        scratch = self._scratch(states.dtype)
        step = max(1, 2**WIDE_TILE_QUBITS >> self.qubits)  # what stays in cache between passes
        for first in range(0, len(states), step):
            blocks = slice(first, first + step)
            for loop, arguments in passes:
                loop(states[blocks], tables[blocks], scratch, *arguments)

    def _share(self, one: Pass, states: np.ndarray, tables: np.ndarray) -> None:
        """One pass, of which each thread takes a part. The bits do not depend on the parts."""
        whole_loop, arguments = one
        loop, parts = loops.IN_PARTS[whole_loop], threads()

        def run(part: int) -> None:
            loop(states, tables, self._scratch(states.dtype), *arguments, part, parts)

        list(in_threads(run, range(parts)))

    def _scratch(self, dtype: Any) -> np.ndarray:
        spare = 2 ** max(MAX_DENSE_QUBITS, loops.PHASE_QUBITS + 1)
        return aligned((2**self._tile + spare, 2, LANES), dtype)

    def _schedule(self, gates: list[Gate], table: EntryTable) -> Iterator[Pass]:
        """Diagonal gates commute, so each joins the earliest diagonal (odd) layer it can reach."""
        layers: dict[int, list[Gate]] = defaultdict(list)
        reached = [0] * self.qubits
        for gate in gates:
            layer = max(reached[q] for q in gate.qubits)
            is_phase = len(gate.qubits) <= 2 and gate.matrix.is_diagonal
            in_phase_layer = layer % 2 == 1
            if is_phase != in_phase_layer:
                layer += 1
            layers[layer].append(gate)
            for qubit in gate.qubits:
                reached[qubit] = layer
        waiting: list[Gate] = []
        for layer, members in sorted(layers.items()):
            if layer % 2 and len(members) >= MIN_PHASE_RUN:
                yield from self._tiled(waiting, table)
                yield loops.apply_phases, (_phase_terms(members, self.qubits, table),)
                waiting = []
            else:
                waiting += members
        yield from self._tiled(waiting, table)

    def _tiled(self, gates: list[Gate], table: EntryTable) -> Iterator[Pass]:
        """Each pass takes every gate that it can reach on one tile's worth of qubits."""
        while gates:
            tile = set(range(self._low))
            blocked: set[int] = set()
            taken, later = [], []
            for gate in gates:
                if blocked.isdisjoint(gate.qubits) and len(tile.union(gate.qubits)) <= self._tile:
                    tile.update(gate.qubits)
                    taken.append(gate)
                else:
                    blocked.update(gate.qubits)
                    later.append(gate)
            others = [q for q in range(self.qubits) if q not in tile]
            qubits = sorted([*tile, *others[: self._tile - len(tile)]])
            ops = [word for gate in taken for word in _ops(gate, qubits, table)]
            yield loops.apply_gates, (_offsets(qubits), np.array(ops))
            gates = later


def _offsets(qubits: Sequence[int]) -> np.ndarray:
    """The index of each basis state of `qubits`, with all other bits 0."""
    offsets = np.zeros(1, np.int64)
    for qubit in qubits:
        offsets = np.concatenate([offsets, offsets + (1 << qubit)])
    return offsets


def _ops(gate: Gate, tile: list[int], table: EntryTable) -> Iterator[int]:
    offsets = _offsets([tile.index(qubit) for qubit in gate.qubits])
    for group in _mixed_states(gate.matrix):
        yield from (len(group), offsets[-1], *offsets[group], *table.numbers(gate.matrix, group))


@lru_cache(4096)
def _mixed_states(matrix: WaveMatrix) -> list[list[int]]:
    """The sets of basis states that the gate mixes among themselves. The rest are skipped."""
    linked = matrix.pattern | matrix.pattern.T | np.eye(len(matrix.pattern), dtype=bool)
    for _ in range(len(linked).bit_length()):
        linked = linked @ linked
    groups = [np.flatnonzero(row).tolist() for row in np.unique(linked, axis=0)]
    return [group for group in groups if len(group) > 1 or not matrix.leaves_alone(group[0])]


def _phase_terms(gates: list[Gate], qubits: int, table: EntryTable) -> np.ndarray:
    """Merge diagonal gates into one factor for each qubit and one for each pair."""
    merged: dict[tuple[int, int], tuple[Frequency, complex]] = {}

    def include(p: int, q: int, wave: tuple[Frequency, complex], power: int = 1) -> None:
        pair = (min(p, q), max(p, q))
        frequency, factor = merged.get(pair, ((), 1))
        merged[pair] = add(frequency, wave[0], power), factor * wave[1] ** power

    for gate in gates:  # `fuse` has made each gate's first entry 1
        waves = [gate.matrix.entry(i, i)[0] for i in range(2 ** len(gate.qubits))]
        for place, qubit in enumerate(gate.qubits):
            include(qubit, qubit, waves[1 << place])
        if len(gate.qubits) == 2:
            for wave, power in zip(waves[1:], (-1, -1, 1), strict=True):
                include(gate.qubits[0], gate.qubits[1], wave, power)
    terms = np.full((qubits, qubits), loops.NO_TERM)
    for pair, wave in merged.items():
        if wave != ((), 1):
            terms[pair] = table.number((wave,))
    return terms
