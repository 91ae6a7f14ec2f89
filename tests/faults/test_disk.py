"""A disk that is full or cannot be written to."""

import contextlib
import subprocess

from tests.faults.building import assert_calm, tries, wait_for_line
from tests.processes.building import log_of, noted_pid, release, write_dag
from tests.support.home import error_of, is_alive, wait_until

TWO_STEPS = """
@task
def first():
    note("first", os.getpid())
    wait_for("full")
    print("x" * 100_000)
    note("printed")
    return 7

@task
def second(value):
    note("second", value)

second(first())
"""


def fill(home):
    with contextlib.suppress(OSError), (home.root / "ballast").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))


def test_a_full_disk_loses_no_result_even_if_the_scheduler_dies_meanwhile(home_on_disk):
    home = home_on_disk(mib=16)
    write_dag(home, "steps", TWO_STEPS)
    first = home.start_scheduler()
    pid = noted_pid(home, "first")
    fill(home)
    release(home, "full")
    wait_until(lambda: home.lines("printed"))

    assert "Free some space" in wait_for_line(first, "will keep trying")
    assert "Free some space" in error_of(home.run("variables", "set", "key", "value", exits=1))
    assert_calm(first)
    first.kill()
    second = home.start("scheduler")
    assert "Free some space" in wait_for_line(second, "will keep trying")
    (home.root / "ballast").unlink()

    assert [run.state for run in home.finished_runs("steps")] == ["success"]
    assert tries(home, "steps") == {"first": ("success", 1), "second": ("success", 1)}
    assert (len(home.lines("first")), home.lines("second")) == (1, ["7"])
    assert_calm(second)
    wait_until(lambda: not is_alive(pid), "the process that kept the result to exit")


def test_tasks_wait_while_the_disk_of_the_logs_is_full_or_read_only(home, home_on_disk):
    disk = home_on_disk(mib=4, name="disk")
    (home.root / "logs").symlink_to(disk.root)
    write_dag(home, "steps", TWO_STEPS)
    release(home, "full")
    fill(disk)
    subprocess.run(["mount", "-o", "remount,ro", disk.root], check=True)
    scheduler = home.start_scheduler()

    assert "Mount it for writing" in wait_for_line(scheduler, f"Read-only file system in {home.root / 'logs'}")
    subprocess.run(["mount", "-o", "remount,rw", disk.root], check=True)
    assert "Free some space" in wait_for_line(scheduler, f"No space left on device in {home.root / 'logs'}")
    [cause] = home.rows("why", "steps", "first")
    assert f"No space left on device in {home.root / 'logs'}" in cause["message"] and "Free some" in cause["remedy"]
    (disk.root / "ballast").unlink()

    home.finished_runs("steps")
    assert tries(home, "steps") == {"first": ("success", 1), "second": ("success", 1)}
    assert_calm(scheduler)


def test_a_read_only_home_is_refused_with_the_remedy(home_on_disk):
    home = home_on_disk(mib=16)
    for is_new in (True, False):
        subprocess.run(["mount", "-o", "remount,ro", home.root], check=True)
        for command in (["scheduler"], ["variables", "set", "key", "value"]):
            error = error_of(home.run(*command, exits=1))
            assert f"{home.root}" in error and "Read-only" in error and "TRADEWIND_HOME" in error
        subprocess.run(["mount", "-o", "remount,rw", home.root], check=True)
        if is_new:
            home.run("variables", "set", "key", "value")


def test_a_flood_is_stopped_before_it_keeps_the_disk_full(home_on_disk):
    home = home_on_disk(mib=100)
    write_dag(
        home,
        "flood",
        """
        @task
        def floods():
            while True:
                print("x" * 100_000)
                time.sleep(0.001)

        @task(trigger_rule="all_done")
        def after():
            print("there is room")

        floods() >> after()
        """,
    )
    scheduler = home.start_scheduler()
    home.finished_runs("flood")

    assert tries(home, "flood") == {"floods": ("failed", 1), "after": ("success", 1)}
    assert "more than its disk has left" in home.instances("flood")["floods"].reason
    assert len(log_of(home, "flood", "floods")) < 5 << 20 and "there is room" in log_of(home, "flood", "after")
    assert_calm(scheduler)
