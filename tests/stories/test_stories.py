"""Five things that Airflow's users have written about doing, with their files unchanged."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import requests

from tests.support.home import wait_until
from tradewind.version import __version__

DAGS = Path(__file__).with_name("dags")
RECOVER = ("dags", "backfill", "--start-date", "2024-10-02", "--end-date", "2024-10-05", "daily_greeting")
GREETING_RUNS = [f"backfill__2024-10-0{day}T00:00:00+00:00" for day in range(2, 6)]
JANUARY = ("dags", "backfill", "-s", "2025-01-01", "-e", "2025-01-31", "seoul_month_close")
GUARDED = {"begin": "success", "guard": "skipped", "ledger": "skipped", "finish": "skipped"}
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def midnight(moment):
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def greeting_tries(home):
    """The tries of each task, which must be the same in all four runs."""
    runs = home.runs("daily_greeting")
    assert [(run.run_id, run.state) for run in runs] == [(run_id, "success") for run_id in GREETING_RUNS]
    first, *others = (
        {name: each.try_number for name, each in home.instances("daily_greeting", run.run_id).items()} for run in runs
    )
    assert others == [first] * 3
    return first


def test_recover_four_missing_days(home):
    home.copy(DAGS / "daily_greeting.py")
    home.run(*RECOVER, "--dry-run")
    assert home.runs("daily_greeting") == []
    assert not list(home.state.glob("logs/*"))

    assert "read as UTC" in home.run(*RECOVER).stderr
    runs = home.runs("daily_greeting")
    assert greeting_tries(home) == {"compose": 1, "announce": 1}
    assert all(earlier.ended_at <= later.started_at for earlier, later in pairwise(runs))
    assert home.rows("dags", "list")[0]["is_paused"] == "True"

    assert "Passing over 4 existing runs" in home.run(*RECOVER).stderr
    assert home.runs("daily_greeting") == runs
    assert greeting_tries(home) == {"compose": 1, "announce": 1}

    reset = home.run(*RECOVER, "--reset-dagruns", answer="y\n")
    assert reset.stdout.count("backfill__") == 8
    assert "Clear 8 task instances" in reset.stderr
    assert greeting_tries(home) == {"compose": 2, "announce": 2}
    for run_id in GREETING_RUNS:
        assert all("good morning" in home.log("daily_greeting", run_id, "announce", attempt) for attempt in (1, 2))


def test_recover_one_task_and_then_the_rest(home):
    home.copy(DAGS / "daily_greeting.py")
    home.run(*RECOVER, "-t", "compose")
    assert greeting_tries(home) == {"compose": 1}
    home.run(*RECOVER)
    assert greeting_tries(home) == {"compose": 1, "announce": 1}
    assert "good morning" in home.log("daily_greeting", GREETING_RUNS[0], "announce")


def test_recovering_a_task_takes_its_upstream(home):
    home.copy(DAGS / "daily_greeting.py")
    home.run(*RECOVER, "-t", "announce")
    assert greeting_tries(home) == {"compose": 1, "announce": 1}


def test_recover_a_task_without_its_upstream(home):
    home.copy(DAGS / "daily_greeting.py")
    home.run(*RECOVER, "-t", "announce", "-i")
    assert greeting_tries(home) == {"announce": 1}
    assert "None" in home.log("daily_greeting", GREETING_RUNS[0], "announce").splitlines()


def test_replace_a_crontab_with_the_commands_of_airflow_1(airflow_home):
    home = airflow_home
    home.copy(DAGS / "minute_pulse.py")
    assert home.run("version").stdout == f"{__version__}\n"
    home.run("initdb")
    assert home.run("list_dags").stdout.splitlines()[2].split()[::6] == ["minute_pulse", "True"]
    tree = home.run("list_tasks", "minute_pulse", "--tree").stdout
    assert tree == "<Task(DummyOperator): gate>\n    <Task(PythonOperator): report>\n"
    assert "pulse is alive" in home.run("test", "minute_pulse", "report", "2018-06-29").stdout
    home.start_scheduler()
    assert home.runs("minute_pulse") == []

    before = datetime.now(UTC)
    home.run("unpause", "minute_pulse")
    first = home.finished_runs("minute_pulse")[0]
    assert before - 2 * MINUTE < first.logical_date <= first.queued_at - MINUTE
    # The suite's one wait for a real minute. It is made in two, as each has a minute's patience.
    wait_until(lambda: datetime.now(UTC) >= first.logical_date + 2 * MINUTE)
    first, second = home.finished_runs("minute_pulse", 2)[:2]
    assert (first.state, second.state) == ("success", "success")
    assert second.logical_date == first.logical_date + MINUTE
    assert second.started_at >= second.logical_date + MINUTE
    assert sorted(path.name for path in home.root.iterdir()) == ["dags", "tradewind"]


def test_unpausing_the_month_close_catches_up(home):
    home.copy(DAGS / "seoul_month_close.py")
    home.start_scheduler()
    home.run("dags", "unpause", "seoul_month_close")
    dates = [run.logical_date for run in home.finished_runs("seoul_month_close", 5)[:5]]
    assert dates == [
        utc(f"{day}T15:00") for day in ("2024-12-27", "2024-12-28", "2024-12-29", "2024-12-30", "2025-01-27")
    ]
    assert home.rows("dags", "list-import-errors") == []


def january_states(home):
    home.copy(DAGS / "seoul_month_close.py")
    home.run(*JANUARY)
    runs = home.runs("seoul_month_close")
    assert [(run.logical_date, run.state) for run in runs] == [
        (utc(f"2025-01-{day}T15:00"), "success") for day in range(27, 31)
    ]
    return [home.states("seoul_month_close", run.run_id) for run in runs]


def test_the_month_is_closed_in_seoul_time(home):
    home.env["AIRFLOW__CORE__DEFAULT_TIMEZONE"] = "Asia/Seoul"
    assert january_states(home) == [GUARDED] * 3 + [dict.fromkeys(GUARDED, "success")]
    log = home.log("seoul_month_close", "backfill__2025-01-30T15:00:00+00:00", "ledger")
    assert any(line.endswith("ledger day=2025-01-30") for line in log.splitlines())


def test_the_month_is_never_closed_in_utc(home):
    assert january_states(home) == [GUARDED] * 4


def test_when_the_first_run_is(home):
    home.copy(DAGS / "first_run.py", DAGS / "library_probe.py")
    for dag_id, time in (("first_delta", "00:00"), ("first_preset", "00:00"), ("first_cron", "09:30")):
        [first] = home.rows("dags", "next-execution", dag_id)
        assert first["logical_date"] == f"2023-10-04T{time}:00+00:00"
        assert first["run_after"] == f"2023-10-05T{time}:00+00:00"

    assert (
        str({"requests release": requests.__version__})
        in home.run("dags", "test", "library_probe", "2023-10-04").stdout
    )
    [run] = home.runs("library_probe")
    assert (run.run_id, run.state) == ("manual__2023-10-04T00:00:00+00:00", "success")
    assert (run.interval_start, run.interval_end) == (utc("2023-10-03"), utc("2023-10-04"))


GALLERY = {
    dag_id: [utc(date) for date in dates.split()]
    for dag_ids, dates in {
        "delta_minute": "2023-01-01T00:00 2023-01-01T00:01 2023-01-01T00:02",
        "delta_hour preset_hourly cron_hourly": "2023-01-01T00:00 2023-01-01T01:00 2023-01-01T02:00",
        "delta_day preset_daily cron_midnight": "2023-01-01 2023-01-02 2023-01-03",
        "cron_0930": "2023-01-01T09:30 2023-01-02T09:30 2023-01-03T09:30",
        "delta_3_days": "2023-01-01 2023-01-04 2023-01-07",
        "delta_8_days": "2023-01-01 2023-01-09 2023-01-17",
        "preset_weekly cron_sunday cron_sunday_7": "2023-01-01 2023-01-08 2023-01-15",
        "cron_saturday": "2023-01-07T22:30 2023-01-14T22:30 2023-01-21T22:30",
        "preset_monthly": "2023-01-01 2023-02-01 2023-03-01",
        "preset_yearly": "2023-01-01 2024-01-01 2025-01-01",
        "cron_october_5": "2023-10-05T10:00 2024-10-05T10:00 2025-10-05T10:00",
        "preset_once": "2023-01-01",
    }.items()
    for dag_id in dag_ids.split()
}


def test_every_way_to_write_a_schedule_is_previewed(home):
    home.copy(DAGS / "schedule_gallery.py")

    def preview(dag_id):
        return home.run("dags", "next-execution", "-n", 3, dag_id).stdout.splitlines()

    for dag_id, dates in GALLERY.items():
        assert preview(dag_id) == [*(date.isoformat() for date in dates), "None", "None"][:3], dag_id
    before, shown, after = datetime.now(UTC), preview("delta_day_no_catchup"), datetime.now(UTC)
    assert shown in [[(midnight(now) + days * DAY).isoformat() for days in (-1, 0, 1)] for now in (before, after)]


def test_every_way_to_write_a_schedule_makes_its_runs(home):
    home.copy(DAGS / "schedule_gallery.py")
    home.set(core__max_active_runs_per_dag=1, core__parallelism=19)
    assert len(home.rows("dags", "unpause", ".", "--treat-dag-id-as-regex", "-y")) == 19
    scheduler = home.start_scheduler()
    for dag_id, dates in GALLERY.items():
        # The third of a yearly schedule may not be due yet.
        due = [date for date in dates if date + 366 * DAY < datetime.now(UTC)]
        runs = home.finished_runs(dag_id, len(due))[: len(due)]
        assert [(run.logical_date, run.state) for run in runs] == [(date, "success") for date in due], dag_id
    first = home.finished_runs("delta_day_no_catchup")[0]
    scheduler.terminate()
    assert scheduler.wait() == 0
    assert first.logical_date == midnight(first.queued_at) - DAY
    assert len(home.runs("preset_once")) == 1
