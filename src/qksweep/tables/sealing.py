"""What a query says when it needs a test score that is still sealed."""

from collections.abc import Iterable, Sequence

import yaml

from qksweep.errors import InputError
from qksweep.spec.text import counted, unseal_command
from qksweep.tables.study import Study
from qksweep.tracking import record as formats
from qksweep.tracking.record import Record

TO_OPEN = "To open it: "


class Sealed(InputError):
    pass


def require_open(
    study: Study, runs: Iterable[Record], metric: str | None, pair: Sequence[str] = ()
) -> None:
    """`metric` and `pair` are what the query chose `runs` by."""
    if not (sealed := [run for run in runs if run.sealed]):
        return
    if metric == sealed[0].meaning.metric:
        metric = None
    if (study.whole or study).sealed:
        why = "is sealed, so it has no test scores. The query ablation shows its validation scores."
        if study.filters:
            why += " With the filter only a part is opened, and a second opening is not blind."
    else:
        why = (
            f"is still sealed for {counted(len(sealed), 'run')} that this query chooses. "
            "A result that takes a second opening is not blind."
        )
    command = command_to_open(study, metric, pair)
    raise Sealed(f"The study {study.name!r} {why} {TO_OPEN}{command}")


def command_to_open(study: Study, metric: str | None = None, pair: Sequence[str] = ()) -> str:
    """It scores the runs that a query with the same options chooses."""
    options = {"metric": metric, "tuned": list(study.tuned), "pair": list(pair)}
    return unseal_command(study.name, study.filters, _given_groups(study), **options)


def _given_groups(study: Study) -> list[str]:
    """Those that were objects in a Python session. Any model's runs may have had others."""
    examples = {
        tuple(map(run.params.get, ("data", "model", "map"))): run
        for run in study.finished
        if run.sealed and not run.tags["repeat"].startswith("qksweep ")
    }
    configs = (yaml.safe_load(study.artifact(run, formats.CONFIG)) for run in examples.values())
    return sorted({group for config in configs for group in formats.given_groups(config)})
