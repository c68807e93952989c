"""What one run leaves behind, and the formats of its artifacts."""

import io
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from qksweep.content import digest
from qksweep.spec.meaning import Meaning

RECORD_VERSION = 2
COMMIT = "mlflow.source.git.commit"
CONFIG = "config.yaml"
PREDICTIONS = "predictions.csv"
KERNEL = "kernel.npz"
DETAILS = "details.json"
REPEAT = "repeat.txt"  # only if the command is too long for its tag, which then holds this name
KERNEL_ROWS = 200
WARNING = "warning."
PLANNED = f"{WARNING}planned"  # what planning has changed in a run's settings
INNER_FOLDS = "inner_folds"  # a candidate's score on each, by the metric that its run chose on
FAMILY = "data_family"
MARKS = "data_marks"
LABELS = "labels_hash"  # of all labels in their order, unless they are sorted

SEALED = "sealed"  # only on a run whose test rows were not scored
# Opening a sealed run makes a second record, with these tags.
OPENS = "opens"  # the id of the sealed one
OPENED_BY = "opened_by"  # the command
OPENED_WITH = "opened_with"  # the filters and options, which a blind query must have too
OPENING = "opening"  # equal for all runs that one choice has opened
SEEN_BEFORE = "seen_before"  # how many configurations had been scored on its data by then
OF_AN_OPENING = (OPENS, OPENED_BY, OPENED_WITH, OPENING, SEEN_BEFORE)

# MLflow cuts longer values short.
LONGEST_PARAM = 6000
LONGEST_TAG = 8000


@dataclass(eq=False)
class Record:
    name: str
    params: dict[str, Any]
    meaning: Meaning
    tags: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[float]] = field(default_factory=dict)
    artifacts: dict[str, bytes] = field(default_factory=dict)
    status: str = "FINISHED"
    started: float = field(default_factory=time.time)
    run_id: str = ""
    search: list[dict[str, Any]] = field(default_factory=list)  # each candidate inside the run

    @property
    def sealed(self) -> bool:
        """If so, it has no metric that starts with `test_`, and no predictions of test rows."""
        return SEALED in self.tags

    @property
    def seal(self) -> str:
        """The word `sealed` or `opened`, or nothing if it never had one."""
        if self.sealed:
            return "sealed"
        return "opened" if OPENS in self.tags else ""

    @property
    def tuned(self) -> dict[str, Any]:
        """Its tuned values, with those that it chose by itself."""
        chosen = {key: self.params[key] for key in self.meaning.search if key in self.params}
        return chosen | self.meaning.tuned

    @cached_property
    def candidates(self) -> list["Record"]:
        """Its search, as if each candidate had been a run. Without a search, itself.

        A candidate's validation scores are those of the inner folds, and it has no test score.
        """
        candidates = []
        for tried in self.search:
            setting, inner = tried["setting"], tried["metrics"]
            meaning = replace(self.meaning, tuned=setting | self.meaning.tuned, search={})
            tags = {key: text for key, text in self.tags.items() if "kernel" not in key}
            if tried["kernel_flag"]:
                tags["kernel_flag"] = tried["kernel_flag"]
            metrics = inner | {key.replace("inner_", "val_"): x for key, x in inner.items()}
            fixed = {k: v for k, v in self.params.items() if k not in self.meaning.search}
            changed = {"params": fixed | setting, "tags": tags, "metrics": metrics}
            changed["curves"] = {INNER_FOLDS: tried["folds"]} if "folds" in tried else {}
            candidates.append(replace(self, meaning=meaning, search=[], **changed))
        return candidates or [self]

    @property
    def trained_kernel(self) -> bool:
        """As declared, or as it turned out: a user's function may return an aligned model."""
        return self.meaning.trained_kernel or "alignment_trained" in self.metrics

    @property
    def rows(self) -> tuple[str, ...]:
        """The hashes of its training, validation and test rows."""
        return tuple(self.tags[f"{split}_hash"] for split in ("train", "val", "test"))

    def context(self, tuned: Collection[str] = ()) -> tuple:
        """Its data, its protocol and their revisions. Only runs that share these are compared."""
        meaning = self.meaning
        protocol = sorted((k, str(v)) for k, v in meaning.protocol.items() if k not in tuned)
        revisions = (meaning.revisions.get("protocol"), meaning.revisions.get("scoring"))
        return meaning.data_hash, tuple(protocol), revisions

    @property
    def data_settings(self) -> str:
        """How the data was asked for, whatever it turned out to hold. Unset options add nothing."""
        asked = {k: v for k, v in self.params.items() if k.partition(".")[0] == "data"}
        return digest({key: value for key, value in asked.items() if value is not None})

    @property
    def request(self) -> str:
        """Equal for runs that one command asks for, even after its files have changed."""
        settings = {k: v for k, v in self.meaning.settings.items() if k != "circuit"}
        return digest(settings, self.data_settings, self.params.get("map.path"))


@dataclass(eq=False)
class StoredPlan:
    """All the runs that one sweep set out to have, as records without results."""

    sweep: str
    command: str
    runs: list[Record]
    started: float = field(default_factory=time.time)
    ended: bool = False


def given_groups(config: Mapping[str, Any]) -> list[str]:
    """The groups of a stored config that were objects in a Python session."""
    return [
        group for group in config["choices"] if group in config and "_target_" not in config[group]
    ]


def kernel_rows(count: int, params: Mapping[str, Any]) -> np.ndarray:
    """Which of `count` training rows the stored kernel has. Folds keep the order of the file,
    which may be sorted by class, so there they are evenly spaced."""
    kept = np.arange(min(count, KERNEL_ROWS))
    return kept * count // len(kept) if "fold" in params else kept


def pack_kernel(K: np.ndarray) -> bytes:
    """The upper triangle of a kernel.

    Entries are stored relative to their range, so single precision resolves a nearly constant
    kernel and one whose entries are all tiny.
    """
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
