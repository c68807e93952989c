"""What a sweep prints."""

import inspect
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tabulate import tabulate

from qksweep import query
from qksweep.content import grouped
from qksweep.engine.outcome import Outcome
from qksweep.spec.text import param_text, query_words, unseal_command
from qksweep.tables.notes import about_runs
from qksweep.tables.render import with_interval
from qksweep.tables.seen import about_test_rows
from qksweep.tables.study import Study, several_data_sets
from qksweep.tables.tuning import SEEDS
from qksweep.tasks import METRICS
from qksweep.tracking.record import Record

MAX_ROWS = 40


def progress_line(number: int, total: int, outcome: Outcome) -> str:
    record = outcome.record
    result = outcome.state.upper()
    if outcome.state == "done":
        metric = METRICS[record.meaning.metric]
        result = f"val_{metric.name} {metric.text(float(outcome))}"
    return f"[{number:>{len(str(total))}}/{total}] {outcome.title}: {result}"


def summary(outcomes: list[Outcome], command: str) -> str:
    records = [o.record for o in outcomes if o.state in ("done", "skipped")]
    studies = sorted({o.record.params["study"] for o in outcomes})
    heading = f"Study {', '.join(studies)}"
    if any(record.tags["synthetic"] == "true" for record in records):
        heading += " (synthetic data)"
    parts = [f"{heading}: {_tally(outcomes)}"]
    if records:
        parts += map(_table, grouped(records, lambda run: run.meaning.metric).values())
    parts += about_runs(records)
    parts += _unfinished(outcomes)
    if records:
        parts.append(_next_commands(records, studies[0], command))
    return "\n" + "\n\n".join(parts)


def opening_summary(outcomes: list[Outcome], study: Study, command: str) -> str:
    """`study` is as the opening has left it."""
    parts = [f"Opening of study {study.name}: {_tally(outcomes)}", *about_test_rows(study)]
    parts += _unfinished(outcomes)
    if not study.sealed:
        queries = ["benchmark"]
        if len({run.meaning.side for run in study.finished}) > 1:
            queries.append("rank" if study.several else "compare")
        lines = _queries([*queries, "report"], study.name, command, study.question)
        parts.append("\n".join(["Next:", *lines]))
    return "\n" + "\n\n".join(parts)


def _tally(outcomes: list[Outcome]) -> str:
    counts = Counter(outcome.state for outcome in outcomes)
    return ", ".join(f"{count} {state}" for state, count in counts.items())


def _unfinished(outcomes: list[Outcome]) -> Iterator[str]:
    for state in ("failed", "waiting"):
        if lines := [f"  {o.title}: {o.cause}" for o in outcomes if o.state == state]:
            yield "\n".join([f"{state.upper()}:", *lines])


def _table(records: list[Record]) -> str:
    metric = records[0].meaning.metric
    keys = dict.fromkeys(["model", "map", "backend", *(k for r in records for k in r.params)])
    varied = [k for k in keys if len({str(r.params[k]) for r in records if k in r.params}) > 1]
    typed = {word.partition("=")[0] for record in records for word in record.name.split()}
    searched = {key for record in records for key in record.meaning.search}
    shown = [k for k in varied if k in ("model", "map", "data", *typed)] or ["model"]
    if several_data_sets(records):
        records = [replace(r, params=r.params | {"data": r.meaning.data_name}) for r in records]
        shown = list(dict.fromkeys(["data", *shown]))
    shown += sorted(searched - set(shown))
    tuned = {key for record in records for key in record.tuned}
    if len(records) > MAX_ROWS:
        return _overview(records, [k for k in shown if k not in (*tuned, "seed", *SEEDS)], metric)
    # While something is being tuned, test scores stay out of sight: nobody should choose on them.
    across = set(varied) - searched
    tuning = any(key in tuned or key.startswith(("model.", "map.")) for key in across)
    splits = ["val"] if tuning or any(record.sealed for record in records) else ["val", "test"]
    rows = []
    for record in records:
        row = {key: param_text(record.params.get(key, "")) for key in shown}
        for key in ("offdiag_mean", "kernel_rmse"):
            row[key] = f"{record.metrics[key]:.4g}" if key in record.metrics else ""
        row |= {f"{s}_{metric}": with_interval(record.metrics, f"{s}_{metric}") for s in splits}
        rows.append(
            row | {"run_id": record.run_id[:8], "kernel": record.tags.get("kernel_flag", "")}
        )
    filled = [key for key in rows[0] if any(row[key] for row in rows)]
    return tabulate([[row[k] for k in filled] for row in rows], filled, disable_numparse=True)


def _overview(records: list[Record], keys: list[str], metric: str) -> str:
    scores = defaultdict(list)
    for record in records:
        model = tuple(param_text(record.params.get(key, "")) for key in keys)
        scores[model].append(record.metrics[f"val_{metric}"])
    text = METRICS[metric].text
    rows = [[*model, len(s), f"{text(min(s))} to {text(max(s))}"] for model, s in scores.items()]
    more = f"\n... and {len(rows) - MAX_ROWS} more" if len(rows) > MAX_ROWS else ""
    return tabulate(rows[:MAX_ROWS], [*keys, "runs", f"val_{metric}"], disable_numparse=True) + more


def _next_commands(records: list[Record], study: str, command: str) -> str:
    def varies(key: str) -> bool:
        return len({r.params[key] for r in records if key in r.params}) > 1

    if any(record.sealed for record in records):
        lines = _queries(["ablation", "runs"], study, command)
        lines += ["When all tuning is done, score the chosen runs:", f"  {unseal_command(study)}"]
        return "\n".join(["These runs are sealed: no test row was scored. Next:", *lines])
    tuned = varies("scale") or any(record.meaning.search for record in records)
    sides = {record.meaning.side for record in records}
    queries = {
        "ablation": tuned,
        "benchmark": varies("model") or varies("backend"),
        "seeds": any(map(varies, SEEDS)),
        "compare": len(sides) > 1 and tuned,
        "rank": several_data_sets(records),
        "feasibility": varies("backend") and any("offdiag_mean" in r.metrics for r in records),
        "runs": True,
        "report": True,
    }
    lines = _queries([name for name, useful in queries.items() if useful], study, command)
    return "\n".join(["Next:", *lines, "  mlflow ui"])


def _queries(names: list[str], study: str, command: str, question: dict | None = None) -> list[str]:
    """Each with the filters of the `question`, and those of its options that it takes."""
    program = "python -m src.query" if command.startswith("python") else "qksweep-query"
    lines = []
    for name in names:
        takes = {"filters", *inspect.signature(getattr(query, name)).parameters} - {"pair"}
        asked = {key: value for key, value in (question or {}).items() if key in takes}
        words = query_words(**asked, study="" if study == "default" else study)
        lines.append(f"  {program} {shlex.join([name, *words])}")
    return lines
