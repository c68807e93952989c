import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from support import fashion_mnist, reference_file, run

from qksweep import InputError, query
from qksweep.data import download
from qksweep.data.public import kmnist, plasticc

NPY = "SN_67floats_preprocessed.npy"
# Computed without qksweep, on Qiskit Aer and scikit-learn.
IQP_COLUMNS = ["features", "scale", "offdiag_mean", "test_balanced_accuracy"]
IQP_RUNS = {
    "fmnist": [
        (4, 0.001, 0.99995099, 0.8715),
        (4, 0.01, 0.99513055, 0.8722),
        (4, 0.05, 0.89462899, 0.8761),
        (4, 0.1, 0.69049560, 0.8668),
        (4, 0.5, 0.08667341, 0.6719),
        (4, 1, 0.06866866, 0.5000),
        (8, 0.001, 0.99994303, 0.8815),
        (8, 0.01, 0.99433703, 0.8995),
        (8, 0.05, 0.87623882, 0.9110),
        (8, 0.1, 0.63328036, 0.9063),
        (8, 0.5, 0.02228670, 0.7651),
        (8, 1, 0.00537292, 0.5988),
        (12, 0.001, 0.99993845, 0.8909),
        (12, 0.01, 0.99388056, 0.9149),
        (12, 0.05, 0.86570652, 0.9009),
        (12, 0.1, 0.60090936, 0.9210),
        (12, 0.5, 0.01432928, 0.7497),
        (12, 1, 0.00129277, 0.5787),
    ],
    "plasticc": [
        (4, 0.001, 0.99994547, 0.5000),
        (4, 0.01, 0.99464351, 0.5000),
        (4, 0.05, 0.90237503, 0.6029),
        (4, 0.1, 0.72105315, 0.6025),
        (4, 0.5, 0.10481087, 0.5000),
        (4, 1, 0.06880274, 0.5000),
        (8, 0.001, 0.99993268, 0.5000),
        (8, 0.01, 0.99337144, 0.5256),
        (8, 0.05, 0.87270464, 0.6644),
        (8, 0.1, 0.63335668, 0.6751),
        (8, 0.5, 0.02595939, 0.5125),
        (8, 1, 0.00552071, 0.5000),
        (12, 0.001, 0.99992627, 0.5000),
        (12, 0.01, 0.99273464, 0.6352),
        (12, 0.05, 0.85852083, 0.6869),
        (12, 0.1, 0.59249029, 0.7119),
        (12, 0.5, 0.01643414, 0.5107),
        (12, 1, 0.00145731, 0.5000),
    ],
}


@pytest.mark.parametrize("data", ["fmnist", "plasticc"])
@pytest.mark.slow
def test_the_papers_iqp_runs(folder, data):
    expected = pd.DataFrame(IQP_RUNS[data], columns=IQP_COLUMNS)
    path = fashion_mnist() if data == "fmnist" else reference_file(NPY)
    grid = ("features=4,8,12", "scale=0.001,0.01,0.05,0.1,0.5,1")
    run("-m", f"data={data}", f"data.path={path}", "map=iqp", *grid)
    found = expected[["features", "scale"]].merge(query.runs())
    np.testing.assert_allclose(found["offdiag_mean"], expected["offdiag_mean"], atol=1e-6, rtol=0)
    score = "test_balanced_accuracy"
    np.testing.assert_allclose(found[score], expected[score], atol=0.015)
    table = query.ablation(by=["features"], show=["support_vectors", "identity_distance"])
    assert table.groupby("group")["chosen"].sum().tolist() == [1, 1, 1]


def test_kmnist_reads_its_test_files():
    folder = str(reference_file("kmnist-test-imgs.npz").parent)
    data = kmnist(folder, "test")
    assert (data.X.shape, data.y.sum(), data.X.to_numpy().max()) == ((2000, 784), 1000, 1)
    with pytest.raises(InputError, match=r"lacks the train files.*data.files=test"):
        kmnist(folder)


def test_a_download_is_checked_and_kept(tmp_path, monkeypatch):
    np.save(tmp_path / NPY, np.column_stack([np.ones((40, 67)), np.arange(40) % 2]))
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setitem(download.SOURCES, "plasticc", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("QKSWEEP_DATA", str(tmp_path / "cache"))
    with pytest.raises(InputError, match="checksum is wrong"):
        plasticc()
    checksum = hashlib.sha256((tmp_path / NPY).read_bytes()).hexdigest()
    monkeypatch.setitem(download.CHECKSUMS, "plasticc", {NPY: checksum})
    assert len(plasticc()) == 40
    server.shutdown(), server.server_close()
    assert len(plasticc()) == 40
    (tmp_path / "cache" / "plasticc" / NPY).unlink()
    with pytest.raises(InputError, match=rf"{NPY}.*put it in .*cache/plasticc"):
        plasticc()
