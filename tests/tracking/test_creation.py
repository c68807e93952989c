import pytest
from mlflow import MlflowClient

from qksweep.tracking.creation import create_database


@pytest.mark.parametrize("writable", [True, False])
def test_each_new_store_is_its_own_with_or_without_a_cache(tmp_path, monkeypatch, writable):
    if not writable:
        (tmp_path / "cache").write_text("a file, where a folder is needed")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("first_project", "second")[: 1 + writable]:
        (folder := tmp_path / name).mkdir()
        monkeypatch.chdir(folder)
        create_database(folder / "mlflow.db")
        client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
        (default,) = client.search_experiments()
        assert default.artifact_location == str(folder / "mlruns" / "0")
        client.create_experiment("mine")
    assert (b"first_project" in (folder / "mlflow.db").read_bytes()) != writable
    assert len(list(tmp_path.glob("cache/qksweep/*"))) == writable
