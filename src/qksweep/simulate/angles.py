"""Evaluate a circuit's angle expressions for all rows at once."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression, ParameterVector

from qksweep.errors import InputError

Formula = Callable[[np.ndarray], np.ndarray]

_FUNCTIONS = {
    "__builtins__": {},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "exp", "log", "abs", "sign")},
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "conj": np.conj,
}


class Angles:
    """The distinct angle expressions of one circuit, numbered as they are met."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.parameters = list(parameters)
        self.texts: list[str] = []
        self._column = {parameter: i for i, parameter in enumerate(parameters)}
        self._x = ParameterVector("x", len(parameters))
        self._probe = np.random.default_rng(0).uniform(0.1, 0.9, (len(parameters), 1))
        self._numbers: dict[ParameterExpression, int] = {}
        self._formulas: list[Formula] = []

    @property
    def expressions(self) -> list[ParameterExpression]:
        return list(self._numbers)

    def number(self, expression: ParameterExpression) -> int:
        if expression not in self._numbers:
            if hidden := sorted(p.name for p in expression.parameters if p not in self._column):
                raise InputError(
                    f"A gate's definition uses the parameter {hidden[0]}, which the gate does not "
                    "list, so no feature can bind it. Pass circuit.decompose()."
                )
            # After renaming, the text holds only x[i], numbers and Qiskit's own function names.
            renamed = expression.subs({p: self._x[self._column[p]] for p in expression.parameters})
            self._numbers[expression] = len(self.texts)
            self.texts.append(str(renamed))
            self._formulas.append(self._vectorise(expression, self.texts[-1]))
        return self._numbers[expression]

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Angles of shape (expressions, rows)."""
        angles = self.unchecked(X)
        if not np.isfinite(angles).all():
            text = self.texts[np.isfinite(angles).all(axis=1).argmin()]
            raise InputError(
                f"The gate angle {text} is not a finite real number for some rows. "
                "Bring the inputs into its domain, or change the circuit."
            )
        return angles

    def unchecked(self, X: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(X.T)
        angles = np.empty((len(self._formulas), len(X)))
        with np.errstate(all="ignore"):
            for angle, formula in zip(angles, self._formulas, strict=True):
                angle[:] = formula(columns)
        return angles

    def _vectorise(self, expression: ParameterExpression, text: str) -> Formula:
        """Qiskit does not promise that its text is Python, so one bound value must confirm it."""
        by_row = partial(self._bind_rows, expression)
        try:
            formula: Formula = eval(f"lambda x: {text}", dict(_FUNCTIONS))
            with np.errstate(all="ignore"):
                value = formula(self._probe)
        except (SyntaxError, NameError):
            return by_row
        agrees = np.isrealobj(value) and np.allclose(value, by_row(self._probe), 1e-13, 1e-14)
        return formula if agrees else by_row

    def _bind_rows(self, expression: ParameterExpression, columns: np.ndarray) -> np.ndarray:
        used = [(p, self._column[p]) for p in expression.parameters]
        values = np.array(
            [expression.bind({p: float(row[i]) for p, i in used}).numeric() for row in columns.T]
        )
        return np.where(np.abs(values.imag) < 1e-12, values.real, np.nan)
