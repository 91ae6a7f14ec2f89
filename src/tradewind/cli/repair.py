"""`tasks`: finding out what went wrong, and putting it right."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from tradewind.cli import common
from tradewind.cli.common import (
    Bundle,
    DagId,
    EndDate,
    MapIndex,
    RunName,
    StartDate,
    Subdir,
    TaskId,
    TaskRegex,
    Verbose,
    Yes,
)
from tradewind.cli.output import Format, Row, confirm, index_of, name_of, say, show
from tradewind.cli.tasks import app
from tradewind.model.errors import did_you_mean
from tradewind.model.runs import NOT_MAPPED, TaskInstance
from tradewind.model.states import TaskState
from tradewind.model.words import counted

if TYPE_CHECKING:
    from tradewind.services.installation import Installation
    from tradewind.services.lookup import KnownDag

_Upstream = Annotated[bool, Option("-u", "--upstream", help="Their upstream tasks too.")]
_Downstream = Annotated[bool, Option("-d", "--downstream", help="Their downstream tasks too.")]
_MapIndexes = Annotated[
    list[int] | None, Option("--map-index", metavar="INDEX", help="Only this index of a mapped task. May be repeated.")
]


class Mark(StrEnum):
    SUCCESS = TaskState.SUCCESS.value
    FAILED = TaskState.FAILED.value
    SKIPPED = TaskState.SKIPPED.value


@app.command()
def logs(
    dag_id: DagId,
    task_id: TaskId,
    run_name: Annotated[
        str | None, Argument(metavar="DATE_OR_RUN_ID", help="A logical date, or a run's id. Default: the latest run.")
    ] = None,
    try_number: Annotated[
        int | None, Option("--try-number", "--try", min=1, help="Which try. Default: the latest.")
    ] = None,
    map_index: MapIndex = NOT_MAPPED,
    follow: Annotated[bool, Option("-f", "--follow", help="Go on until the task ends, through its retries.")] = False,
    verbose: Verbose = False,
) -> None:
    """Print a task's log."""
    from tradewind.services import lookup
    from tradewind.services.task_logs import TaskLog

    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id, even_if_gone=True)
    if run_name is None:
        run = lookup.latest_run(installation, dag_id)
        say(f"The latest run is {run.run_id}.")
    else:
        run = lookup.find_run(installation, dag_id, run_name)
    log = TaskLog(installation, dag, run, task_id, map_index)
    for chunk in log.follow(try_number) if follow else log.read(try_number):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


@app.command("failed-deps")
def failed_deps(
    dag_id: DagId,
    task_id: TaskId,
    run_name: RunName,
    map_index: MapIndex = NOT_MAPPED,
    subdir: Subdir = None,
    bundle: Bundle = None,
    verbose: Verbose = False,
) -> None:
    """Show what keeps a task from starting."""
    from tradewind.services import lookup, runs, task_waits

    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id, subdir, even_if_gone=True)
    dag.task(task_id)
    run = lookup.find_run(installation, dag_id, run_name)
    obstacles = task_waits.obstacles(installation, dag, runs.find_instance(installation, dag, run, task_id, map_index))
    print(f"Task instance dependencies {'not met:' if obstacles else 'are all met.'}")
    for kind, message in obstacles:
        print(f"{kind.replace('_', ' ').capitalize()}: {message}")
    common.say_if_no_scheduler(installation)


@app.command()
def clear(
    dag_id: DagId,
    task_regex: TaskRegex = None,
    start_date: StartDate = None,
    end_date: EndDate = None,
    run_id: Annotated[str | None, Option("--run-id", help="Only the run with this id.")] = None,
    map_indexes: _MapIndexes = None,
    upstream: _Upstream = False,
    downstream: _Downstream = False,
    only_failed: Annotated[bool, Option("-f", "--only-failed", help="Only failed and blocked tasks.")] = False,
    only_running: Annotated[bool, Option("-r", "--only-running", help="Only running tasks.")] = False,
    is_regex: Annotated[bool, Option("-R", "--dag-regex", help="Take every DAG whose id contains a match.")] = False,
    exclude_subdags: Annotated[
        bool,
        Option(
            "-x",
            "--exclude-subdags",
            "-X",
            "--exclude-parentdag",
            help="No effect: a cleared SubDagOperator runs its sub-DAG again.",
        ),
    ] = False,
    yes: Yes = False,
    subdir: Subdir = None,
    bundle: Bundle = None,
    verbose: Verbose = False,
) -> None:
    """Have tasks run again. One that is running is stopped first. Their setups and teardowns come along."""
    from tradewind.services import clearing, lookup

    installation = common.open_installation(verbose)
    earliest, latest = common.instant(installation, start_date), common.instant(installation, end_date)
    dags = lookup.find_dags(installation, dag_id, subdir, is_regex=is_regex)
    if run_id and not is_regex:
        run_id = lookup.find_run(installation, dag_id, run_id).run_id
    selection = clearing.Selection(
        task_regex, upstream, downstream, earliest, latest, run_id, only_failed, only_running, _indexes(map_indexes)
    )
    chosen = [each for dag in dags for each in clearing.select_with_marked(installation, dag, selection)]
    instances = [instance for each in chosen for instance in each.instances]
    if not instances:
        task_ids = [task.task_id for dag in dags for task in dag.spec.tasks]
        names_none = task_regex and not selection.names_among(task_ids)
        hint = did_you_mean(task_regex, task_ids) if task_regex and names_none else ""
        say(f"No task instance matches, so nothing was cleared.{hint}")
        return
    if not yes:
        show(_preview_rows(instances), Format.TABLE)
        if not confirm(f"Clear {counted(len(instances), 'task instance')}?"):
            say("Nothing was changed.")
            return
    cleared = sum(clearing.clear(installation, *each) for each in chosen)
    say(f"Cleared {counted(cleared, 'task instance')}.")
    _say_what_waits(installation, list({each.dag.dag_id: each.dag for each in chosen if each.instances}.values()))


@app.command()
def mark(
    dag_id: DagId,
    task_id: TaskId,
    run_name: RunName,
    state: Annotated[Mark, Argument(metavar="STATE", case_sensitive=False, help="success, failed or skipped.")],
    map_indexes: _MapIndexes = None,
    upstream: _Upstream = False,
    downstream: _Downstream = False,
    yes: Yes = False,
    verbose: Verbose = False,
) -> None:
    """Give a task a final state, and stop it if it runs. After success or skipped, what it blocked goes on."""
    from tradewind.services import lookup, marking

    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id)
    run = lookup.find_run(installation, dag_id, run_name)
    wanted = marking.Marking(task_id, TaskState(state), _indexes(map_indexes), upstream, downstream)
    effect = marking.preview(installation, dag, run, wanted)
    if not any(effect):
        say(f"There is nothing to mark as {state} that is not so already.")
        return
    if not yes:
        actions = [f"mark {state}"] * len(effect.marked) + ["clear"] * len(effect.cleared)
        rows = _preview_rows(effect.marked + effect.cleared)
        show(({**row, "action": action} for row, action in zip(rows, actions, strict=True)), Format.TABLE)
        if not confirm(f"Change {counted(len(actions), 'task instance')}?"):
            say("Nothing was changed.")
            return
    marked, cleared = marking.mark(installation, dag, run.run_id, wanted)
    below = f", and cleared {len(cleared):,} that can now go on" if cleared else ""
    say(f"Marked {counted(len(marked), 'task instance')} as {state}{below}.")
    _say_what_waits(installation, [dag])


@app.command("run")
def run_task(
    dag_id: DagId,
    task_id: TaskId,
    run_name: RunName,
    map_index: MapIndex = NOT_MAPPED,
    force: Annotated[bool, Option("-f", "--force", help="Run it even if it has succeeded.")] = False,
    ignore_upstream: Annotated[
        bool, Option("-i", "--ignore-dependencies", help="Run it whatever other tasks did, in this run or the last.")
    ] = False,
    ignore_all: Annotated[bool, Option("-A", "--ignore-all-dependencies", help="The same as -f and -i.")] = False,
    ignore_past: Annotated[bool, Option("-I", "--ignore-depends-on-past", help="Ignore depends_on_past.")] = False,
    past: Annotated[
        Literal["check", "ignore"], Option("-d", "--depends-on-past", help="`ignore` is the same as -I.")
    ] = "check",
    mark_success: Annotated[bool, Option("-m", "--mark-success", help="Mark it as succeeded; do not run it.")] = False,
    pool: Annotated[str | None, Option(help="Run it in this pool.")] = None,
    interactive: Annotated[bool, Option("-N", "--interactive", help="Print its log too.")] = False,
    local: Annotated[bool, Option("-l", "--local", help="No effect: [core] executor says where it runs.")] = False,
    subdir: Subdir = None,
    verbose: Verbose = False,
) -> None:
    """Run one task of a run, record it and wait for its end. It needs no scheduler, and the DAG may be paused."""
    from tradewind.services import lookup, run_logs, task_runs

    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id, subdir)
    run = lookup.find_run(installation, dag_id, run_name)
    ignore_upstream |= ignore_all
    ignore_past |= ignore_upstream or past == "ignore"
    request = task_runs.Request(
        task_id, map_index, force or ignore_all, ignore_upstream, ignore_past, mark_success, pool
    )
    date = run.logical_date if interactive else None
    logs = run_logs.RunLogs(installation, dag_id, date) if date else None

    def print_logs(_: object) -> None:
        sys.stdout.buffer.writelines(logs.unread() if logs else ())
        sys.stdout.buffer.flush()

    ended = task_runs.run_task(installation, dag, run, request, print_logs)
    print_logs(ended)
    for instance in ended:
        say(f"{name_of(instance)}: {instance.state}  {instance.reason or ''}".rstrip())
    if any(instance.state not in (TaskState.SUCCESS, TaskState.SKIPPED) for instance in ended):
        raise Exit(1)


def _indexes(given: list[int] | None) -> tuple[int, ...]:
    return tuple(index for index in given or () if index != NOT_MAPPED)


def _preview_rows(instances: list[TaskInstance]) -> list[Row]:
    has_mapped = any(map(index_of, instances))
    return [
        {"dag_id": each.dag_id, "run_id": each.run_id, "task_id": each.task_id}
        | ({"map_index": index_of(each)} if has_mapped else {})
        | {"state": str(each.state)}
        for each in instances
    ]


def _say_what_waits(installation: "Installation", dags: list["KnownDag"]) -> None:
    for dag in dags:
        if dag.record.paused:
            say(f"{dag.dag_id} is paused, so its tasks wait. Run `tradewind dags unpause {dag.dag_id}`.")
    common.say_if_no_scheduler(installation)
