"""A stored run, applied to raw rows."""

import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.datasets import load_wine
from sklearn.pipeline import Pipeline
from support import ask, refusal, rows, run

import qksweep
from qksweep import InputError, query
from qksweep.tables.provenance import find_run
from qksweep.tasks import Scored

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    dose, ward = rng.normal(50, 9, 200).round(2), rng.choice(["North", "South", "NA"], 200)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 200), "D")
    risk = (dose - 50) / 9 + 1.5 * (ward == "North") + day.dayofyear / 100 + rng.normal(0, 0.3, 200)
    columns = {"patient_id": range(200), "Dose": dose, "ward": ward, "day": day.strftime("%F")}
    columns |= {"noise": rng.normal(size=200).round(3), "risk": np.round(risk, 3)}
    frame = pd.DataFrame(columns)
    frame.loc[::17, "Dose"] = np.nan
    return frame


def with_target(frame, task):
    names = {"binary": ["Lived", "Died"], "multiclass": ["Low", "Middle", "High"]}.get(task)
    target = pd.qcut(frame["risk"], len(names), labels=names).astype(str) if names else frame.risk
    return frame.drop(columns="risk").assign(y=target)


def swept(table, *settings):
    table.to_csv("mine.csv", index=False)
    data = ("data=table", "data.path=mine.csv", "data.target=y", "data.include=[day]")
    run(*data, "features=3", "map=custom", "scale=0.4", *settings)
    return rows("runs")[-1]["run_id"]


def stored(run_id):
    study = find_run(run_id, None)
    return study.predictions(study.everything[0])


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("binary", ["C=auto"]),
        ("binary", ["model=random_forest", "model.trees=9", "inputs=full"]),
        ("multiclass", ["protocol.reduce=pca", "+tune.map.reps=[1,2]", "C=auto"]),
        ("regression", ["protocol=nested", "fold=2", "+tune.C=[0.1,3]", "model=projected_qsvm"]),
    ],
)
def test_new_rows_get_the_answers_that_the_run_gave_them(frame, task, settings):
    table = with_target(frame, task)
    run_id = swept(table, *settings)
    then = stored(run_id)
    new = table.iloc[then["row"]]
    pipeline = pickle.loads(pickle.dumps(qksweep.load(run_id[:8])))
    assert isinstance(pipeline, Pipeline)
    assert (is_regressor if task == "regression" else is_classifier)(pipeline)
    metric = "test_r2" if task == "regression" else "test_accuracy"
    expected = query.provenance(run_id)[metric].item()
    assert pipeline.score(new.drop(columns="y"), new["y"]) == pytest.approx(expected)
    assert pipeline.predict(new.head(1)) == pytest.approx(pipeline.predict(new)[:1])

    # Another order, spelling and format, and no target, as the next file would have them.
    shuffled = new[["noise", "day", "ward", "Dose"]].assign(ward=new["ward"].str.upper())
    text = shuffled.rename(columns=str.upper).to_csv(sep=";", decimal=",", index=False)
    Path("new.csv").write_text(f"New patients\n\n{text}\n;;;\n")
    found = pd.read_csv(io.StringIO(ask("predict", run_id, "new.csv", "--format=csv").out))
    assert list(found["predicted"]) == pytest.approx(list(pipeline.predict(new)))
    scores = Scored.from_table(then).scores
    if task != "regression":
        shift = found.filter(like="score").to_numpy().reshape(scores.shape) - scores
        assert np.ptp(shift) < 1e-6  # the threshold
    assert str(found["predicted"][0])[:4] in ask("predict", run_id, "new.csv").out


def test_what_is_wrong_with_new_rows_or_the_old_ones_is_explained(frame):
    table = with_target(frame, "binary")
    run_id = swept(table)
    table.drop(columns=["Dose", "noise"]).to_csv("new.csv", index=False)
    assert "lack columns that this run uses: Dose. Add" in refusal(
        ask, "predict", run_id, "new.csv"
    )
    assert "and a file" in refusal(ask, "predict", run_id)

    pipeline = qksweep.load(run_id)
    odd = pd.DataFrame({"dose": [50, None], "ward": ["Annex", None], "day": ["2024-03-01", None]})
    with pytest.warns(UserWarning, match="ward has a category .* in 1 of 2 rows"):
        assert len(pipeline.predict(odd)) == 2
    with pytest.raises(InputError, match="data row 2 holds 'high'"):
        pipeline.predict(odd.assign(dose=["50", "high"]))

    Path("mine.csv").rename("moved.csv")
    assert "give its place as data.path" in refusal(ask, "predict", run_id, "moved.csv")
    assert len(rows("predict", run_id, "moved.csv", "data.path=moved.csv")) == 200
    table.loc[5, "noise"] += 1
    table.to_csv("mine.csv", index=False)
    assert "'mine' has changed since" in refusal(ask, "predict", run_id, "moved.csv")


def test_a_run_that_does_not_repeat_its_stored_scores_is_refused(frame):
    run_id = swept(with_target(frame, "regression"))
    (path,) = Path("mlruns").glob(f"*/{run_id}/artifacts/predictions.csv")
    table = pd.read_csv(path)
    table.loc[table.index[-1], ["score", "predicted"]] += 0.01
    table.to_csv(path, index=False)
    with pytest.raises(InputError, match="does not give its stored test scores"):
        qksweep.load(run_id)


def test_arrays_and_files_without_names_go_by_position():
    X, y = load_wine(return_X_y=True)
    run_id = qksweep.sweep((X, y), data__task="multiclass", model="logreg")["run_id"].item()
    with pytest.raises(InputError, match=r"qksweep.load\(run, given=\{'data': \.\.\.\}\)"):
        qksweep.load(run_id)
    pipeline = qksweep.load(run_id, given={"data": (X, y)})
    assert (pipeline.predict(X) == y).mean() > 0.95
    assert (pipeline.predict_proba(X).argmax(axis=1) == pipeline.predict(X)).all()
    with pytest.raises(InputError, match=r"12 columns without names.* 13 besides"):
        pipeline.predict(X[:, 1:])

    np.savetxt("wine.data", np.column_stack([y, X]), "%g", ",")
    np.savetxt("new.data", X, "%g", ",")
    settings = {"data__path": "wine.data", "data__header": False, "data__task": "multiclass"}
    run_id = qksweep.sweep("table", 0, model="logreg", **settings)["run_id"].item()
    for file in ("wine.data", "new.data"):
        assert list(query.predict(run_id, file)["predicted"]) == list(pipeline.predict(X))


def test_a_built_in_data_set_and_shots_are_served():
    run_id = qksweep.sweep("iris", features=2, map="custom", backend="shots", C=9.0)[
        "run_id"
    ].item()
    setosa = [[5.1, 3.5, 1.4, 0.2]]
    assert list(qksweep.load(run_id).predict(setosa)) == ["setosa"]


def test_a_row_is_read_alike_whatever_else_its_file_holds():
    rng = np.random.default_rng(0)
    x, region = rng.uniform(1, 3, 200).round(2), rng.choice(["NA", "EU"], 200)
    store = rng.choice(["001", "002", "A03"], 200)
    y = 10 * x + 20 * (region == "NA") + 50 * (store == "001")
    table = pd.DataFrame({"x": x, "region": region, "store": store, "y": y})
    table.to_csv("t.csv", sep=";", decimal=",", index=False)
    settings = {"data__path": "t.csv", "data__categorical": "store", "model": "ridge", "C": 1e6}
    run_id = qksweep.sweep("table", "y", inputs="full", **settings)["run_id"].item()

    def answer(text, run_id=run_id):
        Path("new.csv").write_text(text)
        found = query.predict(run_id, "new.csv")
        return found["predicted"].item(), " ".join(found.attrs["notes"])

    assert answer("x;region;store\n2,5;NA;001\n")[0] == pytest.approx(95)
    assert "x is far outside" in answer("x;region;store\n2500;EU;002\n")[1]
    with pytest.raises(InputError, match=r"'1\.250'.*data\.decimal"):
        answer("x;region;store\n1.250;EU;002\n")
    with pytest.raises(InputError, match=r"Add a header, or set data\.header=false\.$"):
        answer("2;EU;001\n3;EU;002\n1;NA;001\n")
    with pytest.warns(UserWarning, match="keep_default_na"):
        qksweep.load(run_id).predict(pd.read_csv("t.csv", sep=";", decimal=","))
    one = qksweep.sweep("table", "y", features=1, **settings)["run_id"].item()
    assert answer("store\n001\n", one)[0] > 70


def test_the_score_knows_one_class_against_the_rest(frame):
    table = with_target(frame, "multiclass")
    pipeline = qksweep.load(swept(table, "data.positive=high", "model=logreg"))
    assert list(pipeline.classes_) == ["not High", "High"]
    right = (pipeline.predict(table) == "High") == (table["y"] == "High")
    assert pipeline.score(table, table["y"]) == right.mean() > 0.8
    wine = qksweep.load(qksweep.sweep("wine", model="logreg")["run_id"].item())
    with pytest.raises(InputError, match="Choose from: class_0"):
        wine.score(*load_wine(return_X_y=True))
