"""What the page shows: its answers, notes, tables and figures."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd

from qksweep.content import grouped
from qksweep.report import answer, figures, methods
from qksweep.report.figures.curves import against_setting, swept_settings
from qksweep.report.figures.style import Drawn
from qksweep.report.figures.subject import Subject
from qksweep.report.figures.suite import critical_difference, quantum_against_classical
from qksweep.report.figures.verdict import differences
from qksweep.report.folder import Folder, Picture
from qksweep.report.tables import Table, table_of
from qksweep.report.traces import Passage, Traces
from qksweep.tables.frames import data_title, origin, title
from qksweep.tables.notes import FILL
from qksweep.tables.render import rows_of
from qksweep.tables.runs import ablation, benchmark, tuning_table
from qksweep.tables.sealing import require_open
from qksweep.tables.seen import about_test_rows
from qksweep.tables.study import Study
from qksweep.tables.tuning import labels_of, tunings_of
from qksweep.tables.variance import scaling, scaling_table, seeds, seeds_table
from qksweep.tracking.record import Record
from qksweep.verdict.chosen import chosen_runs
from qksweep.verdict.compare import Unfair, compare, verdict_table
from qksweep.verdict.families import Families
from qksweep.verdict.feasibility import feasibility, feasibility_table
from qksweep.verdict.rank import TooFewSets, rank, rank_table, suite_of
from qksweep.verdict.rank_words import extent

MOST_IN_FULL = 4  # data sets. Each has about eight figures of its own


@dataclass
class Answer:
    """`case` says what it is about, if the page has several. `remedy` is a command."""

    case: str
    verdict: str | None
    plain: Passage | None
    in_full: Passage | None
    remedy: str = ""

    @property
    def headline(self) -> str:
        return answer.headline(self.verdict)


@dataclass
class Section:
    case: str  # what its figures are about, if the page has others
    figures: list[tuple[Picture, int]] = field(default_factory=list)  # each with its trace


class Contents:
    def __init__(
        self, traces: Traces, folder: Folder, metric: str | None, margin: float | None
    ) -> None:
        self.study: Study = traces.study
        self.traces, self.folder, self.metric, self.margin = traces, folder, metric, margin
        self.subjects = [
            Subject(self.study, tunings_of(records, metric, self.study.tuned), margin)
            for records in self.study.contexts()
        ]
        self.seen = about_test_rows(self.study)
        self.answers: list[Answer] = []
        self.findings: list[Passage] = []
        self.notes: dict[str, Passage] = {}
        self.tables: list[Table] = []
        self.sections: list[Section] = []
        self.statistics: list[str] = []  # for the methods paragraph

    def add_all(self, family: Families) -> None:
        if self.study.sealed:
            self._add_sealed()
            return
        if any(run.sealed for run in self.study.finished):  # before any figure is written
            require_open(self.study, chosen_runs(self.study))
        with suppress(TooFewSets):
            self._add_ranking(family)
        count = len({run.meaning.data_hash for run in self.study.finished})
        if count > MOST_IN_FULL and self.tables:
            self._note("For the figures and tables of one data set, add the filter data_name=.", 0)
            return
        self._add_verdicts()
        self._add_scores()
        self._add_figures()

    def _add_sealed(self) -> None:
        self.answers.append(Answer("", None, Passage(answer.SEALED, 0), None))
        self._add_tunings("Every setting tried", ablation)
        if len({run.meaning.data_hash for run in self.study.finished}) <= MOST_IN_FULL:
            self._add_figures()

    def _add_ranking(self, family: Families) -> None:
        suite = suite_of(self.study, self.metric, self.margin, family)
        row = rows_of(self._add("Across data sets", rank, rank_table(suite)))[-1]
        trace = self.traces.of(self.traces.command(rank), row["run_ids"])
        sets = len({case.board.runs[0].meaning.data_hash for case in suite.contests})
        plain = Passage(answer.across_data_sets(row, sets), trace) if row["verdict"] else None
        in_full = Passage(row["conclusion"], trace)
        self.answers.append(Answer("Across the data sets", row["verdict"], plain, in_full))
        section = self._section("all data sets")
        for draw in (quantum_against_classical, critical_difference):
            about = extent(suite.cases)
            self._draw(section, draw(suite), draw.__name__, about, self.study.finished)
        if row["verdict"]:
            kind = "signed-rank" if suite.one_scale else "sign"
            self.statistics += [methods.FIELDED, methods.RANKED.format(kind=kind)]

    def _add_verdicts(self) -> None:
        command = self.traces.command(compare)
        try:
            table = verdict_table(self.study, self.metric, self.margin)
        except Unfair as error:
            why, _, remedy = str(error).partition(f" {FILL}")
            trace = self.traces.of(command, _ids(self.study.finished))
            self.answers.append(Answer("", None, None, Passage(why, trace), remedy))
            return
        rows = rows_of(self._add("Quantum against classical", compare, table))
        verdicts = [row for row in rows if row["primary"]]
        if len(verdicts) > 1 and not self.answers:  # no single one may pass for the answer
            word, text = answer.in_sum([row["verdict"] for row in verdicts])
            self.answers.append(Answer("All cases", word, Passage(text, 0), None))
        for row in verdicts:
            trace = self.traces.of(command, [*row["run_ids"], *(row.get("full_run_ids") or ())])
            plain = Passage(answer.on_one_data_set(row), self.traces.of(command, row["run_ids"]))
            in_full = Passage(row["conclusion"], trace)
            self.answers.append(Answer(row["case"], row["verdict"], plain, in_full))
        used = {each for row in rows for each in row["run_ids"]}
        runs = [run for run in self.study.finished if run.run_id in used]
        about = ", ".join(dict.fromkeys(map(data_title, verdicts)))
        self._draw(self._section(""), differences(rows), "verdict", about, runs)
        margins = (f"{each:g}" for each in sorted(row["margin"] for row in verdicts))
        paired = methods.PAIRED.format(margins=methods.listed(margins, "or"))
        self.statistics += [methods.FIELDED, paired]

    def _add_scores(self) -> None:
        study, metric = self.study, self.metric
        self._add("Feasibility", feasibility, feasibility_table(study, metric, self.margin))
        across = seeds_table(study, metric)
        if across["n_seeds"].max() > 1 or "n_folds" in across:
            self._add("Mean scores over the splits", seeds, across)
            self._add("The scale against the features", scaling, scaling_table(study, metric))
        self._add_tunings("Test scores", benchmark)
        self._add_tunings("Every setting tried", ablation)

    def _add_tunings(self, heading: str, query: Callable) -> None:
        every_scale = query is ablation
        table = tuning_table(self.study, self.metric, (), (), every_scale, with_geometry=False)
        self._add(heading, query, table)

    def _add_figures(self) -> None:
        for subject, case in zip(self.subjects, self._cases(), strict=True):
            runs, suffix = subject.runs, f"-{case}" if case else ""
            about = _about(runs, case)
            section = self._section(case)
            for setting in swept_settings(subject):
                drawn = against_setting(subject, setting)
                self._draw(section, drawn, f"against_{setting}{suffix}", about, runs)
            for draw in figures.OF_ONE_DATA_SET:
                self._draw(section, draw(subject), draw.__name__ + suffix, about, runs)
            for text, used in answer.why_scales_fail(subject.tunings):
                trace = self.traces.of(self.traces.command(ablation), _ids(used))
                self.findings.append(Passage(f"{case}: {text}" if case else text, trace))
        for subjects in grouped(self.subjects, lambda s: s.runs[0].meaning.data_hash).values():
            if len(subjects) > 1:
                self._add_protocols(subjects)

    def _add_protocols(self, subjects: list[Subject]) -> None:
        """Runs under different protocols meet only in the figures of a protocol's settings."""
        whole = Subject(self.study, [t for each in subjects for t in each.tunings], self.margin)
        data = data_title(origin(whole.runs))
        section = self._section(f"{data}, under each protocol")
        for setting in swept_settings(whole):
            if setting.partition(".")[0] == "protocol":
                name = f"against_{setting}-{whole.runs[0].meaning.data_name}"
                self._draw(section, against_setting(whole, setting), name, data, whole.runs)

    def _cases(self) -> list[str]:
        """What tells each subject from the others. It is empty if the store has no other."""
        if len(self.subjects) == 1 and not (self.study.whole or self.study).several:
            return [""]
        keys = []
        for run in (subject.runs[0] for subject in self.subjects):
            data_hash, protocol, revisions = run.context(self.study.tuned)
            name = ("model", run.meaning.data_name)
            keys.append((name, *protocol, ("rows", data_hash[:8]), ("revision", str(revisions))))
        labels = labels_of(keys)
        return [labels[key] for key in keys]

    def _add(self, heading: str, query: Callable, frame: pd.DataFrame) -> pd.DataFrame:
        command = self.traces.command(query)
        trace = self.traces.of(command, _ids(self.study.finished))
        for text in frame.attrs["notes"]:
            self._note(text, trace)
        if len(frame):
            self.tables.append(table_of(heading, frame, command, self.traces))
        return frame

    def _note(self, text: str, trace: int) -> None:
        self.notes.setdefault(text, Passage(text, trace))

    def _section(self, case: str) -> Section:
        self.sections.append(Section(case))
        return self.sections[-1]

    def _draw(
        self, section: Section, drawn: Drawn | None, name: str, about: str, runs: list[Record]
    ) -> None:
        if drawn:
            picture = self.folder.save(drawn, name, about, title(runs))
            section.figures.append((picture, self.traces.of(self.traces.report, _ids(runs))))


def _ids(runs: Iterable[Record]) -> list[str]:
    return [run.run_id for run in runs]


def _about(runs: list[Record], case: str) -> str:
    """The data, its size and the protocol."""
    first = runs[0]
    size, protocol = (
        f"{int(first.tags['data_rows']):,} rows",
        f"protocol {first.params['protocol']}",
    )
    apart = case.removeprefix(first.meaning.data_name).strip()
    return ", ".join(filter(None, [data_title(origin(runs)), size, protocol, apart]))
