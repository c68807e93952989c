import contextlib
import gc
import io
import os
import pickle
import shutil
import socket
import sqlite3

import pytest
import sqlalchemy
from omegaconf import OmegaConf
from support import HEADLINE, ROOT, run

import qksweep  # noqa: F401  (turns MLflow's telemetry off before anything imports it)

os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture(autouse=True, scope="session")
def loopback_only():
    from support import block_other_addresses

    original = socket.getaddrinfo, socket.socket.connect
    block_other_addresses()
    yield
    socket.getaddrinfo, socket.socket.connect = original


def pytest_configure():
    gc.set_threshold(100_000, 20, 20)  # as the commands do


def pytest_collection_finish():
    gc.freeze()  # the libraries are loaded by now, and need no scanning


@pytest.fixture(autouse=True, scope="session")
def no_waiting_for_the_disk():
    """Syncing guards against a power cut, which no test simulates."""

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "connect")
    def skip_syncing(connection, _):
        if isinstance(connection, sqlite3.Connection):
            with contextlib.suppress(sqlite3.DatabaseError):  # a broken file is qksweep's to find
                connection.execute("PRAGMA synchronous = OFF")


@pytest.fixture(autouse=True, scope="session")
def each_config_parsed_once():
    """Hydra would parse the same texts anew for each of thousands of compositions."""
    load, parsed = OmegaConf.load, {}

    def load_once(file):
        if not isinstance(file, io.TextIOBase):
            return load(file)
        text = file.read()
        if text not in parsed:
            file.seek(0)
            parsed[text] = pickle.dumps(load(file))
        return pickle.loads(parsed[text])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OmegaConf, "load", load_once)
        yield


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from qksweep.tracking.creation import create_database

    with contextlib.chdir(folder := tmp_path_factory.mktemp("empty")):
        create_database(folder / "mlflow.db")
    return folder / "mlflow.db"


@pytest.fixture
def folder(tmp_path, empty_store, monkeypatch):
    """A working directory with an empty store. Copying one saves MLflow's migrations."""
    shutil.copy(empty_store, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def headline_store(tmp_path_factory, empty_store):
    with contextlib.chdir(source := tmp_path_factory.mktemp("headline")):
        shutil.copy(empty_store, source)
        run(*HEADLINE)
    return source


@pytest.fixture
def headline(headline_store, tmp_path, monkeypatch):
    """A working directory with its own copy of the headline sweep."""
    monkeypatch.chdir(copy := shutil.copytree(headline_store, tmp_path / "headline"))
    return copy


@pytest.fixture
def checkout(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    copy = tmp_path / "checkout"
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture
def service(folder, monkeypatch):
    import mock_ibm

    server = mock_ibm.Service()
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    mock_ibm.point_client_at(server.url, monkeypatch.setattr)
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *_: None)
    yield server
    server.shutdown(), server.server_close()
