"""scikit-learn's client, answered with small responses in the format of OpenML's API."""

import hashlib
import io
import json
from email.message import Message
from urllib.error import HTTPError

import numpy as np
import pytest
from support import refusal, run

from qksweep import query
from qksweep.data.dataset import is_categorical
from qksweep.data.openml import openml

KINDS = {"row": "numeric", "dose": "numeric", "ward": "{1,2,3}", "result": "{no,yes}"}
DOSES = np.random.default_rng(0).normal(size=60).round(3)
RESULTS = ["?", *np.where(DOSES[1:] > 0.2, "yes", "no")]


def responses(id, target="result"):
    lines = ["@relation trial", *(f"@attribute {name} {kind}" for name, kind in KINDS.items())]
    lines += ["@data", *(f"{i},{id * x},{i % 3 + 1},{RESULTS[i]}" for i, x in enumerate(DOSES))]
    arff, file = "\n".join(lines), f"data/v1/download/{id}"
    about = {"name": f"trial{id}", "version": "1", "status": "deactivated", "format": "ARFF"}
    about |= {"description": "", "default_target_attribute": target}
    about |= {
        "url": f"http://127.0.0.1/{file}",
        "md5_checksum": hashlib.md5(arff.encode()).hexdigest(),
    }
    features = [
        {
            "index": str(index),
            "name": name,
            "data_type": "numeric" if kind == "numeric" else "nominal",
            "is_target": json.dumps(name == target),
            "is_ignore": "false",
            "is_row_identifier": json.dumps(name == "row"),
            "number_of_missing_values": str(int(name == "result")),
        }
        for index, (name, kind) in enumerate(KINDS.items())
    ]
    return {
        f"json/data/{id}": json.dumps({"data_set_description": about}),
        f"json/data/features/{id}": json.dumps({"data_features": {"feature": features}}),
        f"json/data/qualities/{id}": "{}",
        file: arff,
    }


@pytest.fixture
def served(monkeypatch, tmp_path):
    known = responses(1) | responses(2) | responses(3, target=None)

    def urlopen(request):
        for path, text in known.items():
            if request.full_url.endswith(path):
                answer = io.BytesIO(text.encode())
                answer.info = Message
                return answer
        raise HTTPError(request.full_url, 412, "Unknown dataset", Message(), None)

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
    monkeypatch.setenv("QKSWEEP_DATA", str(tmp_path / "cache"))
    return known


def test_a_table_is_read_as_openml_describes_it(served):
    data = openml(1)
    assert (data.name, list(data.columns)) == ("trial1", ["dose", "ward"])
    np.testing.assert_array_equal(data.columns["dose"], DOSES[1:])
    np.testing.assert_array_equal(data.y, DOSES[1:] > 0.2)
    assert is_categorical(data.columns["ward"]) and "inactive" in data.notes["openml"]
    served.clear()
    assert openml(1).hash == data.hash  # from the cache


def test_a_sweep_of_ids(served, folder):
    run("-m", "data=openml", "data.id=1,2", "model=logreg")
    assert query.runs()["data_name"].tolist() == ["trial1", "trial2"]
    assert "needs data.id" in refusal(run, "data=openml")
    _, *lines = run("-m", "data=openml", "data.id=1,3,4", ok=False).err.splitlines()
    assert "openml 3: OpenML names no single target" in lines[0] and "4 not found" in lines[1]
    run("data=openml", "data.id=3", "data.target=result", "model=logreg")
