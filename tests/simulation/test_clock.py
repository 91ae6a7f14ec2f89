"""A scripted world, for a fault that needs the leader, the desk and a worker together."""

from datetime import timedelta

from tests.simulation import edits
from tests.simulation.stage import open_stage
from tests.simulation.world import World
from tradewind.engine.turn import Policy


def test_a_clock_that_is_set_forward_costs_no_worker_its_task():
    with open_stage() as stage:
        world = World(stage, seed=1)
        world.features.clear()
        world.policy = Policy(uses_workers=True)
        # The tasks go on for as long as the test does.
        world.machine.work = lambda: None
        edits.set_up(world)
        for _ in range(6):
            world.wait(timedelta(seconds=2))
            world.play_round()
        running = set(world.machine.running)
        world.set_clock(world.now + timedelta(hours=1))
        world.wait(timedelta(seconds=2))
        assert world.take_turns()
        assert running and all(world.checker.rows.attempts[each].live for each in running)
        for scheduler in world.schedulers:
            scheduler.die()
