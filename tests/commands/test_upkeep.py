"""Looking at an installation, and keeping it tidy."""

import gzip
import json
import os
import shutil
import signal
import subprocess
from datetime import UTC, datetime

import pytest

from tests.support.home import TRADEWIND, error_of, wait_until
from tradewind.cli.old_spellings import modernise

ASSETS = """
from datetime import datetime
from airflow.sdk import DAG, Asset, Label, TaskGroup
from airflow.providers.standard.operators.bash import BashOperator

orders, rates = Asset(name="orders", uri="s3://shop/orders"), Asset("rates")
with DAG("maker", schedule=None, is_paused_upon_creation=False):
    with TaskGroup("stage"):
        first = BashOperator(task_id="fetch", bash_command="true")
    first >> Label('say "go"') >> BashOperator(task_id="write", bash_command="true", outlets=[orders])
with DAG("user", schedule=Asset.ref(name="orders") & rates, is_paused_upon_creation=False):
    BashOperator(task_id="read", bash_command="true")
"""


def test_assets_and_graphs(home):
    home.write("shop.py", ASSETS)
    listed = home.rows("datasets", "list")
    assert [(row["name"], row["uri"]) for row in listed] == [("orders", "s3://shop/orders"), ("rates", "rates")]
    graph = [line.strip() for line in home.run("dags", "show", "maker").stdout.splitlines()]
    assert '"stage.fetch" -> "write" [label="say \\"go\\""]' in graph
    assert graph[graph.index('subgraph "cluster_stage" {') + 2].startswith('"stage.fetch" [label="fetch"')
    home.run("dags", "show-dependencies", "--save", "all.dot")
    edges = {line.strip() for line in home.lines("all.dot") if "->" in line}
    assert edges == {
        '"maker" -> "asset:s3://shop/orders"',
        '"asset:s3://shop/orders" -> "user"',
        '"asset:rates" -> "user"',
    }
    [report] = home.rows("dags", "report")
    assert (report["file"], report["dags"], report["task_num"]) == ("/shop.py", ["maker", "user"], "3")

    home.start_scheduler()
    assert "no DAG makes it" in error_of(home.run("assets", "materialize", "--name", "rates", exits=1))
    assert home.rows("assets", "materialize", "--name", "orders")[0]["dag_id"] == "maker"
    home.finished_runs("maker")
    # `user` still waits for the other asset, so the event has to outlive its run.
    home.run("db", "clean", "--clean-before-timestamp", "2999-01-01", "-y", "--skip-archive")
    assert home.runs("maker") == [] and not (home.state / "archive").exists()
    [details] = home.rows("assets", "details", "--uri", "s3://shop/orders")
    assert details["scheduled_dags"] == [{"dag_id": "user"}] and details["last_asset_event"]
    assert details["producing_tasks"] == [{"dag_id": "maker", "task_id": "write"}]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_a_graph_is_saved_as_a_picture(home):
    home.write("shop.py", ASSETS)
    home.run("dags", "show", "maker", "--save", "maker.svg")
    assert "say &quot;go&quot;" in (home.out / "maker.svg").read_text()


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_cleaning_deleting_and_resetting_beside_a_scheduler(home, write_daily, request, database):
    if database == "postgres":
        home.set(database__url=request.getfixturevalue("postgres_server").new_database())
    write_daily("catchup=True, end_date=datetime(2024, 1, 3)")
    assert "No alive jobs" in error_of(home.run("jobs", "check", exits=1))
    scheduler = home.start_scheduler()
    home.run("dags", "unpause", "daily")
    first, _, last = home.finished_runs("daily", 3)
    home.run("dags", "trigger", "daily", "-r", "open", "-e", "2999-01-01")
    assert home.run("jobs", "check", "--local").stdout == "Found one alive job.\n"

    clean = ("db", "clean", "--clean-before-timestamp", "2999-01-01")
    counts = {row["table"]: row["rows"] for row in home.rows(*clean, "--dry-run")}
    assert (counts["run"], counts["task_instance"], len(home.runs("daily"))) == ("2", "4", 4)
    assert "'daily'?" in error_of(home.run(*clean, "-y", "--exclude-dag-ids", "dayly", exits=1))
    home.run(*clean, "-y", "--remove-logs", "--batch-size", 1)
    assert [run.run_id for run in home.runs("daily")] == [last.run_id, "open"]
    assert os.listdir(home.state / "logs" / "dag_id=daily") == [f"run_id={last.run_id}"]
    [archive] = (home.state / "archive").iterdir()
    kept = [json.loads(line) for line in gzip.decompress(archive.read_bytes()).splitlines()]
    assert (len(kept), kept[0]["row"]["run_id"]) == (sum(map(int, counts.values())), first.run_id)
    [details] = home.rows("dags", "details", "daily")
    assert (details["is_paused"], details["next_dagrun"]) == ("False", None)

    home.run("delete_dag", "daily", "-y")
    [details] = home.rows("dags", "details", "daily")
    assert (home.runs("daily"), details["is_paused"]) == ([], "True")
    assert details["next_dagrun"] == datetime(2024, 1, 1, tzinfo=UTC).isoformat()
    home.run("dags", "unpause", "daily")
    assert [run.state for run in home.finished_runs("daily", 3)] == ["success"] * 3

    assert "Stop it first" in error_of(home.run("db", "reset", "-y", exits=1))
    scheduler.terminate()
    scheduler.wait()
    home.run("resetdb", "-y")
    assert home.runs("daily") == []
    assert "Stored 1 DAG from 1 file" in home.run("dags", "reserialize").stderr


def test_settings_and_info_show_no_secret(home):
    (home.root / "tradewind.cfg").write_text(
        "[core]\nparallelism = 7 # few\n[smtp]\nsmtp_password = hunter2\n"
        '[mine]\nqueue = amqp://me:hunter2@host/\noptions = {"password": "hunter2"}\n'
    )
    home.env["AIRFLOW__CORE__FERNET_KEY"] = "hunter2"
    home.set(database__url=f"postgresql://me:hunter2@/none?host={home.out}&password=hunter2")
    listed = home.run("config", "list").stdout
    assert {"parallelism = 7", "max_active_runs_per_dag = 16", "smtp_password = ***"} <= set(listed.splitlines())
    info = home.run("info")
    assert "cannot be used" in info.stdout and str(home.dags) in info.stdout
    check = home.run("db", "check", "--retry", 1, "--retry-delay", 0, exits=1)
    assert "hunter2" not in listed + info.stdout + info.stderr + check.stderr
    assert home.run("config", "get-value", "smtp", "smtp_password", "--show-values").stdout == "hunter2\n"
    assert "'parallelism'?" in error_of(home.run("config", "get-value", "core", "paralelism", exits=1))


def test_pools_are_imported_whole_or_not_at_all(home):
    file, good = home.out / "pools.json", {"slots": 2, "description": "für", "include_deferred": True}
    file.write_text(json.dumps({"first": good, "wrong": {"slots": "many"}}))
    assert "'wrong'" in error_of(home.run("pools", "import", file, exits=1))
    file.write_text(json.dumps({"second": good}), encoding="utf-8-sig")
    home.run("pools", "import", file)
    home.run("pool", "-e", file)
    exported = json.loads(file.read_text())
    assert (list(exported), exported["second"]) == (["default_pool", "second"], good)


def test_the_triggerer_stays_up_until_it_is_stopped(home):
    process = home.start("triggerer", "--pid", "triggerer.pid")
    wait_until(lambda: "the scheduler does its work" in process.output.read_text())
    assert home.lines("triggerer.pid") == [str(process.pid)]
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0


def test_bash_completes_commands(home):
    script = """
        eval "$("$0" completion bash)"
        COMP_WORDS=(tradewind tasks fa) COMP_CWORD=2
        _tradewind_completion "$0"
        echo "${COMPREPLY[@]}"
    """
    done = subprocess.run(["bash", "-c", script, TRADEWIND], env=home.env, capture_output=True, text=True)
    assert done.stdout == "failed-deps\n", done.stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("pool", "pools list"),
        ("pool -s etl 4 text", "pools set etl 4 text"),
        ("variables --set my_key --a_value", "variables set my_key --a_value"),
        ("variables -j -d none -g my_key", "variables get -j -d none my_key"),
        ("variables set -x -g", "variables set -x -g"),
        ("connections -a --conn_id my_db --conn_uri=x://a_b", "connections add my_db --conn-uri=x://a_b"),
        ("connections --conn_id=my_db -d", "connections delete my_db"),
        ("run d t 2024-01-01 --mark_success -sd x", "tasks run d t 2024-01-01 --mark-success --subdir x"),
    ],
)
def test_airflow_1_spellings(old, new):
    assert modernise(old.split()) == new.split()


def test_cleaning_keeps_the_run_that_depends_on_past_looks_back_on(home, write_daily):
    write_daily("default_args={'depends_on_past': True}")
    (home.out / "fail-load-2").touch()
    home.run("dags", "backfill", "daily", "-s", "2024-01-01", "-e", "2024-01-02", exits=1)
    home.run("db", "clean", "--clean-before-timestamp", "2999-01-01", "-y")
    assert [(run.logical_date.day, run.state) for run in home.runs("daily")] == [(2, "failed")]
