"""`tasks`: listing tasks, reading their states, and clearing them."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from tradewind.cli import common
from tradewind.cli.common import (
    DagId,
    EndDate,
    MapIndex,
    Output,
    RunName,
    StartDate,
    Subdir,
    TaskId,
    TaskRegex,
    Verbose,
    Yes,
)
from tradewind.cli.output import Format, Row, confirm, counted, index_of, say, show, stamp
from tradewind.model.errors import did_you_mean
from tradewind.model.runs import NOT_MAPPED, TaskInstance
from tradewind.model.states import TaskState

if TYPE_CHECKING:
    from tradewind.services.lookup import KnownDag

app = common.group("List, test and clear tasks, and read their states.")

_MOST_INDENTS = 40
_FAILED_TRY = (TaskState.FAILED, TaskState.UP_FOR_RETRY)


@app.command("list")
def list_tasks(
    dag_id: DagId,
    tree: Annotated[bool, Option("-t", "--tree", help="Show each task under those that it follows.")] = False,
    subdir: Subdir = None,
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


@app.command()
def clear(
    dag_id: DagId,
    task_regex: TaskRegex = None,
    start_date: StartDate = None,
    end_date: EndDate = None,
    run_id: Annotated[str | None, Option("--run-id", help="Only the run with this id.")] = None,
    upstream: Annotated[bool, Option("-u", "--upstream", help="Their upstream tasks too.")] = False,
    downstream: Annotated[bool, Option("-d", "--downstream", help="Their downstream tasks too.")] = False,
    only_failed: Annotated[bool, Option("-f", "--only-failed", help="Only failed and blocked tasks.")] = False,
    only_running: Annotated[bool, Option("-r", "--only-running", help="Only running tasks.")] = False,
    is_regex: Annotated[bool, Option("-R", "--dag-regex", help="Take every DAG whose id contains a match.")] = False,
    exclude_subdags: Annotated[
        bool, Option("-x", "--exclude-subdags", "-X", "--exclude-parentdag", help="Always on: no other DAG is touched.")
    ] = False,
    yes: Yes = False,
    subdir: Subdir = None,
    verbose: Verbose = False,
) -> None:
    """Have tasks run again. One that is running is stopped first."""
    from tradewind.services import clearing, lookup

    installation = common.open_installation(verbose)
    earliest, latest = common.instant(installation, start_date), common.instant(installation, end_date)
    dags = lookup.find_dags(installation, dag_id, subdir, is_regex=is_regex)
    if run_id and not is_regex:
        run_id = lookup.find_run(installation, dag_id, run_id).run_id
    selection = clearing.Selection(
        task_regex, upstream, downstream, earliest, latest, run_id, only_failed, only_running
    )
    chosen = [(dag, clearing.select(installation, dag, selection)) for dag in dags]
    instances = [instance for _, some in chosen for instance in some]
    if not instances:
        task_ids = [task.task_id for dag in dags for task in dag.spec.tasks]
        names_none = task_regex and not any(map(lookup.compile_pattern(task_regex).search, task_ids))
        hint = did_you_mean(task_regex, task_ids) if task_regex and names_none else ""
        say(f"No task instance matches, so nothing was cleared.{hint}")
        return
    if not yes:
        rows = ({name: getattr(each, name) for name in ("dag_id", "run_id", "task_id", "state")} for each in instances)
        show(rows, Format.TABLE)
        if not confirm(f"Clear {counted(len(instances), 'task instance')}?"):
            say("Nothing was changed.")
            return
    cleared = sum(clearing.clear(installation, dag, selection, some) for dag, some in chosen)
    say(f"Cleared {counted(cleared, 'task instance')}.")
    for dag in (dag for dag, some in chosen if some and dag.record.paused):
        say(f"{dag.dag_id} is paused, so its tasks wait. Run `tradewind dags unpause {dag.dag_id}`.")
    if not installation.has_scheduler():
        say("No scheduler is running: start one with `tradewind scheduler`.")
