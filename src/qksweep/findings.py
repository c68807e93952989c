"""What a backend or a model has to add to the record of its run."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Findings:
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)  # logged step by step
    details: dict[str, Any] = field(default_factory=dict)  # JSON values
    warnings: dict[str, str] = field(default_factory=dict)  # short name -> plain words
    kernel: np.ndarray | None = None  # of the training rows

    def include(self, other: "Findings") -> None:
        self.metrics |= other.metrics
        self.curves |= other.curves
        self.details |= other.details
        self.warnings |= other.warnings
        if other.kernel is not None:
            self.kernel = other.kernel
