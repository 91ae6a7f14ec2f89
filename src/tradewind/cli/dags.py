"""`dags`: listing DAGs and their runs, and triggering."""

import getpass
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from tradewind.cli import common
from tradewind.cli.common import Bundle, Conf, DagId, EndDate, Output, StartDate, Subdir, Verbose
from tradewind.cli.output import Format, say, show, stamp
from tradewind.model.errors import UsageError, did_you_mean
from tradewind.model.runs import Run
from tradewind.model.states import RunState
from tradewind.model.words import counted

if TYPE_CHECKING:
    from tradewind.services.lookup import KnownDag

app = common.group("List, trigger, pause, test and backfill DAGs.")

COLUMNS: dict[str, Callable[["KnownDag"], object]] = {
    "dag_id": lambda dag: dag.dag_id,
    "fileloc": lambda dag: dag.record.fileloc,
    "owners": lambda dag: dag.spec.owners,
    "is_paused": lambda dag: dag.record.paused,
    "bundle_name": lambda dag: common.BUNDLE,
    "bundle_version": lambda dag: None,
    "dag_display_name": lambda dag: dag.spec.display_name or dag.dag_id,
    "description": lambda dag: dag.spec.description,
    "dialect": lambda dag: dag.dialect,
    "is_draining": lambda dag: dag.record.draining_since is not None,
    "is_active": lambda dag: dag.record.present,
    "max_active_runs": lambda dag: dag.spec.max_active_runs,
    "max_active_tasks": lambda dag: dag.spec.max_active_tasks,
    "max_consecutive_failed_dag_runs": lambda dag: dag.spec.max_consecutive_failed_runs,
    "schedule_interval": lambda dag: dag.timing.summary,
    "tags": lambda dag: [{"name": tag} for tag in dag.spec.tags],
    "timetable_description": lambda dag: dag.timing.description,
    "timetable_summary": lambda dag: dag.timing.summary,
    "timezone": lambda dag: dag.spec.timing.timezone,
}
_Local = Annotated[bool, Option("-l", "--local", help="No effect: the files are always read.")]


@app.command("list")
def list_dags(
    subdir: Subdir = None,
    output: Output = Format.TABLE,
    columns: Annotated[str | None, Option(help=f"Comma-separated, from: {', '.join(COLUMNS)}.")] = None,
    local: _Local = False,
    bundle: Bundle = None,
    verbose: Verbose = False,
) -> None:
    """List the DAGs."""
    from tradewind.services import lookup

    names = [name.strip() for name in columns.split(",")] if columns else list(COLUMNS)[:6]
    for name in names:
        if name not in COLUMNS:
            raise UsageError(f"There is no column {name!r}.{did_you_mean(name, COLUMNS)} See `dags list --help`.")
    installation = common.open_installation(verbose)
    listing = lookup.list_dags(installation, subdir)
    rows = ({name: COLUMNS[name](dag) for name in names} for dag in listing.dags)
    show(rows, output, only_in_data=() if columns else ("bundle_name", "bundle_version"))
    if listing.import_errors:
        say(f"{counted(len(listing.import_errors), 'file')} failed to load. See `tradewind dags list-import-errors`.")
    elif not listing.dags and not subdir:
        folder = installation.settings.dags_folder
        if not folder.exists():
            say(f"Make the folder {folder}, and put DAG files in it.")
        elif any(folder.glob("*.py")):
            say(f"No file in {folder} makes a DAG. {lookup.HOW_TO_MAKE_A_DAG}")
        else:
            say(f"Put DAG files in {folder}.")


@app.command("list-import-errors")
def list_import_errors(
    subdir: Subdir = None,
    output: Output = Format.TABLE,
    local: _Local = False,
    bundle: Bundle = None,
    verbose: Verbose = False,
) -> None:
    """List the files that do not load. Exits 1 if there are any."""
    from tradewind.services import lookup

    errors = lookup.list_dags(common.open_installation(verbose), subdir).import_errors
    rows = ({"filepath": path, "error": error, "bundle_name": common.BUNDLE} for path, error in errors.items())
    show(rows, output, only_in_data=["bundle_name"])
    if errors:
        raise Exit(1)


@app.command("list-runs")
def list_runs(
    dag_id: Annotated[str | None, Argument(metavar="DAG_ID", help="The id of the DAG.")] = None,
    flagged_dag_id: Annotated[str | None, Option("-d", "--dag-id", help="The same, as Airflow 2 takes it.")] = None,
    state: Annotated[RunState | None, Option(case_sensitive=False, help="Only runs in this state.")] = None,
    no_backfill: Annotated[bool, Option("--no-backfill", help="Leave out backfill runs.")] = False,
    start_date: StartDate = None,
    end_date: EndDate = None,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """List a DAG's runs, newest first."""
    from tradewind.model.calls import FindRuns
    from tradewind.services import lookup, runs

    names = {name for name in (dag_id, flagged_dag_id) if name is not None}
    if len(names) != 1:
        raise UsageError("Name one DAG, as in `tradewind dags list-runs DAG_ID`.")
    installation = common.open_installation(verbose)
    earliest, latest = common.instant(installation, start_date), common.instant(installation, end_date)
    dag = lookup.find_dag(installation, names.pop(), even_if_gone=True)
    wanted = FindRuns(dag.dag_id, state=state, earliest=earliest, latest=latest)
    rows = (
        {
            "dag_id": run.dag_id,
            "run_id": run.run_id,
            "state": run.state,
            "execution_date": stamp(run.logical_date),
            "logical_date": stamp(run.logical_date),
            "run_after": stamp(run.run_after),
            "start_date": stamp(run.started_at),
            "end_date": stamp(run.ended_at),
        }
        for run in runs.list_runs(installation, wanted, backfills=not no_backfill)
    )
    show(rows, output, only_in_data=("logical_date", "run_after"))


@app.command()
def trigger(
    dag_id: DagId,
    logical_date: Annotated[
        str | None, Option("-e", "--exec-date", "-l", "--logical-date", metavar="DATE", help="The logical date.")
    ] = None,
    run_id: Annotated[str | None, Option("-r", "--run-id", help="The id to give the run.")] = None,
    conf: Conf = None,
    keep_microseconds: Annotated[
        bool, Option("--no-replace-microseconds", help="Keep the microseconds of the logical date.")
    ] = False,
    subdir: Subdir = None,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Queue a run of a DAG."""
    from tradewind.services import lookup, runs

    installation = common.open_installation(verbose)
    date, parsed_conf = common.instant(installation, logical_date), common.json_object(conf, "--conf")
    dag = lookup.find_dag(installation, dag_id, subdir)
    run = runs.trigger(
        installation, dag, logical_date=date, run_id=run_id, conf=parsed_conf, whole_seconds=not keep_microseconds
    )
    show_triggered(run, output)


def show_triggered(run: Run, output: Format) -> None:
    row = {
        "conf": run.conf,
        "dag_id": run.dag_id,
        "dag_run_id": run.run_id,
        "data_interval_start": run.interval_start,
        "data_interval_end": run.interval_end,
        "end_date": run.ended_at,
        "external_trigger": True,
        "last_scheduling_decision": None,
        "logical_date": run.logical_date,
        "run_type": run.run_type,
        "start_date": run.started_at,
        "state": run.state,
        "triggering_user_name": _user_name(),
    }
    show([row], output, only_in_data=["triggering_user_name"])


def _user_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container's user often has no name.
        return None


@app.command()
def requeue(dag_id: DagId, run_name: common.RunName, verbose: Verbose = False) -> None:
    """Have a run give up its place under max_active_runs, so that earlier runs go first. Its tasks stay as they are."""
    from tradewind.services import lookup, runs

    installation = common.open_installation(verbose)
    run = lookup.find_run(installation, lookup.find_dag(installation, dag_id).dag_id, run_name)
    runs.requeue(installation, run)
    say(f"The run {run.run_id} is queued, and goes on when its turn comes.")
