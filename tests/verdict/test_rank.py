"""`rank` on made-up suites. A model's strength says how well its scores part the classes."""

import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats
from studies import SCALES, plan_of, record

from qksweep import InputError
from qksweep.content import digest
from qksweep.report.figures.suite import alike_runs
from qksweep.tables.render import render
from qksweep.tables.study import Study
from qksweep.verdict.across import Across
from qksweep.verdict.rank import rank_table, suite_of

Q, RBF, POLY = "qsvm zz", "rbf_svm", "poly_svm"


@cache
def made(name, scale, seed, strength, validation):
    rng = np.random.default_rng([seed, *name.encode()])
    return record(name, scale, seed, strength, rng, validation)


def data_set(number, strengths, name=None, family=None, validation=None, rising=()):
    """Each model has its strength at the middle scale, or at the last if it is `rising`."""
    runs = []
    for model, strength in strengths.items():
        peak = SCALES[2 if model in rising else 1]
        for scale in SCALES:
            seen = (validation or {}).get(model, 0.5 + strength / 10) if scale == peak else 0.4
            run = made(model, scale, number, strength, seen)
            meaning = replace(
                run.meaning, data_name=name or f"set{number}", data_hash=digest(number)
            )
            tags = run.tags | ({"data_family": family} if family else {})
            runs.append(replace(run, meaning=meaning, tags=tags))
    return runs


def suite(count, strengths, first=0, **options):
    return [run for n in range(first, first + count) for run in data_set(n, strengths, **options)]


def ranked(runs, plans=(), family=(), **filters):
    return rank_table(suite_of(Study.of(runs, plans).filtered(filters), None, None, family))


def verdict(*arguments, **options):
    return ranked(*arguments, **options).iloc[-1]


def withheld(row, reason):
    return row["verdict"] == "inconclusive" and reason in row["conclusion"]


WINS, LOSES = {Q: 2.5, RBF: 1}, {Q: 1, RBF: 2.5}


def test_the_table_and_its_tests_are_scipys():
    rng = np.random.default_rng(0)
    runs = [
        run
        for n in range(12)
        for run in data_set(n, {Q: rng.uniform(1.2, 2), RBF: rng.uniform(1, 2), POLY: 1.1})
    ]
    table = ranked(runs)
    cells = table[table["kind"] == "score"]
    scores = cells.pivot(index="data_set", columns="label", values="score")
    for run in (run for run in runs if run.params["scale"] == SCALES[1]):
        label = run.name.rsplit(" ", 2)[0]
        assert scores.loc[run.meaning.data_name, label] == run.metrics["test_roc_auc"]
    assert (cells["score_ci_low"] < cells["score"]).all()
    best = cells[cells["best"].astype(bool)].set_index("data_set")["label"]
    assert best.to_dict() == scores.idxmax(axis=1).to_dict()
    means = table[table["kind"] == "mean rank"].set_index("label")["rank"]
    assert means.to_dict() == pytest.approx(scores.rank(axis=1, ascending=False).mean().to_dict())

    pairs = table[table["kind"] == "pair"].sort_values("p")
    for row in pairs.itertuples():
        first, second = scores[row.first], scores[row.second]
        assert row.p == pytest.approx(stats.wilcoxon(first, second).pvalue)
        assert (row.wins, row.losses) == ((first > second).sum(), (first < second).sum())
    assert pairs["p_holm"].iloc[0] == pytest.approx(3 * pairs["p"].iloc[0])


@pytest.mark.parametrize(
    ("count", "strengths", "wanted"),
    [
        (6, WINS, "better"),
        (6, LOSES, "worse"),
        (5, WINS, "inconclusive"),
        (8, {Q: 5, RBF: 5}, "equivalent"),
        (8, {Q: 0, RBF: 0}, "inconclusive"),
    ],
)
def test_verdicts(count, strengths, wanted):
    assert verdict(suite(count, strengths))["verdict"] == wanted


def test_related_data_sets_count_once():
    assert verdict(suite(8, WINS))["n_families"] == 8
    related = [
        verdict(suite(4, WINS) + suite(4, WINS, first=4, family="alike")),
        verdict(suite(4, WINS) + suite(4, WINS, first=4, name="one table")),
        verdict(suite(8, WINS), family=["set[0-2]", ["set2", "set7"]]),
    ]
    assert [(row["verdict"], row["n_families"]) for row in related] == [("inconclusive", 5)] * 3
    many = ranked(suite(9, WINS, family="many") + suite(1, LOSES, first=9))
    assert many.loc[many["kind"] == "mean rank", "rank"].tolist() == [1.5, 1.5]
    with pytest.raises(InputError, match="No data set matches the family 'sat"):
        ranked(suite(2, WINS), family=["sat*"])


def test_validation_picks_each_sides_model():
    misled = {"qsvm pauli": 0.9, Q: 0.6}
    row = verdict(suite(8, {Q: 3, "qsvm pauli": 1, RBF: 2}, validation=misled))
    assert row["verdict"] == "worse"
    assert verdict(suite(6, WINS | {"qsvm pauli": 0.5}))["verdict"] == "better"
    row = verdict(suite(8, {Q: 2, RBF: 1, POLY: 3}, validation={RBF: 0.9, POLY: 0.6}))
    assert withheld(row, "poly_svm alone scores as well")


def test_each_rival_must_be_beaten_after_holms_correction():
    assert withheld(verdict(suite(6, WINS | {POLY: 1})), "which takes 7 families")
    assert verdict(suite(7, WINS | {POLY: 1}))["verdict"] == "better"


def test_whatever_is_missing_withholds_better():
    runs = suite(9, WINS | {POLY: 1})
    assert verdict(runs, [plan_of(runs)])["verdict"] == "better"
    last = [run for run in runs if run.meaning.data_name == "set8"]
    losses = {
        "runs are missing on set8": [run for run in last if run.name.startswith(POLY)],
        "have no verdict (set8)": [run for run in last if run.name.startswith(Q)],
        "no verdict (set8)": last,
    }
    for reason, lost in losses.items():
        row = verdict([run for run in runs if run not in lost], [plan_of(runs)])
        assert withheld(row, reason) and row["remedy"].endswith("qksweep -m again")
    assert withheld(verdict(suite(1, WINS, first=9) + runs), "poly_svm on set9")


def test_a_filter_cannot_make_a_win():
    runs = suite(6, WINS) + suite(6, LOSES, first=6)
    assert withheld(verdict(runs, data_name=[f"set{n}" for n in range(6)]), "without the filter")


def test_wins_that_compare_would_not_trust():
    assert withheld(verdict(suite(8, WINS, rising=[RBF])), "still rising")
    assert withheld(verdict(suite(8, {Q: 2.5, "logreg": 1})), "non-linear")
    assert withheld(verdict(suite(8, {Q: 0, RBF: -1})), "constant guess")
    one_doubtful = suite(11, WINS) + suite(1, WINS, first=11, rising=[RBF])
    assert verdict(one_doubtful)["verdict"] == "better"


def test_many_small_wins_do_not_outweigh_a_few_large_losses():
    row = verdict(suite(16, {Q: 2.2, RBF: 1.7}) + suite(2, {Q: 0, RBF: 4}, first=16))
    assert row["p"] < 0.05 and withheld(row, "mean lead is within chance")


def test_equally_good_sides_are_seldom_called_better():
    """Under the null, every pattern of signs is as likely. So count them all."""
    sets = [
        (data_set(n, {Q: 1.5 + n / 4, RBF: 1}), data_set(n, {Q: 1, RBF: 1.5 + n / 4}))
        for n in range(7)
    ]
    better = 0
    for pattern in np.ndindex(*[2] * 7):
        runs = [run for pair, which in zip(sets, pattern, strict=True) for run in pair[which]]
        better += Across(suite_of(Study.of(runs), None, None)).verdict == "better"
    assert 0 < better / 2**7 <= 0.025


def test_one_side_gets_a_table_and_no_verdict():
    table = ranked(suite(3, {Q: 2, "qsvm pauli": 1}))
    assert table.iloc[-1]["conclusion"].startswith("No verdict: no classical rival")
    assert re.search(r"qsvm pauli +qsvm zz .* 0/0/3", render(table, "table"))
    with pytest.raises(InputError, match="several data sets, and has only set0"):
        ranked(suite(1, WINS))


def test_latex_marks_the_best_and_keeps_text(tmp_path):
    names = [r"\input{x}", "*50% & _more_", "[a]\rb"]
    text = render(
        ranked([r for n, name in enumerate(names) for r in data_set(n, WINS, name)]), "latex"
    )
    assert text.count(r"\textbf{0.9") == 3 and r"\textbf{1.00} & 2.00" in text
    for row in (r"\textbackslash{}input\{x\} &", r"{*}50\% \& \_more\_ &", "{[}a{]}; b &"):
        assert f"\n{row}" in text
    if shutil.which("pdflatex"):
        preamble = r"\documentclass{article}\usepackage{graphicx}\begin{document}"
        (tmp_path / "paper.tex").write_text(f"{preamble}\n{text}\n\\end{{document}}")
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, input=b"")


def test_a_wide_table_is_continued_below():
    table = ranked(suite(2, {f"model{n}": 1 + n / 4 for n in range(7)} | {Q: 1}))
    lines = [line for line in render(table, "table").splitlines() if line.startswith("mean rank")]
    assert [len(line.split()) for line in lines] == [6, 6] and lines[1].endswith("*")
    assert render(table, "markdown").count("| mean rank") == 1


def test_a_bar_joins_only_models_of_which_no_two_differ():
    def bars(*apart):
        return alike_runs(list("abcd"), set(map(frozenset, apart)))

    assert bars() == [(0, 3)]
    assert bars("ac", "ad") == [(0, 1), (1, 3)]
    assert bars("bc") == [(0, 1), (2, 3)]
    assert bars("ab", "bc", "cd") == []
