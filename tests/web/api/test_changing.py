import json

from tests.support.home import is_alive, wait_until
from tests.support.web import PASSWORD, http_client
from tests.web.api.asking import answer, column, trigger
from tradewind.services import connections, variables


def touched(response):
    return [(each["dag_run_id"], each["task_id"], each["map_index"]) for each in answer(response)["task_instances"]]


def test_a_trigger_keeps_its_interval_and_refuses_a_date_that_is_taken(admin):
    interval = {"data_interval_start": "2024-01-01T00:00:00Z", "data_interval_end": "2024-01-08T00:00:00Z"}
    run = trigger(admin, "ledger", 1, **interval)
    assert answer(admin.get(f"/api/v2{run}")).items() >= interval.items()
    again = admin.post("/api/v1/dags/ledger/dagRuns", json={"execution_date": "2024-02-01T09:00:00+09:00"})
    assert answer(again, 409)["title"] == "Conflict"
    answer(admin.delete(f"/api/v1{run}"), 204)
    answer(admin.get(f"/api/v1{run}"), 404)


def test_marking_and_clearing_reach_the_runs_that_are_asked_for(site, admin):
    _, second, third = (trigger(admin, "sales_eu", day) for day in (1, 2, 3))
    mark = {"new_state": "failed", "include_future": True}
    expected = [("day2", "extract", -1), ("day3", "extract", -1)]
    assert touched(admin.patch(f"/api/v2{second}/taskInstances/extract/dry_run", json=mark)) == expected
    assert site.home.states("sales_eu", "day2")["extract"] is None
    assert touched(admin.patch(f"/api/v2{second}/taskInstances/extract", json=mark)) == expected

    clear = {"dag_run_id": "day2", "include_past": True}
    assert touched(admin.post("/api/v2/dags/sales_eu/clearTaskInstances", json=clear)) == expected[:1]
    assert site.home.states("sales_eu", "day2")["extract"] == "failed"
    admin.post("/api/v2/dags/sales_eu/clearTaskInstances", json=clear | {"dry_run": False})
    assert [site.home.states("sales_eu", f"day{day}")["extract"] for day in (2, 3)] == [None, "failed"]
    assert answer(admin.get("/api/v2/eventLogs?event=clear task instances"))["total_entries"] == 1

    assert answer(admin.patch(f"/api/v2{third}", json={"state": "failed"}))["end_date"]
    assert site.home.states("sales_eu", "day3") == {"extract": "failed", "load": "skipped"}
    assert answer(admin.patch(f"/api/v2{third}", json={"state": "success"}))["state"] == "success"
    assert site.home.states("sales_eu", "day3") == {"extract": "success", "load": "success"}
    assert answer(admin.patch(f"/api/v2{third}", json={"state": "queued"}))["end_date"] is None


def test_clearing_one_index_of_a_mapped_group_takes_no_other(admin):
    trigger(admin, "grouped", 1)
    clear = {"task_ids": [["each.a", 1]], "include_downstream": True, "only_failed": False}
    found = touched(admin.post("/api/v2/dags/grouped/clearTaskInstances", json=clear))
    assert found == [("day1", "each.a", 1), ("day1", "each.b", 1)]


def test_failing_a_run_stops_its_task_and_lets_a_teardown_run(site, admin):
    run = trigger(admin, "sales_us", 1)
    answer(admin.patch("/api/v2/dags/sales_us", json={"is_paused": False}))
    scheduler = site.home.start_scheduler()

    def sleepers():
        return [pid for pid in site.home.lines("sleepers") if is_alive(int(pid))]

    wait_until(sleepers, "the task")
    assert 'tradewind_task_instances{state="running"} 1.0' in admin.get("/metrics").text
    assert answer(admin.get("/api/v1/pools/default_pool"))["occupied_slots"] == 1
    answer(admin.delete("/api/v2/dags/sales_us"), 409)
    assert answer(admin.patch(f"/api/v2{run}", json={"state": "failed"}))["state"] == "failed"
    assert column(admin.get(f"/api/v2{run}/taskInstances/work/tries"), "task_instances", "state") == ["failed"]
    wait_until(lambda: not sleepers(), "the task to be stopped")

    run = trigger(admin, "cleaned", 1)
    wait_until(sleepers, "the task between a setup and its teardown")
    answer(admin.patch(f"/api/v2{run}", json={"state": "failed"}))
    assert site.home.finished_runs("cleaned")[0].state == "failed"
    assert site.home.states("cleaned") == {"start": "success", "work": "failed", "report": "failed", "stop": "success"}
    scheduler.terminate()
    scheduler.wait()


def test_rendered_fields_hide_a_secret_wherever_it_lands(site):
    # A worker's questions are answered by the settings in the environment, so this takes a real server.
    with http_client(site.serve(), auth=("admin", PASSWORD)) as admin:
        check_rendered_fields(admin)


def check_rendered_fields(admin):
    answer(admin.post("/api/v1/variables", json={"key": "api_secret", "value": "hunter2\\'s"}))
    instances = f"/api/v2{trigger(admin, 'templated', 1)}/taskInstances"
    assert answer(admin.get(f"{instances}/call"))["rendered_fields"] == {}
    call = answer(admin.get(f"{instances}/call?rendered_fields=true"))
    assert call.get("rendered_fields_error") is None
    assert call["rendered_fields"] == {
        "bash_command": "curl *** 2024-02-01",
        "env": {"TOKEN": "***", "N": 1},
        "cwd": None,
        "login": 'Login("***")',
    }
    assert "missing" in answer(admin.get(f"{instances}/unknown?rendered_fields=true"))["rendered_fields_error"]


def test_a_variable_that_is_read_and_sent_back_keeps_its_secrets(site, admin):
    for key, value in (("db/password", "hunter2"), ("db", json.dumps({"token": "hunter2", "port": 1}))):
        answer(admin.post("/api/v2/variables", json={"key": key, "value": value}), 201)
        shown = answer(admin.get(f"/api/v2/variables/{key}"))
        answer(admin.patch(f"/api/v2/variables/{key}", json=shown | {"description": "new"}))
        assert variables.find_value(site.installation, key) == value
    answer(admin.patch("/api/v2/variables/db", json={"key": "db", "value": {"token": "***", "port": 2}}))
    assert json.loads(variables.find_value(site.installation, "db")) == {"token": "hunter2", "port": 2}
    masked = admin.patch(
        "/api/v2/variables/db?update_mask=description", json={"key": "db", "value": "x", "description": "d"}
    )
    assert json.loads(answer(masked)["value"]) == {"token": "***", "port": 2}
    assert "hunter2" not in admin.get("/api/v1/variables").text + admin.get("/api/v1/eventLogs").text


def test_stars_in_a_list_never_take_another_items_secret(site, admin):
    logins = [{"user": "ann", "password": "first"}, {"user": "bob", "password": "second"}]
    shown = json.loads(answer(admin.post("/api/v2/variables", json={"key": "logins", "value": logins}), 201)["value"])
    answer(admin.patch("/api/v2/variables/logins", json={"key": "logins", "value": shown[::-1]}), 409)
    answer(admin.patch("/api/v2/variables/logins", json={"key": "logins", "value": [shown[0], {"user": "cy"}]}))
    assert json.loads(variables.find_value(site.installation, "logins")) == [logins[0], {"user": "cy"}]


def test_a_connection_that_is_read_and_sent_back_keeps_its_secrets(site, admin):
    extra = json.dumps({"private_key": "hunter2", "region": "eu"})
    new = {"connection_id": "db", "conn_type": "generic", "schema": "s", "password": "hunter2", "extra": extra}
    shown = answer(admin.post("/api/v2/connections", json=new), 201)
    answer(admin.post("/api/v1/connections", json=new), 409)
    changed = admin.patch("/api/v2/connections/db", json=shown | {"extra": shown["extra"].replace("eu", "us")})
    assert "hunter2" not in changed.text + admin.get("/api/v1/connections").text
    [stored] = connections.stored_connections(site.installation)
    assert (stored.password, stored.schema) == ("hunter2", "s")
    assert json.loads(stored.extra) == {"private_key": "hunter2", "region": "us"}


def test_pools_are_checked_as_the_command_checks_them(admin):
    made = answer(admin.post("/api/v2/pools", json={"name": "gpu", "slots": 2, "description": "cards"}), 201)
    answer(admin.post("/api/v2/pools", json={"name": "gpu", "slots": 9}), 409)
    assert (
        answer(admin.patch("/api/v1/pools/gpu", json=made | {"slots": -1})).items()
        >= {"open_slots": -1, "description": "cards"}.items()
    )
    assert "-2 slots" in answer(admin.patch("/api/v2/pools/gpu", json={"slots": -2}), 400)["detail"]
    assert "name" in answer(admin.patch("/api/v2/pools/gpu", json={"pool": "cpu"}), 400)["detail"]
    answer(admin.delete("/api/v2/pools/default_pool"), 400)
