"""The record of a sealed run, once its test rows are scored."""

import math

from qksweep.engine.evaluate import evaluate
from qksweep.engine.run import Run
from qksweep.engine.search import with_its_choice
from qksweep.tracking import record as formats
from qksweep.tracking.record import Record

_KEPT_TAGS = ("sweep", "command", formats.PLANNED, formats.FAMILY, *formats.OF_AN_OPENING)


def opened_record(run: Run, sealed: Record) -> Record:
    """`run` is the same as `sealed`, but for the seal. The store holds no model, so it is fitted
    again. The validation scores stay those that it was chosen on, so no choice can move."""
    record = evaluate(run, with_its_choice(run, sealed))
    record.name, record.meaning, record.search = sealed.name, sealed.meaning, sealed.search
    record.tags |= {key: sealed.tags[key] for key in _KEPT_TAGS if key in sealed.tags}
    validation = {key: x for key, x in sealed.metrics.items() if key.startswith("val_")}
    score = f"val_{sealed.meaning.metric}"
    if not math.isclose(record.metrics[score], validation[score], rel_tol=1e-4):
        record.tags[f"{formats.WARNING}opened"] = (
            f"Fitted again for its test rows, {sealed.params['model']} gave other validation "
            "scores than it was chosen on. Seed whatever is random in it."
        )
    record.metrics |= validation
    return record
