"""What a run means. Its record stores this, its identity hashes it, and queries group on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from qksweep.content import digest
from qksweep.spec.declaration import Side
from qksweep.spec.text import param_text

LONGEST_VALUE = 200


@dataclass(frozen=True, eq=False)
class Meaning:
    """Settings that change no result, such as paths and budgets, are no part of it.

    Attributes:
        source: The option chosen for `data`, such as `table`.
        data_name: What tables call the data set.
        data_hash: Of its content. Empty if it could not be loaded.
        protocol: The settings that decide how rows are split and prepared.
        model: The settings that make this a model of its own in the tables.
        tuned: The settings that are chosen on validation rows.
        replicate: The seeds that the run draws on, and its outer fold.
        search: The values that the run chose among by itself, for each such setting.
        metric: What choices are made on, unless a query names another.
        functions: The name of the function behind each component.
        revisions: Of each component.
        code: For each component that is the user's, a hash of its code.
    """

    source: str
    data_name: str
    data_hash: str
    protocol: dict[str, Any]
    model: dict[str, Any]
    tuned: dict[str, Any]
    replicate: dict[str, int]
    side: Side
    nonlinear: bool = False
    trained_kernel: bool = False
    task: str = "binary"
    metric: str = "roc_auc"
    circuit_hash: str = ""
    search: dict[str, list] = field(default_factory=dict)
    functions: dict[str, str] = field(default_factory=dict)
    revisions: dict[str, int] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)

    @cached_property
    def settings(self) -> dict[str, Any]:
        searched = {f"tune.{key}": values for key, values in self.search.items()}
        fixed = {"data": self.source, **self.protocol, **self.model}
        return fixed | self.tuned | searched | self.replicate

    @cached_property
    def named_inputs(self) -> dict[str, Any]:
        """Everything that the results depend on."""
        inputs = self.settings | {"task": self.task, "data_hash": self.data_hash}
        if self.circuit_hash:
            inputs["circuit_hash"] = self.circuit_hash
        kinds: dict[str, Mapping[str, Any]] = {
            "function": self.functions,
            "revision": self.revisions,
            "code": self.code,
        }
        for kind, values in kinds.items():
            inputs |= {f"{group} {kind}": value for group, value in values.items()}
        return inputs

    @cached_property
    def identity(self) -> str:
        """Equal for two runs exactly when they must give the same result."""
        return digest(self.named_inputs)

    @cached_property
    def slot(self) -> str:
        """The run's place in a study, which it keeps when code is edited or revised."""
        return digest(self.settings, self.data_hash)

    def changes_since(self, earlier: "Meaning") -> dict[str, str]:
        """For each input that differs, its two values in words."""
        then, now = earlier.named_inputs, self.named_inputs
        return {
            name: f"{name} was {_shown(then.get(name))}, is {_shown(now.get(name))}"
            for name in then | now
            if then.get(name) != now.get(name)
        }


def brief(value: Any) -> Any:
    """A long value is replaced by its hash, so that a meaning always fits in an MLflow tag."""
    if isinstance(value, list | tuple | dict | str):
        if len(param_text(value)) > LONGEST_VALUE:
            return digest(value)
        return list(value) if isinstance(value, tuple) else value
    return value


def _shown(value: Any) -> str:
    text = "absent" if value is None else param_text(value)
    return text[:8] if len(text) == len(digest()) else text
