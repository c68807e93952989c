"""The report: one self-contained HTML page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qksweep.tables.study import Study
from qksweep.verdict.families import Families

MOST_NAMED = 3  # data sets, in the question


def report(
    study: str | None = None,
    metric: str | None = None,
    margin: float | None = None,
    out: str | Path | None = None,
    tuned: Sequence[str] = (),
    family: Families = (),
    **filters: Any,
) -> Path:
    """Write `report.html`, and each figure as PNG and PDF, to `out`. Returns the page."""
    import jinja2  # with Matplotlib, this is slow to import, and no other query needs them
    from matplotlib import rc_context

    from qksweep.report import glossary, methods
    from qksweep.report.contents import Contents
    from qksweep.report.figures.style import STYLE
    from qksweep.report.folder import Folder, default_folder
    from qksweep.report.traces import Traces

    loaded = Study.load(study, filters, tuned, metric=metric, margin=margin, family=family)
    loaded.contexts()  # refuses a study in which nothing has finished
    name, runs = loaded.name, loaded.finished
    options = {"metric": metric, "margin": margin, "tuned": tuned, "family": family}
    traces = Traces(loaded, name, options)
    folder = Folder(Path(out) if out else default_folder(name, traces.asked))
    contents = Contents(traces, folder, metric, margin)
    with rc_context(STYLE):
        contents.add_all(family)

    tunings = [tuning for subject in contents.subjects for tuning in subject.tunings]
    names = sorted({run.meaning.data_name for run in runs})
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    html = environment.get_template("page.html").render(
        page=contents,
        traces=traces,
        data=methods.listed(names) if len(names) <= MOST_NAMED else f"{len(names)} data sets",
        synthetic={run.tags["synthetic"] == "true" for run in runs},
        models=glossary.components(runs, "model"),
        maps=glossary.components(runs, "map"),
        words=glossary.scores({tuning.metric for tuning in tunings}) | glossary.WORDS,
        everything=traces.of(traces.command("runs"), (run.run_id for run in runs)),
        commands=list(dict.fromkeys(run.tags["command"] for run in runs)),
        methods=methods.methods(loaded, tunings, contents.statistics),
    )
    return folder.finish(html)
