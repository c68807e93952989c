import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score
from support import HEADLINE, ROOT, SMALL, client, reference_file, rows, run

from qksweep import query


def test_all_thirty_expected_rows(headline):
    expected = pd.read_csv(reference_file("icu_expected.csv"))
    run(*HEADLINE, "protocol=article")
    found = query.runs().assign(impute_on=lambda t: t["protocol.impute_on"].fillna("train"))
    found = expected[["impute_on", "map", "scale"]].merge(found)
    assert len(found) == 30
    for name in expected.columns[3:]:
        tolerance = 1e-8 if name == "offdiag_mean" else 1e-3
        np.testing.assert_allclose(found[name], expected[name], atol=tolerance, rtol=0)


def test_a_run_holds_its_settings_metrics_and_provenance(headline):
    study = client().get_experiment_by_name("default")
    runs = client().search_runs([study.experiment_id])
    assert len(runs) == 15
    (found,) = [r for r in runs if r.info.run_name == "qsvm zz scale=1.0"]
    params, metrics, tags = found.data.params, found.data.metrics, found.data.tags
    assert (
        params.items()
        >= {"map": "zz", "scale": "1.0", "map.reps": "2", "seeds.split": "42"}.items()
    )
    assert (metrics["offdiag_random"], tags["kernel_flag"]) == (2**-6, "concentrated")
    assert metrics["offdiag_mean"] == pytest.approx(0.0163058825, abs=1e-8)
    assert metrics["val_f1_ci_low"] < metrics["val_f1"] < metrics["val_f1_ci_high"]
    assert tags["command"] == "qksweep " + " ".join(HEADLINE)
    assert json.loads(tags["versions"])["numpy"] == np.__version__
    assert len({tags[f"{part}_hash"] for part in ("data", "train", "val", "test", "code")}) == 5

    def artifact(name):
        return next(headline.glob(f"mlruns/*/{found.info.run_id}/artifacts/{name}")).read_text()

    assert yaml.safe_load(artifact("config.yaml"))["seeds"]["bootstrap"] == 42
    test = pd.read_csv(io.StringIO(artifact("predictions.csv"))).query("split == 'test'")
    assert roc_auc_score(test["label"], test["score"]) == pytest.approx(metrics["test_roc_auc"])


def test_the_summary_shows_no_test_score_while_tuning(folder):
    result = run("-m", "scale=0.1,1")
    assert "[2/2] qsvm zz scale=1.0" in result.err
    assert "0.666 [0.605, 0.721]" in result.out and "test_roc_auc" not in result.out
    assert "Try a smaller scale" in result.out and "qksweep-query ablation" in result.out


def test_ignored_settings_are_no_part_of_a_run(folder):
    run(
        "-m",
        *SMALL,
        "model=qsvm,logreg",
        "map=zz,pauli",
        "scale=0.1,1",
        "seeds.model=1,2",
        "seeds.shots=1,2",
    )
    found = rows("runs")
    assert sorted(r["model"] for r in found) == ["logreg"] + ["qsvm"] * 4
    assert [r["map"] or r["scale"] for r in found if r["model"] == "logreg"] == [None]


def test_the_articles_table_of_other_models(folder):
    run("+experiment=icu_benchmark", "folds=0")
    run("+experiment=icu_ablation")
    run("protocol=article", "model=logreg", "inputs=full", "folds=5")
    table = rows("benchmark")
    found = {(r["model"], r["inputs"], r["scale"]): r for r in table}
    expected = {
        ("logreg", "full", None): (0.817, 0.787, 0.845),
        ("logreg", "matched", None): (0.794, 0.731, 0.851),
        ("random_forest", "full", None): (0.792, 0.758, 0.824),
        ("random_forest", "matched", None): (0.743, 0.673, 0.808),
        ("rbf_svm", "full", 1): (0.759, 0.721, 0.796),
        ("rbf_svm", "matched", 1): (0.708, 0.635, 0.781),
        ("rbf_svm", "matched", 0.2): (0.810, 0.747, 0.865),
        ("column", "full", None): (0.814, 0.784, 0.844),
        ("column", "matched", None): (0.812, 0.750, 0.869),
    }
    for key, values in expected.items():
        scores = [found[key][f"test_roc_auc{end}"] for end in ("", "_ci_low", "_ci_high")]
        assert scores == pytest.approx(values, abs=1e-3), key
    logreg = found["logreg", "full", None]
    assert (logreg["cv_roc_auc"], logreg["cv_roc_auc_std"]) == pytest.approx(
        (0.810, 0.013), abs=1e-3
    )
    correlations = {r["map"]: round(r["rbf_correlation"], 2) for r in table if r["rbf_correlation"]}
    assert correlations == {"zz": 0.52, "pauli": 0.85, "custom": 0.93}
    # COBYLA's path depends on the processor's last bits, so allow three standard errors.
    variational = [r for r in table if r["loss"]]
    assert [r["test_roc_auc"] for r in variational] == pytest.approx([0.5] * 2, abs=0.12)
    for row in variational:  # a constant model is at chance too, but it has learned nothing
        losses = [point.value for point in client().get_metric_history(row["run_id"], "loss")]
        assert min(losses) < max(losses) - 0.01 and row["train_roc_auc"] > 0.55
        assert row["test_roc_auc_ci_high"] - row["test_roc_auc_ci_low"] > 0.1
    full, matched = dict.fromkeys(r["group"] for r in table)
    assert "1,000 test rows, 22.2% positive" in full and "200 test rows, 50.0% positive" in matched
    assert "(synthetic)" in full and "leaks" in full


def test_the_checkouts_entry_points_run_with_telemetry_off(folder):
    env = {k: v for k, v in os.environ.items() if "TELEMETRY" not in k} | {"PYTHONPATH": str(ROOT)}

    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], env=env, capture_output=True, text=True, check=True
        ).stdout

    assert "python -m src.query runs" in python("-m", "src.run", "data=breast_cancer")
    assert "breast_cancer" in python("-m", "src.query", "ablation")
    check = "import os, qksweep; print(os.environ['MLFLOW_DISABLE_TELEMETRY'])"
    assert python("-c", check) == "true\n"
    env["MLFLOW_DISABLE_TELEMETRY"] = "false"
    assert python("-c", check) == "false\n"
