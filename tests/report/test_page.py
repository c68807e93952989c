"""The report, as a referee reads it."""

import html
import json
import re
import shlex
from itertools import combinations
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from support import SMALL, ask, rows, run

from qksweep import query
from qksweep.report.figures.style import look


@pytest.fixture
def drawn(monkeypatch):
    """The figures by the names of their files, which are left empty."""
    figures = {}

    def save(figure, path, **_):
        figures[Path(path).stem] = figure
        Path(path).touch()

    monkeypatch.setattr(Figure, "savefig", save)
    return figures


def words(page):
    body = re.sub(r"<(script|style).*?</\1>", "", page.read_text(), flags=re.S)
    return " ".join(html.unescape(re.sub("<[^>]+>", "", body)).split())


def behind(page, number):
    """The command and the runs that a click on `number` shows."""
    text = page.read_text()
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])
    trace = re.search(rf'data-trace="(\d+)"[^>]*>{re.escape(number)}', text)[1]
    command, places = data["traces"][int(trace)]
    return data["commands"][command], [data["runs"][place] for place in places]


def lines(figure):
    return {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}


def collisions(figure):
    """Pairs of labels that are drawn over each other."""
    figure.set_layout_engine("constrained")
    figure.draw_without_rendering()
    ticks = [
        tick
        for axes in figure.axes
        for axis in (axes.xaxis, axes.yaxis)
        for tick in [*axis.majorTicks, *axis.minorTicks]
    ]
    on_ticks = {label for tick in ticks for label in (tick.label1, tick.label2)}
    texts = [text for text in figure.findobj(Text) if text not in on_ticks]
    for axes in (each for each in figure.axes if each.axison):
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            shown = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            texts += [label for place, label in shown if low <= place <= high]
    boxes = [
        (text.get_text(), text.get_window_extent().padded(-1))
        for text in texts
        if text.get_visible() and text.get_text() and not text.get_rotation() % 90
    ]
    return [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]


def test_the_answer_comes_first_and_its_numbers_can_be_traced(folder, drawn):
    run("-m", "protocol=article", "scale=0.05,0.2,1", "model=qsvm,rbf_svm,column", "study=a b")
    page = query.report("a b")
    text, verdict = words(page), rows("compare")[-1]
    order = ["Does a quantum model beat", "On the test rows", "Quantum minus classical Each"]
    order += [
        "Why the scale matters: at scale 1, qsvm zz",
        "Contents",
        "Glossary ROC",
        "Methods We",
    ]
    assert sorted(order, key=text.index) == order and "Missing" not in text

    command, runs = behind(page, f"{verdict['quantum_score']:.3f}")
    assert {run_id for run_id, *_ in runs} == set(verdict["run_ids"])
    assert f"{verdict['quantum_score']:.3f}" in ask(*shlex.split(command)[1:]).out
    run(*shlex.split(runs[0][2])[1:])
    *before, again = rows("runs")
    (first,) = (row for row in before if row["run_id"] == runs[0][0])
    assert again["test_roc_auc"] == first["test_roc_auc"]

    methods = text[text.index("Methods We") :]
    for fact in ("icu (synthetic, 5,000 rows", "{0.05, 0.2, 1}", "For column, nothing was tuned"):
        assert fact in methods
    assert "which leaks" in methods and "200 training rows, 200 test rows and the 6" in methods
    assert all("(synthetic)" in figure.get_suptitle() for figure in drawn.values())
    assert lines(drawn["against_scale"])["Chance: a constant guess"].get_ydata()[0] == 0.5
    links = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', page.read_text())
    for link in links:
        assert f'id="{link[1:]}"' in page.read_text() or page.with_name(link).exists()
    assert {f"{name}.pdf" for name in drawn} <= set(links)


def test_a_filtered_report_has_its_own_folder_and_old_figures_go(folder, drawn):
    run("-m", *SMALL, "scale=0.1,1", "model=qsvm,rbf_svm", "study=mine")
    whole = query.report()
    before = whole.read_text()
    part = query.report(scale=1)
    assert part != whole and whole.read_text() == before
    assert re.search("<h1>.*With scale=1", part.read_text())
    assert "qksweep-query verify --study=mine scale=1" in words(part)

    (mine := whole.with_name("against_scale_by_hand.png")).touch()
    assert whole.with_name("against_scale.pdf").exists()
    query.report(scale=1, out=whole.parent)
    assert mine.exists() and not list(whole.parent.glob("against_scale.*"))


def test_any_swept_setting_gets_a_curve(folder, drawn):
    sizes = (*SMALL[1:], "train_rows=20,30,60")
    run("-m", *sizes, "scale=0.1,1", "model=qsvm,rbf_svm", "protocol.scaler=standard,minmax")
    text = words(query.report())
    table = query.benchmark(protocol__scaler="minmax", model="rbf_svm").query("chosen")
    curve = lines(drawn["against_train_rows-icu_protocol_scaler_minmax"])["rbf_svm"]
    assert curve.get_xydata().tolist() == table[["train_rows", "test_roc_auc"]].values.tolist()
    assert (
        len(lines(drawn["against_protocol_scaler-icu"])["rbf_svm train_rows=30"].get_xdata()) == 2
    )
    assert "The study makes 6 comparisons" in text
    assert "Verdict on icu protocol.scaler=minmax train_rows=30:" in text


def test_each_number_of_shots_is_a_mark_of_its_own(folder, drawn):
    backends = ("backend=exact,shots", "++backend.shots=8,64")
    run("-m", *SMALL, "scale=0.1,1", "model=qsvm,rbf_svm", *backends)
    page = query.report()
    table = query.benchmark(model="qsvm").query("chosen and model == 'qsvm'")
    marks = lines(drawn["against_backend"])["qsvm zz"].get_ydata()
    assert sorted(marks) == sorted(table["test_roc_auc"]) and len(marks) == 3
    verdict = rows("compare")[-1]
    _, runs = behind(page, f"{verdict['rival_score']:.3f}</button></td>")
    assert [run_id for run_id, *_ in runs] == verdict["rival_run_ids"]


def test_every_model_is_drawn_and_no_labels_collide(folder, drawn):
    grid = ("scale=0.05,0.2,1", "features=2,3,4", "seed=1,2", "protocol=paper", "C=1")
    models = ("model=qsvm,rbf_svm,poly_svm", "map=zz,iqp,custom")
    run("-m", *SMALL, *grid, *models, "data=breast_cancer")
    run(*SMALL, *grid[3:], "data=breast_cancer", "seed=1", "model=vqc", "model.iterations=14")
    query.report()
    names = {"verdict", "forest", "against_scale", "against_features", "scaling", "overfitting"}
    assert set(drawn) == names | {"seed_spread", "roc_and_pr", "confusion", "kernels", "losses"}
    for name, figure in drawn.items():
        assert collisions(figure) == [], name
        shown = " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))
        for model in ("qsvm zz", "qsvm iqp", "qsvm custom", "rbf_svm", "poly_svm"):
            assert model in shown or name in ("verdict", "losses"), (name, model)
    assert len(drawn["seed_spread"].axes[0].get_yticks()) == 16
    assert len({str(look(number, True)) for number in range(120)}) == 120
