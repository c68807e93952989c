"""Apply a stored run to new rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from qksweep.errors import unknown
from qksweep.spec.settings import checked
from qksweep.tables.provenance import find_run
from qksweep.tables.study import open_store
from qksweep.tracking.record import Record

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

_PATHS = ("data.path", "data.test_path", "map.path")
_OF_THE_FILE = ("data.header", "data.sheet", "data.encoding", "data.decimal")


def load(
    run_id: str, study: str | None = None, given: Mapping[str, Any] | None = None, **paths: Any
) -> "Pipeline":
    """The run as a fitted scikit-learn pipeline that takes raw rows.

    The store holds no feature values, so the run is fitted again on its own data. That data must
    have the stored hash, and the model must give the stored test scores.

    Args:
        run_id: Or the start of it.
        given: The objects that `qksweep.sweep` was passed as `data`, `map` or `model`.
        paths: `data__path`, `data__test_path` or `map__path`, for files that have moved.
    """
    return _loaded(run_id, study, given, _known(paths, _PATHS))[1]


def predict(
    run: str,
    file: str | Path,
    study: str | None = None,
    given: Mapping[str, Any] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """The run's answer for each row of a table file, as `load` gives it.

    Args:
        settings: The paths that `load` takes, and `data__header`, `data__sheet`, `data__encoding`
            or `data__decimal` where `file` differs from the run's own file.
    """
    from qksweep.data.table import table

    settings = _known(settings, (*_PATHS, *_OF_THE_FILE))
    typed = {k.removeprefix("data."): v for k, v in settings.items() if k in _OF_THE_FILE}
    options = checked(table, typed, "data.")
    record, pipeline = _loaded(run, study, given, {k: settings[k] for k in _PATHS if k in settings})
    prepare, model = pipeline["prepare"], pipeline["model"]
    inputs, notes = prepare.matrix(prepare.reader.from_file(Path(file).expanduser(), **options))
    scores, called = model.scored(inputs)

    columns = {"row": range(1, len(inputs) + 1), "predicted": called}
    if model.task.has_classes:
        columns["predicted"] = model.classes_[called]
        if scores.ndim == 1:
            columns["score"] = scores - model.threshold
            notes.append(f"A score above 0 means {str(model.classes_[1])!r}.")
        else:
            columns |= {
                f"score_{c}": each for c, each in zip(model.classes_, scores.T, strict=True)
            }
    notes.append(
        f"Run {record.run_id[:8]} ({record.name}) was fitted again, and gave its stored scores."
    )
    frame = pd.DataFrame(columns | {"run_id": record.run_id})
    frame.attrs = {"shown": list(columns), "notes": notes}
    return frame


def _known(settings: Mapping[str, Any], allowed: tuple[str, ...]) -> dict[str, Any]:
    named = {key.replace("__", ".", 1): value for key, value in settings.items()}
    for key in named.keys() - set(allowed):
        raise unknown("setting", key, allowed)
    return named


def _loaded(
    run: str, study: str | None, given: Mapping[str, Any] | None, paths: Mapping[str, Any]
) -> tuple[Record, "Pipeline"]:
    from qksweep.engine.pipeline import pipeline_of  # the engine is slow to import
    from qksweep.engine.refit import refit

    found = find_run(run, study)
    (record,) = found.everything
    texts = {key: str(path) for key, path in paths.items()}
    return record, pipeline_of(refit(found.store or open_store(), record, given or {}, texts))
