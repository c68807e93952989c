"""The score against any setting that was swept."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean, mode
from typing import Any

from qksweep.content import grouped, natural
from qksweep.report.figures.style import (
    GUIDE,
    MOST_LINES,
    Drawn,
    axis_of_values,
    in_panels,
    legend_beside,
    log_axis,
    look,
    rows_of_lines,
)
from qksweep.report.figures.subject import Subject
from qksweep.spec.text import param_text, param_value
from qksweep.tables.tuning import CODE, ModelKey, Tuning, labels_of, tuned_values
from qksweep.tracking.record import Record

_NO_SETTING = ("model", "map", "inputs", "folds", "side", "circuit", CODE)
_SHAPES_THE_KERNEL = ("scale", "features", "map.")
SMALLEST_ENTRY = 1e-12

Pairs = list[tuple[Any, float]]


@dataclass
class Series:
    """One model at each value of the setting, on each split."""

    label: str
    tunings: list[Tuning]
    runs: list[tuple[Any, Record]]

    @property
    def values(self) -> set:
        return {value for value, _ in self.runs}

    def of(self, metric: str) -> Pairs:
        return [(value, run.metrics[metric]) for value, run in self.runs if metric in run.metrics]

    def has_intervals(self, score: str) -> bool:
        return len(self.values) > 1 and len(self.of(f"{score}_ci_low")) == len(self.runs)


def swept_settings(subject: Subject) -> list[str]:
    """Those of which some model ran at several values, with all else equal. The scale is first."""
    names = {name for tuning in subject.tunings for name in _fixed(tuning)}
    varied = {name for name in names if len({_fixed(t).get(name) for t in subject.tunings}) > 1}
    varied |= {name for t in subject.tunings for name in tuned_values(t.tried[0], t.tuned)}
    swept = [
        name
        for name in varied.difference(_NO_SETTING)
        if not name.endswith(".revision")
        if any(len(each.values) > 1 for each in _series(subject, name))
    ]
    return sorted(swept, key=lambda name: (name != "scale", name))


def against_setting(subject: Subject, setting: str) -> Drawn:
    """A tuned setting shows the scores that it was chosen on, and any other the test scores."""
    series = _series(subject, setting)
    tuned = any(_is_tuned(tuning, setting) for each in series for tuning in each.tunings)
    by_the_paper = all(each.chosen.params["protocol"] == "paper" for each in subject.tunings)
    tested = all(subject.is_tested(run) for each in series for _, run in each.runs)
    split = "test" if tested and (by_the_paper or not tuned) else "val"
    score = f"{split}_{subject.metric}"
    entry = "offdiag_median" if setting == "features" else "offdiag_mean"
    with_kernel = setting.startswith(_SHAPES_THE_KERNEL) and any(each.of(entry) for each in series)

    rows = _rows(series)
    places = _places({value for each in series for value in each.values})
    rows_name = "Test" if split == "test" else "Validation"
    figure, panels = rows_of_lines(len(rows), 2 if with_kernel else 1)
    for own, row in zip(rows, panels, strict=True):
        for number, each in enumerate(own):
            style = look(number, each.tunings[0].quantum)
            if len(rows) == 1 and all(one.label in subject.by_label for one in own):
                style = subject.look(each.label)
            _scores(row[0], each, score, places, style, setting)
            if with_kernel:
                _entries(row[1], each, entry, places, style, setting)
        chance = subject.chance(own[0].tunings[0].chosen, split)
        row[0].axhline(chance, **GUIDE, label="Chance: a constant guess")
        row[0].set_ylabel(f"{rows_name} {subject.metric_name}")
        for axes in row:
            _setting_axis(axes, setting, places)
        legend_beside(row)
    if with_kernel:
        _entry_axis(panels[:, 1], series, entry)

    caption = [f"{rows_name} {subject.metric_name} of each model that has the setting {setting}."]
    if tuned:
        caption.append("A ring marks the value that was chosen, or most often chosen.")
    if any(len(each.runs) > len(each.values) for each in series):
        caption.append("Each mark is a mean over the splits.")
    if any(each.has_intervals(score) for each in series):
        caption.append("Bands are the runs' own 95% intervals.")
    if with_kernel:
        caption.append(
            "On the right is how alike the kernel finds two different training rows. Near 1 it "
            "finds all rows alike, and at the level of random states it finds none alike."
        )
    at_one = any(1 in tuning.curve for each in series for tuning in each.tunings)
    if with_kernel and setting == "features" and at_one:
        caption.append("Open marks are at scale 1, and filled ones at each model's own scale.")
    return Drawn(figure, f"The score against {setting}", " ".join(caption))


def _fixed(tuning: Tuning) -> dict[str, str]:
    """As text, the settings that all its runs share."""
    protocol = tuning.chosen.meaning.protocol.items()
    return dict(tuning.model) | {k: param_text(v) for k, v in protocol if k not in tuning.tuned}


def _is_tuned(tuning: Tuning, setting: str) -> bool:
    return setting in tuned_values(tuning.tried[0], tuning.tuned)


def _series(subject: Subject, setting: str) -> list[Series]:
    def rest(tuning: Tuning) -> ModelKey:
        follows = (setting,) if _is_tuned(tuning, setting) else (setting, "circuit")
        fixed = _fixed(tuning).items()
        return tuple(
            (k, v) for k, v in fixed if k not in follows and not k.startswith(f"{setting}.")
        )

    having = [t for t in subject.tunings if _is_tuned(t, setting) or setting in _fixed(t)]
    models = grouped(sorted(having, key=lambda tuning: not tuning.quantum), rest)
    labels = labels_of(list(models))
    values = _fixed_values([t for t in having if not _is_tuned(t, setting)], setting)
    series = []
    for model, tunings in models.items():
        runs = [(values[tuning], tuning.chosen) for tuning in tunings if tuning in values]
        runs += [pair for t in tunings if t not in values for pair in _best_at_each(t, setting)]
        series.append(Series(labels[model], tunings, runs))
    return series


def _fixed_values(tunings: list[Tuning], setting: str) -> dict[Tuning, Any]:
    """A backend that ran with other options, such as more shots, is another value."""
    keys = {}
    for tuning in tunings:
        fixed = _fixed(tuning)
        options = sorted(item for item in fixed.items() if item[0].startswith(f"{setting}."))
        keys[tuning] = (("model", fixed[setting]), *options)
    names = labels_of(list(dict.fromkeys(keys.values())))
    return {tuning: _hashable(param_value(names[key])) for tuning, key in keys.items()}


def _best_at_each(tuning: Tuning, setting: str) -> Iterator[tuple[Any, Record]]:
    for value, runs in grouped(tuning.tried, lambda run: _value(tuning, run, setting)).items():
        yield value, tuning.best(runs)


def _value(tuning: Tuning, run: Record, setting: str) -> Any:
    return _hashable(tuned_values(run, tuning.tuned).get(setting))


def _hashable(value: Any) -> Any:
    return value if type(value) in (int, float) else param_text(value)


def _rows(series: list[Series]) -> list[list[Series]]:
    """If one panel would be crowded, each model gets its own, or else each side."""
    if len(series) <= MOST_LINES:
        return [series]
    groups = grouped(series, lambda each: tuple(map(_fixed(each.tunings[0]).get, ("model", "map"))))
    if 3 * len(groups) > len(series):
        groups = grouped(series, lambda each: (each.tunings[0].chosen.meaning.side,))
    return [part for group in groups.values() for part in in_panels(group)]


def _places(values: set) -> dict[Any, float]:
    """Where each value lies on the axis. If any is a word, all are evenly spaced."""
    words = sorted((value for value in values if isinstance(value, str)), key=natural)
    numbers = sorted(values.difference(words))
    if words:
        return {value: place for place, value in enumerate([*numbers, *words])}
    return {value: value for value in numbers}


def _means(pairs: Pairs, places: dict[Any, float]) -> tuple[list[float], list[float]]:
    at = grouped(pairs, lambda pair: places[pair[0]])
    return sorted(at), [fmean(y for _, y in at[x]) for x in sorted(at)]


def _scores(
    axes: Any, series: Series, score: str, places: dict[Any, float], style: dict, setting: str
) -> None:
    x, y = _means(series.of(score), places)
    axes.plot(x, y, **style, label=series.label)
    if series.has_intervals(score):
        low, high = (_means(series.of(f"{score}_ci_{end}"), places)[1] for end in ("low", "high"))
        axes.fill_between(x, low, high, color=style["color"], alpha=0.07, lw=0)
    if len(series.values) > 1 and _is_tuned(series.tunings[0], setting):
        chosen = [_value(tuning, tuning.chosen, setting) for tuning in series.tunings]
        place = mode(sorted(places[value] for value in chosen))
        axes.plot(place, y[x.index(place)], "o", ms=10, mfc="none", color=style["color"])


def _entries(
    axes: Any, series: Series, entry: str, places: dict[Any, float], style: dict, setting: str
) -> None:
    axes.plot(*_means(series.of(entry), places), **style)
    if setting == "features":
        untuned = [(t.chosen.params[setting], t.curve[1]) for t in series.tunings if 1 in t.curve]
        at_one = Series(series.label, series.tunings, untuned).of(entry)
        axes.plot(*_means(at_one, places), **style, mfc="white", lw=0.8)
    if levels := series.of("offdiag_random"):
        axes.plot(*_means(levels, places), color="black", ls="-.", lw=0.7, label="Random states")


def _setting_axis(axes: Any, setting: str, places: dict[Any, float]) -> None:
    axes.set_xlabel(setting)
    if any(isinstance(value, str) for value in places):
        names = list(map(param_text, places))
        axes.set_xticks(list(places.values()), names, rotation=30, ha="right")
    else:
        axis_of_values(axes.xaxis, places)


def _entry_axis(panels: Iterable[Any], series: list[Series], entry: str) -> None:
    """A classical kernel can fall far below the level that these panels are about."""
    entries = [value for each in series for _, value in each.of(entry) if value > 0]
    levels = [value for each in series for _, value in each.of("offdiag_random")]
    lowest = max(min([1, *entries, *levels]), min([0.01, *levels]) / 10, SMALLEST_ENTRY)
    for axes in panels:
        axes.set_ylim(lowest / 1.5, 1.4)
        axes.set_ylabel(f"{entry.removeprefix('offdiag_').capitalize()} kernel value")
        log_axis(axes.yaxis)
