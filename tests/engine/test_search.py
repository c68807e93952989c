"""Choosing inside a run, against scikit-learn's own nested cross-validation."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import SMALL, ask, refusal, rows, run

import qksweep
from qksweep import query
from qksweep.models.penalty import C_GRID

X, y = make_classification(160, 6, n_informative=3, n_redundant=0, flip_y=0.2, random_state=1)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=7)
NESTED = {"protocol": "nested", "protocol__outer": 3, "protocol__inner": 3, "seed": 7}


class ProductSVC(ClassifierMixin, BaseEstimator):
    """libsvm on the closed form of the product map's kernel."""

    def __init__(self, scale=1.0, C=1.0):
        self.scale, self.C = scale, C

    def kernel(self, A, B):
        return (np.cos(self.scale * (A[:, None] - B)) ** 2).prod(axis=2)

    def fit(self, X, y):
        self.svc_ = SVC(kernel=self.kernel, C=self.C, tol=1e-9).fit(X, y)
        self.classes_ = self.svc_.classes_
        return self

    def decision_function(self, X):
        return self.svc_.decision_function(X)

    def predict(self, X):
        return self.svc_.predict(X)


def by_scikit_learn(model, grid, scoring="roc_auc"):
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=3), model)
    named = {f"{pipeline.steps[-1][0]}__{key}": values for key, values in grid.items()}
    search = GridSearchCV(pipeline, named, cv=FOLDS, scoring=scoring)
    found = cross_validate(search, X, y, cv=FOLDS, scoring=scoring, return_estimator=True)
    return found["test_score"], found["estimator"]


@pytest.mark.parametrize("penalty", [{"C": "cv_auc"}, {"tune__C": [0.3, 3.0, 30.0]}])
def test_nested_scores_equal_a_grid_search_inside_cross_validate(folder, penalty):
    scales, penalties = [0.1, 0.4, 1.5], penalty.get("tune__C", C_GRID)
    table = qksweep.sweep((X, y), map="product", features=3, tune__scale=scales, **NESTED | penalty)
    tested, searches = by_scikit_learn(ProductSVC(), {"scale": scales, "C": penalties})
    assert list(table["fold"]) == [0, 1, 2]
    np.testing.assert_allclose(table["val_roc_auc"], [s.best_score_ for s in searches], atol=1e-9)
    np.testing.assert_allclose(table["test_roc_auc"], tested, atol=1e-9)

    stored = query.ablation(fold=0).groupby("scale")["val_roc_auc"].max()
    theirs = pd.DataFrame(searches[0].cv_results_).groupby("param_productsvc__scale")
    np.testing.assert_allclose(stored, theirs["mean_test_score"].max(), atol=1e-9)


def test_boostings_rounds_and_another_metric(folder):
    grid = {"model.depth": [1, 3], "model.rounds": [3, 20]}
    own = {"choose_on": "accuracy", "protocol__calls": "own"}
    table = qksweep.sweep((X, y), model="boosting", features=3, tune=grid, **NESTED | own)
    model = HistGradientBoostingClassifier(min_samples_leaf=10)
    tested, searches = by_scikit_learn(
        model, {"max_depth": [1, 3], "max_iter": [3, 20]}, "accuracy"
    )
    np.testing.assert_allclose(table["val_accuracy"], [each.best_score_ for each in searches])
    np.testing.assert_allclose(table["test_accuracy"], tested)


def test_a_search_is_tabulated_like_a_sweep_across_runs(folder):
    shared = ("protocol=nested", "protocol.outer=2", "train_rows=60", "map=custom")
    run(*shared, "+tune.scale=[0.03,0.1,1]", "+tune.map.reps=[1,2]", "study=inside")
    run("-m", *shared, "scale=0.03,0.1,1", "map.reps=1,2", "study=across")
    inside, across = query.ablation("inside"), query.ablation("across", tuned=["map.reps"])
    same = ["label", "fold", "scale", "map.reps", "choice", "val_roc_auc"]
    pd.testing.assert_frame_equal(inside[same], across[same])
    np.testing.assert_allclose(inside["offdiag_mean"], across["offdiag_mean"], atol=0.05)
    assert inside["test_roc_auc"].dropna().equals(across.query("chosen")["test_roc_auc"])
    (row,) = rows("seeds", "--study=inside")
    assert (row["n_seeds"], row["n_folds"], row["test_roc_auc_ci_low"]) == (1, 2, None)
    assert "2 of 2" in ask("verify", "--study=inside").out
    assert query.report("inside").with_name("against_scale.png").exists()
    assert "chosen inside these runs" in refusal(ask, "ablation", "scale=1", "--study=inside")


def test_maps_features_and_scalers_can_be_chosen_and_repeated(folder):
    tuned = ("+tune.map=[zz,custom]", "+tune.features=[2,4]", "+tune.protocol.scaler=[minmax,none]")
    run("train_rows=40", "scale=0.5", *tuned)
    table = query.ablation()
    assert len(table) == 8 and set(table["label"]) == {"qsvm zz+custom"}
    assert table["inner_roc_auc"].idxmax() == table["chosen"].idxmax()
    assert table["val_roc_auc"].count() == 1  # the validation split scores only the winner
    (facts,) = rows("provenance", table["run_id"][0])
    run(*shlex.split(facts["repeat"])[1:])
    assert [row["test_roc_auc"] for row in rows("runs")] == [facts["test_roc_auc"]] * 2
    assert "1 of 1" in ask("verify").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("+tune.scale=0.1", "takes a list"),
        ("+tune.seed=[1,2]", "cannot be chosen inside a run"),
        ("+tune.scale=[0.1,-1]", "scale=-1 is not valid"),
        ("+tune.scale=[0.1,1] scale=1", "both set and tuned"),
        ("+tune.model.depth=[1,2]", "has no effect with model=qsvm"),
        ("+tune.map=[zz,product]", "mixes quantum and classical"),
        ("protocol=nested fold=7", "no outer fold 7"),
        ("protocol.outer=3", "has no effect with protocol=standard"),
        ("+experiment=ibm_smoke +tune.C=[1,2]", "multiply the QPU time"),
    ],
)
def test_bad_searches_are_refused(folder, arguments, message):
    assert message in refusal(run, *SMALL, *arguments.split())


def test_a_typed_setting_takes_the_place_of_a_ready_sweeps_search(folder):
    printed = run(
        "+experiment=fair", "model=rbf_svm,vqc", "map=zz", "scale=1,2", "dry_run=true"
    ).out
    assert printed.count("rbf_svm scale=1.0") == 5 and "inputs=full" not in printed


def test_a_small_table_is_never_chosen_on_a_handful_of_rows(folder):
    auto, holdout = (
        qksweep.sweep((X, y), features=3, protocol__validation=way).iloc[0]
        for way in ("auto", "holdout")
    )
    assert (auto["train_size"], auto["val_size"], holdout["val_size"]) == (128, 128, 16)
    assert auto["test_hash"] == holdout["test_hash"]


@pytest.mark.parametrize("structure", ["groups", "times"])
def test_every_fit_honours_groups_and_time(folder, structure):
    values, fits = np.arange(160) // 4, []

    class Witness(ProductSVC):
        """Its first input is its rows' group or time."""

        def fit(self, X, y):
            self.seen_ = set(X[:, 0])
            return super().fit(X, y)

        def decision_function(self, X):
            if (scored := set(X[:, 0])) != self.seen_:
                fits.append((self.seen_, scored))
            return super().decision_function(X)

    table = np.column_stack([values, X[:, :2]])
    data = qksweep.Dataset(table, y, published_order=True, **{structure: values})
    plain = {"protocol__scaler": "none", "features": 3, "tune__C": [1, 2]}
    qksweep.sweep(data, model=Witness, **NESTED | plain)
    assert len(fits) > 20
    for seen, scored in fits:
        assert not seen & scored and (structure == "groups" or max(seen) < min(scored))
