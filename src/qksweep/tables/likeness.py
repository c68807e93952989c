"""How near a quantum kernel is to the classical kernels on the same rows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from qksweep.stats.kernels import RIDGE, correlation, geometric_differences, inverse_root
from qksweep.tables.frames import Row
from qksweep.tables.study import Study
from qksweep.tables.tuning import Tuning
from qksweep.tracking.record import Record

RESOLVED = 1e-4  # the smallest entry of a stored kernel that still has three digits


class ClassicalKernels:
    """Those of `tunings`, which share their rows and features, at every setting that was tried."""

    def __init__(self, study: Study, tunings: list[Tuning]) -> None:
        self.study = study
        self.tunings = [t for t in tunings if not t.quantum and "offdiag_mean" in t.chosen.metrics]

    def correlation_with(self, run: Record) -> Row:
        """Of its kernel with the tuned RBF kernel."""
        tuned = [
            each.chosen for each in self.tunings if _is_rbf(each.chosen) and len(each.scales) > 1
        ]
        if not (tuned and _has_circuit_kernel(run)):
            return {}
        value = correlation(self.study.kernel(run), self.study.kernel(tuned[0]))
        return {"rbf_correlation": value, "rbf_run_id": tuned[0].run_id}

    def nearest_to(self, run: Record) -> Row:
        """The one with the smallest geometric difference from a quantum kernel."""
        if not (self.tunings and _has_circuit_kernel(run) and run.meaning.side == "quantum"):
            return {}
        K = self.study.kernel(run)
        differences = geometric_differences([root for *_, root in self._roots], K)
        name, source, _ = self._roots[int(np.argmin(differences))]
        return {
            "geometric_difference": min(differences),
            "geometric_difference_limit": len(K) ** 0.5,
            "geometric_difference_ridge": RIDGE,
            "nearest_classical": name,
            "nearest_classical_run_id": source.run_id,
        }

    @cached_property
    def _roots(self) -> list[tuple[str, Record, np.ndarray]]:
        return [
            (f"{tuning.label} scale={scale:g}", run, inverse_root(K))
            for tuning in self.tunings
            for run in tuning.runs
            for scale, K in self._kernels(run)
        ]

    def _kernels(self, run: Record) -> Iterator[tuple[float, np.ndarray]]:
        """A run stores one kernel. An RBF kernel's other scales are powers of that."""
        K, chosen = self.study.kernel(run), run.params.get("scale", 1)
        yield chosen, K
        for scale in run.meaning.search.get("scale", ()) if _is_rbf(run) else ():
            if scale > chosen or (scale < chosen and K.min() > RESOLVED):
                yield scale, K.clip(0, 1) ** ((scale / chosen) ** 2)


def _has_circuit_kernel(run: Record) -> bool:
    return "map" in run.params and "offdiag_mean" in run.metrics


def _is_rbf(run: Record) -> bool:
    return run.meaning.functions.get("model") == "rbf_svm"
