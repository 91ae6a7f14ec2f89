"""Limits on running tasks, priorities, and waiting for the past."""

import pytest

from tests.engine.world import FAILURE, SKIP, UNSCHEDULED, at, dag, daily, task
from tradewind.engine import backfill_runs
from tradewind.model.backfills import Reprocess
from tradewind.model.schedule_spec import CronSchedule, TimingSpec
from tradewind.model.states import Dialect, TriggerRule


def test_parallelism_holds_across_dags_and_the_highest_priority_goes_first(world):
    world.restart(parallelism=1)
    world.save(dag(task("low"), task("high", priority=9)), dag(task("middle", priority=5), dag_id="e"))
    wait = world.why("low")
    assert (wait.reason, [each.task_id for each in wait.held_by]) == ("parallelism", ["high"])
    assert [name for *_, name, _ in world.drain().machine.history] == ["high", "middle", "low"]


@pytest.mark.parametrize(("dialect", "running"), [(Dialect.AIRFLOW_2, 1), (Dialect.AIRFLOW_3, 2), (Dialect.NATIVE, 2)])
def test_max_active_tasks_is_per_dag_in_airflow_2_and_otherwise_per_run(world, dialect, running):
    timing = daily(end_date=at("2024-03-02"), catchup=True)
    world.save(dag(task("a"), task("b"), timing=timing, max_active_tasks=1, file_dialect=dialect))
    assert (len(world.running), world.why("b", run=0).reason) == (running, "max_active_tasks")


def test_a_full_pool_holds_up_no_other(world):
    busy = [task(f"busy_{number}", pool="busy", priority=100) for number in range(1000)]
    world.set_pool("busy", 2).set_pool("idle", 1).save(dag(*busy, task("small", pool="idle")))
    assert (world.running, world.why("busy_2").reason) == (["busy_0", "busy_1", "small"], "pool_full")
    assert world.end("busy_0").set_pool("busy", 3).running == ["busy_1", "busy_2", "busy_3", "small"]


def test_a_task_too_large_for_its_pool_holds_up_no_smaller_one(world):
    tasks = [task("huge", pool="p", pool_slots=5, priority=9), *(task(name, pool="p", pool_slots=2) for name in "ab")]
    world.set_pool("p", 3).save(dag(*tasks))
    assert [world.running, world.end("a").running, world.end("b").running] == [["a"], ["b"], []]


def test_a_task_waits_for_its_missing_pool(world):
    assert world.save(dag(task("a", pool="p"))).why("a").reason == "pool_missing"
    assert world.set_pool("p", -1).running == ["a"]


def test_a_limit_on_one_task_holds_up_no_other_in_a_backfill(world):
    world.save(dag(task("a", max_active_per_dag=1), task("b"), timing=daily(), paused_at_creation=True))
    world.backfill("2024-02-01", "2024-02-05")
    assert (world.running, world.why("a").reason) == (["a", *"bbbbb"], "max_active_per_task")
    assert world.end("a").running == ["a", *"bbbbb"]


def test_depends_on_past_waits_for_success_or_a_skip(world):
    world.save(dag(task("a", depends_on_past=True), timing=daily())).end("a", SKIP).end("a", FAILURE)
    assert (world.running, world.why("a", run=2).reason) == ([], "depends_on_past")
    world.clear("a", run=1).drain()
    assert [run.state for run in world.runs()] == ["success"] * 4


def test_wait_for_downstream_waits_for_the_previous_runs_children(world):
    world.save(dag(task("a", depends_on_past=True, wait_for_downstream=True), task("b", "a"), timing=daily()))
    assert [world.end("a").running, world.end("b").running] == [["b"], ["a"]]


def test_the_first_date_of_a_backfill_waits_for_no_past(world):
    at_two = TimingSpec(CronSchedule("0 2 * * *"), start_date=at("2024-01-01"))
    world.save(dag(task("a", depends_on_past=True), timing=at_two, paused_at_creation=True))
    world.backfill("2023-12-31", "2024-01-01")
    world.end("a", FAILURE)
    backfill_id = world.backfill("2024-01-01", "2024-01-04")
    assert [world.running, world.end("a").running, world.end("a").running] == [["a"]] * 3
    assert world.drain().dates()[1:] == ["01-01T02:00", "01-02T02:00", "01-03T02:00"]
    assert world.backfill_state(backfill_id) == "success"


def test_a_backfill_ends_when_only_a_person_could_mend_the_past(world):
    world.save(dag(task("a", depends_on_past=True), timing=daily(), paused_at_creation=True))
    backfill_id = world.backfill("2024-03-01", "2024-03-03")
    world.end("a", FAILURE)
    assert (world.backfill_state(backfill_id), [run.state for run in world.runs()]) == ("failed", ["failed"] * 3)


def test_fail_fast_ends_all_but_teardowns(world):
    teardown = task("down", "b", is_teardown=True, trigger_rule=TriggerRule.ALL_DONE_SETUP_SUCCESS)
    world.save(dag(task("a"), task("b"), task("c", "b"), teardown, fail_fast=True)).end("a", FAILURE)
    assert world.states() == {"a": "failed", "b": "failed", "c": "skipped", "down": "running"}
    assert len(world.machine.stopped) == 1


def test_a_run_that_is_cleared_while_its_task_is_being_stopped_waits_for_a_place(world):
    world.save(dag(task("a"), task("b"), timing=UNSCHEDULED, max_active_runs=1, run_timeout_seconds=60))
    world.trigger("2024-01-02").end("b").wait(seconds=61).trigger("2024-01-01")
    assert [run.state for run in world.runs()] == ["queued", "failed"]

    world.clear("a", "b")
    assert ([run.state for run in world.runs()], world.running) == (["queued", "queued"], ["a"])
    assert world.why("b").reason == "still_stopping"
    world.end("a", FAILURE)
    assert ([run.state for run in world.runs()], world.running) == (["running", "queued"], ["a", "b"])
    assert [run.state for run in world.drain().runs()] == ["success", "success"]


def test_a_backfill_that_takes_over_a_run_that_is_being_stopped_waits_for_a_place(world):
    world.save(dag(task("a"), timing=daily("2024-03-03"), max_active_runs=1))
    first = world.backfill("2024-03-01", "2024-03-01", max_active_runs=1)
    with world.command() as (_, turn, state):
        backfill_runs.cancel(turn, state, first, "Cancelled.")
    assert [run.state for run in world.runs()] == ["failed", "running"]

    world.backfill("2024-03-01", "2024-03-01", reprocess=Reprocess.FAILED_TASKS)
    assert [run.state for run in world.runs()] == ["failed", "running"]
    assert {run.state for run in world.drain().runs()} == {"success"}
