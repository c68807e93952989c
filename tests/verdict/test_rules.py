"""The four rules of the verdict, each over seeded random studies."""

import dataclasses
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from studies import SCALES, model, plan_of, random_study, record, table_of, verdict_of

SEEDS = range(4)


def ties(table):
    return [note for note in table.attrs["notes"] if note.startswith("Tied")]


def reordered(records, rng):
    order = rng.permutation(len(records))
    return [dataclasses.replace(records[i], started=time) for time, i in enumerate(order)]


@pytest.mark.parametrize("seed", range(8))
def test_the_verdict_depends_on_the_set_of_results_alone(seed):
    rng = np.random.default_rng(seed)
    records = random_study(rng)
    expected = table_of(records)
    repeats = [dataclasses.replace(records[i]) for i in rng.integers(len(records), size=9)]
    for variant in (records, records + repeats):
        found = table_of(reordered(variant, rng))
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
        assert ties(found) == ties(expected)


@pytest.mark.parametrize("seed", range(4))
def test_tied_models_are_averaged_and_reported(seed):
    rng = np.random.default_rng(seed)
    strengths = {"qsvm zz": rng.uniform(0, 1), "qsvm pauli": rng.uniform(2, 3), "rbf_svm": 1.5}
    records = [
        record(name, scale, split, strength, rng, validation=0.9 if scale == 0.3 else 0.6)
        for name, strength in strengths.items()
        for split in SEEDS
        for scale in SCALES
    ]
    table = table_of(records)
    tied = [r for r in records if "map" in r.params and r.params["scale"] == 0.3]
    mean = np.mean([run.metrics["test_roc_auc"] for run in tied])
    assert table.iloc[-1]["quantum_score"] == pytest.approx(mean)
    assert any("in 4 splits" in n and "qsvm pauli = qsvm zz" in n for n in table.attrs["notes"])


def after_losing(records, lost, way):
    kept = [run for run in records if run not in lost]
    if way in ("FAILED", "DELETED", "KILLED"):
        kept += [dataclasses.replace(run, status=way) for run in lost]
    return verdict_of(kept, [plan_of(records, ended=way not in ("KILLED", "never started"))])


def ways_to_lose(records, rng):
    """At random, and as someone would who wanted to hear `better`."""
    classical = [run for run in records if run.meaning.side == "classical"]
    strong = [run for run in classical if run.metrics["test_roc_auc"] > 0.88]
    spoiling = {run.params["seed"] for run in strong}
    yield [run for run in classical if rng.random() < 0.1]
    yield strong
    yield [run for run in classical if run.params["model"] == "poly_svm"]
    yield [run for run in classical if run.params["seed"] in spoiling]


def test_losing_classical_runs_never_makes_a_verdict_better():
    seen, tempting = Counter(), 0
    for seed in range(14):
        rng = np.random.default_rng(seed)
        records = random_study(rng)
        whole = verdict_of(records, [plan_of(records)])["verdict"]
        seen[whole] += 1
        if whole == "better":
            continue
        for lost in filter(None, ways_to_lose(records, rng)):
            for way in ("FAILED", "DELETED", "KILLED", "never started", "purged"):
                found = after_losing(records, lost, way)
                assert found["verdict"] != "better", (seed, way)
                tempting += found.get("difference_ci_low", 0) > 0
        for filters in ({"model": "qsvm,rbf_svm"}, {"seed": [0, 1, 2]}, {"scale": [0.03, 0.3]}):
            found = verdict_of(records, [plan_of(records)], **filters)
            assert found["verdict"] != "better", (seed, filters)
            assert f"Only runs with {next(iter(filters))}=" in found["conclusion"]
            tempting += found["difference_ci_low"] > 0
    assert seen["better"] >= 2 and tempting > 30, (seen, tempting)


def clear_lead(rng, seeds=SEEDS, **options):
    quantum = model("qsvm zz", (1, 3, 1), seeds, rng, **options)
    return quantum + model("rbf_svm", (0.3, 1, 0.3), seeds, rng, **options)


@pytest.mark.parametrize("seed", range(4))
def test_an_incomplete_split_is_left_out_and_named(seed):
    rng = np.random.default_rng(seed)
    records = random_study(rng)
    lost = records[rng.integers(len(records))]
    found = after_losing(records, [lost], "FAILED")
    complete = verdict_of([run for run in records if run.params["seed"] != lost.params["seed"]])
    assert (found["difference"], found["n_splits"]) == (
        complete["difference"],
        complete["n_splits"],
    )
    assert f"Left out as incomplete: seed {lost.params['seed']}." in found["conclusion"]
    assert found["remedy"].startswith("qksweep -m again")


def test_a_rival_that_ran_on_chosen_splits_only_gives_no_better():
    rng = np.random.default_rng(0)
    records = clear_lead(rng, range(6))
    assert verdict_of(records)["verdict"] == "better"
    found = verdict_of(records + model("poly_svm", (0.3, 1, 0.3), SEEDS, rng))
    assert (found["verdict"], found["n_splits"]) == ("inconclusive", 4)
    assert "model=poly_svm" in found["remedy"] and "seed=4,5" in found["remedy"]


def test_a_lead_outlasts_an_interrupted_extension_but_not_a_deletion_from_it():
    rng = np.random.default_rng(0)
    first, more = clear_lead(rng), clear_lead(rng, [4, 5], sweep="second")
    plans = [plan_of(first), plan_of(first + more, ended=False, sweep="second")]
    assert verdict_of(first + more[:-1], plans)["verdict"] == "better"
    deleted = dataclasses.replace(more[-1], status="DELETED")
    assert verdict_of([*first, *more[:-1], deleted], plans)["verdict"] == "inconclusive"
    rival = model("poly_svm", (1, 3, 1), SEEDS, rng, sweep="second")
    plans[1] = plan_of(rival, ended=False, sweep="second")
    assert verdict_of(first, plans)["verdict"] == "inconclusive"


@pytest.mark.parametrize("seed", range(4))
def test_better_needs_a_tuned_nonlinear_rival_that_has_peaked(seed):
    rng = np.random.default_rng(seed)
    quantum, peak = model("qsvm zz", (1, 3, 1), SEEDS, rng), rng.uniform(0.7, 1.2)

    def against(name, strengths, scales=SCALES):
        return verdict_of(quantum + model(name, strengths, SEEDS, rng, scales))

    assert against("rbf_svm", (0.3, peak, 0.3))["verdict"] == "better"
    assert against("rbf_svm", (0.3, peak, peak + 0.01))["verdict"] == "better"  # a plateau
    assert against("rbf_svm", (peak,), (0.3,))["verdict"] == "refused"
    assert "non-linear" in against("logreg", (0.3, peak, 0.3))["conclusion"]
    for strengths, scales, edge in (
        ((0.1, 0.3, peak), SCALES, "scale=3"),
        ((peak, 0.3, 0.1), SCALES, "scale=0.03"),
        ((0.3, peak, peak), (0.3, 3.0, 3.01), "scale=3.01"),  # a fine grid is no plateau
    ):
        found = against("rbf_svm", strengths, scales)
        assert found["verdict"] == "inconclusive" and f"of its grid ({edge})" in found["conclusion"]

    flat = model("rbf_svm", (peak,) * 3, SEEDS, rng)
    for run in flat:
        run.tags |= {"kernel_flag": "constant", "warning.kernel": "constant: all alike"}
    assert "non-linear" in verdict_of(quantum + flat)["conclusion"]


@pytest.mark.parametrize("seed", range(8))
def test_better_is_withheld_from_a_side_with_over_twice_the_settings(seed):
    rng = np.random.default_rng(seed)
    maps, scales = 1 + seed % 4, rng.integers(3, 6)
    records = model("rbf_svm", (0.3, 1, *[0.3] * (scales - 2)), SEEDS, rng, range(1, 3 * scales, 3))
    for number in range(maps):
        records += model(f"qsvm map{number}", (1, 3, 1), SEEDS, rng)
    found = verdict_of(records)
    assert f"among {3 * maps} settings" in found["conclusion"]
    assert f"the classical side among {scales} (rbf_svm)" in found["conclusion"]
    assert found["verdict"] == ("inconclusive" if 3 * maps > 2 * scales else "better")


def test_worse_is_withheld_from_a_side_that_was_tuned_less_and_is_still_rising():
    rng = np.random.default_rng(0)
    rival = model("rbf_svm", (1, 3, 1), SEEDS, rng)
    found = verdict_of(rival + model("qsvm zz", (0.6, 0.1), SEEDS, rng, (1.0, 3.0)))
    assert found["verdict"] == "inconclusive" and "0.1,0.333 " in found["remedy"]
    assert verdict_of(rival + model("qsvm zz", (0.1, 0.6, 0.1), SEEDS, rng))["verdict"] == "worse"


@pytest.mark.parametrize("metric", ["roc_auc", "pr_auc", "accuracy", "balanced_accuracy", "f1"])
@pytest.mark.parametrize("seed", range(3))
def test_sides_no_better_than_a_constant_guess_are_not_equivalent(metric, seed):
    rng = np.random.default_rng(seed)
    rate = rng.uniform(0.1, 0.2)

    def both(strength):
        runs = model("qsvm zz", (strength,) * 3, SEEDS, rng, rate=rate)
        runs += model("rbf_svm", (strength,) * 3, SEEDS, rng, rate=rate)
        return verdict_of(runs, metric=metric)

    found = both(-0.2)
    assert found["verdict"] == "inconclusive" and "constant guess" in found["conclusion"]
    assert both(12)["verdict"] == "equivalent"


def test_an_interval_stays_within_what_scores_can_differ_by():
    rng = np.random.default_rng(0)
    records = model("qsvm zz", (0, 4, 0), [0], rng) + model("qsvm zz", (-5, -4, -5), [1], rng)
    found = verdict_of(records + model("rbf_svm", (0, 1, 0), [0, 1], rng))
    assert (found["difference_ci_low"], found["difference_ci_high"]) == (-1, 1)
