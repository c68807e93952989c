"""The paired difference of any two entrants. It is no verdict: no rule of fairness applies."""

from collections.abc import Sequence

import pandas as pd

from qksweep.content import grouped
from qksweep.errors import InputError
from qksweep.spec.text import counted, param_text, param_value
from qksweep.tables import notes
from qksweep.tables.frames import Row, as_frame, pooled_row, title
from qksweep.tables.sealing import require_open
from qksweep.tables.study import Study
from qksweep.tables.tuning import model_of, tunings_of
from qksweep.tasks import Metric
from qksweep.tracking.record import Record
from qksweep.verdict.field import Entrant, entrants_of, split_names, split_of, tuned_in_verdicts
from qksweep.verdict.scores import Paired, Scoreboard, Side


def pair_table(study: Study, metric: str | None, pair: Sequence[str]) -> pd.DataFrame:
    """One row for each data set that has both."""
    tunings = [tuning for each in entrants_named(study, metric, pair) for tuning in each.tunings]
    require_open(study, (tuning.chosen for tuning in tunings))
    by_data = grouped(study.finished, lambda run: run.meaning.data_hash)
    rows, remarks = [], list(notes.about_study(study))
    for _, runs in sorted(by_data.items()):
        found = [_named(study, runs, name, metric) for name in pair]
        if found[0] and found[1]:
            splits = _shared_splits(study, found[0], found[1], pair)
            if unpaired := {*found[0].splits, *found[1].splits} - set(splits):
                names = notes.some(split_names(unpaired))
                note = f"Left out, as one of the two is incomplete there: {names}."
                remarks += notes.naming(runs[0], study.several, [note])
            if splits:
                rows.append(_row(study, [found[0].on(splits), found[1].on(splits)], pair))
    if not rows:
        raise InputError(
            f"{pair[0]!r} and {pair[1]!r} never both finished on the same test rows. Run them on "
            "the same data, seeds and test_rows."
        )
    if study.filters:
        remarks.append(f"Only runs with {' and '.join(study.filters)} are counted.")
    remarks += [row["conclusion"] for row in rows]
    shown = ["first", "second", "first_score", "second_score", "difference"]
    return as_frame(rows, shown, remarks)


def entrants_named(study: Study, metric: str | None, pair: Sequence[str]) -> list[Entrant]:
    """The two, on each data set that has them."""
    if isinstance(pair, str) or len(pair) != 2:
        raise InputError('A pair is two entrants, such as "qsvm zz" and "rbf_svm".')
    study.contexts()  # refuses a study in which nothing has finished
    for name in pair:
        if not any(_matches(run, name) for run in study.finished):
            known = notes.some(each.label for each in _entrants(study, study.finished, metric))
            raise InputError(f"No entrant matches {name!r}. The study has: {known}.")
    by_data = grouped(study.finished, lambda run: run.meaning.data_hash).values()
    found = (_named(study, runs, name, metric) for runs in by_data for name in pair)
    return [entrant for entrant in found if entrant]


def difference_columns(paired: Paired) -> Row:
    """The first side's score minus the second's, so that for an error, below 0 is better."""
    found, sign = paired.difference, paired.metric.sign
    low, high = sorted([sign * found.low, sign * found.high])
    return {
        "difference": sign * found.mean,
        "difference_ci_low": low,
        "difference_ci_high": high,
        "detectable": found.detectable,
        "comparisons": found.comparisons,
        "n_splits": paired.splits,
    }


def difference_text(row: Row, metric: Metric) -> str:
    mean, low, high = (
        metric.text(row[f"difference{end}"], "+") for end in ("", "_ci_low", "_ci_high")
    )
    return f"{mean} [{low}, {high}]{' (lower is better)' if metric.is_error else ''}"


def _row(study: Study, entrants: list[Entrant], names: Sequence[str]) -> Row:
    board, sides = Scoreboard(study, entrants), [Side.of([each]) for each in entrants]
    paired = board.paired(sides[0], sides[1])
    row = {
        "group": title(board.runs),
        "first": names[0],
        "second": names[1],
        "metric": f"test_{board.metric}",
        "first_score": paired.scores[0],
        "second_score": paired.scores[1],
        **difference_columns(paired),
    }
    where = f" on {board.runs[0].meaning.data_name}" if study.several else ""
    row["conclusion"] = (
        f"Paired difference in test {board.metric}{where}, {names[0]} minus {names[1]}: "
        f"{difference_text(row, paired.metric)}, on {counted(paired.splits, 'split')}. "
        f"They chose among {entrants[0].tried} and {counted(entrants[1].tried, 'setting')}."
    )
    return row | pooled_row([run for side in sides for run in side.all_runs])


def _named(study: Study, runs: list[Record], name: str, metric: str | None) -> Entrant | None:
    """The one entrant that the runs matching `name` make."""
    matching = [run for run in runs if _matches(run, name)]
    if len(protocols := grouped(matching, lambda run: run.context(study.tuned))) > 1:
        raise InputError(f"{name!r} ran under {len(protocols)} protocols. Add protocol=NAME to it.")
    entrants = _entrants(study, matching, metric) if matching else []
    if len(entrants) > 1:
        labels = notes.some(entrant.label for entrant in entrants)
        raise InputError(f"{name!r} matches several entrants. Add the words of one: {labels}.")
    return entrants[0] if entrants else None


def _entrants(study: Study, runs: list[Record], metric: str | None) -> list[Entrant]:
    return entrants_of(tunings_of(runs, metric, tuned_in_verdicts(study)))


def _matches(run: Record, name: str) -> bool:
    """Each word is `setting=value`, or the name of a model, map or backend."""
    texts = {key: param_text(value) for key, value in run.params.items()} | dict(model_of(run, ()))
    names = {texts.get(group) for group in ("model", "map", "backend")}

    def fits(word: str) -> bool:
        key, is_setting, value = word.partition("=")
        if not is_setting:
            return word in names
        if key in run.params and run.params[key] == param_value(value):
            return True
        return texts.get(key) == value.strip("'")

    return all(map(fits, name.split()))


def _shared_splits(study: Study, first: Entrant, second: Entrant, names: Sequence[str]) -> list:
    data = first.example.meaning.data_hash
    lost = [each.run for each in study.lost if each.run.meaning.data_hash == data]
    spoiled = {split_of(run) for run in lost if any(_matches(run, name) for name in names)}
    return [
        split
        for split in first.splits
        if split in second.splits and split not in spoiled
        if first.splits[split][0].chosen.rows[-1] == second.splits[split][0].chosen.rows[-1]
    ]
