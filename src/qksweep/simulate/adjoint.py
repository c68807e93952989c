"""Gradients by the adjoint method: one pass forwards and one back, however many weights there are.

The chain rule runs from the states to the gates' matrix entries, on to the angles, and on to the
weights. So a weight may be shared among gates, and may enter an angle by any formula.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from qiskit.circuit import ParameterExpression

from qksweep.errors import InputError
from qksweep.resources import in_threads, threads
from qksweep.simulate import adjoint_loops, loops
from qksweep.simulate.angles import Angles
from qksweep.simulate.compiled import CompiledCircuit
from qksweep.simulate.entries import Entries
from qksweep.simulate.lanes import LANES, aligned, blocks_for, padded
from qksweep.simulate.operations import MAX_DENSE_QUBITS, is_free

STEP = 1e-6
CACHED_AMPLITUDES = 2**12  # of one task's blocks, which then stay in cache between passes
SPARE = 2 ** (max(MAX_DENSE_QUBITS, loops.PHASE_QUBITS) + 1)  # scratch, besides two states

_UNDO: dict[Callable[..., None], Callable[..., None]] = {
    loops.prepare_product: adjoint_loops.undo_product,
    loops.apply_phases: adjoint_loops.undo_phases,
    loops.apply_gates: adjoint_loops.undo_gates,
}


class Tape(NamedTuple):
    """What a forward pass leaves for the backward one, which uses it up."""

    rows: np.ndarray
    waves: np.ndarray
    tables: np.ndarray
    states: np.ndarray


class Adjoint:
    """Differentiates a circuit's states by the parameters in `columns`."""

    def __init__(
        self, circuit: CompiledCircuit, columns: Sequence[int], from_zero: bool = True
    ) -> None:
        program = circuit.program
        table, self._passes = program.from_zero if from_zero else program.from_any_state
        self._entries = Entries(table)
        self._amplitudes, self._angles = 2**circuit.qubits, circuit.angles
        self._chain = _ChainRule(circuit.angles, columns)

    def forward(self, rows: np.ndarray, start: np.ndarray | None = None) -> Tape:
        """`rows` has a column for every parameter. Unless `from_zero`, it acts on `start`."""
        rows = padded(rows)
        waves = self._entries.waves(self._angles(rows))
        tables = self._entries.tables(waves)
        states = aligned((blocks_for(len(rows)), self._amplitudes, 2, LANES), float)
        if start is not None:
            states[:] = start
        self._run(self._passes, states, tables)
        return Tape(rows, waves, tables, states)

    def backward(self, tape: Tape, duals: np.ndarray) -> np.ndarray:
        """The gradient of a loss that changes by Re Σ <dual|d state>. It overwrites `duals`.

        The loss must not depend on a state's global phase, which the simulator does not keep.
        """
        inverse, slopes = tape.tables, aligned(tape.tables.shape, float)
        inverse[:, :, 1] *= -1
        slopes[:] = 0
        passes = [(_UNDO[loop], arguments) for loop, arguments in reversed(self._passes)]
        self._run(passes, tape.states, duals, inverse, slopes)
        return self._chain(tape.rows, self._entries.pull_back(tape.waves, slopes))

    def _run(self, passes: list, *arrays: np.ndarray) -> None:
        step = max(1, CACHED_AMPLITUDES // self._amplitudes)

        def run(first: int) -> None:
            scratch = aligned((2 * self._amplitudes + SPARE, 2, LANES), float)
            blocks = [array[first : first + step] for array in arrays]
            for loop, arguments in passes:
                loop(*blocks, scratch, *arguments)

        if len(arrays[0]) <= step:
            run(0)
        else:
            list(in_threads(run, range(0, len(arrays[0]), step)))


def adjoint_bytes(circuit: CompiledCircuit, rows: int) -> int:
    """The most that a tape, its duals and the two passes hold at once."""
    amplitudes, lanes = 2**circuit.qubits, blocks_for(rows) * LANES
    scratch = (2 * amplitudes + SPARE) * LANES * threads()
    matrices = {gate.matrix for gate in circuit.gates}
    values = circuit.inputs + sum(len(matrix.terms) + matrix.pattern.size for matrix in matrices)
    return 16 * (scratch + lanes * (2 * amplitudes + 4 * values))


class _ChainRule:
    """From ∂L/∂angle in each row to ∂L/∂weight."""

    def __init__(self, angles: Angles, columns: Sequence[int]) -> None:
        place = {angles.parameters[column]: i for i, column in enumerate(columns)}
        self._angles, self._columns, self._formulas = angles, columns, Angles(angles.parameters)
        constant, varying = [], []
        for angle, expression in enumerate(angles.expressions):
            for weight in sorted(expression.parameters & place.keys(), key=place.__getitem__):
                derivative = _derivative(expression, weight)
                if is_free(derivative):
                    varying.append((angle, place[weight], self._formulas.number(derivative)))
                else:
                    constant.append((angle, place[weight], float(derivative)))
        self._constant = np.array(constant).reshape(-1, 3).T
        self._varying = np.array(varying, int).reshape(-1, 3).T

    def __call__(self, rows: np.ndarray, by_angle: np.ndarray) -> np.ndarray:
        gradient = np.zeros(len(self._columns))
        angles, weights = self._constant[:2].astype(int)
        np.add.at(gradient, weights, self._constant[2] * by_angle[angles].sum(axis=1))
        angles, weights, formulas = self._varying
        derivatives = self._formulas.unchecked(rows)[formulas]
        for k in np.flatnonzero(~np.isfinite(derivatives).all(axis=1)):
            derivatives[k] = self._difference(rows, weights[k])[angles[k]]
        np.add.at(gradient, weights, (derivatives * by_angle[angles]).sum(axis=1))
        return gradient

    def _difference(self, rows: np.ndarray, weight: int) -> np.ndarray:
        """For a derivative whose formula is 0/0 in some row, as that of |w·x| is where x is 0."""
        step = np.zeros(rows.shape[1])
        step[self._columns[weight]] = STEP
        slopes: np.ndarray = (self._angles(rows + step) - self._angles(rows - step)) / (2 * STEP)
        return slopes


def _derivative(
    expression: ParameterExpression, weight: ParameterExpression
) -> ParameterExpression | float:
    try:
        return expression.gradient(weight)
    except RuntimeError:
        raise InputError(
            f"Qiskit cannot differentiate the gate angle {expression} by {weight}. Write the "
            "angle without sign(), or split the gate so that the weight has one of its own."
        ) from None
