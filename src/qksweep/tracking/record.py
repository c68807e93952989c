"""What one run leaves behind, and the formats of its artifacts."""

import io
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

RECORD_VERSION = 1
COMMIT = "mlflow.source.git.commit"
CONFIG, PREDICTIONS, KERNEL, DETAILS = (
    "config.yaml",
    "predictions.csv",
    "kernel.npz",
    "details.json",
)
KERNEL_ROWS = 200
WARNING = "warning."

# Params that queries choose on validation rows. Any other difference makes a separate model.
TUNED = ("scale", "C", "model.learning_rate", "model.depth", "model.degree")

# Params that say where or how a run is done, not what it computes. Files count by their content,
# and `seed` through the `seeds.*` that follow it.
OPERATIONAL = frozenset(
    {"study", "seed", "data.path", "map.path", "backend.max_bond"}
    | {f"backend.{key}" for key in ("account", "instance", "budget", "wait", "mode", "ledger")}
)


@dataclass
class Record:
    name: str
    params: dict[str, Any]
    tags: dict[str, str]
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    artifacts: dict[str, bytes] = field(default_factory=dict)
    status: str = "FINISHED"
    started: float = field(default_factory=time.time)
    run_id: str = ""

    @property
    def warnings(self) -> list[str]:
        return [text for key, text in sorted(self.tags.items()) if key.startswith(WARNING)]


def headline_metric(params: Mapping[str, Any]) -> str:
    return "balanced_accuracy" if params.get("protocol") == "paper" else "roc_auc"


def with_interval(values: Mapping[str, Any], key: str) -> str:
    return f"{values[key]:.3f} [{values[key + '_ci_low']:.3f}, {values[key + '_ci_high']:.3f}]"


def param_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def param_value(text: str) -> Any:
    """The inverse of `param_text`. What it would not have written stays text, like 1e3."""
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if param_text(value) == text else text


def override(key: str, value: Any) -> str:
    """`key=value` as Hydra's command line reads it."""
    return f"{key}={_hydra_text(value)}"


def _hydra_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_hydra_text, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{k}:{_hydra_text(v)}" for k, v in value.items()) + "}"
    if not isinstance(value, str):
        return param_text(value)
    if re.fullmatch(r"(?!(true|false|null|nan|inf)$)[a-z_/][\w./-]*", value, re.I | re.A):
        return value
    return (
        "'" + re.sub(r"(\\*)('|\$\{|$)", lambda m: m[1] * 2 + (m[2] and "\\" + m[2]), value) + "'"
    )


def pack_kernel(K: np.ndarray) -> bytes:
    """The first rows of a training kernel.

    Entries are stored relative to their range, so single precision resolves a nearly constant
    kernel and one whose entries are all tiny.
    """
    K = K[:KERNEL_ROWS, :KERNEL_ROWS]
    entries = K[np.triu_indices(len(K), 1)]
    low, span = entries.min(), np.ptp(entries) or 1.0
    upper = ((entries - low) / span).astype(np.float32)
    np.savez(buffer := io.BytesIO(), upper=upper, low=low, span=span, diagonal=K.diagonal())
    return buffer.getvalue()


def unpack_kernel(data: bytes) -> np.ndarray:
    stored = np.load(io.BytesIO(data))
    K = np.zeros((len(stored["diagonal"]),) * 2)
    K[np.triu_indices(len(K), 1)] = stored["low"] + stored["span"] * stored["upper"].astype(float)
    whole: np.ndarray = K + K.T + np.diag(stored["diagonal"])
    return whole
