"""Retries, clearing, and tasks that wait without a process."""

from datetime import timedelta

import pytest

from tests.engine.world import FAILURE, NOON, SUCCESS, dag, task
from tradewind.engine import run_rows
from tradewind.engine.retries import retry_delay
from tradewind.model.calls import PullXComs
from tradewind.model.dag_spec import RetryPolicy
from tradewind.model.deferrals import Awakening, Deferral, Resumption
from tradewind.model.mapping import Expansion, FixedLength
from tradewind.model.runs import Outcome, Result, TaskInstance
from tradewind.model.states import TaskState, TriggerRule


def xcoms(world):
    with world.store.read() as transaction:
        return {
            each.task_id: each.json for each in transaction.xcoms.pull(PullXComs("d", world.runs()[0].run_id, None))
        }


def tries(world):
    return [try_number for *_, try_number in world.machine.history]


def deferred(**fields):
    deferral = Deferral(id="x", trigger_class="Trigger", method="resume", **fields)
    return Outcome(result=Result.DEFERRED, deferral=deferral, xcoms={"job": "1"})


def test_a_retry_waits_out_its_delay_even_across_a_restart(world):
    world.save(dag(task("a", retry=RetryPolicy(1, 300)))).end("a", FAILURE).restart()
    wait = world.settle().wait(seconds=299).why("a")
    assert (world.running, wait.reason, wait.until) == ([], "retry_delay", NOON + timedelta(minutes=5))
    assert world.wait(seconds=1).end("a", FAILURE).states() == {"a": "failed"}


@pytest.mark.parametrize(
    ("failed_try", "least", "most"), [(1, 300, 599), (3, 1200, 2399), (5, 3600, 3600), (1100, 3600, 3600)]
)
def test_backoff_doubles_up_to_its_ceiling_and_never_overflows(failed_try, least, most):
    failed = TaskInstance(dag_id="d", run_id="r", task_id="a", try_number=failed_try)
    assert least <= retry_delay(RetryPolicy(2000, 300, 2, 3600), failed, 86400).total_seconds() <= most


def test_an_attempt_that_never_started_costs_no_try(world):
    world.save(dag(task("a"))).end("a", Outcome(result=Result.NEVER_STARTED)).end("a")
    assert (tries(world), world.states()) == ([1, 1], {"a": "success"})


def test_a_result_that_comes_twice_counts_once(world):
    world.save(dag(task("a", retries=1)))
    [attempt_id] = world.machine.running
    world.end("a", FAILURE).leader.attempt_ended(attempt_id, SUCCESS)
    assert world.settle().states() == {"a": "running"}


def test_clearing_gives_fresh_retries_and_drops_old_values(world):
    world.save(dag(task("a", retries=1), task("b", "a", trigger_rule=TriggerRule.ALL_DONE)))
    assert xcoms(world.end("a", xcoms={"k": "1"}).end("b", xcoms={"k": "2"})) == {"a": "1", "b": "2"}
    world.clear("a", "b").end("a", FAILURE).end("a", FAILURE)
    assert (world.running, xcoms(world), tries(world)) == (["b"], {}, [1, 1, 2, 3, 2])


def test_a_cleared_task_restarts_only_once_its_attempt_is_dead(world):
    world.save(dag(task("a"), task("b", "a"))).clear("a")
    assert world.machine.stopped == world.machine.running.keys()
    assert (world.states()["a"], world.why("a").reason, tries(world)) == ("restarting", "still_stopping", [1])
    world.end("a", xcoms={"k": "1"})
    assert (world.running, tries(world), xcoms(world)) == (["a"], [1, 2], {})


def test_a_marked_task_is_stopped_and_keeps_its_mark(world):
    world.save(dag(task("a"), task("b", "a")))
    with world.command() as (_, turn, _):
        run_rows.mark(turn, world.runs()[0], [world.instances()["a"]], TaskState.SUCCESS)
    assert len(world.machine.stopped) == 1
    assert world.end("a", FAILURE).end("b").states() == {"a": "success", "b": "success"}


def test_a_rescheduled_sensor_spends_no_try_and_holds_no_slot(world):
    world.restart(parallelism=1)
    world.save(dag(task("a"), task("b")))
    world.end("a", Outcome(result=Result.RESCHEDULED, poke_at=NOON + timedelta(minutes=1)))
    assert (world.running, world.why("a").reason) == (["b"], "next_poke")
    world.end("b").wait(minutes=1)
    sensor = world.instances()["a"]
    assert (sensor.state, sensor.try_number, sensor.reschedules, sensor.first_poked_at) == ("running", 1, 1, NOON)


def test_a_deferred_task_resumes_in_the_same_try_with_its_xcoms(world):
    world.save(dag(task("a"))).end("a", deferred()).restart()
    assert (list(world.settle().machine.triggers), world.why("a").reason) == (["x"], "deferred")
    for payload in ("1", "2"):
        world.leader.trigger_fired("x", Resumption(Awakening.EVENT, payload))
        world.settle()
    [resumed] = world.machine.running.values()
    assert (resumed.try_number, resumed.deferral.resumption.payload, xcoms(world)) == (1, "1", {"a": "1"})
    assert world.machine.triggers == {}


@pytest.mark.parametrize(("timeout_minutes", "kind"), [(1, "timed_out"), (3, "event")])
def test_a_time_trigger_needs_no_worker_and_races_its_timeout(world, timeout_minutes, kind):
    times = {"fires_at": NOON + timedelta(minutes=2), "times_out_at": NOON + timedelta(minutes=timeout_minutes)}
    world.save(dag(task("a"))).end("a", deferred(on_time=Resumption(Awakening.EVENT), **times))
    assert (world.wait(seconds=59).running, world.machine.triggers) == ([], {})
    [resumed] = world.wait(minutes=5).machine.running.values()
    assert resumed.deferral.resumption.kind == kind


def test_a_trigger_can_end_its_task(world):
    world.save(dag(task("a", has_callbacks=True))).end("a", deferred(), runs_own_callbacks=True)
    world.leader.trigger_fired("x", Resumption(Awakening.TASK_SUCCEEDED, xcoms={"job": "2"}))
    assert (world.settle().states(), xcoms(world)) == ({"a": "success"}, {"a": "2"})
    assert [callback.occasion for callback in world.machine.callbacks] == ["task_succeeded"]


def test_clearing_a_deferred_task_drops_its_trigger(world):
    world.save(dag(task("a"))).end("a", deferred()).clear("a")
    world.leader.trigger_fired("x", Resumption(Awakening.TASK_FAILED))
    assert (world.settle().machine.triggers, world.states(), tries(world)) == ({}, {"a": "running"}, [1, 2])


@pytest.mark.parametrize(("include_deferred", "running"), [(False, ["b"]), (True, [])])
def test_a_pool_may_count_deferred_tasks(world, include_deferred, running):
    world.set_pool("p", 1, include_deferred=include_deferred).save(dag(task("a", pool="p"), task("b", pool="p")))
    assert world.end("a", deferred()).running == running


def test_a_pool_counts_the_deferred_tasks_of_a_paused_dag_too(world):
    world.set_pool("p", 1, include_deferred=True).save(dag(task("a", pool="p"))).end("a", deferred()).pause()
    assert world.save(dag(task("b", pool="p"), dag_id="e")).running == []
    world.restart()
    assert world.settle().running == []
    assert "with 1 in use" in world.why("b", dag_id="e").message
    assert world.clear("a").running == ["b"]


def test_a_deferred_task_that_an_edit_makes_mapped_lets_go_of_its_trigger_and_its_run_ends(world):
    world.save(dag(task("a"))).end("a", deferred()).save(dag(task("a", expansion=Expansion(FixedLength(1)))))
    world.leader.trigger_fired("x", Resumption(Awakening.TASK_SUCCEEDED))
    assert world.settle().running == ["a[0]"]
    assert (world.end("a[0]").runs()[0].state, world.machine.triggers) == ("success", {})
