"""`dags backfill`, and Airflow 3's `backfill`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace
from typer import Argument, Exit, Option

from tradewind.cli import common, dags, progress
from tradewind.cli.common import Conf, DagId, EndDate, IsRegex, Output, StartDate, Subdir, TaskRegex, Verbose, Yes
from tradewind.cli.output import Format, confirm, counted, name_of, say, show, stamp
from tradewind.model.backfills import BackfillOrder, Reprocess
from tradewind.model.errors import UsageError
from tradewind.model.states import RunState

if TYPE_CHECKING:
    from tradewind.services.backfill_plans import DatePreview, Plan
    from tradewind.services.installation import Installation

app = common.group("Create, list and cancel backfills. See also `dags backfill`.")

_AIRFLOW_3_MAX_ACTIVE_RUNS = 10
_Backwards = Annotated[bool, Option("-B", "--run-backwards", help="Take the newest date first.")]


class Behaviour(StrEnum):
    NONE = Reprocess.NO_RUNS.value
    FAILED = Reprocess.FAILED_RUNS.value
    COMPLETED = Reprocess.FINISHED_RUNS.value


@dags.app.command("backfill")
def dags_backfill(
    dag_id: DagId,
    start_date: StartDate = None,
    end_date: EndDate = None,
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
    local: Annotated[bool, Option("-l", "--local", help="Always on: tasks run on this machine.")] = False,
    donot_pickle: Annotated[bool, Option("-x", "--donot-pickle", help="Always on: nothing is pickled.")] = False,
    delay_on_limit: Annotated[
        float, Option(metavar="SECONDS", help="No effect: a run starts the moment max_active_runs has room.")
    ] = 1.0,
) -> None:
    """Run a DAG for a range of past dates. It needs no scheduler. Repeat the command to resume it."""
    from tradewind.services import backfill_plans, lookup

    first, last = start_date or end_date, end_date or start_date
    if first is None or last is None:
        raise UsageError("Give the range with --start-date, --end-date or both.")
    if ignore_dependencies and not task_regex:
        say("--ignore-dependencies leaves out nothing without --task-regex. Tasks run in their usual order.")
    installation = common.open_installation(verbose)
    failed_tasks = Reprocess.FAILED_TASKS if rerun_failed_tasks else Reprocess.UNFINISHED_TASKS
    order = replace(
        _range(installation, first, last),
        conf=common.json_object(conf, "--conf"),
        reprocess=Reprocess.ALL_TASKS if reset_dagruns else failed_tasks,
        backwards=backwards,
        continue_on_failure=continue_on_failures,
        disable_retry=disable_retry,
        pool=pool,
    )
    plans = []
    for dag in lookup.find_dags(installation, dag_id, subdir, is_regex=is_regex):
        task_ids = None
        if task_regex:
            task_ids = backfill_plans.tasks_matching(dag, task_regex, with_upstream=not ignore_dependencies)
        marked = (task_ids or tuple(task.task_id for task in dag.spec.tasks)) if mark_success else ()
        plans.append(backfill_plans.plan(installation, dag, replace(order, task_ids=task_ids, marked_task_ids=marked)))
    went_well = True
    for plan in plans:
        _announce(installation, plan, first, last)
        went_well &= _rehearse(installation, plan) if dry_run else _carry_out(installation, plan, yes=yes)
        if not went_well and not continue_on_failures:
            break
    if not went_well:
        raise Exit(1)


def _range(installation: "Installation", first: str, last: str) -> BackfillOrder:
    from tradewind.services.dates import parse_instant

    zone = installation.settings.default_timezone
    return BackfillOrder(start=parse_instant(first, zone), end=parse_instant(last, zone))


def _announce(installation: "Installation", plan: "Plan", first: str, last: str) -> None:
    from tradewind.model.zones import zone_named
    from tradewind.services.dates import has_zone

    zone = installation.settings.default_timezone
    start, end = (moment.astimezone(zone_named(zone)) for moment in (plan.order.start, plan.order.end))
    say(f"Backfill of {plan.dag.dag_id} from {stamp(start)} to {stamp(end)}: {counted(len(plan.dates), 'run')}.")
    if not (has_zone(first) and has_zone(last)):
        own_zone = plan.dag.spec.timing.timezone
        aside = "" if own_zone == zone else f", not as the DAG's own zone, {own_zone}"
        say(f"The dates were read as {zone}{aside}. For another, add an offset: {start:%Y-%m-%d}T00:00+09:00.")
    latest = max(plan.dates, key=lambda planned: planned.logical_date)
    if latest.interval.end > plan.made_at:
        say(
            f"The run dated {stamp(latest.logical_date)} covers a period that lasts until "
            f"{stamp(latest.interval.end)}. The scheduler will not run it again then."
        )


def _show_dates(installation: "Installation", plan: "Plan") -> None:
    from tradewind.services import backfill_plans

    rows = (
        {
            "logical_date": stamp(each.planned.logical_date),
            "data_interval_end": stamp(each.planned.interval.end),
            "existing_run": each.existing.state if each.existing else "",
            "action": each.effect,
        }
        for each in backfill_plans.preview(installation, plan)
    )
    show(rows, Format.TABLE)


def _rehearse(installation: "Installation", plan: "Plan") -> bool:
    from tradewind.model.runs import NOT_MAPPED, Result
    from tradewind.model.states import RunType
    from tradewind.services.trials import Trial, Trials, imagined_run, known_length

    _show_dates(installation, plan)
    first, chosen = plan.dates[0], plan.order.task_ids
    run = replace(
        imagined_run(installation, plan.dag, first.logical_date, RunType.BACKFILL, first.interval),
        conf=plan.order.conf or {},
    )
    all_render = True
    with Trials(installation, plan.dag) as trials:
        for task in plan.dag.spec.tasks:
            if task.is_empty or (chosen is not None and task.task_id not in chosen):
                continue
            if task.expansion and not known_length(task):
                print(f"\nTask {task.task_id} is not rendered: it is mapped over a list that is empty or not made yet.")
                continue
            name, index = (f"{task.task_id}[0]", 0) if task.expansion else (task.task_id, NOT_MAPPED)
            print(f"\nTask {name}, rendered for {stamp(first.logical_date)}:", flush=True)
            all_render &= trials.run(run, task.task_id, index, Trial(render_only=True)).result is Result.SUCCESS
    say("This was a dry run: nothing was run or recorded.")
    return all_render


def _carry_out(installation: "Installation", plan: "Plan", *, yes: bool) -> bool:
    from tradewind.services import backfills

    if not _may_begin(installation, plan, yes=yes):
        return True
    ended = progress.follow_with_progress(installation, backfills.begin(installation, plan))
    return progress.report(installation, plan, ended)


def _may_begin(installation: "Installation", plan: "Plan", *, yes: bool) -> bool:
    """Say what becomes of the work that was done before, and ask before any of it is repeated."""
    from tradewind.services import backfill_plans, backfills

    if twin := backfills.unfinished_twin(installation, plan):
        say(
            f"Resuming after {twin.finished_runs:,} of {counted(twin.total_runs, 'run')}. "
            f"To start over instead, run `tradewind backfill cancel {twin.id}` first."
        )
        return True
    previews = backfill_plans.preview(installation, plan)
    if kept := [each.existing for each in previews if each.existing and each.is_kept]:
        failed = sum(run.state is RunState.FAILED for run in kept)
        say(f"Passing over {counted(len(kept), 'existing run')}{f', of which {failed:,} failed' if failed else ''}.")
    if yes or (_agrees_to_repeat_airflow(installation, plan) and _agrees_to_clear(plan, previews)):
        return True
    say("Nothing was changed.")
    return False


def _agrees_to_repeat_airflow(installation: "Installation", plan: "Plan") -> bool:
    from tradewind.services import backfill_plans

    dates = backfill_plans.dates_that_airflow_ran(installation, plan)
    if dates is None:
        say(f"Airflow may already have run {plan.dag.dag_id} for these dates, and its history cannot be read.")
    elif dates:
        say(f"Airflow has already run {len(dates):,} of these dates, from {stamp(dates[0])} to {stamp(dates[-1])}.")
    return dates == [] or confirm("Run them all the same?")


def _agrees_to_clear(plan: "Plan", previews: list["DatePreview"]) -> bool:
    to_clear = [instance for each in previews for instance in each.to_clear]
    if plan.order.reprocess is not Reprocess.ALL_TASKS or not to_clear:
        return True
    show(({"run_id": each.run_id, "task_id": name_of(each), "state": each.state} for each in to_clear), Format.TABLE)
    return confirm(f"Clear {counted(len(to_clear), 'task instance')} and run them again?")


@app.command()
def create(
    dag_id: Annotated[str, Option("--dag-id", help="The id of the DAG.")],
    from_date: Annotated[str, Option(metavar="DATE", help="The first logical date.")],
    to_date: Annotated[str, Option(metavar="DATE", help="The last logical date. A bare date is its midnight.")],
    conf: Annotated[str | None, Option("--dag-run-conf", metavar="JSON", help="The runs' conf.")] = None,
    backwards: _Backwards = False,
    max_active_runs: Annotated[
        int, Option(min=1, max=10_000, help="How many of its runs go at once, whatever the DAG's own limit.")
    ] = _AIRFLOW_3_MAX_ACTIVE_RUNS,
    reprocess_behavior: Annotated[
        Behaviour, Option(case_sensitive=False, help="Which existing runs are run again.")
    ] = Behaviour.NONE,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the runs; run none.")] = False,
    latest: Annotated[bool, Option("--run-on-latest-version", help="Always on: runs follow the newest file.")] = False,
    yes: Yes = False,
    verbose: Verbose = False,
) -> None:
    """Hand a backfill to the scheduler and return. If none is running, run it here to its end."""
    from tradewind.services import backfill_plans, backfills, lookup

    installation = common.open_installation(verbose)
    order = replace(
        _range(installation, from_date, to_date),
        conf=common.json_object(conf, "--dag-run-conf"),
        reprocess=Reprocess(reprocess_behavior),
        backwards=backwards,
        continue_on_failure=True,
        max_active_runs=max_active_runs,
    )
    plan = backfill_plans.plan(installation, lookup.find_dag(installation, dag_id), order)
    _announce(installation, plan, from_date, to_date)
    if dry_run:
        _show_dates(installation, plan)
        return
    has_scheduler = installation.has_scheduler()
    # With no scheduler, an active twin is one whose command was killed.
    alone = has_scheduler or backfills.unfinished_twin(installation, plan) is None
    if alone:
        backfills.refuse_second(backfills.list_open(installation), dag_id)
    if not _may_begin(installation, plan, yes=yes):
        return
    backfill = backfills.begin(installation, plan, alone=alone)
    if has_scheduler:
        say(f"The scheduler is working on it as backfill {backfill.id}. See `tradewind backfill list`.")
    else:
        say("No scheduler is running, so the backfill runs here.")
        if not progress.report(installation, plan, progress.follow_with_progress(installation, backfill)):
            raise Exit(1)


@app.command("list")
def list_backfills(output: Output = Format.TABLE, verbose: Verbose = False) -> None:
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
        for each in backfills.list_open(common.open_installation(verbose))
    )
    show(rows, output)


@app.command()
def cancel(
    backfill_id: Annotated[int, Argument(metavar="ID", min=1, max=2**31 - 1, help="As `backfill list` shows it.")],
    verbose: Verbose = False,
) -> None:
    """End a backfill. The runs that it has begun are stopped and fail."""
    from tradewind.services import backfills

    backfills.cancel(common.open_installation(verbose), backfill_id)
    say(f"The backfill {backfill_id} is cancelled.")
