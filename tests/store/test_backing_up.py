"""A backup that is taken while a scheduler writes."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.home import Home, wait_until
from tradewind.config.settings import Settings
from tradewind.services import database_copies
from tradewind.services.installation import Installation

# Its catch-up does not end, so the scheduler commits without a pause.
BUSY = """
    from datetime import datetime
    from airflow.sdk import DAG
    from airflow.providers.standard.operators.empty import EmptyOperator

    dates = {"schedule": "* * * * *", "start_date": datetime(2020, 1, 1), "catchup": True}
    with DAG("d", **dates, max_active_runs=2, is_paused_upon_creation=False):
        EmptyOperator(task_id="a") >> EmptyOperator(task_id="b")
"""


def runs_in(path):
    """How many it has, once it is seen to be of one instant."""
    with closing(sqlite3.connect(path)) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert file.execute("PRAGMA foreign_key_check").fetchall() == []
        [(runs, latest)] = file.execute("SELECT count(*), max(logical_date) FROM run")
        assert file.execute("SELECT count(*) FROM task_instance").fetchall() == [(2 * runs,)]
        [(cursor,)] = file.execute("SELECT json_extract(cursor, '$.end') FROM dag")
    assert datetime.fromisoformat(cursor) == datetime.fromisoformat(latest).replace(tzinfo=UTC)
    return runs


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_it_is_of_one_instant_and_a_scheduler_goes_on_from_it(home, kind, blank_database, tmp_path):
    home.set(database__url=blank_database(kind))
    home.write("d.py", BUSY)
    scheduler, counts = home.start_scheduler(), set()
    wait_until(lambda: home.runs("d"))
    installation, backup = Installation(Settings(home.env), print), tmp_path / "backup.db"

    def back_up_again():
        backup.unlink(missing_ok=True)
        database_copies.back_up(installation, backup)
        counts.add(runs_in(backup))
        return len(counts) == 4

    with closing(installation.store):
        wait_until(back_up_again, "four backups that differ")
    scheduler.terminate()
    assert scheduler.wait() == 0 and "ERROR" not in scheduler.output.read_text()

    with closing(Home(tmp_path / "restored")) as restored:
        restored.write("d.py", BUSY)
        database_copies.restore(Settings(restored.env), backup, pauses=False)
        restored.start_scheduler()
        runs = restored.finished_runs("d", max(counts) + 5)
    first = datetime(2020, 1, 1, tzinfo=UTC)
    assert [run.logical_date for run in runs] == [first + timedelta(minutes=each) for each in range(len(runs))]
    assert {run.state for run in runs[: max(counts)]} == {"success"}
