"""The top-level settings, and how any value is checked against its annotation."""

import difflib
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Interval, Len
from pydantic import ConfigDict, TypeAdapter, ValidationError

from qksweep.errors import InputError
from qksweep.spec.paths import main_config, shared_options
from qksweep.spec.text import param_text

GROUPS = ("data", "protocol", "model", "map", "backend")

Seed = Annotated[int, Interval(ge=0, le=2**32 - 3)]
RowCount = Annotated[int, Ge(4)]
Penalty = Annotated[float, Interval(gt=0, le=1e9)] | Literal["auto", "cv", "cv_auc", "train"]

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
    fold: Annotated[int, Ge(0)] | None
    choose_on: str | None
    seed: Seed
    seeds: Seeds
    memory: Annotated[float, Gt(0)] | None
    accelerator: Literal["auto", "cpu", "gpu"]
    sealed: bool
    rerun: bool
    dry_run: bool

    @classmethod
    def read(cls, config: Mapping[str, Any]) -> "Settings":
        if not isinstance(config.get("seeds"), dict):
            raise InputError("seeds takes no value. Use seed=1, or -m seed=1,2,3 for several.")
        required = {*cls.__annotations__, *Seeds.__annotations__}
        if removed := required - {*config, *config["seeds"]}:
            raise InputError(f"The setting {removed.pop()} cannot be removed. Give it a value.")
        plain = {key: value for key, value in config.items() if key not in (*GROUPS, "seeds")}
        values = checked(cls, plain, "")
        return cls(**values, seeds=Seeds(**checked(Seeds, config["seeds"], "seeds.")))


@dataclass(frozen=True)
class Signature:
    named: dict[str, inspect.Parameter]
    takes_any: bool  # it has **kwargs


@lru_cache(256)
def signature_of(function: Callable[..., Any]) -> Signature:
    try:
        parameters = inspect.signature(function, eval_str=True).parameters.values()
    except NameError:  # a name that a user's module imports for type checkers only
        parameters = inspect.signature(function).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    return Signature(named, any(p.kind == p.VAR_KEYWORD for p in parameters))


def checked(function: Any, values: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    """`values`, converted to the types that `function` gives the arguments of those names."""
    return {key: _converted(function, key, value, prefix) for key, value in values.items()}


def _converted(function: Any, key: str, value: Any, prefix: str) -> Any:
    if key not in signature_of(function).named and not signature_of(function).takes_any:
        raise unknown_setting(prefix + key)
    try:
        converted = _adapter(function, key).validate_python(value)
    except ValidationError as error:
        wishes = [re.sub(r"^\w+ should ", "", each["msg"]) for each in error.errors()]
    else:
        if type(value) is not bool or converted is value:
            return converted
        wishes = ["not be true or false"]
    shown = f"{prefix}{key}={param_text(value)}"
    raise InputError(f"{shown} is not valid. It should {', or '.join(wishes)}.")


@lru_cache(1024)
def _adapter(function: Any, key: str) -> TypeAdapter:
    parameter = signature_of(function).named.get(key)
    hint = parameter.annotation if parameter else Any
    if hint is inspect.Parameter.empty or isinstance(hint, str):
        hint = Any
    return TypeAdapter(hint, config=_LENIENT)


def refuse_secrets(config: Mapping[str, Any], prefix: str = "") -> None:
    for key, value in config.items():
        if isinstance(value, dict):
            refuse_secrets(value, f"{prefix}{key}.")
        elif _SECRET_KEY.search(str(key)) or _SECRET_TEXT.search(str(value)):
            raise InputError(
                f"{prefix}{key} looks like a credential, and settings are stored with each run. "
                "Remove it, and pass it in an environment variable instead."
            )


def unknown_setting(key: str) -> InputError:
    known = list(main_config())
    known += [f"{group}.{name}" for group in (*GROUPS, "seeds") for name in shared_options(group)]
    close = difflib.get_close_matches(key, known, 1)
    if (last := key.partition(".")[2]) in known:  # model.C for C
        close = [last]
    remedy = f"Did you mean {close[0]}?" if close else "`qksweep --help` lists the settings."
    return InputError(f"Unknown setting {key}. {remedy}")
