"""What the pages say and do, without a browser, on each database."""

import re
from datetime import date, timedelta

import pytest

from tests.support.home import Home
from tests.support.web import Web
from tradewind.services.views import calendar
from tradewind.services.views import dag as dag_views
from tradewind.services.views.changes import Changes

SOURCE = """
    from datetime import datetime, timedelta
    from airflow import DAG
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import PythonOperator

    START = datetime(2024, 1, 1)
    with DAG("daily", schedule_interval="@daily", start_date=START, access_control={"finance-bi": ["can_read"]}):
        EmptyOperator(task_id="first") >> PythonOperator(task_id="LAST", python_callable=lambda: "x" * 3000)
    other = DAG("unseen", schedule_interval=timedelta(days=3), start_date=START, end_date=datetime(2024, 1, 20))
    often = DAG("often", schedule_interval="* * * * 1", start_date=START, catchup=False)
    EmptyOperator(task_id="idle", dag=often)
"""


def run(day):
    return f"/dags/daily/runs/backfill__2024-01-0{day}T00:00:00+00:00"


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, tmp_path_factory):
    """`daily` has run on the 2nd to the 4th, and its last task was renamed since."""
    home = Home(tmp_path_factory.mktemp("views") / "home")
    if request.param == "postgresql":
        home.set(database__url=request.getfixturevalue("postgres_server").new_database())
    web = Web(home)
    home.write("dags.py", SOURCE.replace("LAST", "old_name"))
    home.run("dags", "backfill", "daily", "--days", "2024-01-02..2024-01-04")
    home.write("dags.py", SOURCE.replace("LAST", "new_name"))
    home.run("dags", "reserialize")
    yield web
    web.close()
    home.close()


def words(response):
    return " ".join(re.sub("<[^>]*>", " ", response.text).split())


def test_history_shows_the_version_that_ran(site):
    client = site.client("viewer")
    ran, now, grid = (client.get(f"/dags/daily{view}").text for view in ("/graph", "/graph?run=no+run", ""))
    assert re.findall('data-name="(.*?)"', ran) == ["first", "old_name"]
    assert re.findall('data-name="(.*?)"', now) == ["first", "new_name"]
    assert re.findall('<tr id="task-(.*?)"', grid) == ["first", "new_name", "old_name"]
    assert re.findall(r'<td id="run-backfill__(.{10})', client.get("/dags/daily?until=2024-01-03").text) == [
        "2024-01-02",
        "2024-01-03",
    ]


def test_the_other_views_read_the_same_history(site):
    client = site.client("viewer")
    assert "All 3 Active 0 Paused 3" in words(client.get("/"))
    assert client.get("/dags/daily/durations?task=old_name").text.count('id="bar-') == 3
    assert "Try 1: success" in client.get("/dags/daily/gantt").text
    assert "All 3,002 characters" in words(client.get(f"{run(2)}/tasks/old_name?tab=xcoms"))
    assert client.get(f"{run(2)}/tasks/old_name/xcom?key=return_value").json() == "x" * 3000


def test_the_calendar_finds_gaps_and_coming_runs(site):
    def days(dag_id, first, last):
        found = calendar.calendar(site.installation, dag_views.find(site.installation, dag_id), (first, last))
        return {day.day: (each.runs.total(), each.missing, each.coming) for day, each in found.days.items()}

    gap, ran, ahead = (0, 1, 0), (1, 0, 0), date.today() + timedelta(days=9)
    assert days("daily", date(2023, 12, 30), date(2024, 1, 5)) == {1: gap, 2: ran, 3: ran, 4: ran, 5: gap}
    assert days("daily", ahead, ahead) == {ahead.day: (0, 0, 1)}
    assert days("unseen", date(2024, 1, 11), date(2024, 1, 31)) == {13: gap, 16: gap, 19: gap}
    assert days("often", date(2024, 1, 1), date(2024, 1, 31)) == dict.fromkeys([1, 8, 15, 22, 29], gap)


@pytest.mark.parametrize(("reach", "days"), [("", "3"), ("past", "23"), ("future", "34"), ("past future", "234")])
@pytest.mark.parametrize("action", ["clear?", "mark?state=failed&"])
def test_past_and_future_reach_the_runs_before_and_after(site, action, reach, days):
    page = site.client().get(f"{run(3)}/{action}task_id=first" + "".join(f"&{each}=true" for each in reach.split()))
    assert re.findall(r"first backfill__2024-01-0(\d)", words(page)) == list(days)


def test_nothing_is_done_but_what_was_previewed(site):
    client, choices = site.client(), {"state": "failed", "task_id": "first"}
    [shown] = re.findall('name="shown" value="(.*?)"', client.get(f"{run(2)}/mark", params=choices).text)
    assert client.post(f"{run(2)}/mark", data=choices | {"shown": shown, "future": "true"}).status_code == 409
    assert client.post("/dags/daily/backfill", data={"first": "2024-02-01", "last": "2024-02-02"}).status_code == 400
    assert [each.state for each in site.home.runs("daily")] == ["success"] * 3


def test_a_whole_run_is_marked_as_its_preview_said(site):
    client, path = site.client(), "/dags/often/runs/by_hand/mark"
    assert client.post("/dags/often/trigger", data={"run_id": "by_hand"}).status_code == 200
    preview = client.get(path, params={"state": "failed"})
    assert "idle by_hand no status skipped" in words(preview)
    [shown] = re.findall('name="shown" value="(.*?)"', preview.text)
    assert "Marked the run as failed." in client.post(path, data={"state": "failed", "shown": shown}).text
    assert ([each.state for each in site.home.runs("often")], site.home.states("often")) == (
        ["failed"],
        {"idle": "skipped"},
    )


def test_the_instants_in_an_answer_of_why_are_in_the_chosen_zone(site):
    page = site.client().get("/dags/daily/why?tz=Asia/Seoul")
    assert "dated 2024-01-01 09:00 KST" in words(page)


def test_a_watcher_hears_of_its_own_dags_only(site):
    client, own, every = site.client(), Changes(site.installation), Changes(site.installation)
    assert own.any_in(["daily"]) and every.any_in(None)
    assert client.post("/dags/unseen/pause").status_code == 200
    assert (own.any_in(["daily"]), every.any_in(None)) == (False, True)
    assert client.post("/dags/daily/pause").status_code == 200
    assert (own.any_in(["daily"]), own.any_in(["daily"])) == (True, False)
    own.close()
    every.close()


def test_a_file_that_also_makes_a_hidden_dag_is_not_shown(site):
    assert "unseen" in site.client("viewer").get("/dags/daily/source").text
    page = site.client("finance-bi").get("/dags/daily/source")
    assert "The source is not shown" in page.text and "unseen" not in page.text


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/dags/absent", 404, "There is no DAG"),
        ("/dags/daily?until=soon", 400, "is not a date"),
        ("/dags/daily/calendar?month=2024-13", 400, "month"),
        ("/dags/daily/runs/absent", 404, "has no run"),
        (f"{run(2)}/tasks/absent", 404, "has no task"),
        (f"{run(2)}/tasks/old_name/log?try_number=2", 404, "has no try 2"),
        ("/dags/daily/backfill?first=2024-02-02&last=2024-02-01", 200, "Swap them"),
        ("/dags/daily/backfill?first=2024-02-01&last=2024-02-01&conf=[]", 200, "must be a JSON object"),
    ],
)
def test_bad_input_is_named(site, path, status, message):
    page = site.client().get(path)
    assert page.status_code == status and message in words(page)


def test_a_non_admins_answer_to_which_airflow_holds_for_that_dag_only(web):
    source = "from datetime import datetime\nfrom airflow import DAG\n"
    for name in ("one", "two"):
        web.home.write(
            f"{name}.py", source + f'dag = DAG("{name}", schedule="@yearly", start_date=datetime(2020, 1, 1))'
        )
    web.home.run("dags", "reserialize")
    op = web.client("op")
    assert "The answer is saved for this DAG." in op.get("/dags/one/unpause").text
    assert op.post("/dags/one/unpause").status_code == 400
    assert op.post("/dags/one/unpause", data={"version": "3"}).status_code == 200
    assert "Airflow 3" in op.get("/dags/one").text
    assert "Which Airflow" not in op.get("/dags/one/unpause").text
    assert "Which Airflow" in op.get("/dags/two/unpause").text
