"""Every run ends, once the faults have stopped and people have let go of what they held."""

from datetime import timedelta

from tests.simulation import commands, edits
from tests.simulation.dag_files import LONGEST_WAIT, POOL
from tests.simulation.promises import Broken, Promise, require
from tests.simulation.rows import ENDED_RUN, ENDED_TASK
from tradewind.model.dags import Pool
from tradewind.model.states import RunState
from tradewind.scheduler.leadership import LEASE

_MOST_ROUNDS = 1000


def see_all_runs_end(world):
    world.trace.append((world.round, "the calm begins"))
    world.set_clock(world.latest)
    for _ in range(_MOST_ROUNDS):
        world.set_clock(world.now + timedelta(milliseconds=1))
        if not (world.play_round() or _is_under_way(world) or _let_go(world) or _wait(world) or _mend_past(world)):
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
        world.set_clock(world.now + LEASE)
    elif world.checker.rows.open_runs() and world.next_alarm and world.next_alarm <= world.now + LONGEST_WAIT:
        world.set_clock(max(world.now, world.next_alarm))
    else:
        return False
    return True


def _mend_past(world):
    """With `depends_on_past`, a run rightly waits for a person if the run before it has ended badly."""
    for run in world.checker.rows.open_runs():
        if run.state == "running" and _has_bad_past(world.checker, run):
            world.note("seen", "a person ends a run whose past has failed", run)
            commands.mark_run(world, run, RunState.SUCCESS)
            return True
    return False


def _has_bad_past(checker, run):
    rows, source = checker.rows, checker.source(run.dag_id)
    earlier = [
        each
        for each in rows.runs.values()
        if each.dag_id == run.dag_id and each.logical_date and each.logical_date < (run.logical_date or "")
        if not (source.schedule.catchup and each.run_type == "manual")
    ]
    previous = max(earlier, key=lambda each: each.logical_date, default=None)
    if previous is None or previous.state not in ENDED_RUN:
        return False
    past = rows.tasks_of(previous)
    for spec in (source.task(each.task_id) for each in rows.tasks_of(run) if each.state not in ENDED_TASK):
        if spec and spec.depends_on_past:
            below = [each.task_id for each in source.spec.tasks if spec.task_id in each.upstream]
            watched = [spec.task_id, *(below if spec.wait_for_downstream else ())]
            is_bad = any(
                each.task_id in watched and each.state not in ("success", "skipped", "removed") for each in past
            )
            if is_bad or all(each.task_id != spec.task_id for each in past):
                return True
    return False
