"""The alarm for a DAG that goes without a success."""

from tests.engine.world import FAILURE, UNSCHEDULED, dag, daily, task

HOUR = 3600


def alarms(world):
    return [f"{each.created_at:%d %H:%M}" for each in world.machine.callbacks if each.occasion == "silence"]


def test_it_fires_once_with_no_run_at_all_and_again_only_after_a_success(world):
    world.save(dag(task("a"), timing=UNSCHEDULED, max_silence_seconds=HOUR))
    assert alarms(world.wait(minutes=59)) == []
    assert alarms(world.wait(hours=5)) == ["05 13:00"]
    world.restart()
    world.settle().trigger().end("a", FAILURE).pause().pause(False).wait("2024-03-06T00:00")
    assert alarms(world) == ["05 13:00"]
    assert alarms(world.trigger().drain().wait(days=3)) == ["05 13:00", "06 01:00"]


def test_a_dag_that_keeps_up_raises_none(world):
    world.save(dag(task("a"), timing=daily(), max_silence_seconds=25 * HOUR))
    for _ in range(5):
        world.drain().wait(days=1)
    assert alarms(world) == []


def test_neither_pausing_nor_a_backfill_silences_it(world):
    world.save(dag(task("a"), timing=daily(), max_silence_seconds=HOUR, paused_at_creation=True)).wait(minutes=30)
    world.backfill("2024-03-01", "2024-03-01")
    assert alarms(world.drain().wait(days=1)) == ["05 13:00"]


def test_it_fires_for_a_limit_that_lets_nothing_run_and_for_a_dag_that_is_set_aside(world):
    world.save(
        dag(task("a"), max_active_runs=0, max_silence_seconds=HOUR),
        dag(task("a", after="no_such_task"), dag_id="faulty", max_silence_seconds=2 * HOUR),
    )
    assert alarms(world.wait(days=1)) == ["05 13:00", "05 14:00"]


def test_the_count_begins_at_the_start_date(world):
    world.save(dag(task("a"), timing=daily("2024-03-08"), max_silence_seconds=HOUR))
    assert alarms(world.wait(days=9)) == ["08 01:00"]


def test_it_is_kept_while_there_is_no_file_to_call_back_or_no_scheduler(world):
    spec = dag(task("a"), timing=UNSCHEDULED, max_silence_seconds=HOUR)
    assert alarms(world.save(spec).remove().wait(hours=2)) == []
    world.restart(backfills_only=True)
    assert alarms(world.save(spec)) == []
    world.restart(backfills_only=False)
    assert alarms(world.settle()) == ["05 14:00"]
