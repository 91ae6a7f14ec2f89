"""A callback's push lands only on the try that the callback is about."""

import pytest

from tests.engine.world import dag, task
from tradewind.engine import run_rows
from tradewind.model.calls import EndedTry, Landing, PullXComs, PushLateXCom
from tradewind.model.runs import Result
from tradewind.model.states import TaskState
from tradewind.scheduler.late_xcoms import push_late


def started(world):
    world.save(dag(task("a", retries=1)))
    instance = world.instances()["a"]
    return EndedTry(instance.key, 1, instance.attempt_id)


def push(world, after, **more):
    landing = push_late(world.store, PushLateXCom(after, "k", "1", **more))
    with world.store.write() as transaction:
        assert bool(transaction.xcoms.pull(PullXComs(*after.task[:2], "k"))) == (landing is Landing.STORED)
        transaction.xcoms.wipe([after.task])
    return landing


def test_before_the_outcome_is_committed_only_a_new_key_is_stored(world):
    after = started(world)
    assert (push(world, after), push(world, after, replaces=True)) == (Landing.STORED, Landing.TOO_EARLY)
    world.end("a")
    assert push(world, after, replaces=True) is Landing.STORED


@pytest.mark.parametrize("by_attempt", [True, False])
def test_nothing_lands_on_a_later_try(world, by_attempt):
    after = started(world)
    world.end("a", result=Result.FAILED, retry_delay_seconds=60)
    after = after if by_attempt else after._replace(attempt_id=None, ended_by=world.now)
    assert push(world, after) is Landing.STORED
    world.wait(minutes=1)
    assert world.running == ["a"] and push(world, after) is Landing.OUTDATED
    assert push(world.end("a"), after) is Landing.OUTDATED


@pytest.mark.parametrize("has_ended", [True, False])
def test_nothing_lands_on_a_cleared_task_whatever_becomes_of_it(world, has_ended):
    after = started(world)
    if has_ended:
        world.end("a")
    world.pause().wait(seconds=1).clear("a")
    assert world.instances()["a"].try_number == 1 and push(world, after) is Landing.OUTDATED
    run, instances = world.runs()[0], list(world.instances().values())
    with world.wait(seconds=1).command() as (_, turn, _):
        run_rows.mark(turn, run, instances, TaskState.SUCCESS)
    assert push(world, after) is Landing.OUTDATED
