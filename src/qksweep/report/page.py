"""The report: one self-contained HTML page."""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from qksweep.tables.frames import title
from qksweep.tables.render import Block, blocks
from qksweep.tables.runs import tuning_table
from qksweep.tables.study import Study
from qksweep.tables.tuning import tunings_of
from qksweep.tables.variance import scaling_table, seeds_table
from qksweep.tracking.record import COMMIT
from qksweep.verdict.compare import Unfair, verdict_table
from qksweep.verdict.families import Families
from qksweep.verdict.feasibility import feasibility_table
from qksweep.verdict.rank import TooFewSets, rank_table, suite_of
from qksweep.verdict.rank_words import extent
from qksweep.verdict.suite import Suite
from qksweep.verdict.wording import FILL

DPI = 200
MOST_IN_FULL = 4  # data sets. Each has about eight figures of its own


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
    import jinja2

    loaded = Study.load(study, filters, tuned)
    contexts = loaded.contexts()
    name = contexts[0][0].params["study"]
    folder = Path(out) if out else Path("report", _file_name(name))
    folder.mkdir(parents=True, exist_ok=True)
    page = _Page(folder)
    with suppress(TooFewSets):
        page.add_ranking(suite_of(loaded, metric, margin, family))
    if (
        len({records[0].meaning.data_hash for records in contexts}) <= MOST_IN_FULL
        or not page.tables
    ):
        page.add_details(loaded, metric, margin)
    else:
        page.notes.append("For the figures and tables of one data set, add the filter data_name=.")

    template = Path(__file__).with_name("page.html").read_text("utf-8")
    html = jinja2.Template(template, autoescape=True).render(
        name=name,
        synthetic=any(run.tags["synthetic"] == "true" for run in loaded.finished),
        page=page,
        notes=[note for note in dict.fromkeys(page.notes) if note not in page.verdicts],
        refusal=page.refusal.split(f" {FILL}") if page.refusal else None,
        runs=loaded.finished,
        commit=COMMIT,
        environments={
            key: sorted({run.tags[key] for run in loaded.finished})
            for key in ("command", "machine", "versions")
        },
    )
    (file := folder / "report.html").write_text(html, "utf-8")
    return file


class _Page:
    """What page.html shows. Its figures are also written to `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.refusal = folder, ""
        self.verdicts: list[str] = []
        self.notes: list[str] = []
        self.tables: dict[str, list[Block]] = {}
        self.across: list[dict] = []  # the figures of all data sets together
        self.sections: list[tuple[str, list[dict]]] = []

    def add_ranking(self, suite: Suite) -> None:
        from qksweep.report import figures

        table = self._add("Across data sets", rank_table(suite))
        self.verdicts.append(table.iloc[-1]["conclusion"])
        self.across = list(self._draw(figures.ACROSS, suite, extent(suite.cases), ""))

    def add_details(self, study: Study, metric: str | None, margin: float | None) -> None:
        from qksweep.report import figures
        from qksweep.report.figures.style import Subject

        try:
            compared = self._add("Paired differences", verdict_table(study, metric, margin))
            self.verdicts += list(compared.loc[compared["primary"], "conclusion"])
        except Unfair as error:
            self.refusal = str(error)
        self._add("Feasibility", feasibility_table(study, metric, margin))
        across = seeds_table(study, metric)
        if across["n_seeds"].max() > 1 or "n_folds" in across:
            self._add("Across seeds", across)
            self._add("Scaling", scaling_table(study, metric))
        self._add("Benchmark", tuning_table(study, metric, (), (), every_scale=False))
        self._add("Ablation", tuning_table(study, metric, (), (), every_scale=True))

        contexts = study.contexts()
        for number, records in enumerate(contexts, 1):
            subject = Subject(study, tunings_of(records, metric, study.tuned), margin)
            data = records[0].meaning.data_name if (study.whole or study).several else ""
            suffix = f"-{number}" if len(contexts) > 1 else ""
            suffix += f"-{_file_name(data)}" if data else ""
            drawn = self._draw(figures.ALL, subject, title(records), suffix, data)
            self.sections.append((title(records), list(drawn)))

    def _add(self, heading: str, table: pd.DataFrame) -> pd.DataFrame:
        self.notes += table.attrs["notes"]
        if len(table):
            self.tables[heading] = list(blocks(table))
        return table

    def _draw(
        self, kinds: Sequence[Callable], subject: Any, source: str, suffix: str, heading: str = ""
    ) -> Iterator[dict]:
        from matplotlib import rc_context

        from qksweep.report.figures.style import STYLE

        for draw in kinds:
            with rc_context(STYLE):
                if (drawn := draw(subject)) is None:
                    continue
                figure, caption = drawn
                if heading:
                    figure.suptitle(f"{heading}\n{figure.get_suptitle()}".strip())
                stem = self.folder / f"{draw.__name__}{suffix}"
                figure.savefig(f"{stem}.png", dpi=DPI, metadata={"Description": source})
                figure.set_layout_engine("none")  # the layout is done, and is most of the cost
                figure.savefig(f"{stem}.pdf", dpi=DPI, metadata={"Subject": source})
            image = base64.b64encode(Path(f"{stem}.png").read_bytes()).decode()
            width = round(figure.get_figwidth() * 120)
            yield {"name": stem.name, "image": image, "caption": caption, "width": width}


def _file_name(text: str) -> str:
    return re.sub(r"[^\w-]", "_", text)[:100]
