"""For every reason: `why` reports it, and its remedy works. A command is run as printed; advice is followed."""

import functools
from contextlib import closing
from pathlib import Path

import holidays

from tests.engine.world import World, at
from tests.support.home import wait_until
from tests.support.services import free_port
from tests.support.web import Web
from tests.why.bench import days
from tradewind.engine import own_runs
from tradewind.model.waits import Reason

_COVERED = set()


def covers(*reasons):
    _COVERED.update(reasons)

    def decorate(test):
        @functools.wraps(test)
        def checked(**fixtures):
            test(**fixtures)
            bench = fixtures.get("live") or fixtures["alone"]
            assert bench.reported >= set(reasons)
            assert bench.unapplied == [], "a command that `why` printed was not tried"

        return checked

    return decorate


def test_every_reason_has_a_case():
    assert set(Reason) == _COVERED


@covers(Reason.PAUSED, Reason.SUCCEEDED)
def test_paused(live):
    live.write("paused", arguments=f"{days(3)}, is_paused_upon_creation=True, max_active_runs=2")
    row = live.why("paused", "paused")
    assert "will start 3 runs now, 2 at a time, the first dated 2024-01-01T00:00:00+00:00" in row["message"]
    live.apply(row)
    live.succeeds("paused", 3)
    assert live.why("succeeded", "paused", "a")["remedy"] is None


@covers(Reason.NO_SCHEDULER, Reason.READY)
def test_no_scheduler(alone):
    alone.write("d")
    alone.why("ready", "d")
    assert alone.reasons() == ["no_scheduler", "ready"]
    alone.apply(alone.why("no_scheduler", "d"))
    alone.succeeds("d")
    assert alone.reasons() == []


@covers(Reason.IMPORT_ERROR, Reason.FILE_MISSING)
def test_a_file_that_never_loaded_breaks_again_and_goes(live):
    live.write("broken", before="import no_such_module")
    assert "No module named 'no_such_module'" in live.why("import_error", "broken")["message"]
    live.write("broken")
    live.run("tasks", "list", "broken")
    live.succeeds("broken")
    live.write("broken", "1 / 0")
    assert "ZeroDivisionError" in live.why("import_error", "broken")["message"]
    (live.home.dags / "broken.py").unlink()
    live.why("file_missing", "broken")
    live.write("broken")
    assert live.reasons("broken") == ["no_more_runs"]


@covers(Reason.SET_ASIDE)
def test_set_aside(alone, monkeypatch):
    alone.load("d")
    world = World(alone.home.state)
    with monkeypatch.context() as faulty:
        faulty.setattr(own_runs, "start", lambda turn, dag: 1 / 0)
        world.settle()
    row = alone.why("set_aside", "d")
    assert "ZeroDivisionError" in row["message"] and world.settle().running == []
    assert "set_aside" in alone.reasons()
    alone.apply(row)
    assert world.settle().running == ["a"] and "set_aside" not in alone.reasons("d")
    world.store.close()


@covers(Reason.DRAINING, Reason.RUNNING)
def test_draining(live):
    hold = live.flag("hold-drained-a")
    live.load("drained", arguments=f"{days(2)}, max_active_runs=1")
    assert live.why("running", "drained")["task_id"] == "a"
    live.run("dags", "pause", "drained", "--drain")
    live.apply(live.why("draining", "drained"))
    hold.unlink()
    live.succeeds("drained", 2)


@covers(Reason.DIALECT_UNKNOWN)
def test_dialect_unknown(alone):
    alone.home.write(
        "d.py",
        """
        from datetime import datetime
        from airflow import DAG
        dag = DAG("d", schedule="@daily", start_date=datetime(2024, 1, 1), catchup=False, is_paused_upon_creation=False)
        """,
    )
    alone.apply(alone.why("dialect_unknown", "d"), answer="2\n")
    alone.home.start_scheduler()
    alone.home.finished_runs("d")


@covers(Reason.NO_SCHEDULE, Reason.NO_MORE_RUNS)
def test_no_schedule_or_no_more_of_it(live):
    live.write("by_hand", arguments="schedule_interval=None")
    live.apply(live.why("no_schedule", "by_hand"))
    live.succeeds("by_hand")
    live.write("once")
    live.apply(live.why("no_more_runs", "once"))
    live.succeeds("once", 2)


@covers(Reason.START_DATE_AHEAD, Reason.PAST_END_DATE)
def test_start_and_end_date(live):
    live.write("dated", arguments="schedule_interval='@daily', start_date=datetime(2999, 1, 1)")
    row = live.why("start_date_ahead", "dated")
    assert row["until"] == "2999-01-02T00:00:00+00:00" and "earlier start_date" in row["remedy"]
    live.load("dated", arguments=days(1))
    assert "2024-01-01T00:00:00+00:00, has passed" in live.why("past_end_date", "dated")["message"]
    live.load("dated", arguments=days(2))
    live.succeeds("dated", 2)


@covers(Reason.INTERVAL_NOT_OVER, Reason.NOT_DUE)
def test_not_due(live):
    live.write("long", arguments="schedule_interval=timedelta(days=99999)")
    live.apply(live.why("interval_not_over", "long"))
    live.succeeds("long")
    events = "from airflow.timetables.events import EventsTimetable as Events"
    live.write(
        "later", arguments="schedule_interval=Events([datetime(2999, 1, 1, tzinfo=timezone.utc)])", before=events
    )
    live.apply(live.why("not_due", "later"))
    live.succeeds("later")


_TIMETABLE = """
from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
class Own(Timetable):
    def infer_manual_data_interval(self, *, run_after):
        return DataInterval.exact(run_after)
    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        {}
"""
_ONE_RUN = _TIMETABLE.format("return None if last_automated_data_interval else DagRunInfo.exact(restriction.earliest)")


@covers(Reason.TIMETABLE_ASKED, Reason.TIMETABLE_FAILED)
def test_custom_timetable(alone):
    alone.write("d", arguments="schedule_interval=Own()", before=_TIMETABLE.format("raise KeyError('no calendar')"))
    alone.why("timetable_asked", "d")
    alone.home.start_scheduler()
    assert "no calendar" in alone.why("timetable_failed", "d")["message"]
    alone.write("d", arguments="schedule_interval=Own()", before=_ONE_RUN)
    alone.succeeds("d")


@covers(Reason.HOLIDAYS_UNKNOWN)
def test_a_year_that_the_holiday_data_does_not_cover(alone):
    last = holidays.country_holidays("JP").end_year
    arguments = f"schedule_interval=business_days(holidays={{}}), start_date=datetime({last}, 12, 20), catchup=True"
    calendar = "from tradewind.schedules import business_days"
    alone.load("d", arguments=arguments.format("'JP'"), before=calendar)
    world = World(alone.home.state)
    world.now = at(f"{last + 1}-01-10")
    assert world.settle().drain().runs()[-1].logical_date.year == last
    assert f"not for {last + 1}" in alone.why("holidays_unknown", "d")["message"]
    alone.load("d", arguments=arguments.format(f"['{last + 1}-01-01']"), before=calendar)
    assert world.settle().drain().runs()[-1].logical_date.year == last + 1
    world.store.close()


@covers(Reason.ASSET_MISSING)
def test_a_missing_asset_leads_to_its_producer(live):
    live.write("maker", "work('a', outlets=[Dataset('s3://it')])", "is_paused_upon_creation=True")
    live.write("user", arguments="schedule_interval=[Dataset('s3://it')]")
    row = live.why("asset_missing", "user")
    assert "s3://it" in row["message"] and live.reasons("user")[:2] == ["asset_missing", "paused"]
    live.apply(row)
    live.succeeds("user")
    assert "while it is paused" not in row["message"]
    live.run("dags", "pause", "user")
    [missing] = [each for each in live.rows("why", "user") if each["reason"] == "asset_missing"]
    assert "while it is paused do not count" in missing["message"]


@covers(Reason.MAX_ACTIVE_RUNS)
def test_max_active_runs(live):
    hold = live.flag("hold-narrow-a")
    live.write("narrow", arguments=f"{days(2)}, max_active_runs=1")
    assert "held by scheduled__2024-01-01T00:00:00+00:00" in live.why("max_active_runs", "narrow")["message"]
    wait_until(lambda: live.reasons("narrow") == ["max_active_runs", "running"])
    live.load("narrow", arguments=f"{days(2)}, max_active_runs=2")
    live.reaches("narrow", "running", "running")
    hold.unlink()


@covers(Reason.BACKFILL_PAUSED)
def test_backfill_paused(live):
    hold = live.flag("hold-filled-a")
    live.write("filled", arguments=f"{days(2)}, is_paused_upon_creation=True")
    live.run("backfill", "create", "--dag-id", "filled", "--days", "2024-01-01..2024-01-02", "--max-active-runs", 1)
    wait_until(lambda: live.ran("filled"))
    [backfill] = live.rows("backfill", "list")
    live.run("backfill", "pause", backfill["id"])
    hold.unlink()
    row = live.why("backfill_paused", "filled")
    live.succeeds("filled", 1)
    live.apply(row)
    live.succeeds("filled", 2)


@covers(Reason.UPSTREAM, Reason.POOL_MISSING)
def test_a_long_line_of_tasks_leads_to_the_pool_that_its_first_lacks(live):
    line = " >> ".join(f"work('t{number}')" for number in range(5))
    live.load("unpooled", f"work('a', pool='-x') >> {line}")
    live.reaches("unpooled", "running")
    row = live.why("upstream", "unpooled", "t4")
    assert live.reasons("unpooled", "t4") == ["upstream", "pool_missing"]
    assert live.why("pool_missing", "unpooled")["remedy"] == live.unapplied.pop()["remedy"] == row["remedy"]
    live.apply(row)
    live.succeeds("unpooled")


@covers(Reason.POOL_FULL)
def test_a_full_pool_names_the_task_of_another_dag(live):
    live.run("pools", "set", "one", 1, "Bob's $ONLY licence", "--include-deferred")
    hold = live.flag("hold-hog-a")
    live.load("hog", "work('a', pool='one')")
    wait_until(lambda: live.ran("hog"))
    live.write("starved", "work('b', pool='one')")
    row = live.why("pool_full", "starved")
    holder = live.rows("why", "starved")[1]
    assert (holder["reason"], holder["dag_id"], holder["task_id"], holder["depth"]) == ("running", "hog", "a", "1")
    live.apply(row)
    live.succeeds("starved")
    [pool] = live.rows("pools", "get", "one")
    assert (pool["description"], pool["include_deferred"]) == ("Bob's $ONLY licence", "True")
    hold.unlink()


@covers(Reason.MAX_ACTIVE_TASKS, Reason.MAX_ACTIVE_PER_TASK)
def test_limits_in_the_file(live):
    hold = live.flag("hold-limited-a")
    live.write("limited", arguments=f"{days(2)}, max_active_tasks=1")
    live.why("max_active_tasks", "limited")
    live.write("limited", "work('a', max_active_tis_per_dag=1)", days(2))
    assert "max_active_tis_per_dag is 1" in live.why("max_active_per_task", "limited")["message"]
    live.load("limited", "work('a', max_active_tis_per_dag=2)", days(2))
    wait_until(lambda: len(live.ran("limited")) == 2)
    hold.unlink()


@covers(Reason.PARALLELISM)
def test_parallelism(alone):
    settings = alone.home.root / "tradewind.cfg"
    settings.write_text("[core]\nparallelism = 1\n")
    alone.flag("hold-d-a")
    alone.write("d", arguments=days(2))
    alone.home.start_scheduler()
    assert "tradewind.cfg" in alone.why("parallelism", "d")["remedy"]
    settings.write_text("[core]\nparallelism = 2\n")
    wait_until(lambda: len(alone.ran("d")) == 2)


@covers(Reason.FAILED, Reason.UPSTREAM_FAILED, Reason.RUN_FAILED)
def test_a_blocked_task_leads_to_the_failure(live):
    fail = live.flag("fail-failing-x.a")
    live.load("failing", "work('x.a') >> work('b') >> work('c'); work('x_a')")
    live.reaches("failing", "failed")
    assert live.reasons("failing", "c") == ["upstream_failed", "upstream_failed", "failed"]
    rows = [
        live.why(*asked)
        for asked in (["failed", "failing"], ["run_failed", "failing"], ["upstream_failed", "failing", "c"])
    ]
    assert "AssertionError: the disk is full" in rows[0]["message"]
    assert "the disk is full" in Path(rows[0]["log"]).read_text()
    fail.unlink()
    for row in rows:
        assert row["remedy"] == rows[0]["remedy"]
        live.apply(row)
        live.succeeds("failing")
    assert sorted(line.split()[0] for line in live.ran("failing")) == ["b", "c", "x.a", "x.a", "x_a"]


@covers(Reason.SKIPPED)
def test_a_skip_leads_to_the_branch(live):
    choose = "lambda: 'b' if (OUT / 'take-b').exists() else None"
    live.load("forked", f"BranchPythonOperator(task_id='fork', python_callable={choose}) >> work('b') >> work('c')")
    live.succeeds("forked")
    row = live.why("skipped", "forked", "c")
    assert "fork left it out" in live.rows("why", "forked", "c")[-1]["message"]
    live.flag("take-b")
    live.apply(row)
    wait_until(lambda: live.home.states("forked")["c"] == "success")


@covers(Reason.NOT_IN_RUN)
def test_a_task_that_was_added_later(live):
    live.load("grown")
    live.succeeds("grown")
    live.write("grown", "work('a') >> work('b')")
    live.apply(live.why("not_in_run", "grown", "b"))
    wait_until(lambda: live.home.states("grown").get("b") == "success")


@covers(Reason.RETRY_DELAY)
def test_retry_delay(live):
    fail = live.flag("fail-retried-a")
    live.write("retried", "work('a', retries=1, retry_delay=timedelta(hours=1))")
    row = live.why("retry_delay", "retried")
    assert "the disk is full" in row["message"] and row["until"]
    fail.unlink()
    live.apply(row)
    live.succeeds("retried")


@covers(Reason.NEXT_POKE)
def test_next_poke(live):
    look = "python_callable=lambda: (OUT / 'found').exists(), mode='reschedule', poke_interval=3600"
    live.write("poking", f"PythonSensor(task_id='a', {look})")
    row = live.why("next_poke", "poking")
    live.flag("found")
    live.apply(row)
    live.succeeds("poking")


@covers(Reason.DEFERRED)
def test_deferred(live):
    sensor = "from airflow.sensors.date_time import DateTimeSensorAsync"
    live.write("asleep", "DateTimeSensorAsync(task_id='a', target_time='2999-01-01') >> work('b')", before=sensor)
    live.apply(live.why("deferred", "asleep"))
    live.succeeds("asleep")


@covers(Reason.NO_WORKER)
def test_no_worker(alone, redis_url):
    home = alone.home
    home.set(core__executor="CeleryExecutor", celery__broker_url=redis_url, webserver__web_server_port=free_port())
    alone.write("queued", "work('a', queue='gpu')")
    home.start("standalone")
    wait_until(lambda: home.runs("queued"))
    row = alone.why("no_worker", "queued")
    assert row["message"] == "It waits for a worker on the queue 'gpu'. None has ever been heard on it."
    alone.apply(row)
    alone.succeeds("queued")


@covers(Reason.SHORTAGE)
def test_shortage(alone):
    home = alone.home
    alone.write("roomless", "work('a')", arguments="schedule_interval=None")
    home.run("dags", "reserialize")
    home.start_scheduler()
    # Unlike a full disk, this takes no special rights.
    (logs := home.root / "logs").rename(home.root / "kept")
    logs.symlink_to(logs)
    home.run("dags", "trigger", "roomless", "-r", "r")
    wait_until(lambda: any(each["reason"] == "shortage" for each in home.rows("why")))
    assert alone.why("shortage", "roomless", "a")["message"].startswith("It has no process yet: Too many levels")
    with closing(Web(home)) as web:
        page = web.client().get("/dags/roomless/runs/r/tasks/a", params={"tab": "attempts"})
        assert "It has no process yet" in page.text
    logs.unlink()
    alone.succeeds("roomless")


@covers(Reason.STILL_STOPPING)
def test_still_stopping(live):
    hold = live.flag("hold-stubborn-a")
    live.load("stubborn", "work('a', pre_execute=lambda context: signal.signal(signal.SIGTERM, signal.SIG_IGN))")
    wait_until(lambda: live.ran("stubborn"))
    live.run("tasks", "clear", "stubborn", "-y")
    live.why("still_stopping", "stubborn")
    hold.unlink()
    live.succeeds("stubborn")


@covers(Reason.RUN_MISSING)
def test_a_sensor_whose_run_does_not_exist(live):
    live.load("source", arguments="schedule_interval=None")
    sensor = "external_dag_id='source', execution_delta=timedelta(hours=-1), poke_interval=0.05"
    live.write("sensing", f"ExternalTaskSensor(task_id='a', {sensor})")
    row = live.why("run_missing", "sensing")
    assert "2024-01-01T01:00:00+00:00" in row["message"]
    live.apply(row)
    live.succeeds("sensing")


@covers(Reason.RUN_MISSING)
def test_a_sensor_whose_run_was_passed_over(live):
    live.load("gappy", arguments="schedule_interval='@yearly', catchup=False")
    sensor = "external_dag_id='gappy', execution_delta=timedelta(days=365), poke_interval=0.05"
    live.write("gap_sensing", f"ExternalTaskSensor(task_id='a', {sensor})")
    live.apply(live.why("run_missing", "gap_sensing"))
    live.succeeds("gap_sensing")
    assert live.home.runs("gappy")[0].run_id == "backfill__2023-01-01T00:00:00+00:00"


@covers(Reason.RUN_MISSING)
def test_a_sensor_that_names_no_task_of_the_other_dag(live):
    live.load("loader", "work('load_sales')")
    sensor = "ExternalTaskSensor(task_id='a', external_dag_id='loader', poke_interval=0.05, mode='reschedule', {})"
    live.write("misspelt", sensor.format("external_task_id='laod_sales'"))
    assert "Did you mean 'load_sales'?" in live.why("run_missing", "misspelt")["message"]
    live.write("misspelt", sensor.format("external_task_id='load_sales'"))
    live.succeeds("misspelt")


@covers(Reason.PAUSED)
def test_a_trigger_that_waits_leads_to_the_run_that_it_made(live):
    live.load("called", arguments="schedule_interval=None, is_paused_upon_creation=True")
    waiting = "wait_for_completion=True, deferrable=True, poke_interval=0.05"
    live.write("calling", f"TriggerDagRunOperator(task_id='a', trigger_dag_id='called', {waiting})")
    wait_until(lambda: live.home.runs("called"))
    row = live.why("paused", "calling")
    assert row["dag_id"] == "called"
    live.apply(row)
    live.succeeds("calling")


@covers(Reason.FAILED)
def test_a_run_that_a_backfill_gave_up_leads_to_the_past_failure(live):
    fail = live.flag("fail-given_up-a")
    live.load("given_up", "work('a', depends_on_past=True)", f"{days(2)}, is_paused_upon_creation=True")
    live.home.run("dags", "backfill", "given_up", "-s", "2024-01-01", "-e", "2024-01-02", exits=1)
    assert live.reasons("given_up") == ["paused", "run_failed", "depends_on_past", "failed"]
    fail.unlink()
    live.run("dags", "unpause", "given_up")
    live.apply(live.why("failed", "given_up"))
    live.reaches("given_up", "success", "failed")
    live.apply(live.why("run_failed", "given_up"))
    live.succeeds("given_up", 2)


def _monday_fails(bench, dag_id):
    fail = bench.flag(f"fail-{dag_id}-a")
    bench.load(dag_id, "work('first') >> work('a', depends_on_past=True) >> work('b')", f"{days(2)}, max_active_runs=1")
    bench.reaches(dag_id, "failed", "running")
    wait_until(lambda: bench.reasons(dag_id)[:2] == ["depends_on_past", "failed"])
    fail.unlink()


@covers(Reason.DEPENDS_ON_PAST)
def test_the_remedy_for_a_past_failure_does_not_lead_into_a_circle(live):
    _monday_fails(live, "chained")
    assert "depends_on_past" in [row["reason"] for row in live.rows("why") if row["dag_id"] == "chained"]
    live.apply(live.why("depends_on_past", "chained"))
    live.succeeds("chained", 2)


@covers(Reason.DEPENDS_ON_PAST)
def test_a_new_task_whose_past_does_not_exist(live):
    live.load("no_past", arguments=days(1))
    live.succeeds("no_past")
    live.write("no_past", "work('a') >> work('b', depends_on_past=True, ignore_first_depends_on_past=False)", days(2))
    live.apply(live.why("depends_on_past", "no_past"))
    live.succeeds("no_past", 2)


@covers(Reason.CIRCLE)
def test_a_backfill_that_was_paused_finds_its_place_held_by_a_run_that_waits_for_it(live):
    hold = live.flag("hold-ousted-first")
    body = "work('first') >> work('a', depends_on_past=True)"
    live.load("ousted", body, f"{days(2)}, max_active_runs=1, is_paused_upon_creation=True")
    live.home.start("dags", "backfill", "ousted", "-s", "2024-01-01", "-e", "2024-01-01")
    wait_until(lambda: live.ran("ousted"))
    [backfill] = [row for row in live.rows("backfill", "list") if row["dag_id"] == "ousted"]
    live.run("backfill", "pause", backfill["id"])
    hold.unlink()
    live.run("dags", "unpause", "ousted", "-y")
    live.reaches("ousted", "running", "running")
    live.run("backfill", "resume", backfill["id"])
    live.apply(live.why("circle", "ousted"))
    live.succeeds("ousted", 2)


@covers(Reason.CIRCLE)
def test_monday_waits_for_the_place_of_tuesday_which_waits_for_monday(live):
    _monday_fails(live, "circling")
    live.run("tasks", "clear", "circling", "-e", "2024-01-01", "-y")
    row = live.why("circle", "circling")
    assert all(run.run_id in row["message"] for run in live.home.runs("circling"))
    assert live.reasons("circling", "--run-id", "2024-01-01") == [
        "max_active_runs",
        "depends_on_past",
        "max_active_runs",
        "circle",
    ]
    live.apply(row)
    live.succeeds("circling", 2)
    assert live.ran("circling")[3:6] == ["first 2024-01-01", "a 2024-01-01", "b 2024-01-01"]


@covers(Reason.CIRCLE)
def test_a_sensor_holds_the_slot_of_the_task_that_it_waits_for(live):
    live.run("pools", "set", "shared", 1, "")
    live.load("awaited", "work('a', pool='shared')", "is_paused_upon_creation=True")
    sensor = "external_dag_id='awaited', external_task_id='a', poke_interval=0.05, pool='shared'"
    live.load("awaiting", f"ExternalTaskSensor(task_id='s', {sensor})")
    # The run will come by itself, so the cure is not to make it by hand.
    row = live.why("run_missing", "awaiting")
    assert row["remedy"] == "tradewind dags unpause awaited"
    live.apply(row)
    live.apply(live.why("circle", "awaiting"))
    live.succeeds("awaiting")


@covers(Reason.DATE_TAKEN)
def test_a_manual_run_takes_the_date_of_july(live):
    dates = "start_date=datetime(2024, 6, 1), end_date=datetime(2024, 9, 1)"
    live.write("monthly", arguments=f"schedule_interval='@monthly', {dates}, is_paused_upon_creation=True")
    live.run("dags", "trigger", "monthly", "-e", "2024-07-01")
    live.run("dags", "unpause", "monthly")
    live.succeeds("monthly", 4)
    row = live.why("date_taken", "monthly")
    assert "No run covers 2024-07-01T00:00:00+00:00 to 2024-08-01" in row["message"]
    assert "manual__2024-07-01T00:00:00+00:00 has its date" in row["message"]
    live.apply(row)
    live.succeeds("monthly", 5)
    assert {run.interval_start.month for run in live.home.runs("monthly")} == {6, 7, 8, 9}
    assert "date_taken" not in live.reasons("monthly")


_NOTIFIER = """
from airflow.notifications.basenotifier import BaseNotifier
class Page(BaseNotifier):
    template_fields = ("text",)
    text = "{{ dag.dag_id }} {{ ti.task_id }} {{ why[1].reason }} | {{ exception }}"
    def notify(self, context):
        with open(OUT / "pages", "a") as file:
            print(repr(self.text), file=file)
"""


@covers(Reason.SILENT)
def test_silence_pages_with_the_answer_of_why(live):
    arguments = "max_silence=timedelta(seconds={}), on_failure_callback=Page()"
    live.write("quiet", "work('a'); work('b', pool='absent')", arguments.format(1), before=_NOTIFIER)
    [page] = wait_until(lambda: live.home.lines("pages"))
    assert "quiet" in page and "max_silence is 1 second" in page and "tradewind pools set absent 1" in page
    wait_until(lambda: live.reasons("quiet")[:2] == ["silent", "pool_missing"])
    row = live.why("silent")
    live.load("quiet", "work('a'); work('b', pool='absent')", arguments.format(3600), before=_NOTIFIER)
    live.apply(row)
    live.succeeds("quiet")
    with live.home.store.read() as transaction:
        record = transaction.dags.record("quiet")
    assert not record.silence_reported and record.silent_since == live.home.runs("quiet")[0].ended_at
