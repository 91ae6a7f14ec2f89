import textwrap
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.home import error_of

STORIES = Path(__file__).parents[1] / "stories" / "dags"
HEAD = """\
from datetime import datetime, timedelta
from airflow import DAG
from airflow.datasets import Dataset
from airflow.operators.bash import BashOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator

def make(dag_id, schedule, tasks=1, start=datetime(2024, 1, 1), catchup=False, **more):
    with DAG(dag_id, schedule_interval=schedule, start_date=start, catchup=catchup) as dag:
        for number in range(tasks):
            BashOperator(task_id=f"t{number}", bash_command='touch "$OUT/ran"', **more)
    return dag
"""


def source(text):
    return HEAD + textwrap.dedent(text)


def test_a_past_range_is_read_in_the_dags_zone_and_nothing_is_written(home):
    home.copy(STORIES / "seoul_month_close.py")
    words = ("simulate", "seoul_month_close", "--from", "2025-01-28", "--to", "2025-02")
    rows = home.rows(*words)
    assert [row["run_after"][:10] for row in rows] == [*(f"2025-01-{day}" for day in range(28, 32)), "2025-02-28"]
    assert rows[3].items() >= {
        ("dag_id", "seoul_month_close"),
        ("run_id", "scheduled__2025-01-30T15:00:00+00:00"),
        ("logical_date", "2025-01-31T00:00:00+09:00"),
        ("ds", "2025-01-30"),
    }
    done = home.run(*words)
    assert "2025-01-31 00:00 KST | 2025-01-30 15:00 UTC" in done.stdout
    assert "simulated as unpaused: seoul_month_close" in done.stderr
    assert "left out: seoul_month_close (4)" in done.stderr
    with home.store.read() as transaction:
        record = transaction.dags.record("seoul_month_close")
    assert (record.paused, record.cursor, record.pinned_dialect, home.runs("seoul_month_close")) == (
        True,
        None,
        None,
        [],
    )


def test_with_no_start_it_begins_with_the_catch_up_and_respects_a_taken_date(home):
    start = datetime.now(UTC).replace(tzinfo=None, microsecond=0) - timedelta(days=3, hours=12)
    home.write("d.py", source(f"make('d', timedelta(days=1), catchup=True, start=datetime.fromisoformat('{start}'))"))
    home.run("dags", "trigger", "d", "-e", start + timedelta(days=1), "-r", "early")
    done = home.run("simulate", "--to", start + timedelta(days=5), "-o", "plain")
    assert [line.split()[-1] for line in done.stdout.splitlines()[1:]] == [
        f"{start + timedelta(days):%Y-%m-%d}" for days in (0, 2, 3, 4)
    ]
    assert "early has that date" in done.stderr


def test_assets_and_triggers_start_their_dags_and_limits_make_tasks_wait(home):
    home.write(
        "d.py",
        source("""
        make("producer", "0 6 * * *", tasks=3, pool="narrow", outlets=[Dataset("sales")])
        make("unrelated", "0 6 * * *")
        with DAG("consumer", schedule=[Dataset("sales")], start_date=datetime(2024, 1, 1), max_active_runs=1):
            TriggerDagRunOperator(task_id="t", trigger_dag_id="last")
        make("last", None)
        """),
    )
    home.run("pools", "set", "narrow", "2", "")
    day = ("--from", "2025-03-01", "--to", "2025-03-01", "--task-seconds", "600")
    assert [(row["dag_id"], row["run_after"][11:16]) for row in home.rows("simulate", "last", *day)] == [
        ("last", "06:20"),
        ("last", "06:30"),
    ]
    assert home.rows("simulate", "--busiest", *day) == [
        {
            "first_at": "2025-03-01T06:00:00+00:00",
            "times": "1",
            "tasks_running": "3",
            "tasks_waiting": "1",
            "dags": ["producer", "unrelated"],
        }
    ]
    assert not (home.out / "ran").exists()


def test_a_task_with_history_takes_its_recorded_time(home):
    home.write("d.py", source("make('d', '@daily')"))
    home.run("dags", "test", "d", "2024-06-01")
    instance = home.instances("d")["t0"]
    [row] = home.rows("simulate", "--from", "2025-03-01", "--to", "2025-03-01", "--task-seconds", "9000")
    took = datetime.fromisoformat(row["ended_at"]) - datetime.fromisoformat(row["started_at"])
    assert took == instance.ended_at - instance.started_at


def test_against_lists_what_another_version_adds_drops_and_moves(home):
    dags = source("""
        import times
        make("same", "@daily")
        for dag_id, schedule in times.SCHEDULES.items():
            make(dag_id, schedule)
    """)
    home.write("d.py", dags)
    home.write("times.py", "SCHEDULES = dict(later='0 6 * * MON', weekdays='0 6 * * *', gone='0 6 * * TUE')")
    (other := home.out / "branch" / "dags").mkdir(parents=True)
    (other / "d.py").write_text(dags)
    (other / "times.py").write_text("SCHEDULES = dict(later='0 9 * * WED', weekdays='0 6 * * 1-6', new='0 6 * * FRI')")
    rows = home.rows("simulate", "--from", "2025-03-03", "--to", "2025-03-09", "--against", "branch")
    assert [(row["change"], row["dag_id"], row["run_after"][5:16]) for row in rows] == [
        ("move", "weekdays", "03-03T06:00"),
        ("drop", "gone", "03-04T06:00"),
        ("move", "later", "03-05T09:00"),
        ("add", "new", "03-07T06:00"),
        ("drop", "weekdays", "03-09T06:00"),
    ]
    # Monday's run is due as before, but now covers the weekend.
    assert (rows[0]["was"]["ds"], rows[0]["ds"]) == ("2025-03-02", "2025-03-01")
    assert rows[2]["was"]["run_after"] == "2025-03-03T06:00:00+00:00"
    with home.store.read() as transaction:
        assert "new" not in transaction.dags.ids()


def test_bad_input_and_a_range_past_the_limit_are_refused(home):
    home.write("d.py", source("make('minutely', '* * * * *')"))
    year = ("--from", "2025-01-01", "--to", "2025-12-31")
    assert "about 525,600 runs" in error_of(home.run("simulate", *year, exits=2))
    assert "Did you mean 'minutely'?" in error_of(home.run("simulate", "minutly", *year, exits=1))
    assert "Swap" in error_of(home.run("simulate", "--from", "2025-02-01", "--to", "2025-01-01", exits=2))


def test_a_custom_timetable_is_asked_for_a_past_and_a_coming_range(home):
    home.write(
        "d.py",
        source("""
        from airflow.timetables.base import DagRunInfo, DataInterval, Timetable

        class Fridays(Timetable):
            def infer_manual_data_interval(self, run_after):
                return DataInterval.exact(run_after)

            def next_dagrun_info(self, *, last_automated_data_interval, restriction):
                last = last_automated_data_interval
                start = last.end if last else restriction.earliest.start_of("week").add(days=4)
                return DagRunInfo.interval(start, start.add(weeks=1))

        with DAG("d", timetable=Fridays(), start_date=datetime(2024, 1, 1), catchup=True):
            BashOperator(task_id="t", bash_command="true")
        """),
    )
    for year, days in ((2025, (7, 14, 21, 28)), (2090, (3, 10, 17, 24, 31))):
        rows = home.rows("simulate", "--from", f"{year}-03-01", "--to", f"{year}-03-31")
        assert [row["run_after"] for row in rows] == [f"{year}-03-{day:02}T00:00:00+00:00" for day in days]
