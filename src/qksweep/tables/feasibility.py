"""Could hardware measure a kernel, and is it quantum at all?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qksweep.content import grouped
from qksweep.errors import InputError
from qksweep.pricing import FREE_PLAN_SECONDS, qpu_seconds
from qksweep.stats.kernels import correlation, effective_rank, spectrum
from qksweep.stats.paired import MARGIN
from qksweep.tables import notes
from qksweep.tables.feasibility_words import sentences
from qksweep.tables.frames import Row, as_frame, pooled_row, title
from qksweep.tables.likeness import ClassicalKernels
from qksweep.tables.study import Study
from qksweep.tables.tuning import Tuning, labels_of, tunings_of
from qksweep.tracking.record import Record

LEADING_EIGENVALUES = 30

_FAULTLESS = ("Exact", "Shots", "MPS")  # backends whose only noise is that of their shots
_SURROGATE = "SurrogateSVC"
_SHOWN = (
    *("label", "condition", "scale", "val", "test", "qpu_seconds", "fewest_shots", "free_plan"),
    *("surrogate_correlation", "geometric_difference", "effective_rank"),
)


def feasibility(
    study: str | None = None, metric: str | None = None, margin: float = MARGIN, **filters: Any
) -> pd.DataFrame:
    """Each fidelity kernel under shots and device noise, and beside its classical stand-in.

    The row with `primary` is the exact kernel's, and holds the answer for its map.
    """
    table = feasibility_table(Study.load(study, filters), metric, margin)
    if table.empty:
        raise InputError(
            "feasibility needs a qsvm that ran exactly, and also with shots, with noise or beside "
            "surrogate_svm. Run qksweep +experiment=feasibility."
        )
    return table


def feasibility_table(study: Study, metric: str | None, margin: float) -> pd.DataFrame:
    if not 0 < margin < 1:
        raise InputError(f"The margin must lie between 0 and 1, not {margin}.")
    rows, shown, remarks = [], [], list(notes.about_study(study))
    for records in study.contexts():
        tunings = tunings_of(records, metric, study.tuned)
        for kernel in kernels_of(study, tunings):
            rows += [{"group": title(records)} | row for row in kernel.rows(margin)]
        name = tunings[0].metric
        shown += [f"{key}_{name}" if key in ("val", "test") else key for key in _SHOWN]
    answers = [row["conclusion"] for row in rows if row["primary"]]
    return as_frame(rows, shown, [*remarks, *answers])


@dataclass
class Kernel:
    """One map's fidelity kernel. Each list has a tuning for each replicate, on the same splits."""

    study: Study
    label: str
    exact: list[Tuning]
    sampled: dict[int, list[Tuning]]  # by the number of shots, rising
    on_devices: dict[str, list[Tuning]]
    surrogates: list[Record]  # at the scale that the exact kernel chose
    peers: dict[tuple, list[Tuning]]  # every model, by its rows and features

    def rows(self, margin: float) -> Iterator[Row]:
        exact = self._row("exact", [each.chosen for each in self.exact])
        sampled = [
            self._row(f"{shots:,} shots", runs) | {"shots": shots, "qpu_seconds": _price(runs)}
            for shots, runs in ((n, [t.chosen for t in ts]) for n, ts in self.sampled.items())
        ]
        on_devices = [
            self._row(name, [each.chosen for each in tunings])
            for name, tunings in self.on_devices.items()
        ]
        surrogate = [self._row("surrogate", self.surrogates)] if self.surrogates else []

        enough, val = None, f"val_{self.exact[0].metric}"
        for row in reversed(sampled):  # a lucky count below one that fails is not enough
            if row[val] < exact[val] - margin:
                break
            enough = row
        if enough:
            exact |= {
                "fewest_shots": enough["shots"],
                "fewest_shots_seconds": enough["qpu_seconds"],
            }
            exact["free_plan"] = enough["qpu_seconds"] <= FREE_PLAN_SECONDS
        exact |= self._likeness()
        words = sentences(exact, sampled, on_devices, surrogate, self.exact[0].metric, margin)
        yield exact | {"primary": True, "conclusion": words}
        yield from (*sampled, *on_devices, *surrogate)

    def _row(self, condition: str, runs: list[Record]) -> Row:
        """Means over the replicates. `scale` is the one that most of them chose."""
        scales = Counter(sorted(run.params["scale"] for run in runs))
        row = pooled_row(runs) | {"scale": scales.most_common(1)[0][0], "primary": False}
        for name in (f"{split}_{self.exact[0].metric}" for split in ("val", "test")):
            row[name] = float(np.mean([run.metrics[name] for run in runs]))
        return {"label": self.label, "condition": condition} | row

    def _likeness(self) -> Row:
        runs = [each.chosen for each in self.exact]
        stored = [self.study.kernel(run) for run in runs]
        spectra = [spectrum(K) for K in stored]
        leading = min(LEADING_EIGENVALUES, *map(len, spectra))
        row: Row = {
            "effective_rank": float(np.mean([effective_rank(each) for each in spectra])),
            "spectrum": np.mean([each[:leading] for each in spectra], axis=0).tolist(),
        }
        if self.surrogates:
            pairs = zip(stored, map(self.study.kernel, self.surrogates), strict=True)
            row["surrogate_correlation"] = float(np.mean([correlation(*pair) for pair in pairs]))
        near = [ClassicalKernels(self.study, self.peers[_place(r)]).compared_with(r) for r in runs]
        for key in ("geometric_difference", "geometric_difference_limit") if all(near) else ():
            row[key] = float(np.mean([each[key] for each in near]))
        return row


def kernels_of(study: Study, tunings: list[Tuning]) -> Iterator[Kernel]:
    """Of one context. A split counts only if every condition finished on it."""
    peers = grouped(tunings, lambda each: _place(each.chosen))
    relevant = (
        each
        for each in tunings
        if "offdiag_random" in each.chosen.metrics or _function(each, "model") == _SURROGATE
    )
    families = grouped(relevant, _family)
    labels = labels_of(list(families))
    for family, members in families.items():
        conditions = grouped(members, lambda each: each.model).values()
        shared = set.intersection(*({each.chosen.rows for each in c} for c in conditions))
        exact, sampled, on_devices, surrogates = [], {}, {}, []
        for condition in conditions:
            kept = [each for each in condition if each.chosen.rows in shared]
            params = condition[0].chosen.params
            if _function(condition[0], "model") == _SURROGATE:
                surrogates = kept
            elif _function(condition[0], "backend") not in _FAULTLESS:
                on_devices[_device_condition(params)] = kept
            elif params.get("backend.shots"):
                sampled[params["backend.shots"]] = kept
            else:
                exact = kept
        twins = _at_chosen_scales(surrogates, exact)
        if exact and (sampled or on_devices or twins):
            by_shots = dict(sorted(sampled.items()))
            yield Kernel(study, labels[family], exact, by_shots, on_devices, twins, peers)


def _family(tuning: Tuning) -> tuple:
    """What a kernel shares with itself on other backends, and with its surrogate."""
    apart = ("backend", "model", "side", "decimals")
    kept = [item for item in tuning.model if item[0].partition(".")[0] not in apart]
    rounded = [item for item in tuning.model if item[0] == "decimals" and item[1] != "null"]
    return (*kept, *rounded)


def _at_chosen_scales(surrogates: list[Tuning], exact: list[Tuning]) -> list[Record]:
    """The surrogate's run on each exact tuning's rows and at its scale. Empty if one is lacking."""
    runs = {(run.rows, run.params["scale"]): run for each in surrogates for run in each.runs}
    wanted = [(each.chosen.rows, each.chosen.params["scale"]) for each in exact]
    return [runs[key] for key in wanted] if runs.keys() >= set(wanted) else []


def _device_condition(params: dict[str, Any]) -> str:
    words = [params["backend"], params.get("backend.device")]
    if params.get("backend.shots"):
        words.append(f"{params['backend.shots']:,} shots")
    if params.get("backend.depolarising_correction"):
        words.append("corrected")
    return ", ".join(filter(None, words))


def _price(runs: list[Record]) -> float:
    """Of one training kernel, and of the test rows against its support vectors."""

    def seconds(run: Record) -> float:
        train, test = run.metrics["train_size"], run.metrics["test_size"]
        circuits = train * (train - 1) / 2 + test * run.metrics["support_vectors"]
        return qpu_seconds(round(circuits), run.params["backend.shots"])

    return float(round(np.mean([seconds(run) for run in runs])))


def _function(tuning: Tuning, group: str) -> str | None:
    return tuning.chosen.meaning.functions.get(group)


def _place(run: Record) -> tuple:
    return run.rows, run.params.get("features")
