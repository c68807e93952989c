"""A query's table as the page shows it: plain headings, and a trace behind each number."""

import re
from dataclasses import dataclass

import pandas as pd

from qksweep.report import glossary
from qksweep.report.traces import Traces
from qksweep.tables.render import Block, blocks, rows_of

MOST_OPEN = 30  # rows. A longer table starts folded
OPTIONS = "Other settings"
_NUMBER = re.compile(r"[-+]?\.?\d")


@dataclass
class Cell:
    """An interval stands apart from its value, so that a narrow column can put it beneath."""

    text: str
    interval: str
    trace: int | None
    best: bool


@dataclass
class Part:
    title: str
    header: list[str]
    rows: list[list[Cell]]


@dataclass
class Table:
    heading: str
    command: str
    parts: list[Part]
    legend: dict[str, str]

    @property
    def is_long(self) -> bool:
        return sum(len(part.rows) for part in self.parts) > MOST_OPEN


def table_of(heading: str, frame: pd.DataFrame, command: str, traces: Traces) -> Table:
    frame = _with_settings_joined(frame)
    shown = [part for block in blocks(frame, without="run_id") for part in block.parts()]
    columns = [name for block in shown if not block.is_grid for name in block.header]
    legend = {title: text for title, text in map(glossary.column, columns) if text}
    return Table(heading, command, [_part(block, command, traces) for block in shown], legend)


def _with_settings_joined(frame: pd.DataFrame) -> pd.DataFrame:
    """Each model has options of its own, and a column for each would not fit the page."""
    shown = frame.attrs["shown"]
    options = [name for name in shown if "." in name]
    if len(options) < 2:
        return frame
    joined = frame.copy()
    joined[OPTIONS] = [
        ", ".join(f"{name}={row[name]}" for name in options if row[name] is not None) or None
        for row in rows_of(frame)
    ]
    names = (OPTIONS if name in options else name for name in shown)
    joined.attrs["shown"] = list(dict.fromkeys(names))
    return joined


def _part(block: Block, command: str, traces: Traces) -> Part:
    everything = [run.run_id for run in traces.study.finished]
    rows = []
    for number, texts in enumerate(block.cells):
        cells = []
        for column, text in enumerate(texts):
            trace, interval = None, ""
            if column and _NUMBER.match(text):
                trace = traces.of(command, block.runs.get((number, column)) or everything)
                text, bracket, bounds = text.partition(" [")
                interval = bracket.strip() + bounds
            cells.append(Cell(text, interval, trace, (number, column) in block.best))
        rows.append(cells)
    header = block.header if block.is_grid else [glossary.column(name)[0] for name in block.header]
    return Part(block.title, header, rows)
