"""Limits are never overdrawn. One that is lowered stops nothing, so each is checked when something begins."""

from tests.simulation.promises import Promise, require
from tests.simulation.rows import task_key
from tests.simulation.scheduler import DEFAULT_POOL_SLOTS


def check(checker, before, after, begun):
    live = [after.tasks[task_key(each)] for each in after.attempts.values() if each.live]
    for attempt in begun:
        _check_task(checker, after, after.tasks[task_key(attempt)], live)
    for key, run in after.runs.items():
        was = before.runs.get(key)
        if run.state == "running" and not (was and was.state == "running"):
            _check_run(checker, before, after, run, live)


def _hold(checker, name, used, limit, *detail):
    if used == limit:
        checker.world.note("limit reached", name)
    require(limit in (None, -1) or used <= limit, Promise.LIMITS_HOLD, name, used, "of", limit, *detail)


def _check_task(checker, rows, task, live):
    source = checker.source(task.dag_id)
    spec = source.task(task.task_id)
    of_dag = [each for each in live if each.dag_id == task.dag_id]
    of_run = [each for each in of_dag if each.run_id == task.run_id]
    _hold(checker, "parallelism", len(live), checker.world.policy.parallelism, task)
    counted = of_dag if source.spec.file_dialect == "2" else of_run
    _hold(checker, "max_active_tasks", len(counted), source.spec.max_active_tasks, task)
    for name, among, limit in (
        ("max_active_tis_per_dag", of_dag, spec.max_active_per_dag),
        ("max_active_tis_per_dagrun", of_run, spec.max_active_per_run),
    ):
        _hold(checker, name, sum(each.task_id == task.task_id for each in among), limit, task)
    require((task.pool, task.pool_slots) == (spec.pool, spec.pool_slots), Promise.LIMITS_HOLD, "wrong pool", task)
    pool = rows.pools.get(task.pool)
    size = pool.slots if pool else DEFAULT_POOL_SLOTS if task.pool == "default_pool" else 0
    used = sum(each.pool_slots for each in live if each.pool == task.pool)
    _hold(checker, "a pool", used, size, task)
    if pool and pool.include_deferred:
        deferred = [each for each in rows.tasks.values() if each.state == "deferred" and each.pool == task.pool]
        used += sum(each.pool_slots for each in deferred)
        _hold(checker, "a pool that counts deferred tasks", used, size, task, *deferred)


def _check_run(checker, before, after, run, live):
    """A run that is held gives up its place, so those that count have a live attempt or have just begun."""

    def own_limit(each):
        return each.backfill_id and checker.backfill_orders[each.backfill_id].max_active_runs

    def group(each):
        return each.dag_id, each.backfill_id if own_limit(each) else None

    busy = {each[:2] for each in live}
    rivals = [
        each.run_id
        for key, each in after.runs.items()
        if each.state == "running"
        and group(each) == group(run)
        and (key in busy or key not in before.runs or before.runs[key].state != "running")
    ]
    limit = own_limit(run) or checker.source(run.dag_id).spec.max_active_runs
    _hold(checker, "a backfill's max_active_runs" if own_limit(run) else "max_active_runs", len(rivals), limit, *rivals)
