"""Sort runs into models, and choose each model's settings on validation rows."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qksweep.content import digest, grouped
from qksweep.errors import InputError, unknown
from qksweep.spec.choice import DIGITS, choose, sortable
from qksweep.spec.text import override, param_text, param_value
from qksweep.tasks import METRICS, task_named
from qksweep.tracking.record import Record

SEEDS = ("seeds.split", "seeds.subsample", "fold", "seeds.model", "seeds.shots")
CODE = "code"  # stands among a model's settings for the user's own code

ModelKey = tuple[tuple[str, str], ...]


@dataclass(eq=False)
class Tuning:
    """One model on one replicate, at every setting that was tried for it.

    Settings are tried across `runs`, inside them, or both. `tried` has them all.
    """

    runs: list[Record]
    metric: str
    label: str
    model: ModelKey = ()
    seeds: tuple = (None,) * len(SEEDS)
    tuned: Collection[str] = ()

    @cached_property
    def chosen(self) -> Record:
        return self.best(self.runs)

    @cached_property
    def tried(self) -> list[Record]:
        candidates = (candidate for run in self.runs for candidate in run.candidates)
        distinct = grouped(candidates, lambda candidate: setting_of(candidate, self.tuned))
        return [distinct[setting][0] for setting in sorted(distinct)]

    def validation(self, run: Record) -> float:
        """Higher is better, so an error counts negative."""
        return round(METRICS[self.metric].sign * run.metrics[f"val_{self.metric}"], DIGITS)

    @property
    def unit(self) -> float:
        """What a fixed tolerance on its scores is a share of."""
        return METRICS[self.metric].unit([self.chosen.metrics])

    def best(self, runs: list[Record]) -> Record:
        settings = [tuned_values(run, self.tuned) for run in runs]
        return runs[choose(settings, [self.validation(run) for run in runs])]

    @property
    def quantum(self) -> bool:
        return self.chosen.meaning.side == "quantum"

    @property
    def scales(self) -> list[float]:
        return sorted({run.params["scale"] for run in self.tried if "scale" in run.params})

    @property
    def at_edge(self) -> bool:
        scales = self.scales
        return len(scales) > 1 and self.chosen.params["scale"] in (scales[0], scales[-1])

    @cached_property
    def curve(self) -> dict[float, Record]:
        """The best run at each scale, in rising order of scale."""
        by_scale = grouped(self.tried, lambda run: run.params.get("scale"))
        return {scale: self.best(by_scale[scale]) for scale in self.scales}

    @property
    def levels_off(self) -> bool:
        """Another scale scores as well as the chosen one, so a wider grid has nothing to add."""
        scores = [self.validation(run) for run in self.curve.values()]
        return scores.count(max(scores)) > 1


def tunings_of(records: list[Record], metric: str | None, tuned: Collection[str]) -> list[Tuning]:
    """Of one context, in the order in which they first ran. `tuned` adds to what runs declare."""
    metric = metric_for(records, metric)
    models = grouped(records, lambda run: model_of(run, tuned))
    labels = labels_of(list(models))
    tunings = []
    for model, runs in models.items():
        for seeds, members in _replicates(runs).items():
            # The bootstrap's seed changes no score, so the lowest stands for all.
            members.sort(key=lambda run: (run.meaning.replicate["seeds.bootstrap"], run.run_id))
            tried = grouped(members, lambda run: setting_of(run, tuned))
            ordered = [tried[setting][0] for setting in sorted(tried)]
            tunings.append(Tuning(ordered, metric, labels[model], model, seeds, tuned))
    return tunings


def metric_for(records: Sequence[Record], metric: str | None) -> str:
    name = (metric or records[0].meaning.metric).removeprefix("val_")
    task = task_named(records[0].meaning.task)
    if name in METRICS and name not in task.metrics:
        other = "regression" if task.has_classes else "binary or task=multiclass"
        raise InputError(
            f"{records[0].meaning.data_name} has a {task.name} target, which has no {name}. Choose "
            f"from: {', '.join(task.metrics)}. Or, in a mixed study, filter by task={other}."
        )
    if name not in task.metrics:
        raise unknown("metric (choices are always made on validation rows)", metric, task.metrics)
    return name


def model_of(run: Record, tuned: Collection[str]) -> ModelKey:
    """What gives a model its own row in a table: all but its seeds and its tuned settings."""
    own = _with_code(run) | {"side": run.meaning.side}
    for group in ("model", "map", "backend", "estimators"):
        if group in run.meaning.revisions:
            own[f"{group}.revision"] = run.meaning.revisions[group]
    return tuple(sorted((key, param_text(v)) for key, v in own.items() if key not in tuned))


def tuned_values(run: Record, tuned: Collection[str]) -> dict[str, Any]:
    others = run.meaning.protocol | _with_code(run) if tuned else {}
    values = run.tuned | {key: others[key] for key in sorted(tuned) if key in others}
    return {key: values[key] for key in ("scale", "C") if key in values} | values


def setting_of(run: Record, tuned: Collection[str]) -> tuple:
    """What it was asked to try: its tuned values, or for those that it searched, their lists."""
    values = tuned_values(run, tuned)
    searched = run.meaning.search
    return sortable({key: values[key] for key in values if key not in searched} | searched)


def labels_of(models: list[ModelKey], without: tuple[str, ...] = ()) -> dict[ModelKey, str]:
    """Model and map, and the fewest other settings that tell the models apart."""
    settings = {model: dict(model) for model in models}
    labels = {m: " ".join(s[k] for k in ("model", "map") if k in s) for m, s in settings.items()}
    keys = {key for s in settings.values() for key in s} - {"model", "map", *without}
    first = ("inputs", "features", "model.optimizer", "backend")
    rest = sorted(keys.difference(first), key=lambda key: (key in ("circuit", CODE, "side"), key))
    for key in [*(k for k in first if k in keys), *rest]:
        for twins in grouped(models, labels.__getitem__).values():
            values = {model: settings[model].get(key) for model in twins}
            for model, value in values.items():
                if len(set(values.values())) > 1 and value not in (None, "", "matched"):
                    labels[model] += f" {override(key, param_value(str(value)))}"
    return labels


def _with_code(run: Record) -> dict[str, Any]:
    own = dict(run.meaning.model)
    if "circuit" in own:
        own["circuit"] = own["circuit"][:8]
    if run.meaning.code:
        own[CODE] = digest(run.meaning.code)[:8]
    return own


def _replicates(runs: Iterable[Record]) -> dict[tuple, list[Record]]:
    """Runs by their seeds.

    A setting may draw on fewer seeds than another, as C=1 does beside C=cv. Its one run then
    competes in every replicate that differs only in the seeds that it ignores.
    """
    exact = grouped(runs, lambda run: tuple(map(run.meaning.replicate.get, SEEDS)))
    replicates: dict[tuple, list[Record]] = {}
    for on_split in grouped(exact, lambda seeds: seeds[:3]).values():
        for seeds in on_split:
            if not any(other != seeds and _covers(other, seeds) for other in on_split):
                replicates[seeds] = [r for s in on_split if _covers(seeds, s) for r in exact[s]]
    return replicates


def _covers(seeds: tuple, fewer: tuple) -> bool:
    return all(theirs in (None, ours) for ours, theirs in zip(seeds, fewer, strict=True))
