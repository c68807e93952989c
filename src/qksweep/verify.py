"""Whether stored runs come out the same today."""

import secrets
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from qksweep.spec.text import counted
from qksweep.tables.frames import Row, as_frame, origin
from qksweep.tables.provenance import find_run
from qksweep.tables.study import Study, open_store
from qksweep.tracking.record import OPENS

SAME, NOT_CHECKED, REVISED = "same", "NOT CHECKED", "DIFFERENT (revised)"
TABLES = (
    *("runs", "ablation", "benchmark", "seeds", "scaling"),
    *("compare", "rank", "feasibility", "report"),
)


def verify(
    run: str | None = None,
    study: str | None = None,
    given: Mapping[str, Any] | None = None,
    **filters: Any,
) -> pd.DataFrame:
    """Repeat one run, or all runs behind a table, and store nothing. `ok` is the outcome.

    A difference in results, settings or data fails a run. One in code or versions is only
    reported. Hardware runs are recomputed from their stored counts and never spend QPU time.

    Args:
        given: The objects that `qksweep.sweep` was passed as `data`, `map` or `model`, under
            those names. Several go in a list.
    """
    from qksweep.backends.base import Sweep  # the engine is slow to import
    from qksweep.engine.verify import HARMLESS, UNCHECKED, differences

    found = Study.load(study, filters) if run is None or run in TABLES else find_run(run, study)
    records = [record for records in found.contexts() for record in records]
    opened = {record.tags.get(OPENS) for record in records}
    records += [record for record in found.everything if record.run_id in opened]
    store, sweep, rows = found.store or open_store(), Sweep(secrets.token_hex(8)), []
    for record in records:
        changes = differences(store, record, sweep, given or {})
        kinds = {change.kind for change in changes}
        if kinds.issubset(HARMLESS):
            result = SAME
        elif UNCHECKED in kinds:
            result = NOT_CHECKED
        else:
            result = REVISED if "revision" in kinds else "DIFFERENT"
        row: Row = {"run_id": record.run_id, "name": record.name, "ok": result == SAME}
        row |= {"differences": [f"{kind}: {text}" for kind, text in changes], "result": result}
        seeds = {key: value for key, value in record.params.items() if key.startswith("seed")}
        rows.append(row | origin([record]) | seeds)
    notes = _notes(Counter(row["result"] for row in rows), len(found.everything) - len(rows))
    data = ["data_name"] if found.several else []
    return as_frame(rows, ["run_id", *data, "name", "result", "differences"], notes)


def _notes(results: Counter[str], others: int) -> Iterator[str]:
    if checked := results.total() - results[NOT_CHECKED]:
        yield f"{results[SAME]} of {checked} runs gave the same results again."
    if count := results[NOT_CHECKED]:
        yield f"{counted(count, 'run')} could not be repeated, and so neither passed nor differed."
    if count := results[REVISED]:
        yield (
            f"{count} used a component that has been revised since. To check their stored numbers "
            "exactly, verify them with the release that made them; `provenance` names it."
        )
    if others:
        yield f"Left out, as unfinished or replaced by a newer one: {counted(others, 'run')}."
