"""Schedulers in separate homes, as on separate machines, that share a database server."""

import contextlib
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import OperationalError

from tests.support.home import Home, error_of, wait_until
from tradewind.model.lease import Lease
from tradewind.scheduler.leadership import LEASE
from tradewind.store.backend import SILENCE_SECONDS
from tradewind.store.server import LOCK_WAIT_SECONDS

DAG = """
from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("d", schedule=None, is_paused_upon_creation=False):
    BashOperator(task_id="work", bash_command="echo {{ run_id }} >> $OUT/ran")
"""
WAITING_WRITERS = {
    "postgresql": "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND wait_event_type = 'Lock'",
    "mysql": "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'UPDATE head%%'",
}


@pytest.fixture(params=["postgresql", "mysql"])
def homes(request, blank_database, tmp_path):
    url, homes = blank_database(request.param), [Home(tmp_path / name) for name in ("one", "two")]
    homes[0].write("d.py", DAG)
    for home in homes:
        home.set(database__url=url, core__dags_folder=homes[0].dags)
    yield homes
    for home in homes:
        home.close()


def says(process, words, times=1):
    wait_until(lambda: process.output.read_text().count(words) >= times, repr(words))


def lease(home):
    with home.store.read() as transaction:
        return transaction.head.lease()


def is_head_locked(home):
    with home.store.database.engine.connect() as connection:
        try:
            connection.exec_driver_sql("SELECT id FROM head FOR UPDATE NOWAIT")
        except OperationalError:
            return True
    return False


def freeze_holding_the_head(home, scheduler):
    """It is frozen while it waits for the head, which the server then gives it."""

    def waits():
        with home.store.database.reading() as connection:
            return connection.exec_driver_sql(WAITING_WRITERS[home.store.database.kind]).scalar()

    def try_once():
        scheduler.send_signal(signal.SIGCONT)
        with home.store.write():
            wait_until(waits, "the leader to want to write")
            scheduler.send_signal(signal.SIGSTOP)
        return any(is_head_locked(home) for _ in range(20))

    wait_until(try_once, "the leader to be frozen in a write")


def test_the_timeouts_leave_room_for_a_takeover_within_15_seconds():
    assert max(LEASE.total_seconds(), SILENCE_SECONDS + LOCK_WAIT_SECONDS) <= 13


@pytest.mark.timeout(400)
def test_the_lead_passes_on_after_a_freeze_a_clean_stop_and_a_crash(homes, record_property):
    @contextlib.contextmanager
    def taking_over(after):
        term, began = lease(one).term, time.monotonic()
        yield
        wait_until(lambda: lease(one).term > term, "a takeover")
        record_property(f"seconds after {after}", round(time.monotonic() - began, 2))

    one, two = homes
    first = one.start_scheduler()
    second = two.start("scheduler")
    says(second, "Standing by")
    two.run("dags", "trigger", "d", "--run-id", "before")
    one.finished_runs("d")

    freeze_holding_the_head(one, first)
    with taking_over("a freeze"):
        pass
    two.run("dags", "trigger", "d", "--run-id", "meanwhile")
    first.send_signal(signal.SIGCONT)
    says(first, "Another scheduler has taken the lead")
    says(first, "Standing by")
    assert [run.state for run in one.finished_runs("d", 2)] == ["success"] * 2
    assert (one.lines("ran"), two.lines("ran")) == (["before"], ["meanwhile"])

    with taking_over("a clean stop"):
        second.terminate()
    assert second.wait() == 0

    third = two.start("scheduler")
    says(third, "Standing by")
    with taking_over("a crash"):
        first.kill()
    two.run("dags", "trigger", "d", "--run-id", "after")
    assert [run.state for run in one.finished_runs("d", 3)] == ["success"] * 3
    assert (one.lines("ran"), two.lines("ran")) == (["before"], ["meanwhile", "after"])


def test_a_standby_passes_the_local_health_check_only_while_it_lives(home):
    home.run("db", "migrate")
    is_over = threading.Event()

    def renew_elsewhere():
        with home.store.write() as transaction:
            transaction.head.save_lease(Lease(1, "other", "elsewhere", True, transaction.head.clock() + LEASE))

    def keep_renewing():
        while not is_over.wait(1):
            renew_elsewhere()

    renew_elsewhere()
    with ThreadPoolExecutor() as threads:
        threads.submit(keep_renewing)
        try:
            standby = home.start("scheduler")
            says(standby, "Standing by")
            home.run("jobs", "check", "--local")
            standby.kill()
            standby.wait()
            assert "The scheduler on elsewhere leads" in error_of(home.run("jobs", "check", "--local", exits=1))
        finally:
            is_over.set()
