"""The commands' output, exit codes and effects."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.support.home import error_of, is_alive, wait_until


def test_an_empty_home_needs_no_set_up(home):
    home.dags.rmdir()
    home.root.rmdir()
    assert home.run("dags", "list").stdout == "No data found\n"
    assert home.rows("dags", "list-import-errors") == home.rows("backfill", "list") == []
    assert "up to date" in home.run("db", "migrate").stderr


def test_twenty_commands_at_once_on_an_empty_home(home, write_daily):
    write_daily()
    with ThreadPoolExecutor(20) as pool:
        commands = [("dags", "trigger", "daily") if number % 2 else ("dags", "list") for number in range(20)]
        results = list(pool.map(lambda words: home.rows(*words), commands))
    assert [[row["dag_id"] for row in rows] for rows in results] == [["daily"]] * 20
    assert len(home.runs("daily")) == 10


def test_the_four_formats(home, write_daily):
    path = str(write_daily())
    row = {"dag_id": "daily", "fileloc": path, "owners": ["airflow"], "is_paused": "True"}
    listed = home.rows("dags", "list")
    assert listed == [row | {"bundle_name": "dags-folder", "bundle_version": None}]
    assert yaml.safe_load(home.run("dags", "list", "-o", "yaml").stdout) == listed
    cells = [list(row), ["daily", path, "airflow", "True"]]
    assert [line.split() for line in home.run("dags", "list", "-o", "plain").stdout.splitlines()] == cells
    head, rule, line = home.run("dags", "list").stdout.splitlines()
    assert [[cell.strip() for cell in each.split("|")] for each in (head, line)] == cells
    assert set(rule) == {"=", "+"}


def test_a_file_is_seen_the_moment_it_is_saved_broken_or_removed(home, write_daily):
    path = write_daily()
    assert home.run("tasks", "list", "daily").stdout == "load\npublish\n"
    path.write_text(path.read_text().replace('"load"', '"pull"'))
    assert home.run("tasks", "list", "daily").stdout == "publish\npull\n"

    path.write_text(path.read_text() + "1 / 0\n")
    listed = home.run("dags", "list", "-o", "json")
    assert (listed.stdout, "1 file failed to load" in listed.stderr) == ("[]\n", True)
    [error] = home.rows("dags", "list-import-errors", exits=1)
    assert (set(error), error["filepath"]) == ({"filepath", "error", "bundle_name"}, str(path))
    assert "ZeroDivisionError" in error_of(home.run("dags", "trigger", "daily", exits=1))

    path.unlink()
    assert home.rows("dags", "list-import-errors") == home.rows("dags", "list-runs", "daily") == []


def test_trigger_and_reading_its_run(home, write_daily):
    write_daily()
    done = home.run("dags", "trigger", "daily", "-e", "2024-01-15", "-c", '{"a": [1, true]}', "-o", "json")
    [row] = json.loads(done.stdout)
    row.pop("triggering_user_name")
    run_id = "manual__2024-01-15T00:00:00+00:00"
    assert row == {
        "conf": {"a": ["1", "True"]},
        "dag_id": "daily",
        "dag_run_id": run_id,
        "data_interval_start": "2024-01-14 00:00:00+00:00",
        "data_interval_end": "2024-01-15 00:00:00+00:00",
        "end_date": None,
        "external_trigger": "True",
        "last_scheduling_decision": None,
        "logical_date": "2024-01-15 00:00:00+00:00",
        "run_type": "manual",
        "start_date": None,
        "state": "queued",
    }
    assert "paused" in done.stderr
    assert "already has" in error_of(home.run("dags", "trigger", "daily", "-l", "2024-01-15", "-r", "x", exits=1))
    assert "already has" in error_of(home.run("dags", "trigger", "daily", "-r", run_id, exits=1))
    home.run("trigger_dag", "daily", "--run_id", "now")
    assert home.runs("daily")[1].logical_date.microsecond == 0

    runs = home.rows("dags", "list-runs", "-d", "daily")
    assert [(run["run_id"], run["end_date"]) for run in runs] == [("now", ""), (run_id, "")]
    dates = {"execution_date", "logical_date", "run_after", "start_date", "end_date"}
    assert set(runs[0]) == {"dag_id", "run_id", "state", *dates}
    assert home.rows("list_dag_runs", "daily", "--state", "queued", "-e", "2024-01-15") == runs[1:]
    date = "2024-01-15T00:00:00+00:00"
    assert home.rows("tasks", "states-for-dag-run", "daily", run_id) == [
        {"dag_id": "daily", "execution_date": date, "logical_date": date, "task_id": task_id}
        | {"state": None, "start_date": "", "end_date": ""}
        for task_id in ("load", "publish")
    ]
    assert home.run("task_state", "daily", "load", "2024-01-15").stdout == "None\n"
    assert date in error_of(home.run("tasks", "state", "daily", "load", "2024-01-16", exits=1))
    assert "'now'?" in error_of(home.run("tasks", "state", "daily", "load", "nov", exits=1))


def test_pause_and_unpause_give_the_new_value_even_if_it_is_not_new(home, write_daily):
    write_daily()
    for command, paused in (("pause", "True"), ("unpause", "False"), ("unpause", "False")):
        assert home.rows("dags", command, "daily") == [{"dag_id": "daily", "is_paused": paused}]
    home.run("dags", "pause", "d", "--treat-dag-id-as-regex", answer="n\n")
    assert home.rows("dags", "list")[0]["is_paused"] == "False"


@pytest.mark.parametrize("paused", [True, False])
def test_from_next_passes_over_the_runs_that_are_due(home, write_daily, paused):
    write_daily(f"catchup=True, end_date=datetime(2024, 1, 5), is_paused_upon_creation={paused}")
    assert home.run("next_execution", "daily").stdout == "2024-01-01T00:00:00+00:00\n"
    home.run("dags", "unpause", "daily", "--from-next")
    assert home.run("next_execution", "daily").stdout == "None\n"


def test_from_next_keeps_the_weekday_and_hour_of_a_duration(home, write_daily):
    write_daily("catchup=True, schedule_interval=timedelta(days=7), start_date=datetime(2024, 1, 1, 9, 30)")
    before = datetime.now(UTC)
    home.run("dags", "unpause", "daily", "--from-next")
    due = datetime.fromisoformat(home.rows("dags", "next-execution", "daily")[0]["run_after"])
    assert f"{due:%a %H:%M}" == "Mon 09:30"
    assert before < due <= datetime.now(UTC) + timedelta(days=7)


def test_text_that_the_locale_lacks_is_escaped(home, write_daily):
    write_daily("description='Jos\\xe9'")
    home.env["PYTHONIOENCODING"] = "ascii"
    assert "Jos\\xe9" in home.run("dags", "list", "--columns", "description").stdout


def test_a_failed_test_exits_1_and_clearing_requeues_its_run(home, write_daily):
    write_daily()
    (home.out / "fail-load-2").touch()
    assert "AssertionError" in home.run("tasks", "test", "daily", "load", "2024-01-02", exits=1).stderr
    assert home.runs("daily") == []
    home.run("dags", "test", "daily", "2024-01-02", exits=1)
    assert home.run("tasks", "state", "daily", "load", "2024-01-02").stdout == "failed\n"

    assert "Did you mean 'load'?" in home.run("tasks", "clear", "daily", "-t", "laod").stderr
    home.run("tasks", "clear", "daily", exits=1)
    home.run("tasks", "clear", "daily", answer="n\n")
    assert home.runs("daily")[0].state == "failed"
    home.run("clear", "daily", "-t", "load", "--no_confirm")
    assert (home.runs("daily")[0].state, home.states("daily")) == (
        "queued",
        {"load": None, "publish": "upstream_failed"},
    )
    home.run("tasks", "clear", "daily", "-t", "load", "-f", "-d", "-y")
    assert home.states("daily") == {"load": None, "publish": None}


def test_tasks_test_takes_params_and_variables(home):
    home.write(
        "echo.py",
        """
        from airflow import DAG
        from airflow.operators.bash import BashOperator
        with DAG("echo", schedule_interval=None, params={"word": "old"}):
            BashOperator(task_id="say", bash_command="echo {{ params.word }} {{ ds }} $MORE > $OUT/said")
        """,
    )
    words = ("test", "echo", "say", "2024-01-02", "-tp", '{"word": "new"}', "--env-vars", '{"MORE": 1}')
    assert "echo new 2024-01-02" in home.run(*words, "-dr").stdout
    assert home.lines("said") == []
    home.run(*words)
    assert home.lines("said") == ["new 2024-01-02 1"]


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("dag list", 2, "Did you mean 'dags'?"),
        ("list-dags", 2, "Did you mean 'list_dags'?"),
        ("dags lst", 2, "`tradewind dags` has no command 'lst'. Did you mean 'list'?"),
        ("backfill creat --dag-id daily", 2, "Did you mean 'create'?"),
        ("dags backfill daily --strat-date 2024-01-01", 2, "has no flag --strat-date. Did you mean '--start-date'?"),
        ("dags backfill daily --reset", 2, "Did you mean '--reset-dagruns'?"),
        ("dags list -Z", 2, "has no flag -Z. See `tradewind dags list --help`."),
        ("dags list -o jsn", 2, "Did you mean 'json'?"),
        ("dags list -o", 2, "requires an argument"),
        ("dags list daily", 2, "daily"),
        ("dags trigger", 2, "Missing argument 'DAG_ID'"),
        ("dags next-execution daily -n x", 2, "--num-executions"),
        ("dags pause dialy", 1, "Did you mean 'daily'?"),
        ("tasks test daily laod", 1, "Did you mean 'load'?"),
        ("dags trigger daily -e 2024-02-30", 2, "'2024-02-30' is not a date (day"),
        ("dags trigger daily -c {'a':1}", 1, "JSON takes double quotes"),
        ("tasks test daily load --map-index 3", 2, "not a mapped task"),
        ('tasks test daily load --env-vars {"a=b":1}', 2, "cannot set 'a=b'"),
        ("dags trigger daily -c [1]", 1, "not a JSON object"),
    ],
)
def test_a_mistake_gets_one_line(home, write_daily, words, code, said):
    write_daily()
    assert said in error_of(home.run(*words.split(), exits=code))


def test_a_group_alone_shows_its_help(home):
    assert "\n  list-runs " in home.run("dags", exits=2).stderr
    assert "--reset-dagruns" in home.run("dags", "backfill", "--help").stdout


def test_help_lists_every_command_under_a_heading_with_its_summary_whole(home):
    shown = home.run("help").stdout
    assert shown.index("Work with DAGs:") < shown.index("\n  dags ") < shown.index("Other commands:")
    assert shown.index("Other commands:") < shown.index("\n  triggerer ")
    for text in (shown, home.run("help", "dags").stdout):
        assert "..." not in text.partition("\n")[2]


def test_a_dag_function_that_is_never_called_is_pointed_out(home):
    home.write("first.py", "from tradewind import dag\n@dag\ndef forgotten(): pass")
    assert "first.py names it, but makes no DAG. Call the" in error_of(home.run("dags", "test", "forgotten", exits=1))
    assert "first.py" not in error_of(home.run("dags", "test", "other", exits=1))
    for words in (["dags", "list"], ["check"]):
        assert "Call the function under @dag" in home.run(*words).stderr


def test_standalone_runs_until_ctrl_c(home, write_daily):
    write_daily("is_paused_upon_creation=False")
    process = home.start("standalone")
    assert home.finished_runs("daily")[0].state == "success"
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 0
    wait_until(lambda: not home.processes(), "its workers to end")


def test_the_scheduler_as_a_daemon(home, write_daily):
    write_daily("is_paused_upon_creation=False")
    home.run("scheduler", "-D")
    assert home.finished_runs("daily")[0].state == "success"
    assert "already running" in error_of(home.run("scheduler", "-D", exits=1))
    assert (home.state / "scheduler.err").stat().st_mode & 0o777 == 0o600
    pid = int((home.state / "scheduler.pid").read_text())
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not is_alive(pid))
    assert not (home.state / "scheduler.pid").exists()


def test_listing_an_unchanged_folder_loads_nothing_heavy(home, write_daily):
    write_daily()
    home.run("dags", "list")
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
        "from tradewind.cli.main import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "dags", "list"], env=home.env, capture_output=True, text=True)
    loaded = set(done.stderr.split())
    assert "daily" in done.stdout and "sqlalchemy" in loaded
    heavy = {"alembic", "rich", "jinja2", "pendulum", "watchdog", "yaml", "cryptography", "tradewind.authoring"}
    other_commands = {f"tradewind.cli.{name}" for name in ("backfills", "dag_details", "tasks", "system", "variables")}
    assert loaded & (heavy | other_commands) == set()
