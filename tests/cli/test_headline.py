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
from support import HEADLINE, ROOT, SMALL, client, rows, run


def test_a_run_holds_its_settings_metrics_and_provenance(headline):
    study = client().get_experiment_by_name("default")
    runs = client().search_runs([study.experiment_id])
    assert len(runs) == 15
    (found,) = [r for r in runs if r.data.tags["name"] == "qsvm zz scale=1.0"]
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


@pytest.mark.slow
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
