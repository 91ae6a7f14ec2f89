"""Imported history on the pages and in the API."""

from tests.migrate.recorded import Recorded, run_import
from tests.support.web import Web


def test_history_with_no_file_is_shown_and_the_api_does_not_unpause_airflows_dag(airflow_home, request):
    home = airflow_home
    airflow = Recorded(home.root, 3)
    airflow.sql("UPDATE task_instance SET task_id = 'dropped' WHERE task_id = 'double'")
    airflow.sql("UPDATE xcom SET task_id = 'dropped' WHERE task_id = 'double'")
    run_import(home)
    web = Web(home)
    request.addfinalizer(web.close)
    client = web.client()

    for path, shown in {
        "/dags/retired": "older",
        f"/dags/retired/runs/{home.runs('retired')[0].run_id}": "older",
        "/dags/etl/runs/by_hand": "dropped",
        "/dags/etl/runs/by_hand/tasks/dropped?map_index=1": "dropped",
        "/dags/etl/runs/by_hand/tasks/extract/log?try_number=1": "this is try 1",
    }.items():
        page = client.get(path, follow_redirects=True)
        assert (path, page.status_code, shown in page.text) == (path, 200, True)
    refusal = client.patch("/api/v2/dags/daily", json={"is_paused": False})
    assert refusal.status_code == 409 and "--switch daily" in refusal.text
