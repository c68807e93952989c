"""Sweeps from Python, on the same engine and into the same store as the command line's."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from qksweep.config.call import Call
from qksweep.engine.engine import Engine
from qksweep.engine.opening import Terms
from qksweep.engine.outcome import Outcome
from qksweep.opening import open_study
from qksweep.progress import Bars
from qksweep.spec.text import unseal_command
from qksweep.tables.notes import about_runs
from qksweep.tables.runs import runs_table
from qksweep.tables.seen import about_test_rows
from qksweep.tables.study import Study
from qksweep.tracking.record import PLANNED, Record
from qksweep.verdict.families import Families


def sweep(
    data: Any,
    target: str | int | None = None,
    experiment: str | None = None,
    study: str = "default",
    **settings: Any,
) -> pd.DataFrame:
    """Run every combination of the settings, and return one row for each run.

    A repeated call skips what has finished. Runs that fail have the status FAILED.

    Args:
        data: A DataFrame, `(X, y)`, a `Dataset`, or a name such as "icu". For several, a list,
            or a dictionary that names them.
        target: The label's column, for a DataFrame or for "table".
        experiment: A ready sweep, such as "fair".
        study: The MLflow experiment that holds the runs.
        settings: As on the command line. A list sweeps a setting, and `map__reps` means
            `map.reps`. `map` may be a circuit or a function, and `model` an estimator or a
            function. `config_dir` is a folder of your own YAML files.
    """
    if target is not None:
        settings["data__target"] = target
    call = Call(experiment, data=data, study=study, **settings)
    with Bars() as listener:
        specs = call.specs(listener)
        engine = Engine(str(call), listener)
        outcomes = engine.sweep(specs)
        records = _whole_records(engine, outcomes)
        table = runs_table(records)
        finished = [run for run in records if run.status == "FINISHED"]
        notes = list(about_runs(finished))
        for note in notes:
            listener.note(note)
        planned = (
            f"{r.meaning.data_name}: {r.tags[PLANNED]}" for r in finished if PLANNED in r.tags
        )
        table.attrs["notes"] = [*dict.fromkeys(planned), *notes]  # planning has printed its own
    _warn_of(outcomes)
    return table


def unseal(
    study: str | None = None,
    given: Mapping[str, Any] | None = None,
    metric: str | None = None,
    tuned: Sequence[str] = (),
    pair: Sequence[str] = (),
    margin: float | None = None,
    family: Families = (),
    budget: float | None = None,
    dry_run: bool = False,
    **filters: Any,
) -> pd.DataFrame:
    """Score the chosen runs of a sealed study on their test rows, and return one row for each.

    A repeated call skips what is open. The filters and options are those of the queries, whose
    results are blind only if they are asked with the same ones.

    Args:
        given: The objects that `sweep` was passed as `data`, `map` or `model`, under those names.
        budget: The QPU seconds that may be spent, if some runs were made on hardware.
        dry_run: List the runs and their price, and score none.
    """
    options: dict[str, Any] = {"metric": metric, "pair": pair, "margin": margin, "family": family}
    loaded = Study.load(study, filters, tuned, **options)
    terms = Terms(given or {}, budget, dry_run)
    with Bars() as listener:
        engine = Engine(unseal_command(loaded.name, terms.given, **loaded.question), listener)
        outcomes = open_study(engine, loaded, terms)
    after = Study.load(loaded.name, filters, tuned, **options)
    ids = {each.record.run_id for each in outcomes}
    table = runs_table([run for run in after.finished if run.run_id in ids], metric)
    table.attrs["notes"] = about_test_rows(after)
    _warn_of(outcomes)
    return table


def _whole_records(engine: Engine, outcomes: list[Outcome]) -> list[Record]:
    """An outcome keeps only a few metrics. Runs that wait for hardware are not stored yet."""
    studies = {outcome.record.params["study"] for outcome in outcomes}
    stored = {run.run_id: run for study in studies for run in engine.store.records(study)}
    return [stored[each.record.run_id] for each in outcomes if each.record.run_id in stored]


def _warn_of(outcomes: list[Outcome]) -> None:
    for state in ("failed", "waiting"):
        if runs := [each for each in outcomes if each.state == state]:
            first = f"{runs[0].title}: {runs[0].cause}"
            warnings.warn(f"{len(runs)} of {len(outcomes)} runs {state}. {first}", stacklevel=3)
