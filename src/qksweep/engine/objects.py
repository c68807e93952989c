"""Tables, circuits, functions and estimators from a Python session, as parts of a spec."""

import inspect
import re
from collections.abc import Collection
from functools import partial
from typing import Any, NoReturn

import pandas as pd
from qiskit.circuit import QuantumCircuit
from sklearn.base import clone

from qksweep.data import Dataset
from qksweep.data.table import from_frame
from qksweep.errors import InputError
from qksweep.maps.weights import weight_names
from qksweep.spec.component import WEIGHTS, Given, is_plain
from qksweep.spec.declaration import declaration_of, declare

_RUN_SETTINGS = ("scale", "C", "decimals", "map", "backend", "seed", "columns", "rows", "task")
_LABEL = "the label"


def given(group: str, source: Any, typed: Collection[str]) -> Given:
    """`typed` names the settings that the sweep sets."""
    if group == "data":
        return _data(source)
    if group == "map" and isinstance(source, QuantumCircuit):
        name = "circuit" if re.fullmatch(r"circuit-[\d-]+", source.name) else source.name
        names = weight_names(source)
        options = {WEIGHTS: names[0] if len(names) == 1 else names} if names else {}
        return Given(name, declare(by_content=True)(lambda: source), source, options)
    if group == "model" and hasattr(source, "fit") and not inspect.isclass(source):
        recipe = _Recipe(source, typed)
        declared = declaration_of(recipe)
        hashed = (recipe.estimator, declared.side, declared.nonlinear)
        return Given(_estimator_name(source), recipe, hashed, recipe.options)
    if group in ("map", "model") and callable(source):
        return Given(_name(source), source, source)
    kinds = {
        "map": "a name, a circuit or a function",
        "model": "a name, an estimator or a function",
    }
    raise InputError(f"{group} must be {kinds.get(group, 'a name')}, not {type(source).__name__}.")


def _estimator_name(estimator: Any) -> str:
    """With what it holds, so that two pipelines are two models: `Pipeline_StandardScaler_SVC`."""
    inner = (value for value in estimator.get_params().values() if hasattr(value, "get_params"))
    return "_".join(type(each).__name__ for each in (estimator, *inner))


def _name(function: Any) -> str:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return name.strip("<>")


def _data(source: Any) -> Given:
    if isinstance(source, Dataset):
        return Given("dataset", lambda: source, source)
    if isinstance(source, pd.DataFrame):
        return _table(source, partial(from_frame, source))
    try:
        return _table(source, partial(from_frame, _joined(source), _LABEL))
    except InputError as error:
        return Given("table", partial(_refuse, error), source)


def _joined(source: Any) -> pd.DataFrame:
    if not (isinstance(source, tuple) and len(source) == 2):
        kind = type(source).__name__
        raise InputError(f"data must be a DataFrame, (X, y), a Dataset or a name, not {kind}.")
    X, y = pd.DataFrame(source[0]), pd.DataFrame(source[1])
    if y.shape != (len(X), 1):
        raise InputError(f"X has {len(X)} rows, so y needs as many labels, not {y.shape}.")
    return X.assign(**{_LABEL: y.iloc[:, 0].to_numpy()})


def _refuse(error: InputError, target: Any = None, name: str | None = None) -> NoReturn:
    """When it is loaded, so that it is named along with any other bad data set."""
    raise error


def _table(source: Any, read: partial) -> Given:
    return Given("table", declare(revision=declaration_of(from_frame).revision)(read), source)


class _Recipe:
    """Makes copies of an estimator. It keeps its own parameters, unless the sweep sets them.

    A `random_state` that is None, however deep it lies, follows the run's seed.
    """

    def __init__(self, estimator: Any, typed: Collection[str]) -> None:
        if not hasattr(estimator, "get_params"):
            raise InputError(
                f"{type(estimator).__name__} has no get_params, so it cannot be copied for each "
                "run. Derive it from BaseEstimator, or pass a function that makes it."
            )
        self.estimator = clone(estimator, safe=True)
        values = estimator.get_params()
        defaults = inspect.signature(type(estimator)).parameters
        self._unseeded = [k for k, v in values.items() if k.endswith("random_state") and v is None]
        set_by_sweep = set(typed) - {"seed"}
        self.options = {
            name: value
            for name, value in values.items()
            if name in defaults and is_plain(value) and name not in set_by_sweep
            if repr(value) != repr(defaults[name].default)
        }
        names = [
            name
            for name in values
            if name not in _RUN_SETTINGS or name in set_by_sweep or name in self.options
        ]
        if self._unseeded:
            names.append("random_state")
        keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY, default=...)
        self.__signature__ = inspect.Signature(
            [keyword(name) for name in dict.fromkeys(names) if name.isidentifier()]
        )
        self.__qksweep__ = declaration_of(estimator)
        if self.__qksweep__.side is None and any(map(_is_quantum, [estimator, *values.values()])):
            declare(side="quantum")(self)
        if any(declaration_of(part).trained_kernel for part in values.values()):
            declare(trained_kernel=True)(self)

    def __call__(self, **settings: Any) -> Any:
        if self._unseeded:
            seed = settings["random_state"]
            if "random_state" not in self.estimator.get_params(deep=False):
                del settings["random_state"]
            settings |= dict.fromkeys(self._unseeded, seed)
        return clone(self.estimator).set_params(**settings)


def _is_quantum(part: object) -> bool:
    from_qiskit = type(part).__module__.startswith(("qiskit", "qksweep.kernel"))
    return from_qiskit or declaration_of(part).side == "quantum"
