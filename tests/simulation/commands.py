"""Users' commands, through the real services. Each that returns is acknowledged, and has to show in the rows."""

from datetime import timedelta

from tests.simulation.dag_files import POOL
from tests.simulation.promises import Promise, require
from tests.simulation.rows import ENDED_RUN, OPEN_BACKFILL
from tests.simulation.scheduler import Crash
from tests.simulation.ticks import ONCE
from tradewind.model.backfills import BackfillOrder, Reprocess
from tradewind.model.dags import Pool
from tradewind.model.errors import TradewindError
from tradewind.model.states import RunState, TaskState
from tradewind.services import (
    backfill_plans,
    backfills,
    clearing,
    erasing,
    lookup,
    marking,
    pools,
    run_states,
    runs,
    schedule,
)
from tradewind.store.database import StoreError


class Pointless(Exception):
    """There is nothing to give the command to."""


def carry_out(world, name):
    try:
        COMMANDS[name](world)
    except Pointless:
        pass
    except (Crash, StoreError):
        world.note("command", "(cut short)", name)
    except TradewindError as refusal:
        world.note("command", "(refused)", name, str(refusal))


def _acknowledged(world, name, shows, *detail):
    world.note("command", name, *detail)
    require(shows, Promise.COMMANDS_HOLD, f"{name} does not show in the rows", *detail)


def _one_of(world, rows):
    if not (rows := list(rows)):
        raise Pointless
    return world.chance.choice(rows)


def _known(world, dag_id):
    return lookup.stored_dag(world.stage.installation, dag_id)


def _any_dag(world):
    return _known(world, _one_of(world, world.checker.rows.dags))


def _any_task(world):
    """With a liking for those that are running, where the races are."""
    checker = world.checker
    tasks = [
        each
        for each in checker.rows.tasks.values()
        if each.state != "removed" and checker.source(each.dag_id).task(each.task_id)
    ]
    return _one_of(world, tasks + [each for each in tasks if each.attempt_id])


def _trigger(world):
    dag = _any_dag(world)
    plan, dates = world.checker.source(dag.dag_id).schedule, [None, world.now + timedelta(seconds=30)]
    if plan.rule not in (None, ONCE):
        # Among them are dates that the schedule is about to want.
        dates += plan.dates_between(plan.start, world.now + timedelta(minutes=4))[-2:]
    date = world.chance.choice(dates)
    run = runs.trigger(world.stage.installation, dag, logical_date=date, run_id=None, conf=None, whole_seconds=False)
    _acknowledged(world, "trigger", (dag.dag_id, run.run_id) in world.checker.rows.runs, dag.dag_id, run.run_id)


def set_paused(world, dag_id, paused, from_next=False):
    schedule.set_paused(world.stage.installation, _known(world, dag_id), paused, from_next=from_next)
    if from_next:
        world.checker.due_runs.pass_over(dag_id)
    name = "pause" if paused else "unpause --from-next" if from_next else "unpause"
    _acknowledged(world, name, world.checker.rows.dags[dag_id].paused == paused, dag_id)


def _pause_or_unpause(world):
    dag = _one_of(world, world.checker.rows.dags.values())
    set_paused(world, dag.dag_id, not dag.paused, from_next=dag.paused and world.chance.random() < 0.3)


def _drain(world):
    dag = _any_dag(world)
    schedule.drain(world.stage.installation, dag)
    row = world.checker.rows.dags[dag.dag_id]
    _acknowledged(world, "drain", row.paused or row.draining_since, dag.dag_id)


def _clear(world):
    chance, task = world.chance, _any_task(world)
    selection = clearing.Selection(
        chance.choice([None, task.task_id, task.task_id]),
        downstream=chance.random() < 0.5,
        run_id=task.run_id if chance.random() < 0.8 else None,
    )
    clear(world, task, selection)


def clear(world, task, selection):
    """The selection takes that task, and maybe others."""
    installation, dag = world.stage.installation, _known(world, task.dag_id)
    shown = clearing.select(installation, dag, selection)
    clearing.clear(installation, dag, selection, shown)
    rows = world.checker.rows
    keys = {task[:4], *(each.key for each in shown)}
    cleared = [rows.tasks[key] for key in sorted(keys) if key in rows.tasks and rows.tasks[key].state != "removed"]
    shows = all(each.state in (None, "restarting") and rows.runs[each[:2]].state not in ENDED_RUN for each in cleared)
    _acknowledged(world, "clear", shows, *cleared)
    world.checker.orders.cleared.update(each[:4] for each in cleared)


def _mark_task(world):
    task, state = _any_task(world), world.chance.choice([TaskState.SUCCESS, TaskState.FAILED, TaskState.SKIPPED])
    order = marking.Marking(task.task_id, state, (task.map_index,) if task.map_index >= 0 else ())
    marking.mark(world.stage.installation, _known(world, task.dag_id), task.run_id, order)
    row = world.checker.rows.tasks.get(task[:4])
    _acknowledged(world, "mark a task", row is None or row.state in (state, "removed"), *task[:4], state)


def mark_run(world, run, state):
    run_states.set_run_state(world.stage.installation, run.dag_id, run.run_id, state)
    _acknowledged(world, "mark a run", world.checker.rows.runs[run[:2]].state == state, *run[:2], state)


def requeue(world, run):
    run_states.set_run_state(world.stage.installation, run.dag_id, run.run_id, RunState.QUEUED)
    _acknowledged(world, "requeue", world.checker.rows.runs[run[:2]].state == "queued", *run[:2])


def _mark_run(world):
    states = [RunState.SUCCESS, RunState.FAILED, RunState.FAILED, RunState.QUEUED]
    mark_run(world, _one_of(world, world.checker.rows.runs.values()), world.chance.choice(states))


def _backfill(world):
    chance, installation, dag = world.chance, world.stage.installation, _any_dag(world)
    source, pace = world.checker.source(dag.dag_id), world.author.pace
    if source.schedule.rule in (None, ONCE):
        raise Pointless
    end = world.now - pace * chance.uniform(0.01, 2.5)
    order = BackfillOrder(
        start=end - pace * chance.uniform(1, 2.2),
        end=end,
        reprocess=chance.choice(list(Reprocess)),
        backwards=chance.random() < 0.2,
        continue_on_failure=chance.random() < 0.5,
        max_active_runs=chance.choice([None, None, 1, 2]),
        task_ids=(chance.choice(dag.spec.tasks).task_id,) if chance.random() < 0.15 else None,
    )
    plan = backfill_plans.plan(installation, dag, order)
    begun = backfills.begin(installation, plan)
    world.checker.backfill_orders[begun.id] = order
    world.checker.orders.backfill_dates[begun.id] = source.schedule.dates_between(order.start, order.end)
    _acknowledged(world, "backfill", world.checker.rows.backfills[begun.id].state == "active", begun.id, order)
    # Few worlds are long enough to come back to it by chance.
    if chance.random() < 0.4:
        world.play_round()
        if world.checker.rows.open_backfills():
            _steer_backfill(world)


def _steer_backfill(world):
    if not (open_backfills := world.checker.rows.open_backfills()):
        return _backfill(world)
    backfill = world.chance.choice(open_backfills)
    if world.chance.random() < 0.5:
        backfills.cancel(world.stage.installation, backfill.id)
        is_over = world.checker.rows.backfills[backfill.id].state not in OPEN_BACKFILL
        return _acknowledged(world, "cancel a backfill", is_over, backfill.id)
    return set_backfill_paused(world, backfill.id, backfill.state == "active")


def set_backfill_paused(world, backfill_id, paused):
    (backfills.pause if paused else backfills.resume)(world.stage.installation, backfill_id)
    shows = world.checker.rows.backfills[backfill_id].state != ("active" if paused else "paused")
    _acknowledged(world, "pause a backfill" if paused else "resume a backfill", shows, backfill_id)


def set_pool(world, pool):
    pools.set_pools(world.stage.installation, [pool])
    shows = world.checker.rows.pools[pool.name] == (pool.name, pool.slots, pool.include_deferred)
    _acknowledged(world, "set a pool", shows, pool)


def _change_pool(world):
    chance, name = world.chance, POOL if "pools" in world.features else "default_pool"
    if name == POOL and chance.random() < 0.2:
        pools.delete_pool(world.stage.installation, name)
        _acknowledged(world, "delete a pool", name not in world.checker.rows.pools)
    else:
        set_pool(world, Pool(name, chance.choice([-1, 0, 1, 2, 3]), include_deferred=chance.random() < 0.4))


def _delete_run(world):
    candidates = [run for run in world.checker.rows.runs.values() if run.state != "running"]
    key = _one_of(world, candidates)[:2]
    run_states.delete_run(world.stage.installation, *key)
    _acknowledged(world, "delete a run", key not in world.checker.rows.runs, *key)


def _delete_dag(world):
    dag_id = _one_of(world, world.checker.rows.dags)
    erasing.delete_dag(world.stage.installation, dag_id)
    world.checker.due_runs.start_over(dag_id)
    _acknowledged(world, "delete a DAG", all(key[0] != dag_id for key in world.checker.rows.runs), dag_id)


COMMANDS = {
    "trigger": _trigger,
    "pause or unpause": _pause_or_unpause,
    "drain": _drain,
    "clear": _clear,
    "clear again": _clear,
    "mark a task": _mark_task,
    "mark a run": _mark_run,
    "backfill": _backfill,
    "steer a backfill": _steer_backfill,
    "change a pool": _change_pool,
    "delete a run": _delete_run,
    "delete a DAG": _delete_dag,
}
