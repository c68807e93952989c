"""Fit a stored run again, and make sure that it is the same model."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qksweep.backends.base import Sweep
from qksweep.engine.again import run_again, stored_config
from qksweep.engine.evaluate import Answers, answers_of, fitted
from qksweep.engine.run import Run
from qksweep.engine.search import search, with_its_choice
from qksweep.errors import InputError
from qksweep.resources import one_thread_pool
from qksweep.tasks import Scored
from qksweep.tracking import record as formats
from qksweep.tracking.record import Record
from qksweep.tracking.store import Store

TOLERANCE = 1e-4  # of the scores' spread: another machine's rounding can move a solver this far


@dataclass(frozen=True)
class Refit:
    run: Run  # with the settings that it chose
    model: Any
    threshold: float | None


def refit(
    store: Store, stored: Record, given: Mapping[str, Any], paths: Mapping[str, str]
) -> Refit:
    """`paths` are settings such as `data.path`, for files that have moved since."""
    if stored.status not in ("FINISHED", "DELETED") or "train_size" not in stored.metrics:
        raise InputError(
            f"Run {stored.run_id[:8]} did not finish, so it has no model. Pick another."
        )
    if stored.sealed:
        raise InputError(
            f"Run {stored.run_id[:8]} is sealed, and its predictions would show how it does on the "
            "test rows. Open the study with qksweep unseal, and pick a run that it has opened."
        )
    config = stored_config(store, stored)
    for setting, path in paths.items():
        group, option = setting.split(".")
        if stored.params.get(setting) is None and setting != "data.path":
            raise InputError(f"Run {stored.run_id[:8]} had no {setting}. Leave it out.")
        for each in (config, *config.get("candidates", ())):
            each.get(group, {})[option] = path
    run = run_again(stored, config, Sweep(), given, "qksweep.load(run, {})")
    _refuse_spending(run, stored)
    _require_same_data(run, stored)

    with one_thread_pool(), run.sweep.running():
        best = search(with_its_choice(run, stored))[1] if run.searches else None
        chosen = best.run if best else run
        splits = chosen.design.splits()
        model, threshold = fitted(chosen, splits, chosen.backend(), best)
        (test,) = answers_of(run, model, threshold, splits, None)["test"]
    _require_same_answers(store, stored, run, test)
    return Refit(chosen, model, threshold)


def _refuse_spending(run: Run, stored: Record) -> None:
    if (backend := run.backend()) and backend.spends:
        raise InputError(
            f"Run {stored.run_id[:8]} was measured on hardware, so new rows would cost QPU time. "
            "Repeat it with backend=noisy or backend=exact, and predict with that run."
        )


def _require_same_data(run: Run, stored: Record) -> None:
    remedy = "If the original has moved, give its place as data.path."
    try:
        now = run.data.hash
    except InputError as error:
        raise InputError(
            f"The run's own data is needed to fit it again. {error} {remedy}"
        ) from None
    if now != (then := stored.meaning.data_hash):
        raise InputError(
            f"The data {stored.meaning.data_name!r} has changed since run {stored.run_id[:8]}: its "
            f"hash was {then[:8]} and is {now[:8]}. Restore it, or repeat the sweep on the new "
            f"data. {remedy}"
        )


def _require_same_answers(store: Store, stored: Record, run: Run, answers: Answers) -> None:
    rows, scored = answers
    table = pd.read_csv(io.BytesIO(store.artifact(stored.run_id, formats.PREDICTIONS)))
    table = table[table["split"] == "test"]
    then = Scored.from_table(table)
    if np.array_equal(table["row"], rows) and then.scores.shape == scored.scores.shape:
        room = TOLERANCE * then.scores.std() + 1e-12 * np.abs(then.scores).max()
        if all(np.allclose(a, b, rtol=0, atol=room) for a, b in zip(then, scored, strict=True)):
            return
    changes = "; ".join(run.meaning.changes_since(stored.meaning).values())
    raise InputError(
        f"Fitted again, run {stored.run_id[:8]} does not give its stored test scores"
        f"{f' ({changes})' if changes else ''}. Repeat it with rerun=true and predict with the new "
        "run. If that fails too, seed whatever is random in its model."
    )
