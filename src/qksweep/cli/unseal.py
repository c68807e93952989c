"""`qksweep unseal`."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from qksweep.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See qksweep unseal --help.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="qksweep unseal",
        description="Score the chosen runs of a sealed study on their test rows. Give the "
        "filters and options of the queries that you will ask: no others are blind.",
    )
    parser.add_argument("filters", nargs="*", metavar="setting=value", help="among these runs only")
    parser.add_argument("--study", metavar="NAME", help="by default the only one, or 'default'")
    parser.add_argument("--metric", help="what to choose on, such as f1")
    parser.add_argument("--tuned", metavar="A,B", help="choose these on validation too")
    parser.add_argument("--pair", nargs=2, default=(), metavar=("A", "B"), help="these two as well")
    parser.add_argument("--margin", type=float, help="a difference too small to matter")
    parser.add_argument("--family", action="append", metavar="A,B*", help="these count as one")
    parser.add_argument("--budget", type=float, metavar="SECONDS", help="QPU time to allow")
    parser.add_argument("--dry-run", action="store_true", help="list the runs, and score none")
    return parser


def unseal(arguments: Sequence[str]) -> None:
    options = _parser().parse_intermixed_args(arguments)
    filters = {}
    for word in options.filters:
        key, is_setting, value = word.partition("=")
        if not is_setting:
            raise InputError(f"unseal cannot use {word!r}. Name a study with --study NAME.")
        filters[key] = value
    name = filters.pop("study", options.study)

    from qksweep.cli.launch import Terminal, command_line  # slow to import, and --help needs none
    from qksweep.cli.summary import opening_summary
    from qksweep.engine.engine import Engine
    from qksweep.engine.opening import Terms
    from qksweep.opening import open_study
    from qksweep.tables.study import Study

    tuned = options.tuned.split(",") if options.tuned else ()
    asked = {key: getattr(options, key) for key in ("metric", "pair", "margin", "family")}
    load = partial(Study.load, name, filters, tuned, **asked)
    engine = Engine(command_line(), Terminal())
    if outcomes := open_study(engine, load(), Terms({}, options.budget, options.dry_run)):
        print(opening_summary(outcomes, load(), engine.command))
    if any(outcome.state == "failed" for outcome in outcomes):
        sys.exit(1)
