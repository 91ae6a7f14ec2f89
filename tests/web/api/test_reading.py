import ast
import json
import tracemalloc
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.web.api.asking import answer, column, trigger
from tradewind.model.access import Action, Permission, Resource, Role
from tradewind.services.log_parts import log_part
from tradewind.services.run_logs import log_of


@pytest.fixture(scope="module", autouse=True)
def runs(admin):
    for day in (3, 1, 2):
        trigger(admin, "sales_eu", day, conf={"region": f"r{day}", "_sa_kept": True})
    trigger(admin, "ledger", 1)
    answer(admin.patch("/api/v2/dags/sales_eu/dagRuns/day2", json={"state": "success"}))
    for dag_id, task_id in (("sales_eu", "load"), ("ledger", "close")):
        entries = f"/api/v2/dags/{dag_id}/dagRuns/day1/taskInstances/{task_id}/xcomEntries"
        answer(admin.post(entries, json={"key": "a/b", "value": dag_id}), 201)
    for uri in ("s3://data/sales", "s3://data/ledger"):
        answer(admin.post("/api/v1/datasets/events", json={"dataset_uri": uri}))


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("limit=2&offset=2", ["ledger", "sales_eu"]),
        ("order_by=-dag_id&limit=1", ["templated"]),
        ("dag_id_pattern=S%25_U", ["sales_eu", "sales_us"]),
        ("dag_id_pattern=ledg|_us", ["ledger", "sales_us"]),
        ("dag_id_pattern=*", []),
        ("dag_id_prefix_pattern=l", ["ledger"]),
        ("tags=eu&tags=money", ["ledger", "sales_eu"]),
        ("tags=eu&tags=sales&tags_match_mode=all", ["sales_eu"]),
        ("owners=ann", ["sales_eu"]),
        ("paused=false", ["cleaned"]),
    ],
)
def test_dags_are_filtered_ordered_and_paged(admin, version, query, expected):
    assert column(admin.get(f"/api/{version}/dags?{query}"), "dags", "dag_id") == expected


def test_runs_are_filtered_ordered_and_paged(admin):
    def run_ids(query):
        return column(admin.get(f"/api/v1/dags/sales_eu/dagRuns?{query}"), "dag_runs", "dag_run_id")

    assert run_ids("") == run_ids("limit=0") == ["day3", "day1", "day2"]
    assert run_ids("order_by=-execution_date&offset=1") == ["day2", "day1"]
    assert run_ids("execution_date_gte=2024-02-02T09:00:00%2B09:00&state=queued") == ["day3"]
    assert run_ids("conf_contains=r1") == ["day1"]
    assert answer(admin.get("/api/v2/dags/~/dagRuns?limit=1"))["total_entries"] == 4
    assert answer(admin.get("/api/v1/dags/sales_eu/dagRuns/day1?fields=logical_date,conf")) == {
        "logical_date": "2024-02-01T00:00:00+00:00",
        "conf": {"region": "r1", "_sa_kept": True},
    }
    assert answer(admin.get("/api/v2/dags/sales_eu/dagRuns/day1"))["logical_date"] == "2024-02-01T00:00:00Z"
    search = {"state": [None], "task_ids": ["load"], "order_by": "-logical_date"}
    found = admin.post("/api/v2/dags/~/dagRuns/~/taskInstances/list", json=search)
    assert column(found, "task_instances", "dag_run_id") == ["day3", "day1"]


@pytest.mark.parametrize(
    ("method", "path", "body", "named", "status_in_v2"),
    [
        ("GET", "/dags?is_favorite=true", None, "is_favorite", 400),
        ("GET", "/dags/ledger?limit=1", None, "limit", 400),
        ("GET", "/dags?order_by=colour", None, "colour", 400),
        ("GET", "/dags?fields=colour", None, "colour", 400),
        ("GET", "/dags?limit=-1", None, "limit", 422),
        ("GET", "/dags/~/dagRuns?offset=99999999999999999999", None, "offset", 422),
        ("GET", "/dags/~/dagRuns?state=happy", None, "state", 422),
        ("GET", "/dags/~/dagRuns?end_date_gte=0001-01-01T00:00%2B09:00", None, "end_date_gte", 422),
        ("GET", "/dags/~/dagRuns/~/taskInstances?queue=gpu", None, "queue", 400),
        ("POST", "/dags/~/dagRuns/~/taskInstances/list", {"executor": ["x"]}, "executor", 422),
        ("POST", "/dags/ledger/dagRuns", {"note": "why"}, "'note' is not implemented", 422),
        ("POST", "/dags/ledger/dagRuns", {"logical_date": "2024-05-01T00:00:00"}, "logical_date", 422),
        ("POST", "/dags/ledger/dagRuns", {"conf": {"a": float("nan")}}, "NaN", 422),
        ("POST", "/dags/ledger/dagRuns", {"dag_run_id": "\ud800"}, "Unicode", 422),
        ("POST", "/dags/ledger/clearTaskInstances", {"reset_dag_runs": False}, "reset_dag_runs", 422),
        ("PATCH", "/dags/ledger?update_mask=tags", {"is_paused": False}, "tags", 400),
        ("PATCH", "/dags", {"is_paused": False}, "dag_id_pattern", 400),
    ],
)
def test_what_is_not_implemented_or_cannot_be_read_is_refused_by_name(admin, method, path, body, named, status_in_v2):
    sent = {"content": json.dumps(body), "headers": {"Content-Type": "application/json"}} if body else {}
    problem = answer(admin.request(method, f"/api/v1{path}", **sent), 400)
    assert (problem["status"], problem["title"]) == (400, "Bad Request")
    assert named in problem["detail"]
    assert named in str(answer(admin.request(method, f"/api/v2{path}", **sent), status_in_v2)["detail"])
    assert answer(admin.get("/api/v2/dags/ledger"))["is_paused"]


@pytest.mark.parametrize(
    "path",
    [
        "/dags/none",
        "/dags/none/dagRuns",
        "/dags/ledger/tasks/none",
        "/dags/ledger/dagRuns/none/taskInstances",
        "/dags/ledger/dagRuns/day1/taskInstances/close/3",
        "/dags/ledger/dagRuns/day1/taskInstances/close/logs/2",
        "/dags/ledger/dagRuns/day1/taskInstances/close/xcomEntries/none",
        "/plugins",
    ],
)
def test_what_is_not_there_is_404(admin, path):
    assert answer(admin.get(f"/api/v1{path}"), 404)["title"] == "Not Found"
    assert list(answer(admin.get(f"/api/v2{path}"), 404)) == ["detail"]


def test_lists_and_counts_hold_only_the_dags_that_the_viewer_may_see(site, admin):
    extras = {Permission(Action.READ, each) for each in (Resource.ASSET, Resource.IMPORT_ERROR, Resource.AUDIT_LOG)}
    with site.installation.store.write() as transaction:
        transaction.accounts.save_role(Role("auditor", frozenset(extras)))
    site.add_user("clerk", "finance-bi", "auditor")
    clerk = site.client("clerk")
    lists = ["dags", "dagTags", "dagStats", "dags/~/dagRuns", "dags/~/dagRuns/~/taskInstances", "assets"]
    lists += ["assets/events", "dags/~/dagRuns/~/taskInstances/~/xcomEntries"]
    for path in lists:
        assert answer(clerk.get(f"/api/v2/{path}"))["total_entries"] == 1, path
        assert "sales" not in clerk.get(f"/api/v2/{path}").text, path
        assert "sales" in admin.get(f"/api/v2/{path}").text, path
    for path in ("dagRuns/list", "dagRuns/~/taskInstances/list"):
        assert answer(clerk.post(f"/api/v1/dags/~/{path}", json={"dag_ids": ["sales_eu"]}))["total_entries"] == 0
    assert answer(clerk.get("/api/v1/dagStats?dag_ids=sales_eu"))["dags"] == []
    assert set(column(clerk.get("/api/v2/eventLogs"), "event_logs", "dag_id")) == {"ledger", None}
    assert answer(clerk.get("/api/v2/importErrors"))["total_entries"] == 0
    token = answer(admin.get("/api/v1/dags/sales_eu"))["file_token"]
    answer(clerk.get(f"/api/v1/dagSources/{token}"), 404)
    assert column(clerk.patch("/api/v2/dags?dag_id_pattern=~", json={"is_paused": True}), "dags", "dag_id") == [
        "ledger"
    ]
    assert figures(clerk)["tradewind_dag_runs", "queued"] == 1


def figures(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_and_health_tell_that_no_scheduler_runs(site, admin):
    found = figures(admin)
    assert found["tradewind_scheduler_up",] == 0
    assert (found["tradewind_dag_runs", "queued"], found["tradewind_dag_runs", "success"]) == (3, 1)
    assert found["tradewind_import_errors",] == 1
    assert found["tradewind_pool_slots", "default_pool"] == 128
    health = answer(site.client(None).get("/health"))
    assert (health["metadatabase"]["status"], health["scheduler"]["status"]) == ("healthy", "unhealthy")


def test_the_docs_load_nothing_from_elsewhere_and_list_each_parameter(admin):
    for path, word in (("/api/v1/ui/", "updateTaskInstancesState"), ("/docs", "reprocess_behavior")):
        page = admin.get(path).text
        assert word in page
        assert "logical_date_gte" in page
        assert "<script" not in page
        assert "http" not in page


@pytest.fixture
def log_file(site):
    path = Path(log_of(site.installation, site.home.instances("sales_eu", "day2")["load"], 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


LOG = "/dags/sales_eu/dagRuns/day2/taskInstances/load/logs/1"


@pytest.mark.parametrize("line", ['it\'s "é" \\ 안녕' * 50 + "\n", "안녕" * 200], ids=["lines", "endless"])
def test_tokens_lead_through_a_long_log_with_nothing_lost_or_doubled(admin, log_file, line):
    text = line * 5000
    log_file.write_text(text)
    fragments, token = [], ""
    while not fragments or fragments[-1]:
        page = answer(admin.get(f"/api/v1{LOG}", params={"token": token}, headers={"Accept": "application/json"}))
        fragments.append(ast.literal_eval(page["content"])[0][1])
        token = page["continuation_token"]
    assert len(fragments) == 3
    assert "".join(fragments) == text
    assert admin.get(f"/api/v1{LOG}").text == text
    assert answer(admin.get(f"/api/v2{LOG}"))["continuation_token"]
    assert answer(admin.get(f"/api/v2{LOG}?full_content=true"))["continuation_token"] is None


def test_version_2_gives_a_log_as_events(admin, log_file):
    log_file.write_bytes(b"[2024-02-02T00:00:01.000+00:00] INFO - begun\nplain \xff\n")
    events = [
        {"timestamp": "2024-02-02T00:00:01.000+00:00", "level": "info", "event": "begun"},
        {"event": "plain \ufffd"},
    ]
    assert answer(admin.get(f"/api/v2{LOG}")) == {"content": events, "continuation_token": None}
    lines = admin.get(f"/api/v2{LOG}", headers={"Accept": "application/x-ndjson"}).text.splitlines()
    assert list(map(json.loads, lines)) == events
    assert "token" in answer(admin.get(f"/api/v2{LOG}?token=nonsense"), 400)["detail"]
    assert answer(admin.get(f"/api/v2{LOG.replace('day2', 'day1')}"))["continuation_token"], "it has yet to run"


def test_a_large_log_is_never_in_memory(site, log_file):
    with log_file.open("wb") as file:
        file.truncate(100 << 20)
    part = log_part(site.installation, site.home.instances("sales_eu", "day2")["load"], 1, 0, None)
    tracemalloc.start()
    try:
        assert sum(map(len, part.pieces())) == 100 << 20
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()
