"""The typed config. Top-level settings are typed here; the others by their function's signature."""

import difflib
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, get_type_hints

import yaml
from annotated_types import Ge, Gt, Interval, Len
from pydantic import ConfigDict, TypeAdapter, ValidationError

from qksweep.errors import InputError
from qksweep.models.penalty import Penalty
from qksweep.run.paths import CONF
from qksweep.tracking.record import param_text

GROUPS = ("data", "protocol", "model", "map", "backend")

Seed = Annotated[int, Interval(ge=0, le=2**32 - 3)]
RowCount = Annotated[int, Ge(4)]

_LENIENT = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, arbitrary_types_allowed=True)
_SECRET_KEY = re.compile(r"(^|[._])(token|password|passwd|secret|api_?key|credentials?)$", re.I)
_SECRET_TEXT = re.compile(r"://[^/\s]*:[^/\s]*@|(token|password)=", re.I)


@dataclass(frozen=True)
class Seeds:
    split: Seed
    subsample: Seed
    model: Seed
    shots: Seed
    bootstrap: Seed


@dataclass(frozen=True)
class Settings:
    study: Annotated[str, Len(1, 200)]
    scale: Annotated[float, Interval(gt=0, le=1e6)]
    C: Penalty
    decimals: Annotated[int, Interval(ge=0, le=15)] | None
    features: Annotated[int, Ge(1)]
    inputs: Literal["matched", "full"]
    train_rows: RowCount
    val_rows: RowCount
    test_rows: RowCount
    balance: bool
    folds: Literal[0] | Annotated[int, Ge(2)]
    seed: Seed
    seeds: Seeds
    memory: Annotated[float, Gt(0)] | None
    rerun: bool
    dry_run: bool

    @classmethod
    def read(cls, config: dict[str, Any]) -> "Settings":
        refuse_secrets(config)
        if not isinstance(config.get("seeds"), dict):
            raise InputError("seeds takes no value. Use seed=1, or -m seed=1,2,3 for several.")
        required = {*cls.__annotations__, *Seeds.__annotations__}
        if removed := required - {*config, *config["seeds"]}:
            raise InputError(f"The setting {removed.pop()} cannot be removed. Give it a value.")
        values = _typed(cls, {k: v for k, v in config.items() if k not in (*GROUPS, "seeds")}, "")
        return cls(**values, seeds=Seeds(**_typed(Seeds, config["seeds"], "seeds.")))


@dataclass(frozen=True, eq=False)
class Component:
    """The chosen option of a config group: a function, and the settings that it takes."""

    group: str
    name: str
    function: Callable[..., Any]
    options: dict[str, Any]

    @classmethod
    def read(cls, group: str, name: str, node: dict[str, Any]) -> "Component":
        if "_target_" not in node:
            raise InputError(f"{group}={name} has no _target_. Name its function in the YAML file.")
        function = _import(node["_target_"])
        # config.yaml declares the options that several choices share, so that one sweep can mix
        # them. Each function gets those that it takes.
        unused = set(_defaults().get(group, ())) - set(_parameters(function)) | {"_target_"}
        given = {key: value for key, value in node.items() if key not in unused}
        return cls(group, name, function, _typed(function, given, f"{group}."))

    @property
    def key(self) -> str:
        return f"{self.function.__module__}.{self.function.__qualname__} {self.options}"

    def takes(self, offered: dict[str, Any]) -> dict[str, Any]:
        """Those of the run's `offered` values that the function asks for by name."""
        names = _parameters(self.function)
        return {k: v for k, v in offered.items() if k in names and k not in self.options}

    def uses_seed(self, offered: dict[str, Any]) -> bool:
        rule = getattr(self.function, "uses_seed", lambda settings: True)
        return bool(self.takes({"seed": 0, "random_state": 0})) and rule(offered | self.options)

    def __call__(self, **offered: Any) -> Any:
        arguments = self.takes(offered) | self.options
        for name, parameter in _parameters(self.function).items():
            if parameter.default is parameter.empty and name not in arguments:
                raise InputError(f"{self.group}={self.name} needs the setting {self.group}.{name}.")
        return self.function(**arguments)


def refuse_secrets(config: dict[str, Any], prefix: str = "") -> None:
    for key, value in config.items():
        if isinstance(value, dict):
            refuse_secrets(value, f"{prefix}{key}.")
        elif _SECRET_KEY.search(str(key)) or _SECRET_TEXT.search(str(value)):
            raise InputError(
                f"{prefix}{key} looks like a credential, and settings are stored with each run. "
                "Remove it, and pass it in an environment variable instead."
            )


@cache
def _defaults() -> dict[str, Any]:
    defaults: dict[str, Any] = yaml.safe_load((CONF / "config.yaml").read_text("utf-8"))
    return defaults


def _import(target: str) -> Callable[..., Any]:
    try:
        function: Callable[..., Any] = resolve_name(":".join(target.rsplit(".", 1)))
    except Exception as error:  # a user's module can raise anything
        where = " Your module must be in the working directory, in --config-dir, or installed."
        cause = f"Cannot import {target} ({type(error).__name__}: {error})."
        raise InputError(cause + where * (not target.startswith("qksweep."))) from None
    return function


@cache
def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters.items()
    return {name: p for name, p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}


@cache
def _checker(function: Any, key: str) -> TypeAdapter | None:
    """None if the function takes no such argument."""
    if key not in _parameters(function) and not inspect.getfullargspec(function).varkw:
        return None
    try:
        annotated = function.__init__ if inspect.isclass(function) else function
        hint = get_type_hints(annotated, include_extras=True).get(key, Any)
    except NameError:  # a name that a user's module imports for type checkers only
        hint = Any
    return TypeAdapter(hint, config=_LENIENT)


def _typed(function: Any, values: dict[str, Any], prefix: str) -> dict[str, Any]:
    typed = {}
    for key, value in values.items():
        if (checker := _checker(function, key)) is None:
            raise unknown_setting(prefix + key)
        try:
            typed[key] = checker.validate_python(value)
            wishes = ["not be true or false"] * (type(value) is bool and typed[key] is not value)
        except ValidationError as error:
            wishes = [re.sub(r"^\w+ should ", "", each["msg"]) for each in error.errors()]
        if wishes:
            shown = param_text(value)
            raise InputError(
                f"{prefix}{key}={shown} is not valid. It should {', or '.join(wishes)}."
            )
    return typed


def unknown_setting(key: str) -> InputError:
    known = [
        *_defaults(),
        *(f"{g}.{k}" for g in (*GROUPS, "seeds") for k in _defaults().get(g, ())),
    ]
    close = [name for name in known if name == key.rpartition(".")[2] != key]  # model.C for C
    close += difflib.get_close_matches(key, known, 1)
    remedy = f"Did you mean {close[0]}?" if close else "`qksweep --help` lists the settings."
    return InputError(f"Unknown setting {key}. {remedy}")
