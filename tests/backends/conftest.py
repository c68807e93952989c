import pytest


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
