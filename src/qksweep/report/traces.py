"""What lies behind each number of the page: its runs, and the commands that repeat it."""

import inspect
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from qksweep.spec.text import query_words
from qksweep.tables.study import Study
from qksweep.tracking.record import COMMIT, REPEAT

_DECIMAL = re.compile(r"((?<![\w.=])\[?[-+]?\d[\d,]*\.\d+(?:e[-+]?\d+)?%?(?![\w]|\.\d))")


@dataclass(frozen=True)
class Passage:
    """Some text, and the number of its trace."""

    text: str
    trace: int

    @property
    def pieces(self) -> list[str]:
        """Words and numbers in turn."""
        return _DECIMAL.split(self.text)


class Traces:
    """`options` are those of the report, such as its `metric`."""

    def __init__(self, study: Study, name: str, options: Mapping[str, Any]) -> None:
        self.study, self.name = study, name
        self._options = {key: value for key, value in options.items() if value}
        self._places = {run.run_id: place for place, run in enumerate(study.finished)}
        self._traces: dict[tuple[str, tuple[int, ...]], int] = {}

    @property
    def asked(self) -> list[str]:
        """The filters and options, as they are typed."""
        return query_words(self.study.filters, **self._options)

    @property
    def report(self) -> str:
        return shlex.join(["qksweep-query", "report", f"--study={self.name}", *self.asked])

    def command(self, query: Callable | str) -> str:
        """With the report's study and filters, and the options that a function takes."""
        takes = {} if isinstance(query, str) else inspect.signature(query).parameters
        options = {key: value for key, value in self._options.items() if key in takes}
        name = query if isinstance(query, str) else query.__name__
        words = query_words(self.study.filters, **options)
        return shlex.join(["qksweep-query", name, f"--study={self.name}", *words])

    def of(self, command: str, run_ids: Iterable[str]) -> int:
        places = tuple(sorted({self._places[each] for each in run_ids}))
        return self._traces.setdefault((command, places), len(self._traces))

    def for_the_page(self) -> dict[str, list]:
        """Each run and each command stands once, and a trace names them by their places."""
        commands = list(dict.fromkeys(command for command, _ in self._traces))
        runs = []
        for run in self.study.finished:
            repeat = run.tags["repeat"]
            if repeat == REPEAT:
                repeat = self.study.artifact(run, REPEAT).decode()
            about = (
                f"{run.name} on {run.meaning.data_name}, seed {run.params['seed']}, "
                f"commit {run.tags[COMMIT][:8]}"
            )
            runs.append([run.run_id, about, repeat])
        traces = [[commands.index(command), places] for command, places in self._traces]
        return {"commands": commands, "runs": runs, "traces": traces}
