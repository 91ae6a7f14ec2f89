import os
import uuid

import pytest

from tests.logs.building import Place, S3Server


@pytest.fixture(scope="session")
def s3_server():
    server = S3Server()
    yield server
    server.stop()


@pytest.fixture(autouse=True)
def _no_real_aws(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)


@pytest.fixture
def place(request, tmp_path, monkeypatch):
    """Where logs are kept: "home", "folder" (the default) or "s3"."""
    kind = getattr(request, "param", "folder")
    if kind == "s3":
        monkeypatch.setenv("AIRFLOW_CONN_LOGS", request.getfixturevalue("s3_server").connection)
    address = {"home": "", "folder": str(tmp_path / "shared"), "s3": f"s3://bucket/{uuid.uuid4().hex}"}[kind]
    return Place(tmp_path, address)
