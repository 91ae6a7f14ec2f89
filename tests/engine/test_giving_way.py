"""Backfills never starve scheduled runs, and a DAG that drains lets its open runs finish."""

import pytest

from tests.engine.world import FAILURE, UNSCHEDULED, dag, daily, task
from tradewind.model.dag_spec import RetryPolicy

TOMORROW = "2024-03-06T00:00"


def started(world):
    return [run_id.partition("__")[0] for _, run_id, *_ in world.machine.history]


@pytest.mark.parametrize("limit", ["max_active_runs", "max_active_tasks", "parallelism", "pool", "per task"])
def test_the_first_place_or_slot_that_a_backfill_frees_goes_to_the_scheduled_run(world, limit):
    world.restart(parallelism=1 if limit == "parallelism" else 32)
    limited = task("a", pool="p", max_active_per_dag=1 if limit == "per task" else None)
    limits = {limit: 1} if limit.startswith("max_") else {}
    world.set_pool("p", 1 if limit == "pool" else 99).save(dag(limited, timing=daily("2024-03-05"), **limits))
    world.backfill("2024-02-01", "2024-02-04")
    assert started(world.wait(TOMORROW).drain()) == ["backfill", "scheduled", "backfill", "backfill", "backfill"]


@pytest.mark.parametrize("event", ["restart", "command"])
def test_a_backfills_run_keeps_its_place_while_it_is_between_tasks(world, event):
    world.save(dag(task("a", retry=RetryPolicy(1, 86_400)), timing=daily("2024-03-05"), max_active_runs=1))
    world.backfill("2024-02-01", "2024-02-01")
    world.end("a", FAILURE).wait(TOMORROW)
    world.restart() if event == "restart" else world.pause(False)
    assert [run.state for run in world.settle().runs()] == ["running"]
    assert started(world.wait(hours=12).drain()) == ["backfill", "backfill", "scheduled"]


def test_a_backfills_priority_does_not_put_it_before_another_dag(world):
    world.restart(parallelism=1)
    world.save(dag(task("a", priority=99), timing=daily("2024-03-09")), dag(task("b"), dag_id="e", timing=UNSCHEDULED))
    world.backfill("2024-02-01", "2024-02-03")
    assert world.trigger(dag_id="e").end("a").running == ["b"]


def test_slots_are_saved_up_for_a_task_that_needs_several(world):
    wide = dag(task("wide", pool="p", pool_slots=2), dag_id="e", timing=UNSCHEDULED)
    world.set_pool("p", 3).save(dag(task("a", pool="p"), timing=daily("2024-03-09")), wide)
    world.backfill("2024-02-01", "2024-02-09")
    assert world.trigger(dag_id="e").end("a").running == ["a", "a"]
    assert world.end("a").running == ["a", "wide"]
    assert world.end("wide").running == ["a", "a", "a"]


def test_nothing_is_saved_up_for_a_task_that_could_not_start_anyway(world):
    huge = dag(task("huge", pool="p", pool_slots=5), dag_id="e")
    world.set_pool("p", 2).save(dag(task("a", pool="p"), timing=daily("2024-03-09")), huge)
    backfill_id = world.backfill("2024-02-01", "2024-02-05")
    assert (world.running, world.drain().backfill_state(backfill_id)) == (["a", "a"], "success")


def test_what_was_saved_up_is_given_back_when_the_task_no_longer_waits(world):
    wide = dag(task("wide", pool="p", pool_slots=2), dag_id="e", timing=UNSCHEDULED)
    world.set_pool("p", 2).save(dag(task("a", pool="p"), timing=daily("2024-03-09")), wide)
    world.backfill("2024-02-01", "2024-02-09")
    assert world.trigger(dag_id="e").end("a").running == ["a"]
    assert world.pause(dag_id="e").running == ["a", "a"]


def drain(world):
    with world.command() as (_, turn, state):
        state.drain(turn)
    return world


def test_draining_survives_a_restart_finishes_open_runs_and_begins_no_other(world):
    world.save(dag(task("a"), task("b", "a"), timing=daily(), max_active_runs=1)).trigger("2024-03-02T06:00")
    drain(world.wait(seconds=5)).wait(seconds=5).trigger("2024-03-01T06:00").restart()
    assert world.settle().why().reason == "draining"
    world.drain()
    assert world.why().reason == "paused"
    assert dict(zip(world.dates(), (run.state for run in world.runs()), strict=True)) == {
        "03-01": "success",
        "03-01T06:00": "queued",
        "03-02T06:00": "success",
    }
    assert {run.state for run in world.pause(False).drain().runs()} == {"success"} and len(world.runs()) == 6


def test_a_run_that_is_cleared_to_unblock_a_drain_goes_on(world):
    world.save(dag(task("a", depends_on_past=True), timing=daily("2024-03-03"))).end("a", FAILURE)
    drain(world).wait(seconds=5).clear("a", run=0).drain()
    assert ([run.state for run in world.runs()], world.why().reason) == (["success", "success"], "paused")
