import contextlib
import os
import shutil
import socket

import pytest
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
