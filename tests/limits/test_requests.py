"""The web server's limits, on a real server whose memory and CPU time are capped."""

import json
import sys
from itertools import repeat

import psutil
import pytest

from tests.support.home import Home
from tests.support.web import Web, http_client
from tradewind.config.web import MAX_BODY_BYTES
from tradewind.model.dags import Pool
from tradewind.services.views.log_windows import MOST_MATCHES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps another process")

_SPARE_BYTES, _SPARE_SECONDS = 256 << 20, 60
INSTANCES = "/api/v2/dags/~/dagRuns/~/taskInstances"
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("capped") / "home")
    home.write(
        "d.py", "from tradewind import *\nwith DAG('d', schedule=None): BashOperator(task_id='t', bash_command=':')"
    )
    home.run("dags", "test", "d")
    web = Web(home)
    web.serve()
    server = psutil.Process(web.process.pid)
    server.rlimit(psutil.RLIMIT_DATA, (server.memory_info().data + _SPARE_BYTES,) * 2)
    server.rlimit(psutil.RLIMIT_CPU, (int(sum(server.cpu_times()[:2])) + _SPARE_SECONDS,) * 2)
    yield web
    web.close()
    home.close()


@pytest.fixture
def client(web):
    with http_client(web.url, headers={"Authorization": f"Bearer {web.session()[0]}"}) as client:
        yield client


def test_a_body(client):
    def post(content):
        return client.post("/api/v2/variables", content=content, headers=JSON)

    body = json.dumps({"key": "k", "value": "v"}).encode().ljust(MAX_BODY_BYTES)
    assert post(body).status_code == 201
    assert post(body + b" ").status_code == 413
    # With no length given ahead.
    assert post(repeat(body, 16)).status_code == 413
    assert post(b"[" * MAX_BODY_BYTES).status_code in (400, 422)


@pytest.mark.parametrize(
    "body",
    [{"dag_ids": ["d"] * 1001}, {"dag_ids": [0] * 100_000}, dict.fromkeys(map(str, range(100_000)), 0)],
    ids=["one_too_many", "wrong_values", "unknown_fields"],
)
def test_the_refusal_of_a_filter_is_short(client, body):
    answer = client.post(f"{INSTANCES}/list", json=body)
    assert answer.status_code == 422 and len(answer.content) < 100_000


def test_filters_at_the_limit(client):
    names = [str(number) for number in range(999)]
    body = {"dag_ids": [*names, "d"], "task_ids": [*names, "t"], "pool": [*names, "default_pool"]}
    assert client.post(f"{INSTANCES}/list", json=body).json()["total_entries"] == 1
    for count, status in ((50, 200), (51, 400)):
        assert (
            client.get(INSTANCES, params={"run_id_pattern": "|".join(["%_" * 20 + "x"] * count)}).status_code == status
        )


def test_a_page(web, client):
    with web.installation.store.write() as transaction:
        for number in range(150):
            transaction.pools.set(Pool(f"p{number}", 1))
    page = client.get("/api/v2/pools", params={"limit": 2**31 - 1}).json()
    assert (len(page["pools"]), page["total_entries"]) == (100, 151)


def test_the_search_of_a_log_that_is_larger_than_the_memory(web, client):
    [run], [path] = web.home.runs("d"), web.home.state.glob("logs/**/attempt=1.log")
    with path.open("r+b") as log:
        log.seek(_SPARE_BYTES + (64 << 20))
        log.write(b"\nneedle" * 1000)
    found = client.get(f"/dags/d/runs/{run.run_id}/tasks/t/log", params={"search": "needle"}).json()
    assert len(found["matches"]) == MOST_MATCHES and found["go_on_at"]
