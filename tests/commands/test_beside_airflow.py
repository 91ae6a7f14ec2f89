"""A home that Airflow has used."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.home import error_of

DAG = """
from datetime import datetime
from airflow import DAG
dag = DAG("daily", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 5), catchup=True)
"""
BACKFILL = ("dags", "backfill", "daily", "-s", "2024-01-02", "-e", "2024-01-04")


def add_history(home, version, url="sqlite:///{}/airflow.db"):
    """The columns that we read, as Airflow 2.11 and 3.3 fill them. The run of the 3rd has not begun."""
    (home.root / "airflow.cfg").write_text(
        f"[database]\nsql_alchemy_conn = {url.format(home.root)}\n[logging]\nbase_log_folder = {home.root}/logs\n"
    )
    date = "execution_date" if version == 2 else "logical_date"
    runs = [
        (1, "scheduled", "success"),
        (2, "backfill", "success"),
        (3, "scheduled", "queued"),
        (20, "manual", "failed"),
    ]
    with closing(sqlite3.connect(home.root / "airflow.db")) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute(
            f"CREATE TABLE dag_run (dag_id, run_id, run_type, state, {date}, data_interval_start, data_interval_end)"
        )
        for day, run_type, state in runs:
            start, end = (f"2024-01-{each:02} 00:00:00.000000" for each in (day, day + (version == 2)))
            row = (f"backfill_by_hand_{day}", run_type, state, start, start, end)
            database.execute("INSERT INTO dag_run VALUES ('daily', ?, ?, ?, ?, ?, ?)", row)
        if version == 3:
            database.execute("ALTER TABLE dag_run ADD run_after")


def airflows_files(home):
    paths = (path for path in home.root.rglob("*") if not path.is_relative_to(home.state))
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.mark.parametrize("version", [2, 3])
def test_the_schedule_goes_on_where_airflow_stopped(airflow_home, version):
    home = airflow_home
    home.write("daily.py", DAG)
    add_history(home, version)
    before = airflows_files(home)
    home.set(core__dags_are_paused_at_creation=False)
    home.start_scheduler()
    assert home.rows("dags", "list")[0]["is_paused"] == "True"
    assert "Airflow has not finished 1 of those runs, dated from 2024-01-03" in home.run("unpause", "daily").stderr
    runs = home.finished_runs("daily", 2)
    assert [(run.logical_date.day, run.dialect) for run in runs] == [(4, str(version)), (5, str(version))]
    assert airflows_files(home) == before


@pytest.mark.parametrize("url", ["sqlite+pysqlite:///{}/airflow.db?timeout=9", "sqlite:///{}-before-a-move/airflow.db"])
def test_the_history_is_found_however_it_is_named(airflow_home, url):
    airflow_home.write("daily.py", DAG)
    add_history(airflow_home, 2, url)
    assert airflow_home.run("dags", "next-execution", "daily").stdout == "2024-01-04T00:00:00+00:00\n"


def test_a_backfill_asks_before_it_repeats_airflows_runs(airflow_home):
    home = airflow_home
    home.write("daily.py", DAG)
    add_history(home, 2)
    assert "Airflow has already run 1 of these dates" in home.run(*BACKFILL, answer="n\n").stderr
    home.run("backfill", "create", "--dag-id", "daily", "--from-date", "2024-01-01", "--to-date", "2024-01-04", exits=1)
    assert home.runs("daily") == []
    home.run("dags", "backfill", "daily", "-s", "2024-01-03")
    home.run(*BACKFILL, "-y")
    assert [run.logical_date.day for run in home.runs("daily")] == [2, 3, 4]


def test_a_database_server_is_an_error_and_its_history_is_not_run_unasked(airflow_home):
    home = airflow_home
    home.write("daily.py", DAG)
    (home.root / "airflow.cfg").write_text(
        "[database]\nsql_alchemy_conn = postgresql://airflow:hunter2@/airflow\n[webserver]\nweb_server_port = 8080\n"
    )
    error = error_of(home.run("dags", "list", exits=1))
    assert "TRADEWIND__DATABASE__URL" in error and "hunter2" not in error
    assert not home.state.exists()

    home.set(database__url=f"sqlite:///{home.state}/tradewind.db", core__dags_are_paused_at_creation=False)
    assert "history cannot be read" in home.run("dags", "unpause", "daily", answer="n\n", exits=1).stderr
    assert "history cannot be read" in home.run(*BACKFILL, exits=1).stderr
    assert home.rows("dags", "list", "--columns", "is_paused,dialect") == [{"is_paused": "True", "dialect": "2"}]
    home.run("dags", "unpause", "daily", "--from-next")
    assert home.run("dags", "next-execution", "daily").stdout == "None\n"
