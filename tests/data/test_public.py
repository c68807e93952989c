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


@pytest.mark.parametrize("data", ["fmnist", "plasticc"])
def test_the_papers_iqp_runs(folder, data):
    expected = pd.read_csv(reference_file("iqp_expected.csv")).query("data == @data")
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
