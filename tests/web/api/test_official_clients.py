"""Apache's own clients, unchanged, against a real server and scheduler. Their models check every answer."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.home import wait_until
from tests.support.packages import installed
from tests.support.web import PASSWORD

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def url(shared_web):
    shared_web.home.copy(HERE / "dags" / "for_clients.py")
    shared_web.home.write("broken.py", "from airflow import DAG\n1 / 0")
    url, client = shared_web.serve("standalone"), shared_web.client()
    for path in ("dags", "importErrors"):
        wait_until(lambda path=path: client.get(f"/api/v2/{path}").json()["total_entries"], path)
    return url


def without_names(endpoint):
    return re.sub(r"\{\w+\}|~", "*", endpoint)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_the_client_uses_every_endpoint(shared_web, url, version):
    packages = installed(f"client-{version}", HERE / "clients" / f"requirements-{version}.txt")
    done = subprocess.run(
        [sys.executable, HERE / "clients" / f"{version}.py", url, PASSWORD],
        env={"PYTHONPATH": str(packages), "PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr + shared_web.process.output.read_text()[-3000:]

    paths = shared_web.client().get(f"/api/{version}/openapi.json").json()["paths"]
    served = {f"{method.upper()} {path}" for path in paths for method in paths[path] if path.startswith("/api/")}
    assert set(map(without_names, served)) == set(map(without_names, done.stdout.splitlines()))
