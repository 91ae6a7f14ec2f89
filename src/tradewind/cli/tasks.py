"""`tasks`: listing tasks and reading their states."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from tradewind.cli import common
from tradewind.cli.common import (
    Bundle,
    DagId,
    MapIndex,
    Output,
    RunName,
    Subdir,
    TaskId,
    Verbose,
)
from tradewind.cli.output import Format, Row, index_of, say, show, stamp
from tradewind.model.runs import NOT_MAPPED, TaskInstance
from tradewind.model.states import TaskState

if TYPE_CHECKING:
    from tradewind.services.lookup import KnownDag

app = common.group("List, test and repair tasks, and read their states and logs.")

_MOST_INDENTS = 40
_FAILED_TRY = (TaskState.FAILED, TaskState.UP_FOR_RETRY)


@app.command("list")
def list_tasks(
    dag_id: DagId,
    tree: Annotated[bool, Option("-t", "--tree", help="Show each task under those that it follows.")] = False,
    subdir: Subdir = None,
    bundle: Bundle = None,
    output: Annotated[
        Format | None, Option("-o", "--output", case_sensitive=False, help="Show each task's details in this format.")
    ] = None,
    verbose: Verbose = False,
) -> None:
    """List a DAG's tasks."""
    from tradewind.services import lookup

    dag = lookup.find_dag(common.open_installation(verbose), dag_id, subdir)
    tasks = sorted(dag.spec.tasks, key=lambda task: task.task_id)
    if tree:
        _print_tree(dag)
    elif output:
        show(
            ({"task_id": task.task_id, "operator": task.operator, "upstream": task.upstream} for task in tasks), output
        )
    else:
        for task in tasks:
            print(task.task_id)


def _print_tree(dag: "KnownDag") -> None:
    """What follows a task is shown once: repeating it under each upstream task grows exponentially."""
    graph, seen = dag.graph(), set()
    pending = sorted(((task.task_id, 0) for task in dag.spec.tasks if not task.upstream), reverse=True)
    while pending:
        task_id, depth = pending.pop()
        below = graph.downstream[task_id]
        mark = " ..." if task_id in seen and below else ""
        print(f"{'    ' * min(depth, _MOST_INDENTS)}<Task({graph.tasks[task_id].operator}): {task_id}>{mark}")
        if task_id not in seen:
            seen.add(task_id)
            pending += sorted(((each, depth + 1) for each in below), reverse=True)


@app.command()
def state(
    dag_id: DagId,
    task_id: TaskId,
    run_name: RunName,
    map_index: MapIndex = NOT_MAPPED,
    subdir: Subdir = None,
    bundle: Bundle = None,
    verbose: Verbose = False,
) -> None:
    """Show the state of a task in a run."""
    from tradewind.services import lookup, runs

    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id, subdir, even_if_gone=True)
    instance = runs.find_instance(
        installation, dag, lookup.find_run(installation, dag_id, run_name), task_id, map_index
    )
    print(instance.state)
    if instance.reason:
        say(instance.reason)
    if instance.label and instance.state in _FAILED_TRY:
        say(f"Input: {instance.label}")


@app.command("states-for-dag-run")
def states_for_dag_run(
    dag_id: DagId,
    run_name: RunName,
    reasons: Annotated[
        bool, Option("--reasons", help="In every format, add why each task ended as it did, and a mapped one's input.")
    ] = False,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Show the state of every task in a run."""
    from tradewind.services import lookup, runs

    installation = common.open_installation(verbose)
    lookup.find_dag(installation, dag_id, even_if_gone=True)
    run = lookup.find_run(installation, dag_id, run_name)
    instances = runs.instances_of(installation, run)
    has_mapped = any(map(index_of, instances))
    explains = reasons or (output is Format.TABLE and any(each.state in _FAILED_TRY for each in instances))

    def row_of(instance: TaskInstance) -> Row:
        row = {
            "dag_id": run.dag_id,
            "execution_date": stamp(run.logical_date),
            "logical_date": stamp(run.logical_date),
            "task_id": instance.task_id,
            "state": instance.state,
            "start_date": stamp(instance.started_at),
            "end_date": stamp(instance.ended_at),
        }
        if has_mapped:
            row["map_index"] = index_of(instance)
        is_told = reasons or instance.state in _FAILED_TRY
        if explains and has_mapped:
            row["input"] = (is_told and instance.label) or ""
        if explains:
            row["reason"] = (is_told and instance.reason) or ""
        return row

    show(map(row_of, instances), output, only_in_data=["logical_date"])
