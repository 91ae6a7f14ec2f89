"""`--days`, `--missing`, `--downstream`, the estimate, and pausing a backfill."""

import pytest

from tests.support.home import wait_until
from tests.why.bench import Bench, days
from tradewind.model.errors import TradewindError, UsageError

DAILY = "schedule_interval='@daily', catchup=False, is_paused_upon_creation=True"
TWO_DAYS = ("--days", "2024-01-01..2024-01-02")


@pytest.fixture
def bench(home):
    return Bench(home)


def dates(bench, dag_id):
    return [f"{run.logical_date:%m-%dT%H:%M}" for run in bench.home.runs(dag_id)]


def test_days_are_whole_days_in_the_dags_zone_and_on_its_own_ticks(bench):
    start = "start_date=pendulum.datetime(2024, 1, 1, 9, 30, tz='America/New_York')"
    bench.write("cron", arguments=f"schedule_interval='0 0,23 * * *', {start}", before="import pendulum")
    bench.write("delta", arguments=f"schedule_interval=timedelta(days=1), {start}", before="import pendulum")
    said = bench.run("dags", "backfill", "cron", "--days", "2024-03-09..2024-03-10", "-m")[1]
    assert "in America/New_York: 4 runs" in said
    assert dates(bench, "cron") == ["03-09T05:00", "03-10T04:00", "03-10T05:00", "03-11T03:00"]
    bench.run("backfill", "delta", "--days", "2024-01-05", "-m")
    assert dates(bench, "delta") == ["01-05T14:30"]


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (["--days", "2024-01-02..2024-01-01"], "Swap the days"),
        (["--days", "2024-01-01.."], "not a range of days"),
        (["--days", "2024-01..2024-02"], "single days"),
        (["--days", "2024-01-01T09:00"], "no time or zone"),
        (["--days", "2024-02-30"], "is not a date"),
        ([*TWO_DAYS, "-s", "2024-01-01"], "or else with --days"),
        ([*TWO_DAYS, "--missing", "--reset-dagruns"], "Give one"),
        ([*TWO_DAYS, "--downstream", "-m"], "does not go with"),
    ],
)
def test_flags_that_cannot_be_meant_are_refused(bench, flags, text):
    with pytest.raises(UsageError, match=text):
        bench.run("dags", "backfill", "d", *flags)


def test_missing_fills_gaps_and_failures_and_a_dry_run_tells_which(bench):
    bench.write("d", "work('a') >> work('b')", DAILY)
    four_days = ("dags", "backfill", "d", "--days", "2024-01-01..2024-01-04", "--missing")
    assert "no estimate" in bench.run("backfill", "create", "--dag-id", "d", *TWO_DAYS, "--dry-run")[1]
    bench.run("dags", "backfill", "d", "--days", "2024-01-01")
    fail = bench.flag("fail-d-b")
    bench.run("dags", "backfill", "d", "--days", "2024-01-03", exits=1)
    fail.unlink()
    # A run that succeeded is kept though it lacks the new task.
    bench.write("d", "work('a') >> work('b') >> work('c')", DAILY)
    table, said = bench.run(*four_days, "--dry-run")
    assert [line.split("|")[-1].strip() for line in table.splitlines()[2:6]] == [
        "keep",
        "create",
        "run again",
        "create",
    ]
    assert "2 runs to create, 1 to run again and 1 to keep" in said and "median of 1 earlier run" in said
    bench.run(*four_days)
    assert sorted(line[0] + line[-1] for line in bench.ran("d")[4:]) == ["a2", "a4", "b2", "b3", "b4", "c2", "c3", "c4"]


_NOTE_EVENTS = """
def note(triggering_dataset_events, ti, ds):
    [events] = triggering_dataset_events.values()
    assert {event.source_run_id for event in events} == {f"backfill__{ds}T00:00:00+00:00"}
    act(ti, ds)
"""


def write_chain(bench, more="is_paused_upon_creation=True"):
    """`source` feeds `by_asset` and triggers `by_trigger`. `last` waits for `source` and for `by_asset`."""
    trigger = (
        "TriggerDagRunOperator(task_id='t', trigger_dag_id='by_trigger', execution_date='{{ ds }}', reset_dag_run=True)"
    )
    bench.write("source", f"work('a', outlets=[Dataset('raw')]) >> {trigger}", DAILY)
    body = "PythonOperator(task_id='a', python_callable=note)"
    bench.write("by_asset", body, f"schedule_interval=[Dataset('raw')], {more}", before=_NOTE_EVENTS)
    bench.write("by_trigger", arguments=f"schedule_interval=None, {more}")
    sensor = "ExternalTaskSensor(task_id='{0}', external_dag_id='{0}', execution_delta=timedelta(hours=6), timeout=0)"
    body = f"[{sensor.format('source')}, {sensor.format('by_asset')}] >> work('a')"
    bench.write("a_last", body, "schedule_interval='0 6 * * *', is_paused_upon_creation=True")
    bench.write("unrelated", arguments=DAILY)


@pytest.mark.parametrize("has_scheduler", [False, True])
def test_downstream_runs_each_period_once_in_the_order_of_dependency(bench, has_scheduler):
    write_chain(bench, f"is_paused_upon_creation={not has_scheduler}")
    if has_scheduler:
        bench.home.start_scheduler()
    everyone, both = ("source", "by_asset", "by_trigger", "a_last"), ["a 2024-01-01", "a 2024-01-02"]
    command = ("dags", "backfill", "source", *TWO_DAYS, "--downstream")
    said = bench.run("backfill", "create", "--dag-id", "source", *TWO_DAYS, "--downstream", "--dry-run")[1]
    assert "a_last depends on by_asset by sensor and source by sensor. Backfill of 2 runs." in said
    assert not any(map(bench.home.runs, everyone))
    for flags, times in (([], 1), ([], 1), (["--reset-dagruns", "-y"], 2)):
        bench.run(*command, *flags)
        assert {name: sorted(bench.ran(name)) for name in everyone} == dict.fromkeys(everyone, sorted(both * times))
    assert [len(bench.home.runs(name)) for name in (*everyone, "unrelated")] == [2, 2, 2, 2, 0]
    assert dates(bench, "a_last") == ["01-01T06:00", "01-02T06:00"]


def test_downstream_stops_at_a_failure_and_a_repeat_makes_up_for_it(bench):
    write_chain(bench)
    fail = bench.flag("fail-by_asset-a")
    command = ("dags", "backfill", "source", *TWO_DAYS, "--downstream", "--missing")
    assert "a_last" in bench.run(*command, exits=1)[1].splitlines()[-1] and not bench.home.runs("a_last")
    fail.unlink()
    bench.run(*command)
    bench.succeeds("a_last", 2)
    assert len(bench.ran("source")) == len(bench.ran("by_trigger")) == 2


def test_downstream_leaves_out_the_updates_that_the_scheduler_has_already_acted_on(bench):
    bench.write("source", "work('a', outlets=[Dataset('raw')])", days(1))
    bench.write("user", arguments="schedule_interval=[Dataset('raw')]")
    bench.run("dags", "list")
    bench.home.start_scheduler()
    bench.succeeds("user")
    bench.run("dags", "backfill", "source", *TWO_DAYS, "--downstream")
    assert [run.interval_start.day for run in bench.home.runs("user")] == [2, 1]


def test_a_backfill_is_paused_from_elsewhere_and_resumed_with_no_scheduler(bench):
    hold = bench.flag("hold-d-a")
    bench.write("d", arguments=f"{DAILY}, max_active_runs=1")
    command = bench.home.start("dags", "backfill", "d", *TWO_DAYS)
    wait_until(lambda: bench.ran("d"))
    bench.run("backfill", "pause", 1)
    assert command.wait() == 130 and [row["state"] for row in bench.rows("backfill", "list")] == ["paused"]
    hold.unlink()
    assert "succeeded: 2 of 2 runs" in bench.run("backfill", "resume", 1)[1] and len(bench.ran("d")) == 2
    assert (bench.rows("backfill", "list"), bench.rows("backfill", "list", "--all")[0]["state"]) == ([], "success")
    with pytest.raises(TradewindError, match="already ended"):
        bench.run("backfill", "resume", 1)
