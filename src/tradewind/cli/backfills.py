"""`dags backfill`, and Airflow 3's `backfill`."""

from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace
from typer import Argument, Exit, Option

from tradewind.cli import backfill_steps as steps
from tradewind.cli import common, dags, progress
from tradewind.cli.backfill_steps import Range
from tradewind.cli.common import Conf, DagId, EndDate, IsRegex, Output, StartDate, Subdir, TaskRegex, Verbose, Yes
from tradewind.cli.output import Format, say, show, stamp
from tradewind.model.backfills import Backfill, Reprocess
from tradewind.model.errors import UsageError
from tradewind.model.words import listed

if TYPE_CHECKING:
    from tradewind.services.installation import Installation

app = common.group("Create, list, pause, resume and cancel backfills. See also `dags backfill`.")

_AIRFLOW_3_MAX_ACTIVE_RUNS = 10
_Backwards = Annotated[bool, Option("-B", "--run-backwards", help="Take the newest date first.")]
_BackfillId = Annotated[int, Argument(metavar="ID", min=1, max=2**31 - 1, help="As `backfill list` shows it.")]
_Days = Annotated[str | None, Option(metavar="FIRST..LAST", help="The range as whole days in the DAG's own zone.")]
_Missing = Annotated[bool, Option("--missing", help="Run only the dates that have no run, and what failed.")]
_Downstream = Annotated[
    bool, Option("--downstream", help="Go on through the DAGs that depend on it by asset, sensor or trigger.")
]


class Behaviour(StrEnum):
    NONE = Reprocess.NO_RUNS.value
    FAILED = Reprocess.FAILED_RUNS.value
    COMPLETED = Reprocess.FINISHED_RUNS.value


@dags.app.command("backfill")
def dags_backfill(
    dag_id: DagId,
    start_date: StartDate = None,
    end_date: EndDate = None,
    days: _Days = None,
    missing: _Missing = False,
    downstream: _Downstream = False,
    conf: Conf = None,
    task_regex: TaskRegex = None,
    ignore_dependencies: Annotated[
        bool, Option("-i", "--ignore-dependencies", help="With -t, leave out the upstream tasks.")
    ] = False,
    mark_success: Annotated[bool, Option("-m", "--mark-success", help="Mark tasks as succeeded; run none.")] = False,
    dry_run: Annotated[bool, Option("-n", "--dry-run", help="Show the runs and rendered templates; run none.")] = False,
    backwards: _Backwards = False,
    continue_on_failures: Annotated[
        bool, Option("--continue-on-failures", help="Go on to later dates after a run fails.")
    ] = False,
    disable_retry: Annotated[bool, Option("--disable-retry", help="Give each task one try.")] = False,
    pool: Annotated[str | None, Option(help="Run every task in this pool.")] = None,
    rerun_failed_tasks: Annotated[
        bool, Option("--rerun-failed-tasks", help="Run failed tasks again, and those that they blocked.")
    ] = False,
    reset_dagruns: Annotated[bool, Option("--reset-dagruns", help="Run finished tasks again too.")] = False,
    is_regex: IsRegex = False,
    yes: Yes = False,
    subdir: Subdir = None,
    verbose: Verbose = False,
    ignore_first_depends_on_past: Annotated[
        bool, Option("-I", "--ignore-first-depends-on-past", help="Always on: the first date waits for no past.")
    ] = False,
    local: Annotated[bool, Option("-l", "--local", help="No effect: [core] executor says where tasks run.")] = False,
    donot_pickle: Annotated[bool, Option("-x", "--donot-pickle", help="Always on: nothing is pickled.")] = False,
    delay_on_limit: Annotated[
        float, Option(metavar="SECONDS", help="No effect: a run starts the moment max_active_runs has room.")
    ] = 1.0,
) -> None:
    """Run a DAG for a range of past dates. It needs no scheduler. Repeat the command to resume it."""
    from tradewind.services import backfill_plans, lookup

    typed = Range(start_date, end_date, days).check("--start-date, --end-date or both")
    if missing and reset_dagruns:
        raise UsageError("--missing keeps the runs that succeeded, and --reset-dagruns repeats them. Give one.")
    if downstream and (mark_success or is_regex):
        raise UsageError("--downstream runs what depends on one DAG. It does not go with --mark-success or a regex.")
    if ignore_dependencies and not task_regex:
        say("--ignore-dependencies leaves out nothing without --task-regex. Tasks run in their usual order.")
    installation = common.open_installation(verbose)
    failed_tasks = Reprocess.FAILED_TASKS if rerun_failed_tasks else Reprocess.UNFINISHED_TASKS
    given_conf = common.json_object(conf, "--conf")
    plans = []
    for dag in lookup.find_dags(installation, dag_id, subdir, is_regex=is_regex):
        task_ids = None
        if task_regex:
            task_ids = backfill_plans.tasks_matching(dag, task_regex, with_upstream=not ignore_dependencies)
        order = replace(
            typed.order(installation, dag, on_own_ticks=missing),
            task_ids=task_ids,
            marked_task_ids=(task_ids or tuple(task.task_id for task in dag.spec.tasks)) if mark_success else (),
            conf=given_conf,
            reprocess=Reprocess.MISSING if missing else Reprocess.ALL_TASKS if reset_dagruns else failed_tasks,
            backwards=backwards,
            continue_on_failure=continue_on_failures,
            disable_retry=disable_retry,
            pool=pool,
        )
        plans.append(backfill_plans.plan(installation, dag, order))
    act = partial(steps.rehearse, installation) if dry_run else partial(steps.carry_out, installation, yes=yes)
    went_well = True
    for plan in plans:
        steps.announce(installation, plan, typed)
        outcome = steps.through_downstream(installation, plan, act, is_rehearsal=dry_run) if downstream else act(plan)
        went_well &= outcome is not False
        if not went_well and not continue_on_failures:
            break
    if not went_well:
        raise Exit(1)


@app.command()
def create(
    dag_id: Annotated[str, Option("--dag-id", help="The id of the DAG.")],
    from_date: Annotated[str | None, Option(metavar="DATE", help="The first logical date.")] = None,
    to_date: Annotated[
        str | None, Option(metavar="DATE", help="The last logical date. A bare date is its midnight.")
    ] = None,
    days: _Days = None,
    missing: _Missing = False,
    downstream: _Downstream = False,
    conf: Annotated[str | None, Option("--dag-run-conf", metavar="JSON", help="The runs' conf.")] = None,
    backwards: _Backwards = False,
    max_active_runs: Annotated[
        int, Option(min=1, max=10_000, help="How many of its runs go at once, whatever the DAG's own limit.")
    ] = _AIRFLOW_3_MAX_ACTIVE_RUNS,
    reprocess_behavior: Annotated[
        Behaviour, Option(case_sensitive=False, help="Which existing runs are run again.")
    ] = Behaviour.NONE,
    dry_run: Annotated[bool, Option("-n", "--dry-run", help="Show the runs; run none.")] = False,
    latest: Annotated[bool, Option("--run-on-latest-version", help="Always on: runs follow the newest file.")] = False,
    yes: Yes = False,
    verbose: Verbose = False,
) -> None:
    """Hand a backfill to the scheduler and return. If none is running, run it here to its end."""
    from tradewind.services import backfill_plans, backfills, lookup

    if bool(from_date) != bool(to_date):
        raise UsageError("Give both --from-date and --to-date.")
    typed = Range(from_date, to_date, days).check("--from-date and --to-date")
    if missing and reprocess_behavior is not Behaviour.NONE:
        raise UsageError("--missing and --reprocess-behavior both say which runs are run again. Give one.")
    installation = common.open_installation(verbose)
    given_conf = common.json_object(conf, "--dag-run-conf")
    dag = lookup.find_dag(installation, dag_id)
    order = replace(
        typed.order(installation, dag, on_own_ticks=missing),
        conf=given_conf,
        reprocess=Reprocess.MISSING if missing else Reprocess(reprocess_behavior),
        backwards=backwards,
        continue_on_failure=True,
        max_active_runs=max_active_runs,
    )
    plan = backfill_plans.plan(installation, dag, order)
    steps.announce(installation, plan, typed)
    if downstream:
        act = partial(steps.show_dates, installation) if dry_run else partial(steps.carry_out, installation, yes=yes)
        if not steps.through_downstream(installation, plan, act, is_rehearsal=dry_run):
            raise Exit(1)
        return
    if dry_run:
        steps.show_dates(installation, plan)
        return
    has_scheduler = installation.has_scheduler()
    # With no scheduler, an active twin is one whose command was killed.
    alone = has_scheduler or backfills.unfinished_twin(installation, plan) is None
    if alone:
        backfills.refuse_second(backfills.list_open(installation), dag_id)
    if steps.may_begin(installation, plan, yes=yes):
        _hand_over(installation, backfills.begin(installation, plan, alone=alone), has_scheduler=has_scheduler)


def _hand_over(installation: "Installation", backfill: Backfill, *, has_scheduler: bool) -> None:
    from tradewind.services import backfills

    if has_scheduler:
        say(f"The scheduler is working on it as backfill {backfill.id}. See `tradewind backfill list`.")
        return
    say("No scheduler is running, so the backfill runs here.")
    ended = progress.follow_with_progress(installation, backfill)
    if not progress.report(installation, backfills.plan_of(installation, ended), ended):
        raise Exit(1)


@app.command("list")
def list_backfills(
    every: Annotated[bool, Option("-a", "--all", help="Those that have ended too.")] = False,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """List the backfills that have not ended."""
    from tradewind.services import backfills

    rows = (
        {
            "id": each.id,
            "dag_id": each.dag_id,
            "state": each.state,
            "from_date": stamp(each.order.start),
            "to_date": stamp(each.order.end),
            "total_runs": each.total_runs,
            "finished_runs": each.finished_runs,
            "failed_runs": each.failed_runs,
        }
        for each in (backfills.list_all if every else backfills.list_open)(common.open_installation(verbose))
    )
    show(rows, output)


@app.command()
def pause(backfill_id: _BackfillId, verbose: Verbose = False) -> None:
    """Have a backfill start no more tasks. Those that are running finish."""
    from tradewind.services import backfills

    backfills.pause(common.open_installation(verbose), backfill_id)
    say(f"The backfill {backfill_id} is paused. To go on, run `tradewind backfill resume {backfill_id}`.")


@app.command()
def resume(backfill_id: _BackfillId, verbose: Verbose = False) -> None:
    """Hand a paused backfill back to the scheduler. If none is running, run it here to its end."""
    from tradewind.services import backfills

    installation = common.open_installation(verbose)
    backfill = backfills.resume(installation, backfill_id)
    if later := backfill.order.carried_to:
        say(f"It was begun with --downstream. To go on to {listed(later)} as well, repeat that command.")
    _hand_over(installation, backfill, has_scheduler=installation.has_scheduler())


@app.command()
def cancel(backfill_id: _BackfillId, verbose: Verbose = False) -> None:
    """End a backfill. The runs that it has begun are stopped and fail."""
    from tradewind.services import backfills

    backfills.cancel(common.open_installation(verbose), backfill_id)
    say(f"The backfill {backfill_id} is cancelled.")
