"""Work out a run's meaning from its spec, its data and the code behind its components."""

from typing import TYPE_CHECKING

from qksweep import models
from qksweep.content import Cache
from qksweep.data import Dataset
from qksweep.spec.component import Component, Given
from qksweep.spec.meaning import Meaning
from qksweep.tasks import BINARY
from qksweep.tracking.user_objects import object_hash
from qksweep.tracking.user_source import source_hash

if TYPE_CHECKING:
    from qksweep.engine.run import Run

SCORING_REVISION = 2  # of what `evaluate` adds to a fitted model: calls, metrics and intervals


def meaning_of(run: "Run", data: Dataset | None, circuit_hash: str) -> Meaning:
    parts, decisive = run.parts, dict(run.spec.decisive)
    if "map" in parts and parts["map"].declaration.by_content:
        decisive["model"] = decisive["model"] | {"circuit": circuit_hash}
    task = data.kind if data else BINARY
    revisions, functions, code = {"scoring": SCORING_REVISION}, {}, {}
    for group in parts:  # a search of maps has several
        tried = {each.parts[group].name: each.parts[group] for each in run.candidates}.values()
        revisions[group] = sum(part.declaration.revision for part in tried)
        if group != "data":  # it counts by its content
            functions[group] = "+".join(map(_function_name, tried))
            if own := [_code(part, run.sweep.cache) for part in tried if not part.built_in]:
                code[group] = "+".join(own)
    if not parts["model"].built_in:
        revisions["estimators"] = models.REVISION
    return Meaning(
        source=parts["data"].name,
        data_name=(data.name if data else "") or parts["data"].name,
        data_hash=data.hash if data else "",
        protocol=decisive["protocol"],
        model=decisive["model"],
        tuned=decisive["tuned"],
        replicate=run.spec.replicate,
        side=run.spec.side,
        task=task.name,
        nonlinear=any(each.parts["model"].nonlinear for each in run.candidates),
        trained_kernel=parts["model"].declaration.trained_kernel,
        metric=run.settings.choose_on or run.protocol.metric_for(task),
        circuit_hash=circuit_hash,
        search=dict(run.spec.search),
        functions=functions,
        revisions=revisions,
        code=code,
    )


def _code(part: Component, cache: Cache) -> str:
    def hashed() -> str:
        if isinstance(part.target, Given):
            return object_hash(part.target.source)
        module = part.target.rpartition(".")[0]
        return object_hash(part.function) if module == "__main__" else source_hash(module)

    return cache.get("code", part.target, hashed, keep=1000)


def _function_name(part: Component) -> str:
    """Without its module, so that moving a function makes no new runs."""
    return part.name if isinstance(part.target, Given) else part.target.rpartition(".")[2]
