"""Write a table as text, Markdown, CSV, JSON or LaTeX. Users' text stays text in each."""

import json
import math
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

from qksweep.content import grouped
from qksweep.spec.text import param_text
from qksweep.tables.frames import Row
from qksweep.tables.notes import FILL
from qksweep.tables.sealing import TO_OPEN
from qksweep.tables.tuning import SEEDS
from qksweep.tasks import metric_in
from qksweep.tracking.record import COMMIT

FORMATS = ("table", "markdown", "csv", "json", "latex")

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
}
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{% \usepackage{graphicx}"
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
GRID_MODELS, LATEX_ROWS = 5, 40
_SHORT = ("offdiag_", "kernel_", "scale", "C", "chosen_C", "model.")


@dataclass
class Block:
    """One group of a table, as people read it."""

    title: str
    header: list[str]
    cells: list[list[str]]
    sources: list[str]  # one line of provenance for each row
    is_grid: bool = False
    best: set[tuple[int, int]] = field(default_factory=set)  # the row and column of marked cells
    runs: dict[tuple[int, int], list[str]] = field(default_factory=dict)  # the ids behind a cell

    def parts(self) -> Iterator["Block"]:
        """A grid of many models is cut into narrower ones, so that each fits across a page."""
        if not self.is_grid:
            yield self
            return
        lead = 2 if self.header[1:2] == ["metric"] else 1
        models = range(lead, len(self.header))
        count = math.ceil(len(models) / GRID_MODELS)
        for number, own in enumerate(np.array_split(models, count)):
            kept = [*range(lead), *own]
            header, *cells = [[row[i] for i in kept] for row in (self.header, *self.cells)]
            best = {(row, kept.index(column)) for row, column in self.best if column in kept}
            runs = {(r, kept.index(c)): ids for (r, c), ids in self.runs.items() if c in kept}
            title = f"{self.title} (continued)" if number else self.title
            yield replace(self, title=title, header=header, cells=cells, best=best, runs=runs)

    def written(self, text: Callable[[str], str], marking: str) -> list[list[str]]:
        """The header and the rows, each cell as `text` writes it, and the best put in `marking`."""
        rows = [list(map(text, row)) for row in self.cells]
        for row, column in self.best:
            rows[row][column] = marking.format(rows[row][column])
        return [list(map(text, self.header)), *rows]


def render(frame: pd.DataFrame, format: str) -> str:
    if format == "json":
        return json.dumps(rows_of(frame), indent=1, ensure_ascii=False, allow_nan=False)
    if format == "csv":
        return _csv(pd.DataFrame(frame))  # without attrs, which pandas would copy at every step
    writers: dict[str, tuple[Callable[[Block], str], Callable[[str], str]]] = {
        "table": (_plain, _wrapped),
        "markdown": (_markdown, _markdown_text),
        "latex": (
            partial(_latex, shrunk="grid" in frame.attrs),
            lambda text: rf"\par\noindent{{\footnotesize {_latex_text(text)}}}",
        ),
    }
    write, note = writers[format]
    shown = list(blocks(frame))
    if format != "markdown":  # which can scroll
        shown = [part for block in shown for part in block.parts()]
    return "\n\n".join([*map(write, shown), *map(note, frame.attrs["notes"])])


def blocks(frame: pd.DataFrame, without: str = "") -> Iterator[Block]:
    """`attrs` may name kinds of row that are `hidden` from people, or that make up a `grid`."""
    shown, hidden = frame.attrs["shown"], frame.attrs.get("hidden", ())
    visible = (row for row in rows_of(frame) if row.get("kind") not in hidden)
    for title, rows in grouped(visible, lambda row: row.get("group", "")).items():
        if rows[0].get("kind") in frame.attrs.get("grid", ()):
            yield _grid(title, rows)
            continue
        columns = {name: [_cell(row, name) for row in rows] for name in shown if name != without}
        columns = {name: cells for name, cells in columns.items() if any(cells)}
        sources = list(map(_source, rows))
        if "repeat" in columns:  # one run's provenance reads better downwards
            columns["run_id"] = [rows[0]["run_id"]]
            yield Block(title, ["field", "value"], [[k, v[0]] for k, v in columns.items()], sources)
        else:
            header = ["model" if name == "label" else name for name in columns]
            cells = [list(row) for row in zip(*columns.values(), strict=True)]
            runs = {
                (number, place): _runs_behind(row, name)
                for number, row in enumerate(rows)
                for place, name in enumerate(columns)
            }
            yield Block(title, header, cells, sources, runs=runs)


def _runs_behind(row: Row, column: str = "") -> list[str]:
    """One side's; or the row's own, and those of any classical kernel that it is likened to."""
    if column.endswith("_score") and (own := row.get(column.replace("_score", "_run_ids"))):
        return list(own)
    single = ("run_id", "rbf_run_id", "nearest_classical_run_id")
    return [*(row.get("run_ids") or ()), *filter(None, map(row.get, single))]


def _grid(title: str, rows: list[Row]) -> Block:
    """Data sets against models, and last the mean ranks."""
    by_side = sorted(rows, key=lambda row: (row["side"] != "quantum", row["label"]))
    labels = list(dict.fromkeys(row["label"] for row in by_side))
    mixed = len({row["metric"] for row in rows} - {None}) > 1
    block = Block(title, ["data set", *(["metric"] if mixed else []), *labels], [], [], True)
    for number, (name, own) in enumerate(grouped(rows, lambda row: row["data_set"]).items()):
        cells = ["mean rank" if name is None else name] + [""] * (len(block.header) - 1)
        if mixed:
            cells[1] = (own[0]["metric"] or "").removeprefix("test_")
        for row in own:
            column = len(cells) - len(labels) + labels.index(row["label"])
            cells[column] = f"{row['rank']:.2f}" if name is None else _cell(row, "score")
            block.runs[number, column] = _runs_behind(row)
            if row["best"]:
                block.best.add((number, column))
        block.cells.append(cells)
        ids = [each for row in own for each in row["run_ids"] or ()]
        block.sources.append(_source(own[0] | {"run_ids": ids}))
    return block


def rows_of(frame: pd.DataFrame) -> list[Row]:
    bare = pd.DataFrame(frame)  # without attrs, which pandas would copy at every step
    rows: list[Row] = bare.astype(object).where(bare.notna(), None).to_dict("records")
    return rows


def with_interval(row: Mapping[str, Any], name: str) -> str:
    value, low, high = (_number(row, name, row[name + end]) for end in ("", "_ci_low", "_ci_high"))
    return f"{value} [{low}, {high}]"


def _number(row: Mapping[str, Any], name: str, value: float) -> str:
    """Scores and their differences are written as their metric is."""
    if name.startswith(_SHORT):
        return f"{value:.4g}"
    if name in ("p", "p_holm"):
        return f"{value:.2g}"
    if name == "predicted":
        return f"{value:.6g}"
    metric = metric_in(name) or metric_in(row.get("metric") or "")
    return metric.text(value) if metric else f"{value:.3f}"


def _cell(row: Row, name: str) -> str:
    value = row[name]
    if value is None:
        return ""
    if name == "run_id":
        return str(value[:8])
    if row.get(f"{name}_ci_low") is not None:
        return with_interval(row, name)
    if name.startswith("cv_") and row.get(f"{name}_std") is not None:
        return f"{_number(row, name, value)} ± {_number(row, name, row[f'{name}_std'])}"
    if isinstance(value, float):
        return (
            f"{value:.0f}" if value.is_integer() and abs(value) > 1 else _number(row, name, value)
        )
    if isinstance(value, dict):
        return ", ".join(f"{key}: {param_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return "; ".join(map(param_text, value))
    return param_text(value)


def _source(row: Row) -> str:
    if row.get("kind", "score") != "score":
        return "from the scores of the data sets"
    facts = {key: row.get(key) for key in (COMMIT, "git_dirty", "data_hash", *SEEDS)}
    listed = (
        f"{key}={param_text(value)}" for key, value in facts.items() if value not in (None, [])
    )
    return " ".join([f"runs={','.join(row.get('run_ids') or [row['run_id']])}", *listed])


def _csv(frame: pd.DataFrame) -> str:
    texts = frame.select_dtypes(exclude=["number", "bool"])
    safe = frame.copy(deep=False)
    for name, column in texts.items():
        safe[name] = pd.Series(list(map(_inert, column.tolist())), frame.index, object)
    return str(safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")).rstrip("\n")


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, list | dict):
        return param_text(value)
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value


def _plain(block: Block) -> str:
    if block.header == ["field", "value"]:
        width = max(len(field) for field, _ in block.cells)
        return "\n".join(f"{field:{width}}  {value}" for field, value in block.cells)
    header, *cells = block.written(str, "{}*")
    return f"{block.title}\n\n{tabulate(cells, header, disable_numparse=True)}".strip()


def _wrapped(note: str) -> str:
    """A command stays on one line, so that it can be copied."""
    if FILL in note or TO_OPEN in note:
        return note
    return textwrap.fill(note, 100, break_on_hyphens=False)


def _markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*|$~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace("\n", "; ")


def _markdown(block: Block) -> str:
    header, *cells = block.written(_markdown_text, "**{}**")
    table = tabulate(cells, header, "github", disable_numparse=True)
    sources = "\n".join(f"{i}. {line}" for i, line in enumerate(block.sources, 1))
    details = f"<details><summary>Provenance of each row</summary>\n\n{sources}\n\n</details>"
    return "\n\n".join(filter(None, [_markdown_text(block.title), table, details]))


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(char, char) for char in re.sub(r"[\r\n]+", "; ", text)).replace(
        "±", r"$\pm$"
    )


def _latex(block: Block, shrunk: bool) -> str:
    """A grid is cut into pages. To be `shrunk` to the width of the text, a table needs graphicx."""
    header, *rows = [
        " & ".join(row) + r" \\" for row in block.written(_latex_cell, r"\textbf{{{}}}")
    ]
    for number, source in enumerate(block.sources[: len(rows)]):
        rows[number] += f" % {source}"
    page = LATEX_ROWS if block.is_grid else len(rows)
    tables = []
    for first in range(0, len(rows), page):
        lines = [rf"\begin{{tabular}}{{{'l' * len(block.header)}}}"]
        lines += [r"\hline", header, r"\hline", *rows[first : first + page], r"\hline"]
        lines.append(r"\end{tabular}")
        if shrunk:
            lines = [_SHRINK, *lines[:-1], lines[-1] + "}"]
        if block.title:
            continued = f", from row {first + 1}" if first else ""
            lines.insert(0, rf"\caption{{{_latex_text(block.title)}{continued}}}")
        tables += [r"\begin{table}[ht]", r"\centering\small", *lines, r"\end{table}"]
    return "\n".join(tables)


def _latex_cell(text: str) -> str:
    """After the end of a row, LaTeX would take a star for an option."""
    return re.sub(r"^\s*\*", "{*}", _latex_text(text))
