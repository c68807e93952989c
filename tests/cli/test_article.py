"""The values of T. Jani's "Quantum Kernels on Synthetic ICU Data". These tests need no file.

The figures were computed without qksweep, on Qiskit Aer and scikit-learn.
"""

import numpy as np
import pytest
from support import HEADLINE, client, rows, run

from qksweep import query
from qksweep.data.icu import icu

# For a map and a scale: the mean kernel value, and then these scores.
SCORES = ["val_roc_auc", "test_roc_auc", "test_roc_auc_ci_low", "test_roc_auc_ci_high"]
ARTICLE = {
    ("zz", 0.05): (0.2399114815, 0.7391, 0.7006, 0.6315, 0.7694),
    ("zz", 0.1): (0.0871619959, 0.6663, 0.6359, 0.5633, 0.7107),
    ("zz", 0.2): (0.0359893066, 0.5909, 0.6412, 0.5662, 0.7137),
    ("zz", 0.5): (0.0183035741, 0.5284, 0.5093, 0.4298, 0.5841),
    ("zz", 1): (0.0162875303, 0.5054, 0.5133, 0.4344, 0.5897),
    ("pauli", 0.05): (0.3599543190, 0.7595, 0.7280, 0.6598, 0.8010),
    ("pauli", 0.1): (0.1359230127, 0.6942, 0.6608, 0.5887, 0.7324),
    ("pauli", 0.2): (0.0690830275, 0.5271, 0.5428, 0.4629, 0.6275),
    ("pauli", 0.5): (0.0208170889, 0.5763, 0.5086, 0.4265, 0.5922),
    ("pauli", 1): (0.0160060218, 0.5004, 0.5222, 0.4400, 0.5996),
    ("custom", 0.05): (0.9365504418, 0.8102, 0.8041, 0.7423, 0.8594),
    ("custom", 0.1): (0.7755444094, 0.8110, 0.7981, 0.7370, 0.8539),
    ("custom", 0.2): (0.4057221426, 0.7535, 0.7292, 0.6625, 0.7987),
    ("custom", 0.5): (0.0470326733, 0.6710, 0.6656, 0.5954, 0.7375),
    ("custom", 1): (0.0193578461, 0.5249, 0.5129, 0.4371, 0.5908),
}
# The same with gaps filled from the training rows alone, as under `protocol=standard`.
STANDARD = {
    ("zz", 0.05): (0.2399909645, 0.7391, 0.7012, 0.6319, 0.7702),
    ("zz", 0.1): (0.0871470651, 0.6661, 0.6365, 0.5649, 0.7108),
    ("zz", 0.2): (0.0359770189, 0.5916, 0.6410, 0.5668, 0.7145),
    ("zz", 0.5): (0.0183239442, 0.5296, 0.5115, 0.4314, 0.5859),
    ("zz", 1): (0.0163058825, 0.5079, 0.5153, 0.4382, 0.5940),
    ("pauli", 0.05): (0.3599473245, 0.7591, 0.7275, 0.6593, 0.8005),
    ("pauli", 0.1): (0.1359239892, 0.6940, 0.6611, 0.5891, 0.7328),
    ("pauli", 0.2): (0.0690903354, 0.5275, 0.5437, 0.4625, 0.6296),
    ("pauli", 0.5): (0.0208066288, 0.5764, 0.5093, 0.4285, 0.5929),
    ("pauli", 1): (0.0159979729, 0.4975, 0.5249, 0.4422, 0.6033),
    ("custom", 0.05): (0.9365456916, 0.8103, 0.8041, 0.7423, 0.8594),
    ("custom", 0.1): (0.7755297732, 0.8112, 0.7982, 0.7370, 0.8539),
    ("custom", 0.2): (0.4057007466, 0.7533, 0.7291, 0.6626, 0.7982),
    ("custom", 0.5): (0.0470355616, 0.6712, 0.6659, 0.5954, 0.7367),
    ("custom", 1): (0.0193590110, 0.5253, 0.5131, 0.4375, 0.5915),
}
# Each column's sum of value × row number, with categories numbered in sorted order.
COHORT = {
    "age": 758384049.319,
    "bmi": 339506085.906,
    "pre_icu_los_days": 7345898.607,
    "heart_rate_apache": 1171715875.033,
    "map_apache": 952322803.946,
    "temp_apache": 447120048.016,
    "resprate_apache": 241439554.688,
    "wbc_apache": 133548787.779,
    "creatinine_apache": 17379168.906,
    "bun_apache": 312727727.553,
    "glucose_apache": 1692238249.975,
    "hemaglobin_apache": 139113479.804,
    "sodium_apache": 1674655137.626,
    "gcs_eyes_apache": 42053138,
    "gcs_motor_apache": 63189289,
    "gcs_verbal_apache": 51617930,
    "apache_4a_hospital_death_prob": 2981465.538,
    "gender": 6825342,
    "ethnicity": 25479259,
    "icu_type": 30949730,
    "elective_surgery": 2707753,
    "hospital_death": 2792526,
}


def test_the_cohort_is_the_articles():
    data = icu()
    table = data.X.assign(hospital_death=data.y)
    for name in ("gender", "ethnicity", "icu_type"):
        table[name] = np.unique(table[name], return_inverse=True)[1]
    sums = table.mul(np.arange(1, 5001), axis="rows").sum()
    assert list(sums.index) == list(COHORT)
    assert sums.to_dict() == pytest.approx(COHORT, abs=1e-3)


@pytest.mark.parametrize(("protocol", "expected"), [("article", ARTICLE), ("standard", STANDARD)])
def test_every_map_at_every_scale(headline, protocol, expected):
    run(*HEADLINE, f"protocol={protocol}")
    found = query.runs(protocol=protocol).set_index(["map", "scale"])
    assert len(found) == len(expected)
    for key, (kernel_mean, *scores) in expected.items():
        assert found.loc[key, "offdiag_mean"] == pytest.approx(kernel_mean, abs=1e-8), key
        assert list(found.loc[key, SCORES]) == pytest.approx(scores, abs=1e-3), key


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
    chosen = {(r["map"], r["scale"]) for r in table if r["rbf_correlation"]}
    assert chosen == {("zz", 0.05), ("pauli", 0.05), ("custom", 0.1)}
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
