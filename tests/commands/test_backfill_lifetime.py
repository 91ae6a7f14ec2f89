"""A backfill that is interrupted, killed, cancelled, handed over or watched."""

import contextlib
import os
import pty
import re
import signal
import subprocess

import pytest

from tests.support.home import TRADEWIND, error_of, is_alive, wait_until

BACKFILL = ("dags", "backfill", "daily", "-s", "2024-01-01", "-e", "2024-01-03")
CREATE = ("backfill", "create", "--dag-id", "daily", "--from-date", "2024-01-01", "--to-date", "2024-01-03")
ALL = ["load-1", "publish-1", "load-2", "publish-2", "load-3", "publish-3"]


def start_and_hold(home, *words):
    """Start a command, and return while its `load` of the 2nd runs."""
    (home.out / "hold-load-2").touch()
    (home.out / "ran").unlink(missing_ok=True)
    process = home.start(*words)
    wait_until(lambda: "load-2" in home.lines("ran"))
    return process


def release(home):
    (home.out / "hold-load-2").unlink()


def held_task_is_alive(home):
    return is_alive(int(home.lines("pid-load-2")[0]))


@pytest.mark.parametrize("with_scheduler", [False, True])
def test_ctrl_c_pauses_and_the_same_command_resumes(home, write_daily, with_scheduler):
    write_daily()
    if with_scheduler:
        home.start_scheduler()
    command = start_and_hold(home, *BACKFILL)
    os.killpg(command.pid, signal.SIGINT)
    assert command.wait() == 130
    release(home)
    wait_until(lambda: not held_task_is_alive(home))
    [listed] = home.rows("backfill", "list")
    assert (listed["state"], listed["finished_runs"], listed["total_runs"]) == ("paused", "1", "3")
    assert home.lines("ran") == ALL[:3]

    assert "Resuming after 1 of 3 runs" in home.run(*BACKFILL).stderr
    assert home.lines("ran") == ALL
    assert home.rows("backfill", "list") == []


@pytest.mark.parametrize("words", [(*BACKFILL, "--reset-dagruns", "-y"), (*CREATE, "--max-active-runs", 1)])
def test_after_a_kill_the_running_task_is_adopted_and_none_is_repeated(home, write_daily, words):
    write_daily()
    if "--reset-dagruns" in words:
        home.run(*BACKFILL)
    command = start_and_hold(home, *words)
    command.kill()
    command.wait()
    again = home.start(*words)
    wait_until(lambda: "Resuming after 1 of 3" in again.output.read_text())
    release(home)
    assert again.wait() == 0
    assert home.lines("ran") == ALL


def test_another_range_takes_over_what_a_paused_one_left(home, write_daily):
    write_daily()
    command = start_and_hold(home, *BACKFILL)
    command.terminate()
    command.wait()
    release(home)
    home.run("dags", "backfill", "daily", "-s", "2024-01-02", "-e", "2024-01-03")
    home.run(*BACKFILL)
    assert home.lines("ran") == ALL


def test_a_scheduler_that_starts_takes_the_lead_from_the_command(home, write_daily):
    write_daily()
    command = start_and_hold(home, *BACKFILL)
    scheduler = home.start_scheduler()
    release(home)
    assert command.wait() == 0
    assert home.lines("ran") == ALL
    wait_until(lambda: "backfill__2024-01-03T00:00:00+00:00 run: success" in scheduler.output.read_text())


def test_the_command_takes_the_lead_when_the_scheduler_dies(home, write_daily):
    write_daily()
    scheduler = home.start_scheduler()
    command = start_and_hold(home, *BACKFILL)
    scheduler.kill()
    release(home)
    assert command.wait() == 0
    assert home.lines("ran") == ALL


def test_the_command_runs_nothing_but_backfills(home, write_daily):
    write_daily("is_paused_upon_creation=False, catchup=True")
    home.run("dags", "trigger", "daily", "-e", "2024-01-09")
    home.run(*BACKFILL)
    assert home.lines("ran") == ALL
    assert [run.state for run in home.runs("daily")] == ["success"] * 3 + ["queued"]


def test_a_scheduled_run_in_progress_is_waited_for(home, write_daily):
    write_daily("is_paused_upon_creation=False, catchup=True, end_date=datetime(2024, 1, 2)")
    start_and_hold(home, "scheduler")
    command = home.start(*BACKFILL)
    wait_until(lambda: home.runs("daily")[1].backfill_id or "Waiting" in command.output.read_text())
    release(home)
    assert command.wait() == 0
    assert home.lines("ran") == ALL
    assert [run.run_type for run in home.runs("daily")] == ["scheduled", "scheduled", "backfill"]


def test_create_hands_over_to_the_scheduler_and_cancel_stops_it(home, write_daily):
    write_daily()
    home.start_scheduler()
    assert start_and_hold(home, *CREATE, "--max-active-runs", 1).wait() == 0
    assert "backfill cancel 1" in home.run(*CREATE, exits=1).stderr
    home.run("backfill", "cancel", 1)
    wait_until(lambda: not held_task_is_alive(home))
    assert [run.state for run in home.runs("daily")] == ["success", "failed"]
    assert "already ended" in error_of(home.run("backfill", "cancel", 1, exits=1))
    assert "no backfill 2" in error_of(home.run("backfill", "cancel", 2, exits=1))


@pytest.mark.parametrize("paused", [False, True])
def test_cancel_stops_tasks_with_no_scheduler(home, write_daily, paused):
    write_daily()
    command = start_and_hold(home, *BACKFILL)
    if paused:
        command.terminate()
        command.wait()
    home.run("backfill", "cancel", 1)
    assert command.wait() == (130 if paused else 1)
    wait_until(lambda: not held_task_is_alive(home))
    assert home.lines("ran") == ALL[:3]
    release(home)
    home.run(*BACKFILL, "--rerun-failed-tasks")
    assert home.lines("ran") == ALL[:3] + ALL[2:]


def test_ctrl_c_ends_a_test_run_and_its_task(home, write_daily):
    write_daily()
    command = start_and_hold(home, "dags", "test", "daily", "2024-01-02")
    os.killpg(command.pid, signal.SIGINT)
    assert command.wait() == 1
    wait_until(lambda: not held_task_is_alive(home))
    assert [run.state for run in home.runs("daily")] == ["failed"]


def test_a_terminal_gets_a_progress_bar(home, write_daily):
    write_daily()
    (home.out / "hold-load-2").touch()
    screen, terminal = pty.openpty()
    command = subprocess.Popen([TRADEWIND, *BACKFILL], env=home.env | {"TERM": "xterm"}, stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"1/3" not in shown:
        shown += os.read(screen, 4096)
    release(home)
    # Linux reports the other end's closing as an error.
    with contextlib.suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert command.wait() == 0
    assert re.search("daily .*━.*3/3.* runs", shown.decode())
