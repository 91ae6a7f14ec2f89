"""Too few file descriptors."""

import subprocess
import sys

import psutil
import pytest

from tests.faults.building import assert_calm, tries, wait_for_line
from tests.processes.building import noted_pid, present, release, write_dag
from tests.support.home import TRADEWIND, wait_until
from tradewind.model.shortages import LEAST_OPEN_FILES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux changes the limits of another process")


def limit(process, count):
    scheduler = psutil.Process(process.pid)
    scheduler.rlimit(psutil.RLIMIT_NOFILE, (count, scheduler.rlimit(psutil.RLIMIT_NOFILE)[1]))


def run_with(home, count, *words):
    command = ["bash", "-c", f'ulimit -n {count}; exec "$@"', "-", TRADEWIND, *words]
    return subprocess.run(command, env=home.env, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("count", [5, 7, 12])
def test_a_command_with_too_few_descriptors_names_the_limit(home, count):
    for words in (["dags", "list"], ["scheduler"]):
        done = run_with(home, count, *words)
        [line] = done.stderr.splitlines()
        assert done.returncode == 1 and f"only {count} files" in line and "ulimit -n" in line


def test_the_least_limit_is_enough_to_run_a_task(home):
    write_dag(home, "d", 'task(lambda: None, task_id="t")()', arguments="schedule=None")
    assert run_with(home, LEAST_OPEN_FILES, "dags", "test", "d").returncode == 0


def test_more_tasks_than_descriptors_take_turns(home):
    body = """
    @task
    def one(number):
        note("started", number)
        wait_for("go")

    @task
    def gate():
        note("gate", os.getpid())
        wait_for("open")

    gate() >> one.expand(number=[*range(30)])
    """
    write_dag(home, "wide", body, arguments='schedule="@once", max_active_tasks=32')
    scheduler = home.start_scheduler()
    noted_pid(home, "gate")
    limit(scheduler, psutil.Process(scheduler.pid).num_fds() + 36)
    release(home, "open")

    assert "ulimit -n" in wait_for_line(scheduler, "Tasks are waiting to start. Too many open files")
    causes = wait_until(lambda: [each for each in home.rows("why", "wide", "one") if each["reason"] == "shortage"])
    assert "Too many open files" in causes[0]["message"] and "ulimit -n" in causes[0]["remedy"]
    # What is left is enough for the scheduler's other work.
    write_dag(home, "later", "pass", arguments="schedule=None")
    wait_until(lambda: "later" in present(home))
    assert len(home.lines("started")) < 30
    release(home, "go")

    home.finished_runs("wide")
    assert set(tries(home, "wide").values()) == {("success", 1)}
    assert sorted(map(int, home.lines("started"))) == [*range(30)]
    assert_calm(scheduler)


def test_a_scheduler_with_none_at_all_goes_on_once_it_has_some(home):
    body = """
    @task
    def first(ti):
        note("first", os.getpid())
        wait_for("none")
        os.closerange(3, 100)
        note("asking")
        ti.xcom_pull("second")
    first() >> task(lambda: note("second"), task_id="second")()
    """
    write_dag(home, "steps", body)
    scheduler = home.start_scheduler()
    noted_pid(home, "first")
    limit(scheduler, 3)
    release(home, "none")
    wait_until(lambda: home.lines("asking"))
    write_dag(home, "later", "pass", arguments="schedule=None")

    assert "ulimit -n" in wait_for_line(scheduler, "Too many open files")
    wait_for_line(scheduler, "tradewind.cfg")
    assert set(present(home)) == {"steps"}
    limit(scheduler, 1024)

    home.finished_runs("steps")
    assert tries(home, "steps") == {"first": ("success", 1), "second": ("success", 1)}
    wait_until(lambda: "later" in present(home))
    assert_calm(scheduler)
