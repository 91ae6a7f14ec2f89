"""Traps of editing, triggering and clearing that schedulers' users have met."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.home import wait_until


@pytest.mark.parametrize("start", ["start_date={}", "start_date=None, default_args=dict(start_date={})"])
def test_moving_the_start_date_ahead_makes_no_runs_for_the_gap(home, write_daily, start):
    def write(first, last):
        write_daily(f"catchup=True, end_date=datetime(2024, 3, {last}), " + start.format(f"datetime(2024, 3, {first})"))

    write(2, 3)
    home.start_scheduler()
    home.run("dags", "unpause", "daily")
    home.finished_runs("daily", 2)
    home.run("dags", "pause", "daily")
    write(10, 10)
    home.run("dags", "unpause", "daily")
    assert [run.logical_date.day for run in home.finished_runs("daily", 3)] == [2, 3, 10]


def test_a_manual_run_on_a_tick_covers_the_interval_that_ends_there(home, write_daily):
    write_daily("schedule_interval='20 */3 * * *'")
    [run] = home.rows("dags", "trigger", "daily", "-e", "2024-03-01T06:20")
    times = [run[key][11:16] for key in ("logical_date", "data_interval_start", "data_interval_end")]
    assert times == ["06:20", "03:20", "06:20"]


def test_a_manual_run_in_the_past_does_not_move_the_schedule(home, write_daily):
    write_daily("schedule_interval=timedelta(days=1), is_paused_upon_creation=False")
    home.start_scheduler()
    [scheduled] = home.finished_runs("daily")
    home.run("dags", "trigger", "daily", "-e", (datetime.now(UTC) - timedelta(days=7)).isoformat())
    home.finished_runs("daily", 2)
    coming = datetime.fromisoformat(home.run("dags", "next-execution", "daily").stdout.strip())
    # Counted, so that it holds across midnight too.
    dates = [
        run.logical_date for run in home.runs("daily") if run.run_type == "scheduled" and run.logical_date < coming
    ]
    assert dates[0] == scheduled.logical_date
    assert coming == dates[0] + timedelta(days=len(dates))
    assert coming + timedelta(days=1) > scheduled.ended_at


def test_a_cleared_task_hands_on_no_old_value(home):
    home.write(
        "stale.py",
        """
        import os
        from airflow import DAG
        from airflow.decorators import task

        @task
        def a(ti=None):
            assert ti.try_number == 1
            return "old"

        @task(trigger_rule="all_done")
        def b(ti=None):
            with open(os.environ["OUT"] + "/pulled", "a") as file:
                print(ti.xcom_pull("a"), file=file)

        with DAG("stale", schedule_interval=None, is_paused_upon_creation=False):
            a() >> b()
        """,
    )
    home.start_scheduler()
    home.run("dags", "trigger", "stale")
    home.finished_runs("stale")
    home.run("tasks", "clear", "stale", "-y")
    wait_until(lambda: len(home.lines("pulled")) == 2)
    assert home.lines("pulled") == ["old", "None"]
