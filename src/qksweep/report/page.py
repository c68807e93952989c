"""The report: one self-contained HTML page."""

import base64
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from qksweep.tables.frames import title
from qksweep.tables.render import blocks
from qksweep.tables.runs import tuning_table
from qksweep.tables.study import Study
from qksweep.tables.tuning import tunings_of
from qksweep.tables.variance import scaling_table, seeds_table
from qksweep.tracking.record import COMMIT
from qksweep.verdict.compare import Unfair, verdict_table
from qksweep.verdict.feasibility import feasibility_table
from qksweep.verdict.wording import FILL

DPI = 200


def report(
    study: str | None = None,
    metric: str | None = None,
    margin: float | None = None,
    out: str | Path | None = None,
    tuned: Sequence[str] = (),
    **filters: Any,
) -> Path:
    """Write `report.html`, and each figure as PNG and PDF, to `out`. Returns the page."""
    import jinja2

    loaded = Study.load(study, filters, tuned)
    contexts = loaded.contexts()
    name = contexts[0][0].params["study"]
    folder = Path(out) if out else Path("report", re.sub(r"[^\w-]", "_", name))
    tables, verdicts, refusal = {}, [], ""
    try:
        tables["Paired differences"] = compared = verdict_table(loaded, metric, margin)
        verdicts = list(compared.loc[compared["primary"], "conclusion"])
    except Unfair as error:
        refusal = str(error)
    tables["Feasibility"] = feasibility_table(loaded, metric, margin)
    across = seeds_table(loaded, metric)
    if across["n_seeds"].max() > 1 or "n_folds" in across:
        tables |= {"Across seeds": across, "Scaling": scaling_table(loaded, metric)}
    tables["Benchmark"] = tuning_table(loaded, metric, (), (), every_scale=False)
    tables["Ablation"] = tuning_table(loaded, metric, (), (), every_scale=True)
    notes = [note for table in tables.values() for note in table.attrs["notes"]]

    folder.mkdir(parents=True, exist_ok=True)
    sections = [
        (
            title(records),
            list(_draw(loaded, records, metric, margin, folder, f"-{i}" * (len(contexts) > 1))),
        )
        for i, records in enumerate(contexts, 1)
    ]
    template = Path(__file__).with_name("page.html").read_text("utf-8")
    html = jinja2.Template(template, autoescape=True).render(
        name=name,
        synthetic=any(run.tags["synthetic"] == "true" for run in loaded.finished),
        verdicts=[verdict.split(". ", 1) for verdict in verdicts],
        refusal=refusal.split(f" {FILL}") if refusal else None,
        notes=[note for note in dict.fromkeys(notes) if note not in verdicts],
        sections=sections,
        tables={heading: list(blocks(table)) for heading, table in tables.items() if len(table)},
        runs=loaded.finished,
        commit=COMMIT,
        environments={
            key: sorted({run.tags[key] for run in loaded.finished})
            for key in ("command", "machine", "versions")
        },
    )
    (page := folder / "report.html").write_text(html, "utf-8")
    return page


def _draw(
    study: Study, records: list, metric: str | None, margin: float | None, folder: Path, suffix: str
) -> Iterator[dict]:
    from matplotlib import rc_context

    from qksweep.report import figures
    from qksweep.report.figures.style import STYLE, Subject

    subject = Subject(study, tunings_of(records, metric, study.tuned), margin)
    for draw in figures.ALL:
        with rc_context(STYLE):
            if (drawn := draw(subject)) is None:
                continue
            figure, caption = drawn
            stem = folder / f"{draw.__name__}{suffix}"
            figure.savefig(f"{stem}.png", dpi=DPI, metadata={"Description": title(records)})
            figure.set_layout_engine("none")  # the layout is done, and is most of the cost
            figure.savefig(f"{stem}.pdf", dpi=DPI, metadata={"Subject": title(records)})
        image = base64.b64encode(Path(f"{stem}.png").read_bytes()).decode()
        width = round(figure.get_figwidth() * 120)
        yield {"name": stem.name, "image": image, "caption": caption, "width": width}
