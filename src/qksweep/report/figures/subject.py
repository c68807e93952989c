"""The runs that the figures of one data set are about."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qksweep.content import grouped
from qksweep.report.figures.style import look
from qksweep.tables.study import Study
from qksweep.tables.tuning import Tuning
from qksweep.tables.variance import families
from qksweep.tasks import METRICS, Task, task_named
from qksweep.tracking.record import Record


@dataclass
class Subject:
    study: Study
    tunings: list[Tuning]
    margin: float | None

    @property
    def metric(self) -> str:
        return self.tunings[0].metric

    @property
    def metric_name(self) -> str:
        return METRICS[self.metric].title

    @property
    def task(self) -> Task:
        return task_named(self.tunings[0].chosen.meaning.task)

    @property
    def runs(self) -> list[Record]:
        return list(dict.fromkeys(run for tuning in self.tunings for run in tuning.runs))

    def is_tested(self, run: Record) -> bool:
        return f"test_{self.metric}" in run.metrics

    @cached_property
    def by_label(self) -> dict[str, list[Tuning]]:
        """The tunings that have a test score. Quantum models come first."""
        tested = [tuning for tuning in self.tunings if self.is_tested(tuning.chosen)]
        return grouped(sorted(tested, key=lambda each: not each.quantum), lambda each: each.label)

    @cached_property
    def examples(self) -> list[Tuning]:
        """One tuning for each model, on its first split."""
        return [
            min(tunings, key=lambda each: [seed or 0 for seed in each.seeds])
            for tunings in self.by_label.values()
        ]

    @cached_property
    def widest(self) -> list[Tuning]:
        """Of `examples` that differ only in their number of features, the one with the most."""
        return [max(alike, key=features_of) for alike in families(self.examples).values()]

    def look(self, label: str) -> dict[str, Any]:
        """A model keeps it in every figure."""
        return look(list(self.by_label).index(label), self.by_label[label][0].quantum)

    def chance(self, run: Record, split: str) -> float:
        """The score of the best constant guess on the rows of one split."""
        y = self.study.predictions(run, split)["label"].to_numpy()
        return self.task.score(self.metric, y, self.task.constant_guess(self.metric, y))

    def note_on(self, shown: list[Tuning]) -> str:
        """What a figure of `shown` leaves out, for its caption."""
        sentences = []
        if any(len(tunings) > 1 for tunings in self.by_label.values()):
            params = shown[0].chosen.params
            fold = f", outer fold {params['fold']}" if "fold" in params else ""
            sentences.append(
                f"Only each model's first split is shown: seed {params['seed']}{fold}."
            )
        if len(self.widest) < len(self.examples) and set(shown) <= set(self.widest):
            sentences.append("Each model has the most features that it ran with.")
        return " ".join(sentences)


def features_of(tuning: Tuning) -> int:
    return int(tuning.chosen.params.get("features", 0))


def with_scale(tuning: Tuning, run: Record | None = None) -> str:
    """Its label, and the scale of `run`, which is by default the chosen one."""
    run = run or tuning.chosen
    if "scale" not in run.params:
        return tuning.label
    how = " (chosen)" if run is tuning.chosen and len(tuning.scales) > 1 else ""
    return f"{tuning.label}, scale\N{NO-BREAK SPACE}{run.params['scale']:g}{how}"
