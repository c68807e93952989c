"""A test score cannot be unseen, so a forgotten setting must not make one."""

from collections.abc import Sequence

from qksweep.engine.run import Run
from qksweep.errors import InputError
from qksweep.spec.run import RunSpec
from qksweep.spec.text import key_of, unseal_command
from qksweep.tracking.looks import Look
from qksweep.tracking.record import LABELS, MARKS, Record
from qksweep.tracking.store import Store


class Seals:
    """The studies of a store that wait for their opening."""

    def __init__(self, specs: Sequence[RunSpec], store: Store | None) -> None:
        if len({spec.settings.sealed for spec in specs}) > 1:
            raise InputError("sealed cannot be swept. Give it one value for the whole study.")
        self._studies: dict[tuple, str] = {}  # by the origins of their data
        if store and not all(map(_is_deliberate, specs)):
            for run in store.unopened():
                study = run.params["study"]
                origins = [("study", study), *Look.of(run).origins]
                self._studies |= dict.fromkeys(origins, study)

    def protect_from(self, run: Run, blank: Record) -> None:
        """Refuse a run that would score test rows in such a study, or of its data."""
        if not self._studies:
            return
        tags = {MARKS: " ".join(run.data.marks), LABELS: run.data.labels_hash}
        origins = Look(tags, blank.params, vars(blank.meaning)).origins
        for origin in (("study", run.settings.study), *origins):
            if study := self._studies.get(origin):
                raise InputError(
                    f"The study {study!r} is sealed, and this sweep would score its test rows. Add "
                    "sealed=true, or sealed=false to give up its blindness, or open it first: "
                    f"{unseal_command(study)}"
                )


def _is_deliberate(spec: RunSpec) -> bool:
    return spec.settings.sealed or "sealed" in map(key_of, spec.overrides)
