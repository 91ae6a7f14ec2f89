"""`dags test`, `tasks test` and `tasks render`."""

import sys
from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Exit, Option

from tradewind.cli import common, dags, progress, tasks
from tradewind.cli.common import Bundle, Conf, DagId, MapIndex, RunName, Subdir, TaskId, Verbose
from tradewind.cli.output import say
from tradewind.model.backfills import BackfillOrder, BackfillState, Reprocess
from tradewind.model.errors import TradewindError, UsageError
from tradewind.model.patterns import Pattern
from tradewind.model.runs import NOT_MAPPED, Result
from tradewind.model.states import RunState


@dags.app.command("test")
def test_dag(
    dag_id: DagId,
    logical_date: Annotated[str | None, Argument(metavar="DATE", help="The logical date. Default: now.")] = None,
    conf: Conf = None,
    mark_success_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Mark the tasks whose whole id matches as succeeded; do not run them.")
    ] = None,
    subdir: Annotated[
        str | None,
        Option(
            "-S", "--subdir", "-f", "--dagfile-path", metavar="PATH", help="Look for the DAG in this file or folder."
        ),
    ] = None,
    bundle: Bundle = None,
    use_executor: Annotated[bool, Option("--use-executor", help="Always on: each task has a process.")] = False,
    verbose: Verbose = False,
) -> None:
    """Run a DAG once and print its logs. It may be paused. A run that has that date is run again."""
    from tradewind.services import backfill_plans, backfills, lookup, run_logs, runs

    installation = common.open_installation(verbose)
    date = common.instant(installation, logical_date) or datetime.now(UTC)
    parsed_conf = common.json_object(conf, "--conf")
    dag = lookup.find_dag(installation, dag_id, subdir)
    pattern = Pattern(mark_success_pattern or "")
    order = BackfillOrder(
        start=date,
        end=date,
        is_test=True,
        conf=parsed_conf,
        marked_task_ids=tuple(task.task_id for task in dag.spec.tasks if pattern.fullmatch(task.task_id)),
        reprocess=Reprocess.ALL_TASKS,
        max_active_runs=1,
    )
    plan = backfill_plans.plan(installation, dag, order)
    logs = run_logs.RunLogs(installation, dag.dag_id, date)
    if (run := logs.run()) and run.state is RunState.RUNNING and not backfills.unfinished_twin(installation, plan):
        raise TradewindError(f"The run {run.run_id} has that date and is in progress. Test another date.")

    def print_logs(_: object) -> None:
        sys.stdout.buffer.writelines(logs.unread())
        sys.stdout.buffer.flush()

    ended = backfills.follow(installation, backfills.begin(installation, plan), print_logs)
    print_logs(ended)
    if run := logs.run():
        if dag.spec.tasks and not runs.instances_of(installation, run):
            runs.say_run_is_empty(installation, dag)
        progress.show_failures(installation, plan)
        say(f"The run {run.run_id} of {dag.dag_id} ended: {run.state}.")
    if ended.state is not BackfillState.SUCCESS:
        raise Exit(1)


@tasks.app.command("test")
def test_task(
    dag_id: DagId,
    task_id: TaskId,
    run_name: Annotated[
        str | None, Argument(metavar="DATE_OR_RUN_ID", help="A logical date, or a run's id. Default: now.")
    ] = None,
    dry_run: Annotated[bool, Option("-n", "--dry-run", help="Only render the templates.")] = False,
    task_params: Annotated[str | None, Option("-t", "--task-params", metavar="JSON", help="Params to add.")] = None,
    env_vars: Annotated[str | None, Option(metavar="JSON", help="Environment variables to add.")] = None,
    map_index: MapIndex = NOT_MAPPED,
    subdir: Subdir = None,
    bundle: Bundle = None,
    verbose: Verbose = False,
) -> None:
    """Run one task here, whatever its upstream tasks did. Its work is real, but nothing is recorded."""
    from tradewind.services import lookup
    from tradewind.services.trials import Trial, Trials, check_index, run_to_try

    installation = common.open_installation(verbose)
    environment = {name: str(value) for name, value in (common.json_object(env_vars, "--env-vars") or {}).items()}
    for name, value in environment.items():
        if not name or "=" in name or "\0" in name + value:
            raise UsageError(
                f"--env-vars cannot set {name!r}: a name is not empty and has no =, and nothing has a NUL."
            )
    trial = Trial(dry_run, common.json_object(task_params, "--task-params") or {}, environment)
    dag = lookup.find_dag(installation, dag_id, subdir)
    dag.task(task_id)
    lookup.say_if_guessed(installation, dag)
    run = run_to_try(installation, dag, run_name)
    check_index(installation, dag, run, task_id, map_index)
    with Trials(installation, dag) as trials:
        outcome = trials.run(run, task_id, map_index, trial)
    if outcome.result in (Result.FAILED, Result.FAILED_FOR_GOOD):
        raise TradewindError(f"The task {task_id} failed: {outcome.reason}")


@tasks.app.command()
def render(
    dag_id: DagId,
    task_id: TaskId,
    run_name: RunName,
    map_index: MapIndex = NOT_MAPPED,
    subdir: Subdir = None,
    bundle: Bundle = None,
    verbose: Verbose = False,
) -> None:
    """Show a task's template fields as it would get them in a run, which need not exist."""
    from tradewind.services import lookup, rendered, trials

    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id, subdir)
    dag.task(task_id)
    lookup.say_if_guessed(installation, dag)
    run, rule = trials.run_to_try(installation, dag, run_name), "# " + "-" * 58
    for field in rendered.rendered_fields(installation, dag, run, task_id, map_index):
        print(rule, f"# property: {field.name}", rule, field.text, sep="\n")
