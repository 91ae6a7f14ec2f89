"""The scheduler ships its tasks' logs, and a web server and commands with another home read them."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.logs.building import NAME, SECRET, content
from tests.support.home import Home, error_of, wait_until
from tests.support.web import Web, http_client
from tradewind.config.settings import Settings
from tradewind.scheduler.log_shipper import LogShipper
from tradewind.worker import logs as worker_logs

DAG = """
import asyncio, os, time
from tradewind import DAG, BaseOperator, BaseTrigger, TriggerEvent

def wait_for(name):
    while not os.path.exists(f"{os.environ['OUT']}/{name}"):
        time.sleep(0.02)

class Soon(BaseTrigger):
    def serialize(self):
        return f"{__name__}.Soon", {}

    async def run(self):
        yield TriggerEvent(1)

class Work(BaseOperator):
    def execute(self, context):
        print("first words", flush=True)
        wait_for("go")
        print("during the outage", flush=True)
        self.defer(trigger=Soon(), method_name="finish")

    def finish(self, context, event=None):
        print("last words")

with DAG("d", schedule=None, is_paused_upon_creation=False):
    Work(task_id="t", on_success_callback=lambda context: print("called back"))
"""
ONE_COMMAND = """
from tradewind import DAG, BashOperator
with DAG("d", schedule=None):
    BashOperator(task_id="t", bash_command=%r)
"""
PAGE = "/dags/d/runs/r/tasks/t/log"
API = "/api/v2/dags/d/dagRuns/r/taskInstances/t/logs/1"


@pytest.mark.parametrize("place", ["s3"], indirect=True)
def test_a_log_reaches_another_machine_through_an_outage_and_a_crash(place, s3_server, tmp_path, request):
    del os.environ["AIRFLOW_CONN_LOGS"]
    home, other = Home(tmp_path / "here"), Home(tmp_path / "there")
    for each in (home, other):
        request.addfinalizer(each.close)
        each.write("d.py", DAG)
        each.set(database__url=f"sqlite:///{tmp_path}/shared.db", core__fernet_key="a" * 43 + "=", **place.settings)
    other.set(core__dags_folder=home.dags, logging__json_logs=True)
    home.run("connections", "add", "logs", "--conn-json", s3_server.connection)
    home.run("dags", "trigger", "d", "-r", "r")
    scheduler, web = home.start_scheduler(), Web(other)
    request.addfinalizer(web.close)
    client = web.client()

    live = wait_until(lambda: "first words" in (answer := client.get(PAGE)).text and answer.json())
    assert live["is_growing"]

    s3_server.stop()
    try:
        (home.out / "go").touch()
        assert home.finished_runs("d")[0].state == "success"
        wait_until(lambda: "called back" in home.log("d", "r", "t"))
        wait_until(lambda: "Logs are kept on this machine meanwhile" in scheduler.output.read_text())
        refused = client.get(API)
        assert refused.status_code == 503 and "storage of logs" in refused.text
        complaint = error_of(home.run("tasks", "logs", "d", "t", "r", exits=1))
        assert "s3://bucket/" in complaint and str(home.state / "logs") in complaint
        cleaning = ("db", "clean", "--clean-before-timestamp", "2100-01-01", "--remove-logs", "-y")
        assert "log storage" in error_of(other.run(*cleaning, exits=1))
        assert home.runs("d")
        assert SECRET not in complaint + scheduler.output.read_text()
        scheduler.send_signal(signal.SIGKILL)
    finally:
        s3_server.start()
    home.start_scheduler()
    wait_until(lambda: not os.listdir(home.state / "logs/.unshipped"))

    whole = home.log("d", "r", "t")
    assert "The trigger fired" in whole
    assert live["text"] + client.get(PAGE, params={"start": live["end"]}).json()["text"] == whole
    assert client.get(PAGE, params={"download": True}).text == whole
    assert client.get(API, headers={"Accept": "text/plain"}).text == whole
    assert [each["text"] for each in client.get(PAGE, params={"search": "LAST"}).json()["matches"]] == ["last words"]
    assert other.run("tasks", "logs", "d", "t", "r").stdout == whole

    os.environ["AIRFLOW_CONN_LOGS"] = s3_server.connection
    name = "dag_id=d/run_id=r/task_id=t/attempt=1.log"
    assert content(place.store("third"), name) == whole.encode()
    other.run(*cleaning)
    assert content(place.store("third"), name) == b""


def test_a_command_that_leads_ships_before_it_ends(home, place):
    home.set(**place.settings)
    home.write("d.py", ONE_COMMAND % "echo hi; false")
    done = home.run("dags", "test", "d", "2025-01-01", exits=1)
    assert "INFO - hi\n" in done.stdout + done.stderr
    [stored] = place.objects()
    assert f"log: {stored.parent}" in done.stderr
    shutil.rmtree(home.state / "logs")
    assert home.run("tasks", "logs", "d", "t").stdout == stored.read_text()
    home.run("dags", "delete", "d", "--remove-logs", "-y")
    assert os.listdir(place.address) == []


def test_a_log_is_followed_for_as_long_as_any_process_has_it_open(place, monkeypatch):
    settings = Settings({"TRADEWIND_HOME": str(place.root / "home"), "AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER": "x"})
    monkeypatch.setattr(worker_logs, "current_settings", lambda: settings)
    logs, folder = place.store(), worker_logs.unshipped_folder(settings.home)
    shipper, descriptor = LogShipper(logs, folder), worker_logs.open_log(logs.local_path(NAME))
    os.write(descriptor, b"task\n")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=descriptor) as left_behind:
        os.close(descriptor)
        assert shipper.ship_round() is None
        assert content(place.store("elsewhere")) == b"task\n"
        left_behind.communicate(b"late\n")
    assert shipper.ship_round() is None
    assert (content(place.store("elsewhere")), os.listdir(folder)) == (b"task\nlate\n", [])

    os.unlink(logs.local_path(NAME))
    with open(worker_logs.open_log(logs.local_path(NAME)), "wb") as made_anew:
        made_anew.write(b"resumed\n")
    assert shipper.ship_round() is None
    assert content(logs) == content(place.store("elsewhere")) == b"task\nlate\nresumed\n"


def test_with_no_setting_nothing_is_added(home):
    home.write("d.py", ONE_COMMAND % "true")
    command = [sys.executable, "-X", "importtime", "-m", "tradewind", "dags", "test", "d"]
    done = subprocess.run(command, env=home.env, capture_output=True, text=True, check=True)
    assert "log_store" in done.stderr and "fsspec" not in done.stderr
    assert [path.name for path in (home.state / "logs").rglob("*") if "_id=" not in path.name] == ["attempt=1.log"]


def test_json_logs(home):
    home.set(logging__json_logs=True, core__paralelism=1)
    scheduler, server = home.start_scheduler(), home.start("webserver", "--access-logfile", "-")

    def records(process):
        return [json.loads(line) for line in process.output.read_text().split("\n")[:-1]]

    serving = wait_until(lambda: [each for each in records(server) if "Serving" in each["event"]])
    url = serving[0]["event"].split()[-1]
    with http_client(url) as client:
        client.get("/health")
        client.get("/health", headers={"Connection": "Upgrade", "Upgrade": "websocket"})
    wait_until(lambda: sum(each.get("status") == 200 for each in records(server)) == 2)
    assert {"uvicorn.access", "uvicorn.error"} <= {each["logger"] for each in records(server)}
    notice, *_ = logged = records(scheduler)
    assert "paralelism" in notice["event"]
    assert all(each.keys() == {"timestamp", "level", "logger", "event"} for each in logged)
    home.set(logging__json_logs="perhaps")
    assert "Write True or False" in error_of(home.run("scheduler", exits=1))
