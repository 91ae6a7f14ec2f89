"""A machine that sleeps for a day, and a clock that is set back. Only the home's own processes see the false time."""

import glob
import os
import signal
from datetime import UTC, datetime, timedelta

import pytest

from tests.faults.building import assert_calm, tries, wait_for_line
from tests.faults.conftest import lacks
from tests.processes.building import noted_pid, release, write_dag
from tests.support.home import wait_until

# libfaketime 0.9.10 fails the call behind Python's sleep when it leaves the steady clock alone.
SLEEP = "import select, time\ntime.sleep = lambda seconds: None if select.select([], [], [], seconds) else None\n"
START = datetime(2024, 3, 1, 12, 30, tzinfo=UTC)
LONG = """
@task(execution_timeout=timedelta(hours=1))
def long():
    note("long", os.getpid())
    wait_for("go")
long()
"""


@pytest.fixture
def set_clock(home):
    libraries = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1") or lacks("Debian's libfaketime")
    offset, draft = home.out / "offset", home.out / "offset.draft"
    (home.out / "sitecustomize.py").write_text(SLEEP)
    home.env |= {"LD_PRELOAD": libraries[0], "FAKETIME_TIMESTAMP_FILE": str(offset), "PYTHONPATH": str(home.out)}
    # The steady clock stands still while a machine sleeps, and is not set.
    home.env |= {"FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}

    def set_clock(moment):
        draft.write_text(f"{(moment - datetime.now(UTC)).total_seconds():+.0f}")
        draft.replace(offset)

    set_clock(START)
    return set_clock


def write_hourly(home, dag_id, catchup):
    source = f"""
    from datetime import datetime
    from airflow import DAG
    from airflow.operators.empty import EmptyOperator
    with DAG("{dag_id}", schedule_interval="@hourly", start_date=datetime(2024, 3, 1, 11), catchup={catchup},
             is_paused_upon_creation=False):
        EmptyOperator(task_id="one")
    """
    home.write(f"{dag_id}.py", source)


def hours(home, dag_id, count):
    """Those of the ends of its runs' intervals, from the start of the first day."""
    return [
        (run.interval_end - START.replace(hour=0, minute=0)) // timedelta(hours=1)
        for run in home.finished_runs(dag_id, count)
    ]


def test_after_a_days_sleep_each_due_run_is_made_once_and_no_task_is_timed_out(home, set_clock):
    write_dag(home, "long", LONG)
    write_hourly(home, "all", catchup=True)
    write_hourly(home, "latest", catchup=False)
    scheduler = home.start_scheduler()
    noted_pid(home, "long")
    assert hours(home, "all", 1) == hours(home, "latest", 1) == [12]

    asleep = home.processes()
    for process in asleep:
        process.suspend()
    set_clock(START + timedelta(days=1))
    for process in asleep:
        process.resume()

    assert hours(home, "all", 25) == [*range(12, 37)]
    assert hours(home, "latest", 2) == [12, 36]
    # The task is looked at once a second, and so has been by the time that the lease is renewed twice.
    for _ in range(2):
        expiry = lease(home).expires_at
        wait_until(lambda expiry=expiry: lease(home).expires_at != expiry)
    release(home, "go")
    home.finished_runs("long")
    assert tries(home, "long") == {"long": ("success", 1)}
    assert_calm(scheduler)


def lease(home):
    with home.store.read() as transaction:
        return transaction.head.lease()


def test_a_clock_set_back_repeats_no_run_and_keeps_no_frozen_leader_in_office(home, set_clock):
    write_dag(home, "long", LONG)
    write_hourly(home, "all", catchup=True)
    frozen = home.start_scheduler()
    noted_pid(home, "long")
    assert hours(home, "all", 1) == [12]
    # Under the write lock, so that it is not frozen while it holds that.
    with home.store.write():
        frozen.send_signal(signal.SIGSTOP)
        os.waitpid(frozen.pid, os.WUNTRACED)

    set_clock(START - timedelta(days=1))
    standby = home.start("scheduler")
    wait_for_line(standby, "Scheduling the DAGs")
    release(home, "go")
    home.finished_runs("long")
    set_clock(START + timedelta(hours=1))

    assert hours(home, "all", 2) == [12, 13]
    assert tries(home, "long") == {"long": ("success", 1)}
    assert_calm(standby)
