"""Mapped tasks against trigger rules, groups, branches, clearing and backfills."""

import pytest

from tests.engine.world import FAILURE, SKIP, dag, daily, task
from tradewind.model.mapping import Expansion, FixedLength, OutputLength, ProductLength
from tradewind.model.states import TriggerRule

OVER_LIST = Expansion(OutputLength("list"))
IN_GROUP = Expansion(OutputLength("list"), "group")
RETURNS = {"xcoms": {"return_value": "1"}}


def group_of_two(rule=TriggerRule.ALL_SUCCESS, **more):
    members = task("a", "list", expansion=IN_GROUP), task("b", "a", expansion=IN_GROUP, trigger_rule=rule)
    return dag(task("list"), *members, task("after", "b", trigger_rule=TriggerRule.NONE_FAILED), **more)


def test_in_a_group_each_index_waits_only_for_itself(world):
    world.save(group_of_two()).end("list", output_length=3)
    assert world.end("a[1]").running == ["a[0]", "a[2]", "b[1]"]
    states = world.end("a[0]", SKIP).end("a[2]", FAILURE).drain().states()
    assert [states[name] for name in ("b[0]", "b[1]", "b[2]")] == ["skipped", "success", "upstream_failed"]


@pytest.mark.parametrize(
    "rule", [TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS, TriggerRule.ONE_SUCCESS, TriggerRule.ONE_DONE]
)
def test_a_task_in_a_group_is_not_judged_before_it_is_expanded(world, rule):
    assert set(world.save(group_of_two(rule)).end("list", output_length=2).drain().states().values()) == {"success"}


def test_one_failure_triggers_only_its_own_index(world):
    states = (
        world.save(group_of_two(TriggerRule.ONE_FAILED))
        .end("list", output_length=2)
        .end("a[0]", FAILURE)
        .drain()
        .states()
    )
    assert (states["b[0]"], states["b[1]"]) == ("success", "skipped")


def test_a_chain_mapped_over_nothing_is_skipped_and_the_run_succeeds(world):
    chain = [task(name, after, expansion=Expansion(OutputLength(after))) for after, name in [("list", "a"), "ab", "bc"]]
    world.save(dag(task("list"), *chain)).end("list", output_length=0)
    assert world.states() == {"list": "success", "a": "skipped", "b": "skipped", "c": "skipped"}
    assert world.runs()[0].state == "success"


@pytest.mark.parametrize(("outcome", "state"), [(FAILURE, "upstream_failed"), (SKIP, "skipped")])
def test_no_rule_runs_a_task_whose_list_never_came(world, outcome, state):
    world.save(group_of_two(TriggerRule.ALL_DONE)).end("list", outcome).drain()
    assert (world.states()["a"], world.states()["b"]) == (state, state)


def test_mapping_over_a_mapped_task_counts_the_values_it_returned(world):
    second = task("b", "a", expansion=Expansion(OutputLength("a")), trigger_rule=TriggerRule.ALL_DONE)
    world.save(dag(task("a", expansion=Expansion(FixedLength(4))), second))
    assert world.end("a[0]", **RETURNS).end("a[1]", FAILURE).end("a[2]").end("a[3]", **RETURNS).running == [
        "b[0]",
        "b[1]",
    ]


def test_clearing_one_index_runs_only_that(world):
    world.save(group_of_two()).end("list", output_length=3).drain().clear("a[1]", "b[1]")
    assert [world.running, world.end("a[1]").running, world.end("b[1]").running] == [["a[1]"], ["b[1]"], []]


@pytest.mark.parametrize("length", [0, 1, 3])
def test_a_cleared_task_follows_the_new_length_of_its_list(world, length):
    world.save(group_of_two()).end("list", output_length=2).drain().clear("list", "a", "b", "after")
    assert world.end("list", output_length=length).running == ([f"a[{index}]" for index in range(length)] or ["after"])
    states = world.drain().states()
    assert (world.runs()[0].state, states["after"]) == ("success", "success")
    assert [name for name, state in states.items() if name[:2] == "b[" and state == "success"] == [
        f"b[{index}]" for index in range(length)
    ]
    world.clear("list", "a", "b", "after").end("list", output_length=2)
    assert world.running == ["a[0]", "a[1]"]


def test_too_many_instances_fail_at_once(world):
    square = Expansion(ProductLength((OutputLength("list"), OutputLength("list"))))
    failed = (
        world.save(dag(task("list"), task("a", "list", expansion=square)))
        .end("list", output_length=1000)
        .instances()["a"]
    )
    assert (failed.state, failed.reason) == (
        "failed",
        "It would have 1,000,000 instances, and the limit is 100,000. Map over batches.",
    )


def test_a_backfill_maps_over_a_result(world):
    world.save(group_of_two(timing=daily(), paused_at_creation=True))
    backfill_id = world.backfill("2024-03-01", "2024-03-02")
    world.end("list", output_length=1).end("list", output_length=2).drain()
    assert (world.backfill_state(backfill_id), len(world.states(0)), len(world.states(1))) == ("success", 4, 6)


def test_a_branch_in_a_group_skips_only_its_own_index(world):
    world.save(group_of_two(TriggerRule.ALL_DONE)).end("list", output_length=2)
    assert world.end("a[0]", skips=("b",)).end("a[1]").running == ["b[1]"]


def test_a_short_circuit_of_one_index_does_not_skip_what_gathers_them_all(world):
    states = world.save(group_of_two()).end("list", output_length=2).end("a[0]", skips=("b", "after")).drain().states()
    assert [states[name] for name in ("b[0]", "b[1]", "after")] == ["skipped", "success", "success"]


def test_a_mapped_short_circuit_skips_only_that_index_of_the_next_task(world):
    mapped = task("a", "list", expansion=OVER_LIST), task("b", "list a", expansion=OVER_LIST)
    world.save(dag(task("list"), *mapped, task("plain", "a"))).end("list", output_length=2)
    states = world.end("a[0]", skips=("b", "plain")).drain().states()
    assert [states[name] for name in ("b[0]", "b[1]", "plain")] == ["skipped", "success", "success"]


def test_a_task_that_a_branch_left_out_is_skipped_again_when_cleared_alone(world):
    world.save(dag(task("branch"), task("left", "branch"), task("right", "branch")))
    world.end("branch", skips=("right",)).drain().clear("right")
    assert (world.running, world.states()["right"]) == ([], "skipped")
    assert world.clear("branch", "right").end("branch").running == ["right"]


def test_a_task_may_become_mapped_and_unmapped_between_runs_of_it(world):
    world.save(dag(task("list"), task("a", "list"))).end("list", output_length=2).drain()
    assert world.save(dag(task("list"), task("a", "list", expansion=OVER_LIST))).clear("a").running == ["a[0]", "a[1]"]
    world.drain().save(dag(task("list"), task("a", "list"))).clear("a")
    assert world.drain().states() == {"list": "success", "a": "success", "a[0]": "removed", "a[1]": "removed"}
