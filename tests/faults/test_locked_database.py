"""An SQLite file whose write lock is held by another."""

import contextlib
import os
import signal
import sqlite3
import sys

import pytest

from tests.faults.building import assert_calm, tries, wait_for_line
from tests.processes.building import noted_pid, release, write_dag
from tests.support.home import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who holds a lock")

STEPS = """
@task
def first():
    note("first", os.getpid())
    wait_for("locked")

first() >> task(lambda: note("second"), task_id="second")()
"""


def assert_ran_once(home):
    home.finished_runs("steps")
    assert tries(home, "steps") == {"first": ("success", 1), "second": ("success", 1)}
    assert (len(home.lines("first")), len(home.lines("second"))) == (1, 1)


def test_the_scheduler_names_who_holds_the_lock_and_all_goes_on_after(home):
    write_dag(home, "steps", STEPS)
    scheduler = home.start_scheduler()
    noted_pid(home, "first")
    with contextlib.closing(sqlite3.connect(home.state / "tradewind.db", timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        command = home.start("pools", "set", "late", 1, "")
        release(home, "locked")
        assert f"Process {os.getpid()} " in wait_for_line(scheduler, "database is locked")

    assert_ran_once(home)
    assert command.wait() == 0
    assert_calm(scheduler)


def is_locked(path):
    with contextlib.closing(sqlite3.connect(path, timeout=0)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def test_a_standby_tells_how_to_end_a_leader_that_is_frozen_in_a_write(home):
    write_dag(home, "steps", STEPS)
    leader = home.start_scheduler()
    noted_pid(home, "first")
    path = home.state / "tradewind.db"
    with contextlib.closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database:
        # This makes each renewal of the lease slow enough to be caught, and has the lease run out meanwhile.
        database.executescript("""
            CREATE VIEW numbers AS
                WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300000) SELECT i FROM n;
            CREATE TRIGGER slow AFTER UPDATE OF expires_at ON head BEGIN
                SELECT count(*) FROM numbers;
                UPDATE head SET expires_at = '2000-01-01 00:00:00';
            END;
            UPDATE head SET expires_at = expires_at;
        """)

    def is_frozen_in_a_write():
        leader.send_signal(signal.SIGCONT)
        wait_until(lambda: is_locked(path))
        leader.send_signal(signal.SIGSTOP)
        os.waitpid(leader.pid, os.WUNTRACED)
        return is_locked(path)

    wait_until(is_frozen_in_a_write)
    standby = home.start("scheduler")
    release(home, "locked")

    assert f"and is stopped. Resume it with `kill -CONT {leader.pid}`" in wait_for_line(standby, "database is locked")
    leader.kill()
    assert_ran_once(home)
    assert_calm(standby)
