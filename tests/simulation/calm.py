"""Every run ends, once the faults have stopped and people have let go of what they held."""

from datetime import timedelta

from tests.simulation import commands, edits
from tests.simulation.dag_files import LONGEST_WAIT, POOL
from tests.simulation.past import Past
from tests.simulation.promises import Broken, Promise, require
from tradewind.model.dags import Pool
from tradewind.scheduler.leadership import LEASE

_MOST_ROUNDS = 1000


def see_all_runs_end(world):
    world.trace.append((world.round, "the calm begins"))
    world.set_clock(world.latest)
    past = Past(world)
    for _ in range(_MOST_ROUNDS):
        if not (world.play_round() or _is_under_way(world) or _let_go(world) or _wait(world) or past.mend()):
            break
    else:
        raise Broken(Promise.RUNS_END, "the scheduler never comes to rest", world.checker.rows.open_runs())
    rows = world.checker.rows
    for run in rows.open_runs():
        raise Broken(Promise.RUNS_END, "a run is stuck", f"{run} {rows.tasks_of(run)}")
    require(not rows.open_backfills(), Promise.RUNS_END, "a backfill is stuck", *rows.open_backfills())
    live = [each for each in rows.attempts.values() if each.live]
    require(not live, Promise.RUNS_END, "an attempt is never ended", *live)
    world.checker.due_runs.check_none_is_owed()


def _is_under_way(world):
    machine = world.machine
    return (
        world.post.under_way
        or any(key in machine.signalled or world.checker.is_wanted(job) for key, job in machine.running.items())
        or not all(each.is_awake for each in world.schedulers)
    )


def _let_go(world):
    """Only what is held, since each command has the leader read its DAG afresh, which could hide a stale cache."""
    rows, revision = world.checker.rows, len(world.trace)
    for dag in rows.dags.values():
        if not dag.present:
            edits.save(world, [world.checker.source(dag.dag_id)])
        if dag.paused or dag.draining_since:
            commands.set_paused(world, dag.dag_id, False)
    for backfill in rows.open_backfills():
        if backfill.state == "paused":
            commands.set_backfill_paused(world, backfill.id, False)
    too_small = [name for name, pool in rows.pools.items() if pool.slots in (0, 1)]
    for name in too_small + [POOL] * ("pools" in world.features and POOL not in rows.pools):
        commands.set_pool(world, Pool(name, 2))
    return len(world.trace) > revision


def _wait(world):
    if not any(each.term for each in world.schedulers):
        world.wait(LEASE)
    elif world.policy.uses_workers and _has_attempts_to_hear_of(world):
        world.wait(timedelta(seconds=3))
    elif world.checker.rows.open_runs() and world.next_alarm and world.next_alarm <= world.now + LONGEST_WAIT:
        world.wait(max(timedelta(0), world.next_alarm - world.now))
    else:
        return False
    return True


def _has_attempts_to_hear_of(world):
    return world.fleet.held or any(each.live for each in world.checker.rows.attempts.values())
