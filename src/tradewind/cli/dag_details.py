"""`dags`: looking at DAGs and their files, and deleting one's history."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Option

from tradewind.cli import common
from tradewind.cli.common import Bundle, DagId, Output, RemoveLogs, RunName, Subdir, Verbose, Yes
from tradewind.cli.dags import COLUMNS, app
from tradewind.cli.output import Format, confirm, say, show, show_one, stamp
from tradewind.model.errors import ScheduleError
from tradewind.model.words import counted

_Save = Annotated[
    Path | None,
    Option("-s", "--save", metavar="FILE", help="Write a .dot file, or with Graphviz a .png, .svg or .pdf."),
]


def _give_graph(dot: str, save: Path | None) -> None:
    from tradewind.services import drawing

    if save:
        drawing.save(dot, save)
        say(f"Saved {save}.")
    else:
        print(dot, end="")


@app.command("show")
def show_dag(dag_id: DagId, save: _Save = None, subdir: Subdir = None, verbose: Verbose = False) -> None:
    """Print a DAG's graph in the DOT language, or save it as a picture."""
    from tradewind.services import drawing, lookup

    _give_graph(drawing.tasks_as_dot(lookup.find_dag(common.open_installation(verbose), dag_id, subdir).spec), save)


@app.command("show-dependencies")
def show_dependencies(save: _Save = None, subdir: Subdir = None, verbose: Verbose = False) -> None:
    """Print or save the graph of DAGs, with the assets, sensors and triggers between them."""
    from tradewind.services import assets, drawing, lookup

    installation = common.open_installation(verbose)
    dags = lookup.list_dags(installation, subdir).dags
    _give_graph(drawing.dependencies_as_dot([dag.spec for dag in dags], assets.list_assets(installation, dags)), save)


@app.command()
def details(dag_id: DagId, output: Output = Format.TABLE, verbose: Verbose = False) -> None:
    """Show a DAG's settings and its next run."""
    from tradewind.services import lookup, parsing, schedule

    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id, even_if_gone=True)
    try:
        [coming] = schedule.coming_runs(installation, dag, 1)
    except ScheduleError as error:
        coming = None
        installation.notify(str(error))
    file, spec = parsing.stored_file(installation, dag.record.fileloc), dag.spec
    row = {name: column(dag) for name, column in COLUMNS.items()} | {
        "relative_fileloc": os.path.relpath(dag.record.fileloc, installation.settings.dags_folder),
        "is_stale": not dag.record.present,
        "is_subdag": spec.parent_dag_id is not None,
        "root_dag_id": spec.parent_dag_id,
        "last_parsed_time": file and stamp(file.parsed_at),
        "has_import_errors": bool(file and file.error),
        "has_task_concurrency_limits": any(
            task.max_active_per_dag is not None or task.max_active_per_run is not None for task in spec.tasks
        ),
        "timetable_periodic": dag.timing.is_periodic,
        "next_dagrun": coming and stamp(coming.logical_date),
        "next_dagrun_logical_date": coming and stamp(coming.logical_date),
        "next_dagrun_data_interval_start": coming and stamp(coming.interval.start),
        "next_dagrun_data_interval_end": coming and stamp(coming.interval.end),
        "next_dagrun_create_after": coming and stamp(coming.run_after),
        "next_dagrun_run_after": coming and stamp(coming.run_after),
    }
    show_one(row, output)


@app.command()
def state(dag_id: DagId, run_name: RunName, subdir: Subdir = None, verbose: Verbose = False) -> None:
    """Show the state of a run, and its conf if it has one."""
    from tradewind.services import lookup

    installation = common.open_installation(verbose)
    lookup.find_dag(installation, dag_id, subdir, even_if_gone=True)
    run, _ = lookup.run_named(installation, dag_id, run_name)
    if run is None:
        # Scripts wait for a run to appear by asking until this changes.
        print(None)
        say(f"{dag_id} has no run {run_name!r}.")
    else:
        print(f"{run.state}, {json.dumps(run.conf)}" if run.conf else run.state)


@app.command()
def report(
    subdir: Subdir = None, bundle: Bundle = None, output: Output = Format.TABLE, verbose: Verbose = False
) -> None:
    """Load each DAG file, and show how long it took and what it made. The slowest comes first."""
    from tradewind.services import lookup, parsing

    installation = common.open_installation(verbose)
    timed = parsing.time_files(installation, lookup.folder_named(installation, subdir))
    rows = (
        {
            "file": parsed.file.path.removeprefix(str(installation.settings.dags_folder)),
            "duration": duration,
            "dag_num": len(parsed.dags),
            "task_num": sum(len(found.spec.tasks) for found in parsed.dags),
            "dags": sorted(found.spec.dag_id for found in parsed.dags),
        }
        for duration, parsed in timed
    )
    show(rows, output)
    _say_if_broken(sum(parsed.file.error is not None for _, parsed in timed))


@app.command()
def reserialize(subdir: Subdir = None, bundle: Bundle = None, verbose: Verbose = False) -> None:
    """Load every DAG file again, changed or not, and store what it makes."""
    from tradewind.services import lookup, parsing

    installation = common.open_installation(verbose)
    parsed = parsing.parse_again(installation, lookup.folder_named(installation, subdir))
    say(f"Stored {counted(sum(len(each.dags) for each in parsed), 'DAG')} from {counted(len(parsed), 'file')}.")
    _say_if_broken(sum(each.file.error is not None for each in parsed))


def _say_if_broken(count: int) -> None:
    if count:
        say(f"{counted(count, 'file')} failed to load. See `tradewind dags list-import-errors`.")


@app.command()
def delete(dag_id: DagId, remove_logs: RemoveLogs = False, yes: Yes = False, verbose: Verbose = False) -> None:
    """Delete all of a DAG's history. If its file is still there, it starts again as a new DAG."""
    from tradewind.services import erasing, lookup, run_logs

    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id, even_if_gone=True)
    runs_again = dag.record.present and not dag.spec.paused_at_creation
    if runs_again:
        say(f"{dag_id} is not paused at creation, so the scheduler will begin it again. Remove its file to stop that.")
    if not (yes or confirm(f"Delete every run of {dag_id}, with its task states and XComs?")):
        say("Nothing was changed.")
        return
    erasing.delete_dag(installation, dag_id)
    if remove_logs:
        run_logs.remove_logs(installation, dag_id)
    say(f"Deleted the history of {dag_id}.")
