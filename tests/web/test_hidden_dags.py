"""A user with every part of the installation but only some DAGs, which are tied to a hidden one in every way."""

import pytest

from tests.support.home import wait_until
from tests.web.test_every_route import requests_to
from tradewind.model.access import Action, Permission, Resource, Role

HEAD = """
    from datetime import datetime
    from airflow import DAG
    from airflow.datasets import Dataset
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor

    shared, START = Dataset("s3://shared"), datetime(2024, 1, 1)
    COMMON = {"start_date": START, "catchup": False, "is_paused_upon_creation": False, "schedule_interval": None}
    OURS = COMMON | {"access_control": {"team": ["can_read", "can_edit"]}}
"""
# Each name that must stay hidden begins with this.
HIDDEN = "payroll"
FILES = {
    "theirs.py": """
    with DAG("payroll", **COMMON | {"schedule_interval": "@yearly"}, tags=["payroll-tag"]):
        made = BashOperator(task_id="payroll_sum", bash_command="true", outlets=[shared, Dataset("s3://payroll")])
        hold = 'if [ {{ run_id }} = payroll_run ]; then while [ ! -e $OUT/gate ]; do sleep 0.05; done; fi'
        made >> BashOperator(task_id="payroll_hold", bash_command=hold, pool="narrow")
    """,
    "ours.py": """
    with DAG("ours", **OURS):
        BashOperator(task_id="queues", bash_command="true", pool="narrow")
        ExternalTaskMarker(task_id="marks", external_dag_id="pay" + "roll", external_task_id="pay" + "roll_sum")
    with DAG("follows", **OURS | {"schedule_interval": [shared]}):
        EmptyOperator(task_id="reads")
    """,
    "both.py": """
    one, other = DAG("beside", **OURS), DAG("payroll_too", **COMMON)
    """,
    "twice.py": """
    one = DAG("twice", **OURS)
    """,
}
DATE = "2024-06-01T00:00:00+00:00"


@pytest.fixture(scope="module")
def site(shared_web):
    """`ours` waits for a pool that `payroll` fills, and two files that made our DAGs have errors that name theirs."""
    web, home = shared_web, shared_web.home
    whole = (Resource.ASSET, Resource.POOL, Resource.IMPORT_ERROR, Resource.AUDIT_LOG, Resource.JOB)
    with web.installation.store.write() as transaction:
        transaction.accounts.save_role(Role("team", frozenset(Permission(Action.READ, each) for each in whole)))
    web.add_user("member", "team")
    admin = web.client()
    admin.post("/pools/new", data={"name": "narrow", "slots": 1})
    for name, source in FILES.items():
        home.write(name, HEAD + source)
    home.run("dags", "backfill", HIDDEN, "-s", "2024-01-01", "-e", "2024-01-01")
    home.write("both.py", HEAD + FILES["both.py"] + "raise ValueError('payroll_detail')")
    home.write("twice.py", HEAD + FILES["twice.py"] + "again = DAG('pay' + 'roll', **COMMON)")
    home.run("dags", "reserialize")
    home.start_scheduler()

    def trigger(dag_id, run_id, date):
        body = {"dag_run_id": run_id, "logical_date": date}
        assert admin.post(f"/api/v1/dags/{dag_id}/dagRuns", json=body).status_code == 200

    trigger(HIDDEN, "payroll_run", DATE)
    wait_until(lambda: home.states(HIDDEN, "payroll_run").get("payroll_hold") == "running")
    trigger("ours", "mine", DATE)
    wait_until(lambda: home.states("ours", "mine") == {"marks": "success", "queues": "scheduled"})
    home.finished_runs("follows")
    yield web
    (home.out / "gate").touch()


def test_no_page_or_endpoint_names_a_hidden_dag_or_what_is_in_it(site):
    member, admin = site.client("member"), site.client()
    followed = site.home.runs("follows")[0].run_id
    asked = {
        path
        for dag_id, run_id, task_id in [
            ("ours", "mine", "queues"),
            ("follows", followed, "reads"),
            ("beside", "none", "none"),
            ("twice", "none", "none"),
            ("~", "~", "none"),
        ]
        for method, _, path in requests_to(site.app, dag_id=dag_id, run_id=run_id, dag_run_id=run_id, task_id=task_id)
        if method == "GET"
    }
    assert [path for path in sorted(asked) if HIDDEN in member.get(path).text] == []
    tied = ["/", "/assets", "/assets/graph", "/backfills", "/audit", "/dags/ours/why", "/dags/beside/why"]
    tied += ["/dags/ours/runs/mine/tasks/queues", "/api/v2/importErrors", "/api/v2/assets/events"]
    assert [path for path in tied if HIDDEN not in admin.get(path).text] == []
    assert [path for path in tied if member.get(path).status_code != 200] == []


def test_searches_and_counts_leave_it_out(site):
    member = site.client("member")
    assert "No DAG matches" in member.get("/?q=payr").text
    assert "Nothing matches" in member.get("/assets?q=payr").text
    assert member.get("/api/v2/dags").json()["total_entries"] == len(["ours", "follows", "twice"])
    assert 'tradewind_task_instances{state="running"} 0.0' in member.get("/metrics").text


def test_a_refused_clear_does_not_say_where_the_marker_leads(site):
    body = {"dry_run": True, "only_failed": False, "dag_run_id": "mine", "include_downstream": True}
    assert HIDDEN in site.client().post("/api/v1/dags/ours/clearTaskInstances", json=body).text
    refusal = site.client("member").post("/api/v1/dags/ours/clearTaskInstances", json=body)
    assert refusal.status_code == 403
    assert HIDDEN not in refusal.text
    page = site.client("member").get("/dags/ours/runs/mine/clear?task_id=marks&downstream=true").text
    assert "A marker leads on" in page
    assert HIDDEN not in page
