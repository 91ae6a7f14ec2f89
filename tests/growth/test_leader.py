"""What the leader spends on a task, a tick or a run is the same with ten times the work."""

from datetime import timedelta

import pytest

from tests.engine.world import NOON, SUCCESS, dag, daily, task
from tests.growth.counting import counting
from tradewind.model.mapping import Expansion, FixedLength
from tradewind.model.schedule_spec import CronSchedule, TimingSpec

SHAPES = {
    "chain": lambda count: [task(f"t{each}", f"t{each - 1}" * bool(each)) for each in range(count)],
    "fan-in": lambda count: [
        *(task(f"t{each}") for each in range(count - 1)),
        task("last", " ".join(f"t{each}" for each in range(count - 1))),
    ],
    "mapped": lambda count: [task("each", expansion=Expansion(FixedLength(count - 1))), task("last", "each")],
}


def behind_by(minutes):
    return TimingSpec(CronSchedule("* * * * *"), start_date=NOON - timedelta(minutes=minutes), catchup=True)


def end_some(world, count):
    with counting(world.store) as cost:
        for _ in range(count):
            world.machine.end(next(iter(world.machine.running)), SUCCESS)
            world.settle()
    return cost


@pytest.mark.parametrize("shape", SHAPES)
def test_a_task_costs_the_same_in_a_large_run(new_world, shape):
    def cost_of_task(count):
        world = new_world()
        with counting(world.store) as cost:
            world.save(dag(*SHAPES[shape](count), max_active_tasks=2)).drain()
        assert list(world.states().values()) == ["success"] * count
        return cost.per(count)

    small, large = cost_of_task(25), cost_of_task(250)
    assert not small.grows_to(large)
    assert large.statements < 6


def test_a_task_costs_the_same_with_many_runs_in_progress(new_world):
    def cost_with(runs):
        world = new_world().save(dag(task("a"), timing=behind_by(1000), max_active_runs=runs, max_active_tasks=1))
        assert len(world.runs()) == runs
        return end_some(world, 10)

    assert not cost_with(20).grows_to(cost_with(200))


def test_a_tick_costs_the_same_with_many_dags_due(new_world):
    def cost_of_tick(count):
        world = new_world()
        world.restart(parallelism=1)
        world.save(*(dag(task("a"), dag_id=f"d{each}", timing=daily("2024-03-05")) for each in range(count)))
        with counting(world.store) as cost:
            world.wait("2024-03-06")
        assert len(world.runs(f"d{count - 1}")) == 1
        return cost.per(count), end_some(world, 5)

    (small, task_among_few), (large, task_among_many) = cost_of_tick(20), cost_of_tick(200)
    assert not small.grows_to(large)
    assert not task_among_few.grows_to(task_among_many)
    assert large.statements < 7


def test_letting_go_of_a_dag_costs_the_same_however_many_tasks_wait(new_world):
    """The leader does so for each DAG that a command or an edit changes."""

    def cost_of_drop(count):
        world = new_world()
        world.restart(parallelism=1)
        engine = world.save(*(dag(task("a"), task("b"), dag_id=f"d{each}") for each in range(count))).leader.engine
        with counting(world.store, lines_too=True) as cost:
            for dag_id in list(engine.dags):
                engine.drop(dag_id)
        return cost.per(count)

    assert not cost_of_drop(15).grows_to(cost_of_drop(150))


def test_a_catch_up_costs_the_same_however_far_behind_it_is(new_world):
    def cost_of_start(minutes):
        world = new_world()
        with counting(world.store) as cost:
            world.save(dag(task("a"), timing=behind_by(minutes)))
        assert len(world.runs()) == 16
        return cost

    assert not cost_of_start(50).grows_to(cost_of_start(500_000))


def test_a_step_makes_few_runs_if_they_are_large_and_other_dags_get_their_turn(new_world):
    world, made = new_world(), []
    step = world.leader.step

    def noting_step(clock):
        due_at = step(clock)
        made.append((len(world.runs()), len(world.runs("small"))))
        return due_at

    world.leader.step = noting_step
    world.save(dag(*SHAPES["chain"](300), timing=behind_by(6)), dag(task("a"), dag_id="small"))
    assert made[:3] == [(2, 0), (4, 1), (6, 1)]


def test_a_backfill_with_no_room_does_not_look_up_its_next_date(new_world):
    timing = daily("2024-01-01", catchup=False)
    world = new_world().save(dag(task("a"), task("b", "a"), timing=timing, max_active_runs=1)).drain()
    with counting(world.store) as cost:
        backfill_id = world.backfill("2024-01-01", "2024-01-20")
        world.drain()
    assert (world.backfill_state(backfill_id), len(world.runs())) == ("success", 21)
    assert cost.per(20).statements < 19
