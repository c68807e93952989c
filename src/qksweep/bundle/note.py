"""The note that tells a bundle's reader how to check it."""

import json
from collections.abc import Sequence
from pathlib import Path

import jinja2

from qksweep.bundle.contents import DataFile
from qksweep.bundle.stored import Stored
from qksweep.spec.text import counted
from qksweep.tracking.provenance import environment
from qksweep.tracking.record import COMMIT
from qksweep.version import __version__


def note(stored: Stored, files: Sequence[DataFile], with_data: bool) -> str:
    runs, commit = stored.study.finished, environment()[COMMIT]
    template = Path(__file__).with_name("note.md").read_text("utf-8")
    return jinja2.Template(template, keep_trailing_newline=True).render(
        name=stored.name,
        runs=counted(len(runs), "finished run"),
        python=json.loads(runs[-1].tags["versions"])["python"],
        version=__version__,
        commit=commit,
        other_commits=sorted({run.tags[COMMIT] for run in runs} - {commit}),
        edited=any(run.tags["git_dirty"] == "true" for run in runs),
        given=stored.given_groups,
        data_sets=sorted({(run.meaning.data_name, run.meaning.data_hash) for run in runs}),
        files=files,
        with_data=with_data,
    )
