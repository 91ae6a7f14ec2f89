"""The scheduler dies at each commit, and at random among users' commands. No run is lost or doubled."""

import itertools
import random
import shutil
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.engine.world import FAILURE, SKIP, SUCCESS, UNSCHEDULED, World, dag, daily, name_of, task
from tradewind.model.assets import AssetRef, AssetUpdate
from tradewind.model.dag_spec import RetryPolicy
from tradewind.model.deferrals import Awakening, Deferral, Resumption
from tradewind.model.mapping import Expansion, OutputLength
from tradewind.model.runs import Outcome, Result
from tradewind.model.states import FINISHED_TASK_STATES, TriggerRule
from tradewind.store.database import StoreError


class Crash(BaseException):
    pass


class FaultyStore:
    """The leader's view of the store, in which a chosen commit goes wrong."""

    def __init__(self, store, fault_at):
        self.read = store.read
        self.commits = 0
        self._store = store
        self._fault_at = fault_at

    @contextmanager
    def write(self):
        self.commits += 1
        fault = self._fault_at(self.commits)
        with self._store.write() as transaction:
            yield transaction
            if fault in ("dies before", "is refused"):
                raise Crash if fault == "dies before" else StoreError("refused")
        if fault:
            raise Crash if fault == "dies after" else StoreError("the reply was lost")


FAULTS = ["dies before", "dies after", "is refused", "loses its reply"]


class FaultyWorld(World):
    def __init__(self, folder, fault_at):
        self.faulty = None
        self._fault_at = fault_at
        super().__init__(folder)

    def store_of_leader(self):
        self.faulty = self.faulty or FaultyStore(self.store, self._fault_at)
        return self.faulty

    def settle(self):
        while True:
            try:
                return super().settle()
            except Crash:
                self.restart()
            except StoreError:
                continue


@pytest.fixture
def new_world(tmp_path):
    """Copies an empty database, which is quicker than migrating each."""
    World(tmp_path).store.close()
    folders = (tmp_path / str(number) for number in itertools.count())

    @contextmanager
    def make(fault_at):
        folder = next(folders)
        folder.mkdir()
        shutil.copy(tmp_path / "tradewind.db", folder)
        world = FaultyWorld(folder, fault_at)
        yield world
        world.store.close()

    return make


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


@pytest.mark.parametrize(("seed", "fault"), list(enumerate(FAULTS)))
def test_a_fault_at_each_commit_loses_nothing_and_repeats_nothing(new_world, seed, fault):
    with new_world(lambda commit: None) as undisturbed:
        run_workload(undisturbed, seed)
    assert undisturbed.faulty.commits > 25
    tries = [("list", 1), ("flaky", 1), ("flaky", 2), ("each[0]", 1), ("each[1]", 1), ("join", 1)]
    for number in range(1, undisturbed.faulty.commits + 1):
        with new_world({number: fault}.get) as world:
            run_workload(world, seed)
            where = f"when commit {number} {fault}"
            assert world.dates() == ["02-01", "03-03", "03-04"], where
            assert [run.state for run in world.runs() + world.runs("consumer")] == ["success"] * 6, where
            started = Counter(start[1:] for start in world.machine.history if start[0] == "d")
            assert started == Counter((run.run_id, *each) for run in world.runs() for each in tries), where
            assert (len(world.machine.callbacks), world.backfill_state(1)) == (3, "success"), where


def random_dag(chance):
    tasks, group = [task("t0")], None
    for number in range(1, chance.randint(2, 7)):
        upstream = {each.task_id for each in chance.sample(tasks, chance.randint(0, min(len(tasks), 3)))}
        expansion = None
        if group and chance.random() < 0.6:
            expansion, upstream = group, upstream | {tasks[-1].task_id}
        elif chance.random() < 0.4:
            source = chance.choice(tasks).task_id
            expansion = Expansion(OutputLength(source), chance.choice([None, f"group{number}"]))
            upstream.add(source)
        group = expansion if expansion and expansion.group_id else None
        more = {
            "trigger_rule": chance.choice([*TriggerRule, *[TriggerRule.ALL_SUCCESS] * 12]),
            "retry": RetryPolicy(chance.randint(0, 1), chance.choice([0, 5])),
            "pool": chance.choice(["default_pool", "small"]),
            "is_empty": not expansion and chance.random() < 0.15,
        }
        tasks.append(task(f"t{number}", " ".join(sorted(upstream)), expansion=expansion, **more))
    limits = {"max_active_runs": 2, "max_active_tasks": 4, "fail_fast": chance.random() < 0.1}
    return dag(*tasks, timing=daily("2024-03-02"), **limits)


def random_outcome(chance, world):
    soon = world.now + timedelta(seconds=3)
    deferral = Deferral(
        id=f"{chance.getrandbits(128):x}",
        trigger_class="T",
        method="m",
        fires_at=soon,
        on_time=Resumption(Awakening.EVENT),
    )
    success = replace(SUCCESS, output_length=chance.randint(0, 3), xcoms={"return_value": "1"})
    return chance.choice(
        [
            *[success] * 8,
            replace(success, skips=(f"t{chance.randint(1, 6)}",)),
            FAILURE,
            SKIP,
            Outcome(result=Result.DEFERRED, deferral=deferral),
            Outcome(result=Result.RESCHEDULED, poke_at=soon),
        ]
    )


@pytest.mark.parametrize("seed", range(40))
def test_limits_hold_and_every_run_ends_among_random_commands_and_faults(new_world, seed):
    chance, is_healed = random.Random(seed), False
    with new_world(lambda _: None if is_healed or chance.random() > 0.1 else chance.choice(FAULTS)) as world:
        world.set_pool("small", 2).save(random_dag(chance))
        for _ in range(60):
            roll = chance.random()
            if roll < 0.1:
                run = chance.randrange(len(world.runs()))
                names = list(world.states(run))
                world.clear(*chance.sample(names, chance.randint(1, len(names))), run=run)
            elif roll < 0.15:
                world.pause(chance.random() < 0.4)
            elif roll < 0.18:
                world.save(random_dag(chance))
            elif roll < 0.2:
                world.backfill("2024-03-01", "2024-03-03")
            elif roll < 0.3 or not world.machine.running:
                world.wait(seconds=4)
            else:
                world.end(name_of(chance.choice(list(world.machine.running.values()))), random_outcome(chance, world))
            running = world.machine.running.values()
            assert len(running) <= 4
            assert sum(each.pool == "small" for each in running) <= 2
            assert len({each.run_id for each in running}) <= 2
        is_healed = True
        world.pause(False)
        for _ in range(30):
            world.drain(lambda _: replace(SUCCESS, output_length=2, xcoms={"return_value": "1"})).wait(seconds=10)
        assert world.dates()[-3:] == ["03-02", "03-03", "03-04"]
        for index, run in enumerate(world.runs()):
            assert run.ended_at, (run.run_id, world.states(index))
            assert FINISHED_TASK_STATES.issuperset(world.states(index).values()), world.states(index)
        with world.store.read() as transaction:
            assert (transaction.backfills.open(), transaction.runs.with_live_attempts()) == ([], set())
