"""What happens twice, in one step or in a step that is made again, is recorded without a clash."""

from tests.engine.world import SUCCESS, UNSCHEDULED, at, dag, daily, task
from tradewind.model.assets import AssetRef, AssetUpdate
from tradewind.model.backfills import Reprocess
from tradewind.model.deferrals import Awakening, Resumption


def test_a_run_that_ends_twice_in_one_step_has_a_callback_for_each_end(world):
    tasks = task("a"), task("b", "a", is_empty=True)
    world.save(dag(*tasks, timing=daily(end_date=at("2024-03-01")), has_success_callback=True))
    world.wait(seconds=1)
    [attempt_id] = world.machine.running
    world.machine.end(attempt_id, SUCCESS)
    backfill_id = world.backfill("2024-03-01", "2024-03-01", task_ids=("b",), reprocess=Reprocess.ALL_TASKS)
    assert (world.backfill_state(backfill_id), len(world.machine.callbacks)) == ("success", 2)


def test_a_watchers_firing_that_is_reported_again_after_a_lost_commit_reply_makes_one_run(world):
    world.save(dag(task("a"), timing=UNSCHEDULED, asset_condition=AssetRef(uri="table")))
    for _ in range(2):
        world.leader.trigger_fired(
            "firing", Resumption(Awakening.EVENT, asset_updates=(AssetUpdate("table", "table"),))
        )
        world.settle().wait(seconds=1)
    assert len(world.runs()) == 1
