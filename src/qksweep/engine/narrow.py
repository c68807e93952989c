"""Lower `features` to what a narrow table has, so that one sweep serves tables of any width."""

from collections.abc import Sequence
from dataclasses import replace

from qksweep.content import grouped
from qksweep.engine.run import Run
from qksweep.spec.run import RunSpec
from qksweep.spec.text import param_text


def narrowed(runs: Sequence[Run]) -> dict[Run, str]:
    """The runs of one data set, each with a note if it had to change.

    All splits get the width of the narrowest, or their runs could not be pooled.
    """
    widths = {}
    for key, alike in grouped(filter(_adapts, runs), _protocol).items():
        designs = {each.design for run in alike for each in run.candidates}
        widths[key] = min(design.width for design in designs)

    fitted = {}
    for run in runs:
        asked = max(each.settings.features for each in run.candidates)
        if _adapts(run) and 0 < (width := widths[_protocol(run)]) < asked:
            note = f"features={asked} is more than the data gives, so features={width} is used."
            fitted[Run(_at_most(run.spec, width), run.sweep)] = note
        else:
            fitted[run] = ""
    return fitted


def _adapts(run: Run) -> bool:
    """A circuit that was given whole has its own number of inputs."""
    fixed = "map" in run.parts and run.parts["map"].declaration.by_content
    return run.settings.inputs == "matched" and not fixed


def _protocol(run: Run) -> tuple:
    return run.parts["protocol"].key


def _at_most(spec: RunSpec, width: int) -> RunSpec:
    settings = replace(spec.settings, features=min(spec.settings.features, width))
    lowered = (_at_most(each, width) for each in spec.candidates)
    candidates = list({param_text(each.params): each for each in lowered}.values())
    search = dict(spec.search)
    if "features" in search:
        search["features"] = list(dict.fromkeys(min(n, width) for n in search["features"]))
    return replace(spec, settings=settings, search=search, candidates=candidates)
