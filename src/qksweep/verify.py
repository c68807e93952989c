"""Whether stored runs come out the same today."""

import secrets
from collections.abc import Mapping
from typing import Any

import pandas as pd

from qksweep.tables.frames import Row, as_frame, origin
from qksweep.tables.provenance import find_run
from qksweep.tables.study import Study, open_store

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
    from qksweep.engine.verify import HARMLESS, differences

    found = Study.load(study, filters) if run is None or run in TABLES else find_run(run, study)
    records = [record for records in found.contexts() for record in records]
    store, sweep, rows = found.store or open_store(), Sweep(secrets.token_hex(8)), []
    for record in records:
        changes = differences(store, record, sweep, given or {})
        ok = all(change.kind in HARMLESS for change in changes)
        texts = [f"{kind}: {text}" for kind, text in changes]
        row: Row = {"run_id": record.run_id, "name": record.name, "ok": ok, "differences": texts}
        seeds = {key: value for key, value in record.params.items() if key.startswith("seed")}
        revised = any(change.kind == "revision" for change in changes)
        result = "same" if ok else "DIFFERENT (revised)" if revised else "DIFFERENT"
        rows.append(row | {"result": result} | origin([record]) | seeds)
    same = [row["ok"] for row in rows].count(True)
    notes = [f"{same} of {len(rows)} runs gave the same results again."]
    if count := [row["result"] for row in rows].count("DIFFERENT (revised)"):
        notes.append(
            f"{count} used a component that has been revised since. To check their stored numbers "
            "exactly, verify them with the release that made them; `provenance` names it."
        )
    data = ["data_name"] if found.several else []
    return as_frame(rows, ["run_id", *data, "name", "result", "differences"], notes)
