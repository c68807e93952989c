"""What a query says when it needs a test score that is still sealed."""

import json
from collections.abc import Iterable
from typing import Any

import yaml

from qksweep.errors import InputError
from qksweep.spec.text import counted, unseal_command
from qksweep.tables.study import Study
from qksweep.tracking import record as formats
from qksweep.tracking.record import Record

TO_OPEN = "To open it: "


class Sealed(InputError):
    pass


def require_open(study: Study, runs: Iterable[Record]) -> None:
    if not (sealed := [run for run in runs if run.sealed]):
        return
    if (study.whole or study).sealed:
        why = "is sealed, so it has no test scores. The query ablation shows its validation scores."
        if any(study.question.values()):
            why += " A result is blind only with the filters and options of its opening."
    else:
        why = (
            f"is still sealed for {counted(len(sealed), 'run')} that this query chooses. "
            "A result that takes a second opening is not blind."
        )
    raise Sealed(f"The study {study.name!r} {why} {TO_OPEN}{command_to_open(study)}")


def command_to_open(study: Study) -> str:
    """It scores the runs that this query chooses."""
    return unseal_command(study.name, _given_groups(study), **study.question)


def opened_with(study: Study) -> dict[str, Any] | None:
    """The `question` of its latest opening."""
    opened = (run for run in (study.whole or study).everything if formats.OPENED_WITH in run.tags)
    return next((json.loads(run.tags[formats.OPENED_WITH]) for run in opened), None)


def _given_groups(study: Study) -> list[str]:
    """Those that were objects in a Python session. Any model's runs may have had others."""
    examples = {
        tuple(map(run.params.get, ("data", "model", "map"))): run
        for run in study.finished
        if run.sealed and not run.tags["repeat"].startswith("qksweep ")
    }
    configs = (yaml.safe_load(study.artifact(run, formats.CONFIG)) for run in examples.values())
    return sorted({group for config in configs for group in formats.given_groups(config)})
