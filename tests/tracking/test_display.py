"""What MLflow's UI is given to show."""

import re
from urllib.parse import unquote

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from support import SMALL, client, rows, run

SHOWN = 18  # characters of a name, at the least


def runs_of(experiment, search=""):
    return client().search_runs([client().get_experiment_by_name(experiment).experiment_id], search)


def test_names_differ_where_they_are_cut_off_and_tables_keep_theirs(folder):
    run("-m", *SMALL, "model=boosting", "model.rounds=2", "model.depth=1,2", "seed=1,2")
    names = [each.info.run_name for each in runs_of("default")]
    assert len({name[:SHOWN] for name in names}) == 4
    assert all(name[6:].startswith("boosting ") for name in names)
    assert all(re.match(r"boosting .*model\.depth=\d", row["name"]) for row in rows("runs"))


def test_each_run_names_its_data_set_and_nothing_in_it(headline):
    for each in runs_of("default"):
        (data,) = (given.dataset for given in each.inputs.dataset_inputs)
        assert (data.name, data.digest) == ("icu (synthetic)", each.data.tags["data_hash"])
        assert not (data.schema or data.profile)


def test_a_plan_links_to_the_runs_of_its_sweep(headline):
    run("-m", *SMALL, "scale=1,2")
    counts = []
    for plan in runs_of("qksweep plans"):
        link = re.search(
            r"/(\d+)/runs\?searchFilter=(.*?)\)", plan.data.tags["mlflow.note.content"]
        )
        counts.append(len(client().search_runs([link[1]], unquote(link[2]))))
    assert counts == [2, 15]


def test_a_run_survives_another_worker_adding_its_data_set_first(folder, monkeypatch):
    log_inputs = MlflowClient.log_inputs

    def lose_the_race(*arguments):
        monkeypatch.setattr(MlflowClient, "log_inputs", log_inputs)
        raise MlflowException("UNIQUE constraint failed: datasets.name")

    monkeypatch.setattr(MlflowClient, "log_inputs", lose_the_race)
    run(*SMALL)
    (stored,) = runs_of("default")
    assert stored.info.status == "FINISHED" and len(stored.inputs.dataset_inputs) == 1
