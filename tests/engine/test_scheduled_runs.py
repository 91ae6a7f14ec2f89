"""Which runs the schedule makes, over restarts, pauses and edits."""

from datetime import timedelta

from tests.engine.world import FAILURE, NOON, UNSCHEDULED, at, dag, daily, task
from tradewind.engine import triggering
from tradewind.model.dag_spec import DeadlineSpec
from tradewind.model.schedule_spec import CronSchedule, CronTriggerSchedule, DeltaSchedule, TimingSpec
from tradewind.model.states import Dialect

EMPTY = task("a", is_empty=True)
EVERY_DAY = TimingSpec(DeltaSchedule(timedelta(days=1)), start_date=at("2020-01-01"), catchup=False)
AT_NINE = TimingSpec(CronTriggerSchedule(("0 9 * * *",), "UTC"), start_date=at("2024-03-05T10:00"), catchup=False)


def test_catch_up_keeps_to_max_active_runs_and_goes_oldest_first(world):
    world.save(dag(task("a"), timing=daily(), max_active_runs=2))
    assert world.dates() == ["03-01", "03-02"]
    assert world.why().reason == "max_active_runs"
    assert [each.run_id for each in world.why().held_by] == [run.run_id for run in world.runs()]
    assert world.drain().dates() == ["03-01", "03-02", "03-03", "03-04"]
    assert (world.why().reason, world.why().until, world.next_step) == ("not_due", at("2024-03-06"), at("2024-03-06"))


def test_unpausing_without_catch_up_makes_one_run(world):
    world.save(dag(EMPTY, timing=EVERY_DAY, paused_at_creation=True))
    assert world.why().reason == "paused"
    assert world.wait(days=3).pause(False).dates() == ["03-07"]
    assert world.wait(days=1).dates() == ["03-07", "03-08"]


def test_a_tick_that_passes_during_a_short_outage_is_made_once(world):
    world.save(dag(EMPTY, timing=AT_NINE, file_dialect=Dialect.AIRFLOW_3)).wait("2024-03-06T08:59:50")
    world.now = at("2024-03-06T09:00:20")
    for _ in range(2):
        world.restart()
        assert world.settle().dates() == ["03-06T09:00"]


def test_after_a_long_outage_only_the_latest_tick_is_made(world):
    world.save(dag(EMPTY, timing=AT_NINE))
    world.now = at("2024-03-09T20:00")
    world.restart()
    assert world.settle().dates() == ["03-09T09:00"]


def test_each_day_has_one_run_across_a_clock_change_and_restarts(world):
    world.now = at("2022-10-29T00:00")
    london = TimingSpec(CronSchedule("0 9 * * *"), "Europe/London", world.now, catchup=False)
    world.save(dag(EMPTY, timing=london, file_dialect=Dialect.AIRFLOW_3))
    for _ in range(48):
        world.wait(hours=1).restart()
        world.settle()
    assert world.dates() == ["10-29T08:00", "10-30T09:00"]


def test_a_start_date_moved_later_makes_no_runs_before_it(world):
    world.now = at("2024-03-04T01:00")
    world.save(dag(EMPTY, timing=daily())).pause().wait("2024-03-11T01:00")
    world.save(dag(EMPTY, timing=daily("2024-03-10"))).pause(False)
    assert world.dates() == ["03-01", "03-02", "03-03", "03-10"]


def test_a_manual_run_does_not_move_the_schedule(world):
    world.save(dag(EMPTY, timing=EVERY_DAY)).trigger("2024-02-27T10:00")
    assert world.dates() == ["02-27T10:00", "03-04"]
    assert world.why().until == at("2024-03-06")


def test_a_date_that_a_manual_run_took_is_passed_with_its_reason(world):
    world.save(dag(EMPTY, timing=daily(), paused_at_creation=True)).trigger("2024-03-02", run_id="by_hand").pause(False)
    assert [run.run_type for run in world.runs()] == ["scheduled", "manual", "scheduled", "scheduled"]
    with world.store.read() as transaction:
        [tick] = transaction.runs.passed_ticks("d")
    assert (tick.logical_date, tick.taken_by) == (at("2024-03-02"), "by_hand")


def test_a_run_dated_ahead_waits_for_its_date_and_holds_no_place(world):
    world.save(dag(task("a"), timing=UNSCHEDULED, max_active_runs=1)).trigger("2024-03-06")
    assert (world.running, world.why("a").reason) == ([], "not_due")
    assert world.trigger().running == ["a"]
    assert world.drain().wait("2024-03-06").running == ["a"]


def test_a_run_with_an_old_date_that_starts_later_holds_up_no_other(world):
    world.save(dag(task("a"), timing=UNSCHEDULED))
    for date, start in [("2024-01-01", "2024-03-09"), ("2024-01-02", "2024-03-07")]:
        with world.command() as (_, turn, state):
            triggering.trigger(turn, state, requested_at=at(start), logical_date=at(date))
    assert world.trigger().running == ["a"]
    assert (world.drain().next_step, world.wait("2024-03-07").running) == (at("2024-03-07"), ["a"])
    assert [run.state for run in world.drain().runs()] == ["queued", "success", "success"]


def test_a_backfilled_run_is_run_again_at_once_though_its_interval_is_not_over(world):
    world.save(dag(task("a"), timing=daily("2024-03-05")))
    world.backfill("2024-03-05", "2024-03-05")
    [run] = world.drain().runs()
    assert (run.state, run.run_after > world.now) == ("success", True)
    assert world.clear("a").running == ["a"]


def test_a_run_that_has_begun_goes_on_after_the_clock_is_set_back(world):
    world.save(dag(task("a"), task("b", "a"), timing=UNSCHEDULED)).trigger().pause().end("a")
    world.now -= timedelta(hours=1)
    assert world.pause(False).running == ["b"]


def test_no_run_is_made_on_a_guess_of_the_dialect(world):
    world.save(dag(EMPTY, timing=daily(), file_dialect=None), dag(EMPTY, dag_id="once", file_dialect=None))
    assert (world.runs(), world.why().reason) == ([], "dialect_unknown")
    assert len(world.runs("once")) == 1
    assert world.trigger("2024-03-01T05:00").dates() == ["03-01T05:00"]
    world.restart(ambient_dialect=Dialect.AIRFLOW_3)
    assert world.settle().dates() == ["03-01T05:00", "03-05"]


def test_the_folder_tells_the_dialect_and_the_first_run_pins_it(world):
    undecided = dag(EMPTY, timing=daily("2024-03-04"), file_dialect=None)
    world.save(undecided, dag(EMPTY, dag_id="old"))
    world.remove("old").save(dag(EMPTY, timing=undecided.timing, file_dialect=Dialect.AIRFLOW_3)).wait(days=1)
    assert world.dates() == ["03-04", "03-05"]
    assert {run.dialect for run in world.runs()} == {"2"}


def test_pausing_lets_running_tasks_end_and_starts_no_more(world):
    world.save(dag(task("a"), task("b", "a"))).pause().end("a")
    assert (world.states(), world.why("b").reason) == ({"a": "success", "b": None}, "paused")
    assert world.pause(False).running == ["b"]


def test_a_run_waits_while_its_file_is_broken_and_follows_the_mended_one(world):
    world.save(dag(task("a"), task("b", "a"))).remove().end("a")
    assert (world.running, world.why("b").reason) == ([], "file_missing")
    world.save(dag(task("a"), task("c", "a"))).drain()
    assert world.states() == {"a": "success", "b": "removed", "c": "success"}
    assert world.runs()[0].state == "success"


def test_a_run_that_passes_its_timeout_fails_and_its_tasks_are_stopped(world):
    world.save(dag(task("a"), task("b", "a"), run_timeout_seconds=60, has_failure_callback=True)).wait(seconds=60)
    assert (world.runs()[0].state, world.runs()[0].ended_at) == ("failed", NOON + timedelta(seconds=60))
    assert world.machine.stopped == world.machine.running.keys()
    assert [callback.reason for callback in world.machine.callbacks] == ["timed_out"]
    world.restart()
    assert world.settle().end("a").states() == {"a": "skipped", "b": None}


def test_consecutive_failures_pause_the_dag(world):
    world.save(dag(task("a"), timing=daily(), max_active_runs=1, max_consecutive_failed_runs=2))
    world.end("a", FAILURE).end("a").end("a", FAILURE)
    assert world.why().reason != "paused"
    assert world.end("a", FAILURE).why().reason == "paused"


def test_the_longest_duration_means_never(world):
    never = timedelta.max.total_seconds()
    world.save(
        dag(task("a", sla_seconds=never), run_timeout_seconds=never, deadlines=(DeadlineSpec("queued_at", never),))
    )
    assert (world.wait(days=999).drain().runs()[0].state, world.machine.callbacks) == ("success", [])


def test_a_dag_that_the_engine_fails_on_is_set_aside_until_it_changes(world, caplog):
    world.save(dag(task("a", after="no_such_task")), dag(task("b"), dag_id="sound"))
    assert (world.running, world.runs()) == (["b"], [])
    assert caplog.text.count("d is set aside") == 1
    assert world.save(dag(task("a"))).running == ["a", "b"]
