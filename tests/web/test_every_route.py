"""Every route, as each role and as nobody. What each may do is written here afresh, not read from the routes."""

import re
from pathlib import Path

import pytest
from fastapi import FastAPI, routing

from tests.support.web import PASSWORD
from tradewind.web.access import Rule, checks_attempts_keys, open_to_all

RANKS = (None, "public", "viewer", "user", "op", "admin")
READS, CHANGES = "GET", "(POST|PUT|PATCH|DELETE)"
API = "(/api/v[12])?"
# The first that fits gives the lowest rank that is let in.
LOWEST = [
    (r"\w+ /login/?|POST /auth/token|GET /static/.*|GET /execution/greeting", None),
    (rf"GET {API}(/monitor)?/health|GET /api/v[12]/version", None),
    (r"\w+ /(account|logout)", "public"),
    (r"GET /(admin/?|home|dags/|dag_runs|datasets|dag-dependencies|security/\w+|\w+/list/|admin/\w+/)", "public"),
    (r"GET /dags", "public"),
    (rf"\w+ {API}/(users|audit|eventLogs)\b.*", "admin"),
    (rf"\w+ {API}/(variables|connections|config)\b.*", "op"),
    (rf"{CHANGES} {API}/(pools|backfills)\b.*|GET /pools/(new|edit)", "op"),
    (r"POST .*/list", "viewer"),
    (rf"{CHANGES} .*/xcomEntries.*|\w+ /dags/.*/backfill", "op"),
    (r"GET /dags/.*/(trigger|clear|mark|unpause)", "user"),
    (rf"{CHANGES} .*", "user"),
    (rf"{READS} .*", "viewer"),
]
# The name of the DAG that finance-bi may not see is in everything about it.
HIDDEN = "payroll"
HIDDEN_DAG = """
    from datetime import datetime
    from airflow import DAG
    from airflow.datasets import Dataset
    from airflow.operators.bash import BashOperator

    with DAG(
        "payroll", schedule_interval="@daily", start_date=datetime(2024, 1, 1), catchup=False, tags=["payroll-tag"],
        default_args={"owner": "payroll-team"}, access_control={"hr": {"DAGs": {"can_read"}}},
    ):
        BashOperator(task_id="pay", bash_command="echo payroll", outlets=[Dataset("s3://payroll")])
"""


@pytest.fixture(scope="module")
def site(shared_web):
    home = shared_web.home
    home.copy(Path(__file__).parents[1] / "stories/dags/seoul_month_close.py")
    home.write("payroll.py", HIDDEN_DAG)
    home.write("payroll_broken.py", "from airflow import DAG\nraise ValueError('payroll')")
    home.run("dags", "backfill", HIDDEN, "-s", "2024-01-01", "-e", "2024-01-01")
    return shared_web


def rules_of(dependant):
    for each in dependant.dependencies:
        if isinstance(each.call, Rule) or each.call in (open_to_all, checks_attempts_keys):
            yield each.call
        yield from rules_of(each)


def routes_of(app):
    # Older releases, such as the one that Airflow pins, keep the routes in one flat list.
    flattened = getattr(routing, "iter_route_contexts", iter)
    return [route for route in flattened(app.routes) if route.path != "/static"]


def without_a_rule(app):
    return [
        route.path for route in routes_of(app) if not (hasattr(route, "dependant") and any(rules_of(route.dependant)))
    ]


def requests_to(app, **names):
    """The method, the route's path and a path that fits it. Changes come last, and deletions after those."""
    found = [
        (method, route.path_format, re.sub(r"{(\w+)}", lambda name: names.get(name[1], "1"), route.path_format))
        for route in routes_of(app)
        for method in route.methods - {"HEAD"}
    ]
    return sorted(found, key=lambda each: (each[1] == "/logout", each[0] == "DELETE", each[0] != "GET", each))


def asker(web, username):
    client = web.client(username)

    def ask(method, path):
        answer = client.request(method, path, json=None if method == "GET" else {})
        is_sent_to_login = answer.headers.get("location", "").startswith("/login") and path != "/logout"
        return 401 if is_sent_to_login else answer.status_code, answer.text

    return ask


def test_every_route_has_a_rule(site):
    assert without_a_rule(site.app) == []


def test_a_route_without_a_rule_is_found():
    app = FastAPI(openapi_url="/schema", docs_url=None, redoc_url=None)
    app.get("/forgotten")(lambda: None)
    app.mount("/mounted", FastAPI())
    assert without_a_rule(app) == ["/schema", "/forgotten", "/mounted"]


@pytest.mark.parametrize("username", RANKS)
def test_each_role_is_let_in_where_it_should_be_and_nowhere_else(site, username):
    ask, wrong = asker(site, username), []
    for method, route, path in requests_to(site.app, dag_id="absent"):
        lowest = next(rank for pattern, rank in LOWEST if re.fullmatch(pattern, f"{method} {route}"))
        status, _ = ask(method, path)
        if method == "POST" and route.startswith("/execution/"):
            # No login opens the workers' API.
            is_right = status == 403
        elif RANKS.index(username) < RANKS.index(lowest):
            is_right = status == (403 if username else 401)
        else:
            is_right = status not in (401, 403, 500) or (method, route, status) == ("POST", "/login", 401)
        if not is_right:
            wrong.append(f"{method} {route}: {status}")
    assert wrong == []


def test_a_user_with_one_dag_learns_nothing_of_another(site):
    ask, as_admin = asker(site, "finance-bi"), asker(site, "admin")
    [run] = site.home.runs(HIDDEN)
    names = {"run_id": run.run_id, "dag_run_id": run.run_id, "task_id": "pay"}
    for method, route, path in requests_to(site.app, dag_id=HIDDEN, **names):
        if "{dag_id}" in route:
            assert ask(method, path)[0] == 403, f"{method} {route}"
    told_to_admin = 0
    # A misspelt name must not be answered with the right one either.
    for dag_id in ("~", "payrol", "seoul_month_close"):
        for method, route, path in requests_to(site.app, dag_id=dag_id, **names):
            if (method == "GET" or route.endswith("/list")) and ("{dag_id}" in route or dag_id == "~"):
                assert HIDDEN not in ask(method, path)[1], f"{method} {path}"
                told_to_admin += method == "GET" and HIDDEN in as_admin(method, path)[1]
    for method, route, path in requests_to(site.app):
        if method == "GET" and "{" not in route:
            _, text = ask(method, f"{path}?dag_id={HIDDEN}&dag_ids={HIDDEN}&q={HIDDEN}&tags={HIDDEN}")
            assert not re.search(r"payroll(-t|\.py|_broken)|//payroll|2024-01-01", text), path
    assert told_to_admin >= 3


def test_finance_bi_sees_and_triggers_the_month_close_and_no_other_dag(site):
    site.home.run("users", "create", "-u", "minji", "-r", "finance-bi", "-p", PASSWORD)
    minji = site.client("minji")
    listed = minji.get("/").text
    assert "seoul_month_close" in listed
    assert HIDDEN not in listed
    assert [each["dag_id"] for each in minji.get("/api/v2/dags").json()["dags"]] == ["seoul_month_close"]
    assert minji.post("/api/v1/dags/seoul_month_close/dagRuns", json={"dag_run_id": "hers"}).status_code == 200
    assert minji.get("/dags/seoul_month_close/runs/hers").status_code == 200
    assert minji.post(f"/api/v1/dags/{HIDDEN}/dagRuns", json={}).status_code == 403
    assert len(site.home.runs(HIDDEN)) == 1


def test_a_role_that_only_a_file_names_can_be_given_and_follows_the_file(site):
    site.home.run("users", "create", "-u", "hana", "-r", "hr", "-p", PASSWORD)
    hana = site.client("hana")
    assert HIDDEN in hana.get("/backfills").text
    assert hana.post("/backfills/1/cancel").status_code == 403
    site.home.write("payroll.py", HIDDEN_DAG.replace('"hr"', '"audit"'))
    site.home.run("dags", "list")
    assert hana.get("/backfills").status_code == 403
