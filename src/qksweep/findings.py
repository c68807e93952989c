"""What a backend or a model has to add to the record of its run."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Findings:
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)  # logged step by step
    details: dict[str, Any] = field(default_factory=dict)  # JSON values
    warnings: dict[str, str] = field(default_factory=dict)  # short name -> plain words

    def include(self, other: "Findings") -> None:
        for name, values in vars(other).items():
            getattr(self, name).update(values)
