"""Kernels from matrix product states, with a proven bound on their error.

A truncation that drops the weight ε turns the state by an angle of about √ε, and later gates keep
angles, so a state's total error is at most the sum of these. A fidelity is the squared cosine of
the angle between two states, so it errs by at most the sum of their two errors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from qksweep.errors import InputError
from qksweep.resources import in_threads, memory_budget, require_memory
from qksweep.simulate import mps_loops as loops
from qksweep.simulate.compiled import CompiledCircuit
from qksweep.simulate.gates import Gate
from qksweep.simulate.lanes import LANES, aligned, blocks_for, padded, to_lanes
from qksweep.simulate.progress import progress_bar
from qksweep.simulate.readout import bloch_from_sums
from qksweep.simulate.waves import EntryTable, WaveMatrix, on_pair

ROUNDING_PER_STEP = 1e-15
BLOCKS_PER_TASK = 4

_SWAP = WaveMatrix({(): np.eye(4, dtype=complex)[[0, 2, 1, 3]]})
_REMEDY = "Use a smaller scale, map.entanglement=linear, a looser backend.tolerance"


@dataclass(frozen=True)
class Block:
    tensors: np.ndarray
    bonds: np.ndarray
    error: float  # of the worst of its rows


class Chain:
    """A circuit as steps along a line of qubits, which carry the orthogonality centre with them."""

    def __init__(self, circuit: CompiledCircuit) -> None:
        self.table = EntryTable(len(circuit.angles.texts))
        self._steps: list[list[int]] = []
        self._centre: int | None = None  # a product state is centred everywhere
        gates = list(_between_neighbours(circuit.gates))
        pairs = [min(gate.qubits) for gate in gates if len(gate.qubits) == 2]
        following = iter([*pairs[1:], circuit.qubits])
        for gate in gates:
            site = min(gate.qubits)
            if len(gate.qubits) == 1:
                self._add(loops.ONE_SITE, site, self.table.numbers(gate.matrix, range(2)))
                continue
            self._move_to(site, site + 1)
            # In a pair tensor the left site is the high bit.
            matrix = on_pair(gate.matrix, (1, 0) if gate.qubits[0] == site else (0, 1))
            kind = loops.RIGHTWARDS if next(following) > site else loops.LEFTWARDS
            self._add(kind, site, self.table.numbers(matrix, range(4)))
        self._move_to(circuit.qubits - 1, circuit.qubits - 1)
        evolving = len(self._steps)
        self._move_to(0, 0)
        self.steps = np.array(self._steps, np.int64).reshape(-1, 18)
        # The last sweep gets half of the allowance, since overlaps cost the cube of its bonds.
        weights = np.ones(len(self.steps))
        weights[evolving:] = evolving / max(len(weights) - evolving, 1)
        self.shares = weights / np.cumsum(weights[::-1])[::-1]

    def _add(self, kind: int, site: int, entries: list[int]) -> None:
        padding = [loops.NO_GATE] * (16 - len(entries))
        self._steps.append([kind, site, *entries, *padding])
        if kind == loops.RIGHTWARDS:
            self._centre = site + 1
        elif kind == loops.LEFTWARDS:
            self._centre = site

    def _move_to(self, first: int, last: int) -> None:
        while self._centre is not None and self._centre < first:
            self._add(loops.RIGHTWARDS, self._centre, [])
        while self._centre is not None and self._centre > last:
            self._add(loops.LEFTWARDS, self._centre - 1, [])


def _between_neighbours(gates: list[Gate]) -> Iterator[Gate]:
    """Bring distant qubits together with swaps, and back."""
    for gate in gates:
        if len(gate.qubits) > 2:
            raise InputError(
                f"backend=mps takes gates on one or two qubits, and the map has a matrix on "
                f"{len(gate.qubits)}. Decompose it, or use backend=exact."
            )
        low, high = min(gate.qubits), max(gate.qubits)
        swaps = [Gate((site, site + 1), _SWAP) for site in range(low, high - 1)]
        moved = tuple(low + len(swaps) if qubit == low else qubit for qubit in gate.qubits)
        yield from (*swaps, Gate(moved, gate.matrix), *reversed(swaps))


_chain = lru_cache(8)(Chain)


class MatrixProducts:
    """The states of the rows `X`, each within half of `tolerance` of the true one."""

    def __init__(
        self,
        circuit: CompiledCircuit,
        X: np.ndarray,
        tolerance: float = 1e-6,
        max_bond: int = 64,
        memory: float | None = None,
    ) -> None:
        self.circuit, self.X, self.tolerance, self.max_bond = circuit, X, tolerance, max_bond
        self.budget = memory_budget(memory)
        self.largest_bond, self.state_error = 1, 0.0  # over every state made so far

    def probe(self, rows: int) -> None:
        """Simulate the largest inputs, and refuse if `rows` like them cannot be done."""
        hardest = np.argsort(np.abs(self.X).sum(axis=1))[-LANES:]
        self._require_room(self._simulate(self.X[hardest])[0].tensors.nbytes * blocks_for(rows))

    def gram(self) -> np.ndarray:
        upper = np.triu(self._fidelities(self._blocks, triangle=True)[: len(self.X)], 1)
        return upper + upper.T + np.eye(len(self.X))

    def against(self, Y: np.ndarray) -> np.ndarray:
        return self._fidelities(self._simulate(Y), triangle=False)[: len(Y)]

    def bloch_vectors(self) -> np.ndarray:
        sums = aligned((len(self._blocks), 2 * self.circuit.qubits, 2, LANES), float)
        work = self._workspace()
        for block, out in zip(self._blocks, sums, strict=True):
            bra = _conjugate_rolled(block.tensors, [0])[0]
            loops.contract(bra, block.bonds, block.tensors, block.bonds, work, out)
        return bloch_from_sums(sums)[: len(self.X)]

    @cached_property
    def _blocks(self) -> list[Block]:
        return self._simulate(self.X)

    def _simulate(self, X: np.ndarray) -> list[Block]:
        chain, qubits = _chain(self.circuit), self.circuit.qubits
        angles, step = self.circuit.angles(padded(X)), BLOCKS_PER_TASK * LANES
        self._require_room(2 * qubits * self.max_bond**2 * 16 * LANES)

        def simulate(first: int) -> list[Block]:
            sites = aligned((qubits, 2 * self.max_bond**2, 2, LANES), float)
            work = aligned((5, 4 * self.max_bond**2 + 32, 2, LANES), float)
            tables = to_lanes(chain.table(angles[:, first : first + step]), float)
            return [self._evolve(chain, table, sites, work) for table in tables]

        blocks: list[Block] = []
        with progress_bar(len(X), "states") as progress:
            for part in in_threads(simulate, range(0, len(X), step)):
                blocks += part
                self._require_room(sum(block.tensors.nbytes for block in blocks))
                progress.update(len(part) * LANES)
        self.largest_bond = max(self.largest_bond, *(int(block.bonds.max()) for block in blocks))
        self.state_error = max(self.state_error, *(block.error for block in blocks))
        return blocks

    def _evolve(
        self, chain: Chain, table: np.ndarray, sites: np.ndarray, work: np.ndarray
    ) -> Block:
        bonds, errors = np.ones(len(sites) + 1, np.int64), np.zeros(LANES)
        allowance = 0.48 * self.tolerance
        done = loops.evolve(
            sites, table, chain.steps, chain.shares, allowance, self.max_bond, work, bonds, errors
        )
        if done < len(chain.steps):
            raise InputError(
                f"This circuit entangles too much for backend=mps: {done / len(chain.steps):.0%} "
                f"of the way in, an error of {self.tolerance:g} needs bonds above "
                f"backend.max_bond={self.max_bond}. {_REMEDY}, or backend=exact."
            )
        sizes = 2 * bonds[:-1] * bonds[1:]
        tensors = aligned((sizes.sum(), 2, LANES), float)
        np.concatenate([site[:size] for site, size in zip(sites, sizes, strict=True)], out=tensors)
        angle = errors.max()  # the square covers the norm that truncation loses
        return Block(tensors, bonds, angle + 2 * angle**2 + ROUNDING_PER_STEP * (done + len(sites)))

    def _fidelities(self, rows: list[Block], triangle: bool) -> np.ndarray:
        columns = self._blocks
        K = np.zeros((len(rows) * LANES, len(columns) * LANES))

        def fill(i: int) -> int:
            bras, work = _conjugate_rolled(rows[i].tensors, range(LANES)), self._workspace()
            first = i if triangle else 0
            for j in range(first, len(columns)):
                out = K[i * LANES :, j * LANES :]
                loops.fidelities(
                    bras, rows[i].bonds, columns[j].tensors, columns[j].bonds, work, out
                )
            return (len(columns) - first) * LANES**2

        total = K.size // 2 if triangle else K.size
        with progress_bar(total, "kernel") as progress:
            for entries in in_threads(fill, range(len(rows))):
                progress.update(entries)
        return K[:, : len(self.X)].clip(0, 1)

    def _workspace(self) -> np.ndarray:
        return aligned((2, 2 * self.largest_bond**2, 2, LANES), float)

    def _require_room(self, size: int) -> None:
        what = f"backend=mps on {self.circuit.qubits} qubits"
        require_memory(what, size, self.budget, f"{_REMEDY}, or raise memory.")


def _conjugate_rolled(tensors: np.ndarray, shifts: range | list[int]) -> np.ndarray:
    out = aligned((len(shifts), *tensors.shape), float)
    for bra, shift in zip(out, shifts, strict=True):
        np.multiply(np.roll(tensors, shift, axis=2), [[1], [-1]], out=bra)
    return out
