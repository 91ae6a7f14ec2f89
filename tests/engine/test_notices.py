"""Asset events, callbacks, SLAs and deadlines."""

from tests.engine.world import FAILURE, UNSCHEDULED, at, dag, daily, task
from tradewind.model.assets import AliasRef, AllOf, AnyOf, AssetRef, AssetUpdate
from tradewind.model.calls import FindAssetEvents
from tradewind.model.dag_spec import DeadlineSpec

ORDERS, USERS = AssetRef("orders", "s3://orders"), AssetRef(name="users")


def updates(name, **more):
    return {"asset_updates": (AssetUpdate(name, f"s3://{name}", **more),)}


def consumer(condition, **more):
    return dag(task("use"), dag_id="consumer", timing=UNSCHEDULED, asset_condition=condition, **more)


def triggering_tasks(world):
    with world.store.read() as transaction:
        found = (
            transaction.assets.find(FindAssetEvents(consumed_by=("consumer", run.run_id)))
            for run in world.runs("consumer")
        )
        return [[event.source_task_id for event in events] for events in found]


def occasions(world):
    return [(each.occasion, each.task_id or each.late_task_ids) for each in world.machine.callbacks]


def test_a_consumer_waits_for_all_its_assets_across_a_restart(world):
    world.save(consumer(AllOf((ORDERS, USERS))), dag(task("a"), task("b"), task("c")))
    world.end("a", **updates("orders")).end("b", FAILURE, **updates("users")).restart()
    assert world.settle().wait(seconds=1).runs("consumer") == []
    assert triggering_tasks(world.end("c", **updates("users"))) == [["a", "c"]]
    assert world.runs("consumer")[0].run_type == "dataset_triggered"


def test_an_update_while_paused_starts_no_run(world):
    world.save(consumer(ORDERS, paused_at_creation=True), dag(task("a"), task("b")))
    assert world.end("a", **updates("orders")).pause(False, "consumer").runs("consumer") == []
    assert triggering_tasks(world.end("b", **updates("orders"))) == [["b"]]


def test_each_event_triggers_exactly_one_run(world):
    world.save(consumer(AliasRef("any"), max_active_runs=1), dag(*map(task, "abc")))
    for name in "abc":
        world.wait(seconds=1).end(name, **updates(name, aliases=("any",)))
    assert triggering_tasks(world.drain()) == [["a"], ["b", "c"]]


def test_the_scheduler_calls_back_only_for_a_task_that_could_not(world):
    world.save(dag(task("a", retries=2, has_callbacks=True), has_failure_callback=True))
    world.end("a", FAILURE, runs_own_callbacks=True).end("a", FAILURE).end("a", FAILURE)
    assert occasions(world) == [("task_will_retry", "a"), ("task_failed", "a"), ("run_failed", "a")]
    with world.store.read() as transaction:
        assert transaction.callbacks.pending() == []


def test_a_missed_sla_is_reported_once(world):
    world.now = at("2024-03-02T00:01")
    world.save(dag(*(task(name, sla_seconds=3600) for name in "ab"), timing=daily())).end("a")
    assert occasions(world.wait("2024-03-02T00:59")) == []
    world.wait(hours=1).restart()
    assert occasions(world.settle().wait(hours=1)) == [("sla_missed", ("b",))]


def test_a_deadline_is_missed_by_a_run_that_is_still_queued_and_not_by_one_cleared_later(world):
    spec = dag(task("a"), timing=UNSCHEDULED, max_active_runs=1, deadlines=(DeadlineSpec("logical_date", 60),))
    world.save(spec).trigger(run_id="kept").end("a").wait(hours=1).clear("a").trigger(run_id="queued").wait(minutes=2)
    assert [(each.occasion, each.run_id) for each in world.machine.callbacks] == [("deadline_missed", "queued")]


def test_an_event_with_no_part_in_a_run_waits_for_one_and_triggers_none(world):
    world.save(consumer(AnyOf((AllOf((ORDERS, USERS)), AssetRef(name="other")))), dag(*map(task, "abcd")))
    for name, asset in zip("abc", ["orders", "other", "users"], strict=True):
        world.wait(seconds=1).end(name, **updates(asset)).restart()
    assert triggering_tasks(world.settle()) == [["b"]]
    assert triggering_tasks(world.wait(seconds=1).end("d", **updates("orders"))) == [["b"], ["a", "c", "d"]]
