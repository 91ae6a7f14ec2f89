"""Calendars and `explain`, through the real command."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.home import error_of, wait_until
from tradewind.config.settings import Settings
from tradewind.services import explain, lookup
from tradewind.services.installation import Installation

STORIES = Path(__file__).parents[1] / "stories" / "dags"
MONTH_CLOSE = """
    import pendulum
    from datetime import datetime
    from airflow import DAG as AirflowDAG
    from tradewind import DAG, BashOperator
    from tradewind.schedules import month_end

    close = month_end(at="00:00", tz="Asia/Seoul")
    for dag in (
        DAG("native", schedule=close, start_date=datetime(2025, 1, 1), end_date=datetime(2025, 3, 1), catchup=True),
        DAG("open_ended", schedule=close),
        AirflowDAG("old", schedule_interval=close, start_date=pendulum.datetime(2025, 1, 1, tz="America/New_York")),
    ):
        echo = "echo {{ ds }} {{ data_interval_start }} {{ data_interval_end | ds }} {{ prev_ds | default('-') }}"
        with dag:
            BashOperator(task_id="ledger", bash_command=echo + " >> $OUT/{{ dag.dag_id }}")
"""


def said(done):
    """The output, however it was wrapped."""
    return " ".join(done.stdout.split())


def test_closing_the_month_in_seoul(home):
    home.write("close.py", MONTH_CLOSE)
    foretold = home.rows("explain", "native")
    assert foretold[0] == {
        "run_after": "2025-01-30T15:00:00+00:00",
        "logical_date": "2025-01-30T15:00:00+00:00",
        "data_interval_start": "2024-12-31T15:00:00+00:00",
        "data_interval_end": "2025-01-31T15:00:00+00:00",
        "ds": "2025-01-31",
    }
    assert [row["ds"] for row in home.rows("explain", "open_ended", "--after", "2028-02-01", "-n", 1)] == ["2028-02-29"]

    home.run("dags", "unpause", "native")
    home.start_scheduler()
    runs = home.finished_runs("native", 2)
    assert [run.logical_date.isoformat() for run in runs] == [row["logical_date"] for row in foretold]
    assert sorted(home.lines("native")) == [
        "2025-01-31 2025-01-01 00:00:00+09:00 2025-02-01 -",
        "2025-02-28 2025-02-01 00:00:00+09:00 2025-03-01 -",
    ]

    home.run("dags", "backfill", "-s", "2025-01-01", "-e", "2025-01-31", "old")
    assert home.lines("old") == ["2025-01-31 2025-01-01 00:00:00+09:00 2025-02-01 2024-12-31"]
    home.run("dags", "test", "open_ended", "2024-02-10")
    assert home.lines("open_ended") == ["2024-02-10 2024-02-01 00:00:00+09:00 2024-03-01 -"]


def test_the_guarded_month_close_is_told_that_its_ds_is_a_day_early(home):
    home.copy(STORIES / "seoul_month_close.py")
    page = said(home.run("explain", "seoul_month_close", "--after", "2025-01-30", "-n", 1))
    assert "Fri 2025-01-31 00:00 2025-01-30 15:00 2025-01-30" in page
    assert "`ds` is not the day in Asia/Seoul" in page


def test_when_the_first_run_is(home):
    home.copy(STORIES / "first_run.py")
    page = said(home.run("explain", "first_cron", "--after", "2023-10-04"))
    assert "Thu 2023-10-05 09:30 2023-10-04 09:30 2023-10-04 2023-10-04 09:30 to 2023-10-05 09:30" in page
    assert "a run starts only when its interval is over: 1 day later" in page
    assert "interval is over: 1 day" not in said(home.run("explain", "first_cron", "--after", "2023-10-06"))


GALLERY = {
    "delta_minute": "Every minute",
    "delta_hour": "Every hour",
    "preset_hourly": "Every hour (0 * * * *)",
    "cron_hourly": "Every hour (0 * * * *)",
    "delta_day": "Every day",
    "delta_day_no_catchup": "Every day",
    "preset_daily": "At 00:00 every day (0 0 * * *)",
    "cron_midnight": "At 00:00 every day (0 0 * * *)",
    "cron_0930": "At 09:30 every day (30 9 * * *)",
    "delta_3_days": "Every 3 days",
    "delta_8_days": "Every 8 days",
    "preset_weekly": "At 00:00 on Sunday (0 0 * * 0)",
    "cron_sunday": "At 00:00 on Sunday",
    "cron_sunday_7": "At 00:00 on Sunday",
    "cron_saturday": "At 22:30 on Saturday",
    "preset_monthly": "At 00:00 on day 1 of the month",
    "preset_yearly": "At 00:00 on day 1 of the month, only in January",
    "cron_october_5": "At 10:00 on day 5 of the month, only in October",
    "preset_once": "Once, at its start date",
}


def test_every_way_to_write_a_schedule_is_put_into_words(home):
    home.copy(STORIES / "schedule_gallery.py")
    rows = home.rows("explain", "delta_8_days", "-n", 3)
    assert [row["ds"] for row in rows] == ["2023-01-01", "2023-01-09", "2023-01-17"]
    # The others are asked of the service, which spares eighteen starts of the command.
    installation = Installation(Settings(home.env), print)
    dags = lookup.list_dags(installation).dags
    assert {dag.dag_id for dag in dags} == set(GALLERY)
    for dag in dags:
        told = explain.explain_dag(installation, dag, None, 30)
        assert told.facts["Schedule"].startswith(GALLERY[dag.dag_id])
        if runs := [run.planned for run in told.runs[20:]]:
            # Leaping to an instant lands on the runs that walking there gives.
            later = explain.explain_dag(installation, dag, runs[0].run_after.isoformat(), 9)
            assert [run.planned for run in later.runs] == runs[1:]
    installation.store.close()


def test_a_cron_string(home):
    page = said(home.run("explain", "30 22 * * SAT", "--timezone", "Asia/Seoul", "--after", "2025-01-04T22:30"))
    assert page.startswith("Schedule At 22:30 on Saturday")
    assert "Sat 2025-01-11 22:30 2025-01-11 13:30" in page
    assert "Sat 2025-01-04" not in page
    words = (
        "30 2 * * *",
        "--timezone",
        "Europe/Berlin",
        "--after",
        "2024-03-31",
        "-n",
        1,
        "--dialect",
        2,
        "-o",
        "json",
    )
    done = home.run("explain", *words)
    assert '"run_after": "2024-03-31T01:30:00+00:00", "logical_date": "2024-03-30T01:30:00+00:00"' in done.stdout
    assert "the clocks skip 02:30, so it is moved to 03:30" in done.stderr
    assert not (home.state / "tradewind.db").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["61 * * * *"], "its minute is '61'. Write 0 to 59"),
        (["0 0 30 2 *"], "never fires"),
        (["@daily", "--timezone", "Asia/Soul"], "Did you mean 'Asia/Seoul'?"),
        (["@daily", "--after", "2025-02-30"], "no day 30 in that month. Did you mean '2025-02-28'?"),
        (["some_dag", "--timezone", "UTC"], "are for a cron string"),
    ],
)
def test_bad_input(home, words, message):
    assert message in error_of(home.run("explain", *words, exits=2 if "some_dag" in words or "--after" in words else 1))


def test_a_bad_calendar_fails_only_its_own_dag_and_at_load(home):
    home.write(
        "mixed.py",
        """
        from tradewind import DAG, Asset
        from tradewind.schedules import business_days, cron
        typo = DAG("typo", schedule=business_days(holidays="JPP"))
        never = DAG("never", schedule=cron("0 9 1 1 *").excluding(holidays="JP"))
        good = DAG("good", schedule=business_days(holidays="JP"))
        fed = DAG("fed", schedule=Asset("a") & (Asset("b") | Asset("c")))
        """,
    )
    errors = home.run("dags", "list-import-errors", exits=1).stdout
    assert "no holidays for 'JPP'. Did you mean 'JP'?" in errors
    assert "never fires" in errors
    assert "not for 2300" in error_of(home.run("explain", "good", "--after", "2300-06-01", exits=1))
    assert "After an update of a and (b or c)" in said(home.run("explain", "fed"))


def test_a_guessed_dialect_and_a_custom_timetable(home):
    home.write(
        "custom.py",
        """
        import pendulum
        from airflow import DAG
        from airflow.timetables.base import DagRunInfo, Timetable

        class Tens(Timetable):
            description = "Every tenth day"

            def next_dagrun_info(self, *, last_automated_data_interval, restriction):
                start = last_automated_data_interval.end if last_automated_data_interval else restriction.earliest
                return DagRunInfo.interval(start, start.add(days=10))

        dag = DAG("tens", schedule=Tens(), start_date=pendulum.datetime(2025, 1, 1), catchup=True)
        """,
    )
    page = said(home.run("explain", "tens", "--after", "2025-02-01", "-n", 2))
    assert "Every tenth day" in page
    assert "Mon 2025-02-10 00:00 2025-01-31 00:00" in page
    assert "Thu 2025-02-20 00:00 2025-02-10 00:00" in page
    assert "Airflow 2 (a guess)" in page


def test_turning_on_data_intervals_leaves_out_no_period(home):
    home.write(
        "daily.py",
        """
        import pendulum
        from airflow.sdk import DAG
        day = pendulum.datetime(2025, 3, 5)
        dag = DAG("daily", schedule="@daily", start_date=day, end_date=day, catchup=True)
        """,
    )
    home.run("dags", "unpause", "daily")
    scheduler = home.start_scheduler()
    home.finished_runs("daily")
    scheduler.terminate()
    scheduler.wait()
    home.set(scheduler__create_cron_data_intervals=True)
    home.write("daily.py", (home.dags / "daily.py").read_text().replace(" end_date=day,", ""))
    page = said(home.run("explain", "daily"))
    assert "the next run covers 2025-03-05 00:00 to 2025-03-06 00:00 UTC" in page

    home.write("daily.py", (home.dags / "daily.py").read_text().replace("3, 5", "3, 10"))
    page = said(home.run("explain", "daily"))
    assert "Left out, as the start date is later: the period from 2025-03-05 00:00 to 2025-03-10 00:00 UTC" in page


def test_a_month_whose_date_a_manual_run_took_is_named_until_it_is_covered(home):
    home.write(
        "monthly.py",
        """
        from datetime import datetime
        from airflow import DAG
        dag = DAG("m", schedule_interval="@monthly", start_date=datetime(2024, 7, 1), end_date=datetime(2024, 8, 1))
        """,
    )
    home.run("dags", "trigger", "m", "-e", "2024-07-01", "-r", "by_hand")
    page = said(home.run("explain", "m"))
    assert "Left out: by_hand has taken its date, and covers 2024-06-01 00:00 to 2024-07-01 00:00 UTC instead" in page

    home.run("dags", "unpause", "m")
    home.start_scheduler()
    wait_until(lambda: len(home.runs("m")) == 2)
    page = said(home.run("explain", "m"))
    assert "Left out: the period from 2024-07-01 00:00 to 2024-08-01 00:00 UTC" in page
    assert "by_hand had taken that date" in page

    home.run(*page.split("`")[1].split()[1:])
    july = datetime(2024, 7, 1, tzinfo=UTC)
    assert (july, july + timedelta(days=31)) in [(run.interval_start, run.interval_end) for run in home.runs("m")]
    assert "Left out" not in said(home.run("explain", "m"))
