"""A verdict across data sets in words, with what must be read beside it."""

from collections import Counter
from collections.abc import Collection, Iterator

from qksweep.content import grouped, some
from qksweep.spec.text import counted
from qksweep.stats.ranks import fewest_to_show
from qksweep.tables import notes
from qksweep.tables.notes import FILL
from qksweep.verdict import rules
from qksweep.verdict.across import Across
from qksweep.verdict.remedy import Remedy
from qksweep.verdict.suite import Case, Suite

_MEANING = {
    "better": "Across these data sets, the quantum side beats the tuned classical rivals.",
    "worse": "Across these data sets, the quantum side loses to the tuned classical rivals.",
    "equivalent": "On a typical data set, the two sides differ by less than {}.",
    "inconclusive": "No quantum benefit is shown, nor that the sides typically lie within {}.",
}


def extent(cases: Collection[Case]) -> str:
    """Such as "90 data sets (synthetic) in 6 families"."""
    runs = [case.board.runs[0] for case in cases]
    sets = {run.meaning.data_hash: run.tags["synthetic"] == "true" for run in runs}
    text, families = counted(len(sets), "data set"), len({case.family for case in cases})
    if made_up := sum(sets.values()):
        text += " (synthetic)" if made_up == len(sets) else f" ({made_up} synthetic)"
    if families < len(sets):
        text += " in 1 family" if families == 1 else f" in {families} families"
    return text


def conclusion(across: Across) -> str:
    suite, test = across.suite, across.overall
    margin, *others = {each.margin for each in across.contests.values()}
    meaning = _MEANING[across.verdict].format("each one's margin" if others else f"{margin:g}")
    if across.objections:
        because = "; and ".join(across.objections)
        meaning = f"The quantum side scores {across.suggested}, but {because}."
    elif len(across.doubts) == len(across.contests):
        meaning = f"No data set supports a verdict. {next(iter(across.doubts.values()))}"
    elif len(test.observations) < (needed := fewest_to_show(1)):
        meaning = f"It takes {needed} unrelated data sets to show anything across them."
    kind = "signed-rank" if suite.one_scale else "sign"
    sentences = [
        f"Verdict: {across.verdict}. {meaning}",
        f"The {kind} test gives p = {test.result.p:.2g} on {extent(across.contests)}.",
        f"On each split, validation rows chose among {', '.join(across.quantum)} for the quantum "
        f"side, and among {', '.join(across.rivals)} for the classical side.",
    ]
    if suite.study.filters:
        sentences.append(f"Only runs with {' and '.join(suite.study.filters)} are counted.")
    return " ".join(sentences)


def no_verdict(suite: Suite) -> str:
    if suite.contests:
        return ""
    if not any(suite.models.values()):
        return "No verdict: the study has no quantum model."
    return f"No verdict: {suite.refused[0][2]}."


def remarks_on(suite: Suite, across: Across | None) -> Iterator[str]:
    yield from notes.about_results(suite.study)
    yield from _about_families(suite.cases)
    if not suite.one_scale:
        yield (
            "These scores are not on one scale, so they are ranked and never averaged. Each test "
            "counts only who wins."
        )
    labels, cases = suite.ranked
    unranked = [label for label in suite.models if label not in labels]
    if unranked := unranked + [case.name for case in suite.cases if case not in cases]:
        yield f"Left out of the mean ranks, as the table has gaps there: {some(unranked)}."
    if suite.apart:
        names = some(
            f"{each.label} with {each.example.params.get('features', 'all')} features on "
            f"{each.example.meaning.data_name}"
            for field in suite.apart
            for each in field.everyone
        )
        yield (
            "Not ranked, as they are trial runs, or no quantum model shares their rows, features "
            f"and protocol: {names}."
        )
    yield from _about_choices(suite.cases)
    if across:
        refused = grouped(suite.refused, lambda each: each[2])
        for why, sets in refused.items():
            yield f"Left out of the verdict, as {why}: {some(name for name, *_ in sets)}."
        doubted = grouped(across.doubts, across.doubts.__getitem__)
        yield from (f"{some(case.name for case in sets)}: {why}" for why, sets in doubted.items())
    yield notes.made_with(suite.study)


def remedy_for(suite: Suite, across: Across | None) -> str | None:
    """With a filter, it is the filter that has to go."""
    study = suite.study
    if study.filters:
        return None
    lost = [*suite.never_finished, *(each for field in suite.fields for each in field.missing)]
    lost += [each for _, field, _ in suite.refused for each in field.lost]
    if planned := dict.fromkeys(each.plan.command for each in lost if each.plan):
        return FILL + Remedy.joined(list(planned))

    wanted = {
        field: Remedy.for_refusal
        for _, field, _ in suite.refused
        if any(each.quantum for each in field.everyone)
    }
    wanted |= {
        each.field: Remedy.for_gaps
        for each in suite.contests.values()
        if any(rules.gaps(each.field))
    }
    if across and across.objections:
        better = across.suggested == "better"
        step = Remedy.for_better if better else Remedy.for_worse
        wanted |= {suite.contests[case].field: step for case in across.unfair(1 if better else -1)}
    remedies = []
    for field, step in wanted.items():
        remedies.append(Remedy(study, field))
        step(remedies[-1])
    for case, label in across.absent_rivals if across and across.objections else ():
        rival = next(each.entrants[label] for each in suite.cases if label in each.entrants)
        if not rival.users_own:
            remedies.append(Remedy(study, suite.contests[case].field))
            remedies[-1].for_rival(rival)
    commands = Remedy.together(remedies) if remedies else ""
    return FILL + commands if commands else None


def _about_families(cases: list[Case]) -> Iterator[str]:
    sizes = Counter(case.family for case in cases)
    if joined := [f"{name} ({size})" for name, size in sizes.items() if size > 1]:
        yield f"Each of these families counts once in the mean ranks and the tests: {some(joined)}."


def _about_choices(cases: list[Case]) -> Iterator[str]:
    tunings = [t for case in cases for each in case.entrants.values() for t in each.tunings]
    for alike in grouped(tunings, lambda tuning: tuning.metric).values():
        yield from notes.chosen_on_another_metric(alike)
    edges = Counter(
        label
        for case in cases
        for label, entrant in case.entrants.items()
        if any(each.at_edge and not each.levels_off for each in entrant.tunings)
    )
    if edges:
        listed = some(f"{label} on {counted(n, 'data set')}" for label, n in edges.most_common())
        yield f"A scale at the edge of the grid was chosen for {listed}. ablation shows where."
