"""The chosen option of a config group: a function, and the settings that it takes."""

import copy
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Annotated, Any

from annotated_types import Interval

from qksweep.errors import InputError
from qksweep.spec.declaration import Declaration, declaration_of
from qksweep.spec.paths import shared_options
from qksweep.spec.settings import checked, refuse_secrets, signature_of

Names = str | list[str]  # of a circuit's parameters

WEIGHTS = "weights"


@dataclass(frozen=True, eq=False)
class Given:
    """An object from a Python session, in the place of a YAML file and its `_target_`."""

    name: str
    function: Callable[..., Any]
    source: object  # what the user passed, which its hash is taken of
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Component:
    group: str
    name: str
    target: str | Given  # an import path is resolved on use, so that a spec can go to any worker
    options: Mapping[str, Any]

    @classmethod
    def read(
        cls, group: str, choice: str | Given, node: Mapping[str, Any], typed: Collection[str]
    ) -> "Component":
        """`node` holds the options that were set, and `typed` names all overridden settings."""
        options = dict(node)
        target = options.pop("_target_", None)
        if isinstance(choice, Given):
            name, target, options = choice.name, choice, {**choice.options, **options}
        elif target is None:
            raise InputError(f"{group}={choice} has no _target_. Name its function in its YAML.")
        else:
            name = choice
        function = _function(target)
        signature, shared = signature_of(function), shared_options(group)

        applied = _applied_by_the_run(group, target)
        given = {
            key: options.pop(key, None) for key in _options_of(applied) - signature.named.keys()
        }
        marks = checked(applied, {k: v for k, v in given.items() if v is not None}, f"{group}.")

        for key in options.keys() - signature.named.keys():
            # One sweep can mix choices, so an option may be meant for another one.
            signs = (key in shared, f"{group}.{key}" in typed)
            if all(signs) if signature.takes_any else any(signs):
                del options[key]
        defaults = {key: default for key in shared if is_plain(default := _default(function, key))}
        refuse_secrets(options, f"{group}.")
        return cls(group, name, target, defaults | checked(function, options, f"{group}.") | marks)

    @property
    def function(self) -> Callable[..., Any]:
        return _function(self.target)

    @property
    def declaration(self) -> Declaration:
        return declaration_of(self.function)

    @property
    def built_in(self) -> bool:
        return _is_built_in(self.target)

    @property
    def weights(self) -> Names | None:
        """The name of a map's trainable parameters. Numbers are an option of its function's own."""
        names = self.options.get(WEIGHTS) if self.group == "map" else None
        listed = names if isinstance(names, list | tuple) else [names]
        return names if names and all(isinstance(name, str) for name in listed) else None

    @property
    def key(self) -> tuple:
        """Equal for components that make the same thing, within one process."""
        return self.target, repr(self.options)

    def takes(self, offered: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the run's `offered` values that the function asks for by name."""
        names = signature_of(self.function).named
        return {k: v for k, v in offered.items() if k in names and k not in self.options}

    @property
    def nonlinear(self) -> bool:
        declared = self.declaration.nonlinear
        return declared(self.options) if callable(declared) else declared

    def draws_on_seed(self, settings: Mapping[str, Any]) -> bool:
        if self.weights:
            return True
        if not self.takes({"seed": 0, "random_state": 0}):
            return False
        seeded = self.declaration.seeded
        return seeded({**settings, **self.options}) if callable(seeded) else seeded

    def __call__(self, **offered: Any) -> Any:
        arguments = self.takes(offered) | copy.deepcopy(dict(self.options))
        named = signature_of(self.function).named
        for key in _options_of(_applied_by_the_run(self.group, self.target)) - named.keys():
            arguments.pop(key, None)
        for name, parameter in named.items():
            if parameter.default is parameter.empty and name not in arguments:
                raise InputError(f"{self.group}={self.name} needs the setting {self.group}.{name}.")
        return self.function(**arguments)


def default_of(target: str, option: str) -> Any:
    """The function's own default for an option, or None if it has none."""
    default = _default(_function(target), option)
    return default if is_plain(default) else None


def is_plain(value: object) -> bool:
    """Whether a config file could hold it."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or type(value) in (bool, int, float, str)


def _applied_by_the_run(group: str, target: str | Given) -> Callable[..., None]:
    """A function whose arguments are the options that a component has without asking for them."""
    if group == "map" and not _is_built_in(target):
        return _any_map
    is_kernel_model = {"scale", "C"} <= _options_of(_function(target))
    return _kernel_model if group == "model" and _is_built_in(target) and is_kernel_model else _none


def _any_map(weights: Names) -> None: ...


def _kernel_model(epsilon: Annotated[float, Interval(ge=0, le=10)]) -> None: ...


def _none() -> None: ...


def _options_of(function: Callable[..., Any]) -> set[str]:
    return set(signature_of(function).named)


def _is_built_in(target: str | Given) -> bool:
    return isinstance(target, str) and target.startswith("qksweep.")


def _default(function: Callable[..., Any], option: str) -> Any:
    parameter = signature_of(function).named.get(option)
    return parameter.default if parameter else ...


def _function(target: str | Given) -> Callable[..., Any]:
    if isinstance(target, Given):
        return target.function
    try:
        function: Callable[..., Any] = resolve_name(":".join(target.rsplit(".", 1)))
    except Exception as error:  # a user's module can raise anything
        message = f"Cannot import {target} ({type(error).__name__}: {error})."
        if not target.startswith("qksweep."):
            message += (
                " Your module must be in the working directory or --config-dir, or installed."
            )
        raise InputError(message) from None
    return function
