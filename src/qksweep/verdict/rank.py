"""`rank`: one table and one verdict across data sets."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from qksweep.content import some
from qksweep.errors import InputError
from qksweep.stats.paired import mean_interval
from qksweep.stats.ranks import DIGITS
from qksweep.tables.frames import Row, as_frame, origin, pooled_row
from qksweep.tables.study import Study
from qksweep.verdict.across import Across, Test, pairwise
from qksweep.verdict.families import Families, require_members
from qksweep.verdict.rank_words import conclusion, extent, no_verdict, remarks_on, remedy_for
from qksweep.verdict.scores import Side
from qksweep.verdict.suite import Suite, signs


class TooFewSets(InputError):
    pass


def rank(
    study: str | None = None,
    metric: str | None = None,
    margin: float | None = None,
    family: Families = (),
    tuned: Sequence[str] = (),
    **filters: Any,
) -> pd.DataFrame:
    """Models across data sets. The last row is the verdict.

    The column `kind` says what a row holds: a model's `score` on one data set, its `mean rank`,
    a test of a `pair` of models or of one `model` against the other side, or the `verdict`.
    Each item of `family` names data sets that count as one, such as "pima_*" or ["a", "b"].
    """
    loaded = Study.load(study, filters, tuned, metric=metric, margin=margin, family=family)
    return rank_table(suite_of(loaded, metric, margin, family))


def suite_of(
    study: Study, metric: str | None, margin: float | None, family: Families = ()
) -> Suite:
    family = [family] if isinstance(family, str) else family
    require_members(family, (study.whole or study).everything)
    names = {runs[0].meaning.data_hash: runs[0].meaning.data_name for runs in study.contexts()}
    if len(names) < 2:
        raise TooFewSets(
            f"rank needs finished runs on several data sets, and has only {some(names.values())}. "
            "Use compare for one, or sweep more with \"data.path='tables/*.csv'\"."
        )
    suite = Suite(study, metric, margin, family)
    if not suite.cases:
        raise TooFewSets(
            "No data set has a split on which all its models finished. Resume the sweep."
        )
    return suite


def rank_table(suite: Suite) -> pd.DataFrame:
    rows = list(_score_rows(suite))
    pairs = pairwise(suite)
    rows += [_test_row(suite, test, "pair", len(pairs)) for test in pairs]
    across = Across(suite) if suite.contests else None
    verdict: Row = {"kind": "verdict", "verdict": None, "conclusion": no_verdict(suite)}
    if across:
        singles = across.singles
        rows += [_test_row(suite, test, "model", len(singles)) for test in singles]
        verdict = _test_row(suite, across.overall, "verdict", 1)
        verdict |= {"verdict": across.verdict, "conclusion": conclusion(across)}
    runs = [run for case in suite.cases for run in case.board.runs]
    verdict |= origin(runs) | {"run_ids": [run.run_id for run in runs]}
    verdict |= {"filters": suite.study.filters}
    verdict["remedy"] = remedy_for(suite, across)

    shown = ["first", "second", "difference", "wins/ties/losses"]
    shown += ["by family"] if len({c.family for c in suite.cases}) < len(suite.cases) else []
    remarks = [
        *remarks_on(suite, across),
        *filter(None, [verdict["remedy"]]),
        verdict["conclusion"],
    ]
    table = as_frame([*rows, verdict], [*shown, "p", "p_holm", "verdict"], remarks)
    table.attrs["grid"] = ["score", "mean rank"]
    table.attrs["hidden"] = ["pair"] if across else ["verdict"]
    return table


def _score_rows(suite: Suite) -> Iterator[Row]:
    metric, *others = {case.board.metric for case in suite.cases}
    what = f"Test {'scores' if others else metric} with 95% intervals"
    shared = {"group": f"{what} on {extent(suite.cases)}. The best of each row is marked"}
    labels, ranked = suite.ranked
    for case in suite.cases:
        places = case.ranks(list(case.entrants))
        ranks = case.ranks(labels) if case in ranked else {}
        for label in (each for each in suite.models if each in case.entrants):
            side, score = Side.of([case.entrants[label]]), case.scores[label]
            yield (
                pooled_row(side.all_runs)
                | shared
                | {
                    "kind": "score",
                    "data_set": case.name,
                    "family": case.family,
                    "label": label,
                    "side": side.all_runs[0].meaning.side,
                    "metric": f"test_{case.board.metric}",
                    "score": score[0],
                    "score_ci_low": score[1],
                    "score_ci_high": score[2],
                    "rank": ranks.get(label),
                    "best": places[label] == min(places.values()),
                }
            )
    for label, mean in suite.mean_ranks.items():
        best = round(mean - min(suite.mean_ranks.values()), DIGITS) == 0
        shared["side"] = "quantum" if suite.models[label] else "classical"
        yield shared | {"kind": "mean rank", "label": label, "rank": mean, "best": best}


def _test_row(suite: Suite, test: Test, kind: str, comparisons: int) -> Row:
    by_set, by_family = _tally(signs(test.leads).values()), _tally(np.sign(test.observations))
    row: Row = {
        "group": "The first against the second, across data sets",
        "kind": kind,
        "first": test.first,
        "second": test.second,
        **dict(zip(("wins", "ties", "losses"), by_set, strict=True)),
        "wins/ties/losses": "/".join(map(str, by_set)),
        "by family": "/".join(map(str, by_family)),
        "n_families": len(test.observations),
        "p": test.result.p,
        "p_holm": None if kind == "verdict" else test.p_holm,
        "comparisons": comparisons,
    }
    if suite.one_scale:
        mean, _, low, high = mean_interval(test.observations, comparisons)
        row |= {"difference": mean, "difference_ci_low": low, "difference_ci_high": high}
    return row


def _tally(outcomes: Collection[float]) -> list[int]:
    return [list(outcomes).count(sign) for sign in (1, 0, -1)]
