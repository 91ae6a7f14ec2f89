"""Finding what went wrong in a run, and putting it right."""

import signal

import pytest

from tests.support.home import error_of, is_alive, wait_until

DAY = "2024-01-01"
BACKFILL = ("dags", "backfill", "daily", "-s", DAY)

# open >> names >> (check >> load, for each name) >> report >> close. `check` fails for "bad" until $OUT/mended exists.
MAPPED = """
import os, pathlib
from datetime import datetime
from airflow.decorators import dag, task, task_group
from airflow.operators.bash import BashOperator

def note(text):
    with open(pathlib.Path(os.environ["OUT"], "ran"), "a") as file:
        print(text, file=file)

@dag(schedule_interval="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 1))
def mapped():
    @task
    def names():
        return ["a", "bad", "c"]

    @task
    def check(name):
        print("checking", name)
        note(f"check {name}")
        if name == "bad" and not pathlib.Path(os.environ["OUT"], "mended").exists():
            raise ValueError("no good")

    @task
    def load(name):
        note(f"load {name}")

    @task_group
    def each(name):
        check(name) >> load(name)

    each.expand(name=names()) >> BashOperator(task_id="report", bash_command="true")
    BashOperator.partial(task_id="echo").expand(bash_command=["echo x-{{ ds }}", "echo y-{{ ds }}"])

mapped()
"""


def previewed(done, *columns):
    header, _, *lines = [[cell.strip() for cell in line.split("|")] for line in done.stdout.splitlines()]
    return [tuple(line[header.index(column)] for column in columns) for line in lines]


def test_a_failed_index_is_shown_with_its_input_and_repaired_alone(home):
    home.write("mapped.py", MAPPED)
    dry = home.run("dags", "backfill", "mapped", "-s", DAY, "-n").stdout
    assert "Task each.check is not rendered" in dry and "Task echo[0], rendered" in dry
    failures = home.run("dags", "backfill", "mapped", "-s", DAY, exits=1).stderr
    assert "each.check[1]  failed  ValueError: no good\n  input: " in failures

    rows = home.rows("tasks", "states-for-dag-run", "mapped", DAY)
    states = {(row["task_id"], row["map_index"]): row["state"] for row in rows}
    assert (states["names", ""], states["each.check", "1"], states["each.load", "2"]) == (
        "success",
        "failed",
        "success",
    )
    assert not {"reason", "input"} & rows[0].keys()
    table = previewed(home.run("tasks", "states-for-dag-run", "mapped", DAY), "reason", "input")
    [(reason, label)] = [row for row in table if any(row)]
    assert reason == "ValueError: no good" and "bad" in label
    state = home.run("tasks", "state", "mapped", "each.check", DAY, "--map-index", 1)
    assert (state.stdout, state.stderr) == ("failed\n", f"{reason}\nInput: {label}\n")
    assert "checking bad" in home.run("tasks", "logs", "mapped", "each.check", "--map-index", 1).stdout
    unmet = home.run("tasks", "failed-deps", "mapped", "each.load", DAY, "--map-index", 1).stdout
    assert unmet.endswith("Upstream: Its rule all_success is not met: each.check[1] is failed.\n")

    assert "'c'" in home.run("tasks", "render", "mapped", "each.load", DAY, "--map-index", 2).stdout
    assert "checking c" in home.run("tasks", "test", "mapped", "each.check", DAY, "--map-index", 2).stdout
    assert "--map-index 0 to 1" in error_of(home.run("tasks", "test", "mapped", "echo", DAY, exits=1))

    def clearing(*words):
        return previewed(home.run("tasks", "clear", "mapped", *words, answer="n\n"), "task_id", "map_index")

    index_1_and_below = [("each.check", "1"), ("each.load", "1"), ("report", "")]
    assert clearing("-t", "check", "--map-index", 1, "-d") == index_1_and_below
    assert clearing("-t", "check", "-f", "-d") == index_1_and_below
    assert clearing("-t", "load", "--map-index", 2, "-u") == [("names", ""), ("each.check", "2"), ("each.load", "2")]

    (home.out / "mended").touch()
    (home.out / "ran").unlink()
    home.run("tasks", "run", "mapped", "each.check", DAY, "--map-index", 1)
    assert home.lines("ran") == ["check bad"]
    assert home.states("mapped")["each.check[1]"] == "success"


def test_marking_success_lets_what_it_blocked_go_on(home, write_daily):
    write_daily()
    (home.out / "fail-load-1").touch()
    home.run(*BACKFILL, exits=1)
    assert "load is failed" in error_of(home.run("run", "daily", "publish", DAY, exits=1))
    mark = ("tasks", "mark", "daily", "load", DAY, "success")
    assert previewed(home.run(*mark, answer="n\n"), "task_id", "action") == [
        ("load", "mark success"),
        ("publish", "clear"),
    ]
    assert home.states("daily") == {"load": "failed", "publish": "upstream_failed"}
    home.run(*mark, answer="y\n")
    home.run(*BACKFILL)
    assert home.lines("ran") == ["load-1", "publish-1"]
    assert home.run("dag_state", "daily", DAY).stdout == "success\n"

    home.run("tasks", "run", "daily", "load", DAY)
    assert home.lines("ran") == ["load-1", "publish-1"]
    assert "AssertionError" in home.run("tasks", "run", "daily", "load", DAY, "--force", exits=1).stderr
    assert home.states("daily") == {"load": "failed", "publish": "success"}


def test_setups_and_teardowns_come_along(home):
    home.write(
        "cluster.py",
        """
        from datetime import datetime
        from airflow import DAG
        from airflow.operators.bash import BashOperator

        with DAG("cluster", schedule_interval="@daily", start_date=datetime(2024, 1, 1)):
            names = ("up", "prepare", "down", "other")
            up, prepare, down, _ = (BashOperator(task_id=name, bash_command="true") for name in names)
            up >> prepare >> BashOperator(task_id="work", bash_command="false") >> down.as_teardown(setups=up)
        """,
    )
    home.run("dags", "backfill", "cluster", "-s", DAY, "-t", "work", "-i", exits=1)
    assert home.states("cluster") == {"up": "success", "work": "failed", "down": "success"}
    assert previewed(home.run("tasks", "clear", "cluster", "-f", answer="n\n"), "task_id") == [
        ("up",),
        ("work",),
        ("down",),
    ]


def leave_load_running(home):
    """Pause a backfill, so that its task runs on with no one leading. Gives the task's process id."""
    (home.out / "hold-load-1").touch()
    command = home.start(*BACKFILL)
    wait_until(lambda: home.lines("ran"))
    command.send_signal(signal.SIGINT)
    assert command.wait() == 130
    return int(home.lines("pid-load-1")[0])


@pytest.mark.parametrize(
    ("words", "fails", "states"),
    [
        (("backfill", "cancel", 1), False, {"load": "success", "publish": "failed"}),
        (("tasks", "clear", "daily", "-r", "-y"), False, {"load": "success", "publish": None}),
        (("tasks", "clear", "daily", "-f", "-y"), True, {"load": None, "publish": None}),
    ],
)
def test_a_task_that_ended_unseen_counts_as_it_ended(home, write_daily, words, fails, states):
    write_daily()
    pid = leave_load_running(home)
    if fails:
        (home.out / "fail-load-1").touch()
    (home.out / "hold-load-1").unlink()
    wait_until(lambda: not is_alive(pid))
    home.run(*words)
    assert home.states("daily") == states


@pytest.mark.parametrize(
    ("words", "state"), [(("mark", "daily", "load", DAY, "skipped"), "skipped"), (("clear", "daily"), None)]
)
def test_a_running_task_is_stopped_with_no_scheduler(home, write_daily, words, state):
    write_daily()
    pid = leave_load_running(home)
    if state:
        assert "is running" in error_of(home.run("dags", "delete", "daily", "-y", exits=1))
    home.run("tasks", *words, "-y")
    assert not is_alive(pid)
    assert (home.states("daily")["load"], home.instances("daily")["load"].attempt_id) == (state, None)


def test_an_interrupted_tasks_run_fails_that_task_only(home, write_daily):
    write_daily()
    home.run("dags", "trigger", "daily", "-e", DAY)
    (home.out / "hold-load-1").touch()
    command = home.start("tasks", "run", "daily", "load", DAY)
    wait_until(lambda: home.lines("ran"))
    command.send_signal(signal.SIGINT)
    assert command.wait() == 1
    assert not is_alive(int(home.lines("pid-load-1")[0]))
    assert home.states("daily") == {"load": "failed", "publish": None}


def test_following_a_log_goes_through_retries(home):
    home.write(
        "flaky.py",
        """
        from datetime import datetime, timedelta
        from airflow import DAG
        from airflow.operators.bash import BashOperator

        command = "n={{ ti.try_number }}; echo said-$n; until [ -e $OUT/go ]; do sleep 0.05; done; [ $n = 3 ]"
        with DAG("flaky", schedule_interval="@daily", start_date=datetime(2024, 1, 1)):
            BashOperator(task_id="work", bash_command=command, retries=2, retry_delay=timedelta(0))
        """,
    )
    home.start("dags", "test", "flaky", DAY)
    wait_until(lambda: home.runs("flaky"))
    follower = home.start("tasks", "logs", "flaky", "work", DAY, "--follow")
    wait_until(lambda: "said-1" in follower.output.read_text())
    (home.out / "go").touch()
    assert follower.wait() == 0
    logs = [home.log("flaky", home.runs("flaky")[0].run_id, "work", attempt) for attempt in (1, 2, 3)]
    assert follower.output.read_text() == "".join(logs) + "work ended: success.\n"
    assert home.run("tasks", "logs", "flaky", "work", DAY, "--try", 2).stdout == logs[1]
    assert "no try 4" in error_of(home.run("tasks", "logs", "flaky", "work", DAY, "--try", 4, exits=1))


def test_a_conf_that_fails_the_params_makes_no_run(home, write_daily):
    write_daily("params={'n': __import__('airflow.models.param').models.param.Param(1, type='integer')}")
    for words in (("dags", "trigger", "daily"), ("dags", "test", "daily"), BACKFILL):
        assert "'n' of daily is not valid" in error_of(home.run(*words, "-c", '{"n": "x"}', exits=1))
    assert home.runs("daily") == []
