"""The pages about the installation, and Airflow's old addresses."""

import html
import json
import re

import pytest

from tests.support.web import PASSWORD
from tradewind.model.secrets import ConnectionRecord, VariableRecord
from tradewind.services import backfills, connections, pools, secret_edits, variables
from tradewind.services.access import roles, users

DAGS = """
    from datetime import datetime
    from airflow import DAG
    from airflow.datasets import Dataset
    from airflow.operators.bash import BashOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.external_task import ExternalTaskSensor

    orders, start = Dataset("s3://lake/orders"), datetime(2024, 1, 1)
    with DAG("load", schedule_interval="@daily", start_date=start, catchup=False):
        BashOperator(task_id="copy", bash_command="echo '{{ ti.log_url }}' > $OUT/link", outlets=[orders])
        BashOperator.partial(task_id="each").expand(bash_command=["true", "echo '{{ ti.log_url }}' > $OUT/mapped"])
    with DAG("report", schedule=[orders], start_date=start):
        TriggerDagRunOperator(task_id="go", trigger_dag_id="mail")
    with DAG("mail", schedule_interval=None, start_date=start):
        pass
    with DAG("archive", schedule_interval=None, start_date=start):
        ExternalTaskSensor(task_id="wait", external_dag_id="mail")
"""
RUN = "/dags/load/runs/backfill__2024-01-01T00:00:00%2B00:00"
RUN_QUERY = "run=backfill__2024-01-01T00%3A00%3A00%2B00%3A00"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def site(shared_web):
    shared_web.home.write("dags.py", DAGS)
    shared_web.home.run("dags", "backfill", "load", "-s", "2024-01-01", "-e", "2024-01-01")
    return shared_web


@pytest.fixture
def admin(site):
    return site.client()


def textarea_of(page):
    return html.unescape(re.search(r"<textarea[^>]*>\n(.*?)</textarea>", page.text, re.DOTALL)[1])


def test_a_variables_secrets_are_not_shown_and_outlast_an_edit(site, admin):
    def saved(key, value):
        answer = admin.post("/variables/edit", params={"key": key}, data={"value": value.replace("\n", "\r\n")})
        return answer.status_code, secret_edits.stored_variable(site.installation, key).value

    admin.post("/variables/new", data={"key": "api_token", "value": "hunter2", "description": MARKUP})
    admin.post("/variables/new", data={"key": "a/b?c", "value": '{"user": "ann", "db": {"password": "hunter2"}}'})
    assert "already" in admin.post("/variables/new", data={"key": "api_token", "value": "other"}).text
    listed, form = admin.get("/variables").text, admin.get("/variables/edit", params={"key": "a/b?c"})
    assert "hunter2" not in listed + form.text + admin.get("/variables/edit?key=api_token").text
    assert MARKUP not in listed
    assert html.escape(MARKUP) in listed
    assert saved("api_token", "***") == (200, "hunter2")
    assert saved("api_token", "***x") == (400, "hunter2")
    assert saved("api_token", "two\nlines") == (200, "two\nlines")
    _, kept = saved("a/b?c", textarea_of(form).replace("ann", "bob"))
    assert json.loads(kept) == {"user": "bob", "db": {"password": "hunter2"}}
    assert saved("a/b?c", textarea_of(form).replace("db", "moved")) == (400, kept)
    variables.set_variable(site.installation, VariableRecord("dos", "a\r\nb"))
    assert saved("dos", "a\nb") == (200, "a\r\nb")
    assert [admin.post("/variables/delete?key=dos").status_code for _ in range(2)] == [200, 404]


def test_a_connections_secrets_are_not_shown_and_outlast_an_edit(site, admin):
    fields = {"conn_type": "postgres", "host": "db", "port": "5432", "database": "shop", "password": "hunter2"}
    admin.post("/connections/new", data=fields | {"conn_id": "shop", "extra": '{"token": "hunter2", "ssl": 1}'})
    form = admin.get("/connections/edit?conn_id=shop")
    assert "hunter2" not in form.text + admin.get("/connections").text
    fields |= {"password": "***", "host": "db2", "extra": textarea_of(form).replace("1", "2")}
    assert "`port` must be" in admin.post("/connections/edit?conn_id=shop", data=fields | {"port": "x"}).text
    admin.post("/connections/edit?conn_id=shop", data=fields)
    extra = json.dumps({"token": "hunter2", "ssl": 2})
    assert connections.stored_connections(site.installation) == [
        ConnectionRecord(
            conn_id="shop", conn_type="postgres", host="db2", port=5432, schema="shop", password="hunter2", extra=extra
        )
    ]
    admin.post("/connections/delete?conn_id=shop")
    assert "No connections yet" in admin.get("/connections").text


def test_pools(site, admin):
    admin.post("/pools/new", data={"name": "gpu", "slots": 2})
    assert "already" in admin.post("/pools/new", data={"name": "gpu", "slots": 9}).text
    assert "0 of 2" in admin.get("/pools?q=GPU").text
    assert "cannot have -2 slots" in admin.post("/pools/edit?name=gpu", data={"slots": -2}).text
    admin.post("/pools/edit?name=gpu", data={"slots": 3, "deferred": "true"})
    pool = pools.find_pool(site.installation, "gpu")
    assert (pool.slots, pool.include_deferred) == (3, True)
    assert [admin.post(f"/pools/delete?name={name}").status_code for name in ("gpu", "default_pool")] == [200, 400]


def test_users_and_roles(site, admin):
    admin.post("/users/roles/new", data={"name": "loaders", "grant": "can_read Pools", "edits": "load"})
    assert roles.actions_by_resource(roles.find_role(site.installation, "loaders")) == {
        "DAG:load": ["can_edit", "can_read"],
        "Pools": ["can_read"],
    }
    admin.post("/users/new", data={"username": "ann", "password": PASSWORD, "role": ["loaders", "Public"]})
    assert "already" in admin.post("/users/new", data={"username": "ANN", "password": "x"}).text
    ann = site.client("ann")
    assert ann.get("/pools").status_code == 200
    admin.post("/users/roles/edit", data={"name": "loaders", "grant": "can_read DAG:load"})
    assert ann.get("/pools").status_code == 403
    admin.post("/users/edit", data={"username": "ann", "role": "Viewer"})
    assert ann.get("/pools").status_code == 200
    admin.post("/users/edit", data={"username": "ann", "role": "Viewer", "password": "another"})
    assert ann.get("/pools").status_code == 303
    assert "from yourself" in admin.post("/users/edit", data={"username": "admin", "role": "Op"}).text
    assert "delete yourself" in admin.post("/users/delete?username=admin").text
    assert "built in" in admin.post("/users/roles/edit", data={"name": "Viewer"}).text
    admin.post("/users/delete?username=ann")
    assert "ann" not in [user.username for user in users.list_users(site.installation)]


def test_assets_and_the_graph_between_dags(site, admin):
    listed = admin.get("/assets").text
    assert all(text in listed for text in ("s3://lake/orders", RUN, '"/dags/report"'))

    def drawn(client, search=""):
        return set(re.findall(r'data-name="\w+ (\S+)', client.get("/assets/graph", params={"q": search}).text))

    assert drawn(admin) == {"load", "s3://lake/orders", "report", "mail", "archive"}
    assert drawn(admin, "LOAD") == {"load", "s3://lake/orders", "report"}
    reader = roles.Role("reader", roles.permissions_named(["can_read"], ["Assets", "DAG:report"]))
    roles.create_roles(site.installation, [reader])
    site.add_user("rita", "reader")
    assert drawn(site.client("rita")) == {"s3://lake/orders", "report"}
    assert "/dags/load" not in site.client("rita").get("/assets").text


def test_a_backfill_is_paused_resumed_and_cancelled(site, admin):
    with site.installation.store.write() as transaction:
        again = transaction.backfills.with_id(1)
        again.id, again.state, again.ended_at, again.cursor = 2, type(again.state).ACTIVE, None, None
        transaction.backfills.add(again)
    for action, state in (("pause", "paused"), ("resume", "active"), ("cancel", "cancelled")):
        assert f"/backfills/2/{action}" in admin.get("/backfills").text
        assert admin.post(f"/backfills/2/{action}").status_code == 200
        assert backfills.list_all(site.installation)[1].state == state
    assert admin.post("/backfills/2/resume").status_code == 400


def test_the_playground(admin):
    asked = {"cron": "30 2 * * *", "zone": "America/New_York", "after": "2027-03-13", "dialect": "2"}
    page = admin.get("/playground", params=asked).text
    assert re.findall(r'weekday.*?datetime="(.*?)"', page)[:3] == [
        "2027-03-13T02:30:00-05:00",
        "2027-03-14T03:30:00-04:00",
        "2027-03-15T02:30:00-04:00",
    ]
    assert "--" not in admin.get("/playground").text.partition("<main")[2]
    for wrong in (
        {"cron": "61 * * * *"},
        {"cron": "0 0 31 2 *"},
        {"zone": "../x"},
        {"after": "soon"},
        {"cron": MARKUP},
    ):
        page = admin.get("/playground", params=wrong).text
        assert 'class="notice warning" role="status">' in page
        assert MARKUP not in page


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/admin/", "/"),
        ("/home?search=load", "/?q=load"),
        ("/variable/list/", "/variables"),
        ("/admin/airflow/tree?dag_id=load", "/dags/load"),
        ("/admin/airflow/graph?dag_id=load&execution_date=", "/dags/load/graph"),
        ("/admin/airflow/log?task_id=copy&dag_id=load&execution_date=2024-01-01T00:00:00+00:00", f"{RUN}/tasks/copy"),
        (
            "/log?execution_date=2024-01-01T09%3A00%3A00%2B09%3A00&task_id=copy&dag_id=load&map_index=-1",
            f"{RUN}/tasks/copy",
        ),
        ("/log?execution_date=2020-01-01&task_id=copy&dag_id=load", "/dags/load"),
        (
            "/dags/load/grid?dag_run_id=backfill__2024-01-01T00%3A00%3A00%2B00%3A00&task_id=copy&tab=logs",
            f"{RUN}/tasks/copy",
        ),
        ("/dags/load/grid?dag_run_id=backfill__2024-01-01T00%3A00%3A00%2B00%3A00", RUN),
        ("/dags/load/grid", "/dags/load"),
        ("/dags/load/graph?execution_date=2024-01-01T00:00:00+00:00", f"/dags/load/graph?{RUN_QUERY}"),
        ("/dags/load/gantt?dag_run_id=backfill__2024-01-01T00:00:00+00:00", f"/dags/load/gantt?{RUN_QUERY}"),
        ("/dags/load/graph?execution_date=2020-01-01", "/dags/load/graph"),
        ("/dags/load/code", "/dags/load/source"),
        ("/duration?dag_id=load", "/dags/load/durations"),
        ("/calendar?dag_id=load", "/dags/load/calendar"),
        ("/gantt?dag_id=load", "/dags/load/gantt"),
        ("/trigger?dag_id=load", "/dags/load/trigger"),
        (f"{RUN}/tasks/copy/mapped/-1", f"{RUN}/tasks/copy"),
    ],
)
def test_airflows_links(admin, old, new):
    assert admin.get(old).headers["location"] == new
    assert admin.get(new).status_code == 200


def test_a_tasks_log_url_is_its_page(site, admin):
    [link] = site.home.lines("link")
    page = admin.get(link)
    assert page.status_code == 200
    assert re.search("<title>[^<]*copy", page.text)
    [mapped] = site.home.lines("mapped")
    assert admin.get(mapped).headers["location"] == f"{RUN}/tasks/each?map_index=1"
