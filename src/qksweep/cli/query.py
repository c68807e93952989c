"""`qksweep-query`."""

import argparse
import inspect
import sys
import warnings
from typing import Any, NoReturn

from qksweep import query
from qksweep.bundle.archive import BundleWarning
from qksweep.cli.console import command
from qksweep.errors import InputError
from qksweep.tables.render import FORMATS, render

_QUERIES = {
    "runs": "every run, with its status",
    "ablation": "every scale of every model, and the one chosen on validation rows",
    "benchmark": "test scores of all models, grouped by the rows they were scored on",
    "seeds": "mean, spread and interval across seeds",
    "scaling": "how the best scale changes with the number of features",
    "compare": "quantum against classical: paired differences and a verdict",
    "rank": "many data sets: one table, mean ranks and one verdict",
    "feasibility": "shots, QPU time, device noise and the nearest classical kernel",
    "provenance": "RUN: everything about one run, and the command that repeats it",
    "verify": "[RUN or TABLE]: run again, and report any difference",
    "predict": "RUN FILE: a run's answers for the new rows of a table file",
    "report": "one HTML page, with its figures also as PNG and PDF",
    "bundle": "--output FILE.zip: one study, as a supplement that others can check",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See qksweep-query --help.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="qksweep-query",
        usage="qksweep-query QUERY [RUN] [FILE] [setting=value ...] [options]",
        description="queries:\n" + "\n".join(f"  {k:<11} {v}" for k, v in _QUERIES.items()),
        epilog="example:\n  qksweep-query ablation map=zz,pauli --format markdown",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    def names(text: str) -> list[str]:
        return text.split(",")

    parser.add_argument("query", choices=_QUERIES, metavar="QUERY", help=argparse.SUPPRESS)
    parser.add_argument("words", nargs="*", metavar="setting=value", help="keep these runs only")
    parser.add_argument("--study", metavar="NAME", help="by default the only one, or 'default'")
    parser.add_argument("--format", choices=FORMATS, default="table")
    parser.add_argument("--metric", help="what to choose on and to show, such as f1")
    parser.add_argument("--show", type=names, metavar="A,B", help="further metrics or settings")
    parser.add_argument("--by", type=names, metavar="A,B", help="a group for each value of these")
    parser.add_argument("--tuned", type=names, metavar="A,B", help="choose these on validation too")
    parser.add_argument(
        "--pair", nargs=2, metavar=("A", "B"), help="the difference of two entrants"
    )
    parser.add_argument(
        "--margin", type=float, help="a difference too small to matter, in the metric's units"
    )
    parser.add_argument(
        "--family", action="append", metavar="A,B*", help="data sets that count as one; repeatable"
    )
    parser.add_argument("--out", metavar="FOLDER", help="for the report (default report/STUDY)")
    parser.add_argument("--output", metavar="FILE.zip", help="for the bundle")
    parser.add_argument(
        "--with-data", action="store_true", default=None, help="put the data files in the bundle"
    )
    return parser


def _write_bundle(arguments: dict[str, Any]) -> None:
    if "output" not in arguments:
        raise InputError("bundle needs the file to write. Add --output FILE.zip.")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", BundleWarning)
        file = query.bundle(**arguments)
    for warning in caught:
        if warning.category is BundleWarning:
            print(f"warning: {warning.message}", file=sys.stderr)
    print(f"Wrote {file}. The README.md in it says how to check the study.")


def _arguments(name: str, words: list[str], options: dict[str, Any]) -> dict[str, Any]:
    """For the query's function, whose signature says what it takes."""
    accepted = inspect.signature(getattr(query, name)).parameters
    arguments = {key: value for key, value in options.items() if value is not None}
    if stray := arguments.keys() - accepted.keys():
        raise InputError(f"{name} takes no --{stray.pop().replace('_', '-')}.")
    places = [place for place in ("run", "file") if place in accepted]
    takes_settings = any(each.kind == each.VAR_KEYWORD for each in accepted.values())
    for word in words:
        key, is_setting, value = word.partition("=")
        if is_setting and (key == "study" or (takes_settings and key not in accepted)):
            arguments[key] = value
        elif not is_setting and places:
            arguments[places.pop(0)] = word
        else:
            remedy = "A filter looks like map=zz,pauli."
            if name == "bundle":
                remedy = "It takes a whole study: --output FILE.zip [--study NAME] [--with-data]."
            raise InputError(f"{name} cannot use {word!r}. {remedy}")
    if any(accepted[place].default is inspect.Parameter.empty for place in places):
        also = ", and a file" if "file" in places else ""
        raise InputError(f"{name} needs a run id or its start{also}. The runs query lists the ids.")
    return arguments


@command
def main() -> None:
    options = vars(_parser().parse_intermixed_args())
    name, words, format = options.pop("query"), options.pop("words"), options.pop("format")
    arguments = _arguments(name, words, options)
    if name == "bundle":
        _write_bundle(arguments)
        return
    result = getattr(query, name)(**arguments)
    if name == "report":
        print(f"Wrote {result}, with its figures beside it.")
        return
    print(render(result, format), flush=True)
    if format in ("csv", "json"):
        for note in result.attrs["notes"]:
            print(note, file=sys.stderr)
    if name == "verify" and not result["ok"].all():
        sys.exit(1)
