import contextlib
import os
import random
import signal
import socket
import sqlite3
import time
from collections import Counter

import pytest
from msgspec.structs import replace

from tests.processes.building import log_of, noted_pid, release, write_dag
from tests.support.home import Home, is_alive, wait_until
from tradewind.config.settings import Settings

RELAY = """
@task
def source():
    return 7

@task
def finishes_alone(ti):
    note("finishes", os.getpid())
    wait_for("alone")
    ti.xcom_push("pushed", "x" * 1_000_000)
    return 8

@task
def pulls(ti):
    note("pulls", os.getpid())
    wait_for("alone")
    return ti.xcom_pull("source")

@task
def stays():
    note("stays", os.getpid())
    wait_for("adopted")
    return 9

@task
def sink(values, ti):
    note("sink", *values, len(ti.xcom_pull("finishes_alone", key="pushed")))

middle = [finishes_alone(), pulls(), stays()]
source() >> middle
sink(middle)
"""
MIDDLE = ("finishes", "pulls", "stays")


def start_relay(home):
    write_dag(home, "relay", RELAY)
    scheduler = home.start_scheduler()
    return scheduler, [noted_pid(home, name) for name in MIDDLE]


def finish_relay(home):
    release(home, "alone")
    wait_until(lambda: home.states("relay")["pulls"] == "success", "the pull to be answered")
    release(home, "adopted")
    assert [run.state for run in home.finished_runs("relay")] == ["success"]
    assert home.lines("sink") == ["8 7 9 1000000"]
    assert [len(home.lines(name)) for name in MIDDLE] == [1, 1, 1]
    assert {each.try_number for each in home.instances("relay").values()} == {1}
    wait_until(lambda: not list((home.state / "attempts").iterdir()), "the attempts' files to be removed")


def is_listening(path):
    with socket.socket(socket.AF_UNIX) as connection:
        return connection.connect_ex(str(path)) == 0


def lease(home):
    with home.store.read() as transaction:
        return transaction.head.lease()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda number: number.name)
def test_attempts_outlive_their_scheduler(home, number):
    scheduler, pids = start_relay(home)
    os.killpg(scheduler.pid, number)
    assert scheduler.wait() == (0 if number == signal.SIGINT else -number)
    wait_until(lambda: {process.pid for process in home.processes()} == set(pids), "only the tasks to be left")
    release(home, "alone")
    wait_until(lambda: not is_alive(pids[0]) and "Waiting for one" in log_of(home, "relay", "pulls"))

    assert "Standing by" not in home.start_scheduler().output.read_text()
    finish_relay(home)


def test_a_standby_takes_over_in_a_home_with_a_long_path(tmp_path):
    with contextlib.closing(Home(tmp_path / ("long " * 40) / "홈")) as home:
        scheduler, _ = start_relay(home)
        standby = home.start("scheduler")
        wait_until(lambda: "Standing by" in standby.output.read_text())
        scheduler.kill()
        wait_until(lambda: "Scheduling the DAGs" in standby.output.read_text())
        # As a cleaner of /tmp does.
        socket_path = Settings(home.env).home.socket_path()
        wait_until(lambda: is_listening(socket_path))
        socket_path.unlink()
        finish_relay(home)
        socket_path.unlink()


def test_a_frozen_leader_holds_up_no_task_and_commits_nothing_after_a_takeover(home):
    frozen, _ = start_relay(home)
    # Under the write lock, so that it is not frozen while it holds that.
    with contextlib.closing(sqlite3.connect(home.state / "tradewind.db", timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        frozen.send_signal(signal.SIGSTOP)
        os.waitpid(frozen.pid, os.WUNTRACED)
    # Rather than wait for the lease to run out.
    with home.store.write() as transaction:
        transaction.head.save_lease(replace(transaction.head.lease(), expires_at=transaction.head.clock()))
    release(home, "alone")
    home.start_scheduler()
    finish_relay(home)
    before = home.instances("relay"), lease(home).term

    frozen.send_signal(signal.SIGCONT)

    wait_until(lambda: "Standing by" in frozen.output.read_text())
    assert (home.instances("relay"), lease(home).term) == before
    assert len(home.lines("sink")) == 1


def test_a_run_survives_a_kill_on_postgresql(home, postgres_server):
    home.set(database__url=postgres_server.new_database())
    scheduler, _ = start_relay(home)
    scheduler.kill()
    home.start_scheduler()
    finish_relay(home)


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILL_SEEDS", 1))))
def test_kills_at_random_moments_lose_and_repeat_nothing(home, seed):
    chance, days = random.Random(seed), 60
    home.set(core__airflow_version=2)
    write_dag(
        home,
        "catch_up",
        """
        @task
        def step(value, ds=None, ti=None):
            note("ran", ds, ti.task_id, ti.try_number, value)
            return value + 1
        first = step(0)
        step(step(first)), step(first)
        """,
        arguments='schedule="@daily", end_date=datetime(2024, 2, 29), catchup=True, max_active_runs=2',
    )
    for _ in range(12):
        done = len(home.lines("ran"))
        scheduler = home.start_scheduler()
        if chance.random() < 0.8 and done < 4 * days:
            wait_until(lambda done=done: len(home.lines("ran")) > done)
        time.sleep(chance.uniform(0, 0.03))
        scheduler.kill()
        scheduler.wait()
    home.start_scheduler()

    runs = home.finished_runs("catch_up", days)

    assert [run.state for run in runs] == ["success"] * days
    steps = ("step 1 0", "step__1 1 1", "step__2 1 2", "step__3 1 1")
    assert Counter(home.lines("ran")) == Counter(f"{run.logical_date:%F} {step}" for run in runs for step in steps)
