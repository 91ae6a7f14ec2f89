"""Changes to a run that is not in progress in memory: making it, fitting it to its DAG, and clearing it."""

from collections.abc import Collection, Iterable

from tradewind.engine import lengths
from tradewind.engine.graph import Graph
from tradewind.engine.turn import Turn
from tradewind.model.dag_spec import TaskSpec
from tradewind.model.runs import NOT_MAPPED, Run, TaskInstance
from tradewind.model.states import FINISHED_RUN_STATES, FINISHED_TASK_STATES, RunState, TaskState


def add_run(turn: Turn, run: Run, graph: Graph, scope: Collection[str] | None = None) -> list[TaskInstance]:
    turn.changes.add_run(run)
    return fit_to_graph(turn, run, graph, [], scope)


def fit_to_graph(
    turn: Turn, run: Run, graph: Graph, instances: list[TaskInstance], scope: Collection[str] | None
) -> list[TaskInstance]:
    """Give the run the tasks in `scope` that it lacks, and retire the unstarted ones that its DAG has lost."""
    if run.dag_version != graph.version:
        run.dag_version = graph.version
        turn.changes.save_run(run)
    present = set()
    for instance in instances:
        task = graph.tasks.get(instance.task_id)
        if task and (task.expansion or instance.map_index == NOT_MAPPED):
            present.add(task.task_id)
            # Which indexes of a mapped task come back is decided when its length is known.
            if instance.state is TaskState.REMOVED and instance.map_index == NOT_MAPPED:
                instance.state = None
                turn.changes.save_instance(instance)
        elif instance.state not in FINISHED_TASK_STATES and instance.attempt_id is None:
            instance.state, instance.deferral = TaskState.REMOVED, None
            turn.changes.save_instance(instance)
    added = [
        new_instance(run, task, index)
        for task in graph.tasks_of(run)
        if task.task_id not in present and (scope is None or task.task_id in scope)
        for index in _first_indexes(task)
    ]
    for instance in added:
        turn.changes.add_instance(instance)
    return instances + added


def _first_indexes(task: TaskSpec) -> Iterable[int]:
    count = lengths.known_count(task.expansion.length) if task.expansion else None
    return range(count) if count else [NOT_MAPPED]


def new_instance(run: Run, task: TaskSpec, map_index: int) -> TaskInstance:
    return TaskInstance(
        dag_id=run.dag_id,
        run_id=run.run_id,
        task_id=task.task_id,
        map_index=map_index,
        max_tries=task.retry.retries,
        pool=task.pool,
        pool_slots=task.pool_slots,
    )


def clear(turn: Turn, run: Run, graph: Graph, instances: Iterable[TaskInstance]) -> None:
    """Have the tasks run again. One that is running restarts only once its attempt is known to be dead."""
    for instance in instances:
        if instance.state is TaskState.REMOVED:
            continue
        task = graph.tasks.get(instance.task_id)
        instance.max_tries = instance.try_number + (task.retry.retries if task else 0)
        instance.state = TaskState.RESTARTING if instance.attempt_id else None
        instance.reason = instance.started_at = instance.ended_at = instance.output_length = instance.label = None
        instance.skips = ()
        _stop_waiting(instance)
        turn.changes.save_instance(instance)
        # Else a task that is now skipped or blocked would still hand on its old values.
        turn.changes.wipe_xcoms(instance.key)
    reopen(turn, run)


def mark(turn: Turn, run: Run, instances: Iterable[TaskInstance], state: TaskState) -> None:
    """Give the tasks a final state by a person's word. One that is running is stopped."""
    for instance in instances:
        instance.state, instance.reason = state, f"Marked as {state} by hand."
        instance.started_at, instance.ended_at = instance.started_at or turn.now, turn.now
        _stop_waiting(instance)
        turn.changes.save_instance(instance)
    reopen(turn, run)


def _stop_waiting(instance: TaskInstance) -> None:
    instance.not_before = instance.deferral = instance.first_poked_at = None
    instance.reschedules = 0


def reopen(turn: Turn, run: Run) -> None:
    if run.state in FINISHED_RUN_STATES:
        run.state = RunState.QUEUED
        run.queued_at = turn.now
        run.started_at = run.ended_at = None
        turn.changes.save_run(run)


def requeue(turn: Turn, run: Run) -> None:
    """Have a run give up its place. It is given one again in the order of the dates, with its tasks as they are."""
    run.state, run.started_at = RunState.QUEUED, None
    turn.changes.save_run(run)
