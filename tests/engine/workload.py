"""A workload that writes to most of the store's tables."""

import random
from datetime import timedelta

from msgspec.structs import replace

from tests.engine.world import FAILURE, SUCCESS, UNSCHEDULED, dag, daily, task
from tradewind.model.assets import AssetRef, AssetUpdate
from tradewind.model.mapping import Expansion, OutputLength


def run_workload(world, seed):
    """A catch-up with a retry and a mapped task, a backfill beside it, and a consumer."""
    tasks = (
        task("list"),
        task("flaky", "list", retries=1),
        task("each", "list", expansion=Expansion(OutputLength("list"))),
    )
    world.restart(parallelism=3)
    world.save(
        dag(
            *tasks, task("join", "flaky each"), timing=daily("2024-03-03"), max_active_runs=2, has_success_callback=True
        ),
        dag(task("use"), dag_id="consumer", timing=UNSCHEDULED, asset_condition=AssetRef(uri="joined")),
    )
    world.backfill("2024-02-01", "2024-02-01")
    chance = random.Random(seed)
    while world.machine.running:
        attempt_id, instance = chance.choice(sorted(world.machine.running.items(), key=lambda pair: pair[1].key))
        outcome = {
            "list": replace(SUCCESS, output_length=2),
            "flaky": FAILURE if instance.try_number == 1 else SUCCESS,
            "join": replace(SUCCESS, asset_updates=(AssetUpdate("joined", "joined"),)),
        }.get(instance.task_id, SUCCESS)
        world.now += timedelta(seconds=1)
        world.machine.end(attempt_id, outcome)
        world.settle()
