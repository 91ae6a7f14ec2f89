"""`assets`, which Airflow 2 calls datasets."""

from typing import Annotated

from typer import Option

from tradewind.cli import common
from tradewind.cli.common import Output, Verbose
from tradewind.cli.dags import show_triggered
from tradewind.cli.output import Format, show, show_one, stamp
from tradewind.model.errors import UsageError, did_you_mean

app = common.group("List assets (datasets), and run the DAG that makes one.")

_COLUMNS = ("name", "uri", "group")
_Name = Annotated[str | None, Option(help="The asset's name.")]
_Uri = Annotated[str | None, Option(help="The asset's URI.")]
_Alias = Annotated[bool, Option("--alias", help="Look at aliases instead.")]


@app.command("list")
def list_assets(
    alias: _Alias = False,
    columns: Annotated[str | None, Option(help=f"Comma-separated, from: {', '.join(_COLUMNS)}.")] = None,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """List the assets."""
    from tradewind.services import assets, lookup

    names = common.comma_separated(columns) or [name for name in _COLUMNS if not (alias and name == "uri")]
    for name in set(names).difference(_COLUMNS):
        raise UsageError(f"There is no column {name!r}.{did_you_mean(name, _COLUMNS)} See `assets list --help`.")
    installation = common.open_installation(verbose)
    found = assets.list_assets(installation, lookup.list_dags(installation).dags)
    show(({name: getattr(each, name) for name in names} for each in found if each.is_alias == alias), output)


@app.command()
def details(
    name: _Name = None, uri: _Uri = None, alias: _Alias = False, output: Output = Format.TABLE, verbose: Verbose = False
) -> None:
    """Show what updates an asset, what waits for it, and its last update."""
    from tradewind.services import assets, lookup

    installation = common.open_installation(verbose)
    every = assets.list_assets(installation, lookup.list_dags(installation).dags)
    asset = assets.find_asset(every, name, uri, is_alias=alias)
    last = assets.last_event(installation, asset)
    row = {column: getattr(asset, column) for column in _COLUMNS} | {
        "scheduled_dags": [{"dag_id": use.dag_id} for use in asset.used("schedules")],
        "producing_tasks": [{"dag_id": use.dag_id, "task_id": use.task_id} for use in asset.used("produces")],
        "consuming_tasks": [{"dag_id": use.dag_id, "task_id": use.task_id} for use in asset.used("consumes")],
        "last_asset_event": last and {"id": last.id, "timestamp": stamp(last.timestamp)},
    }
    show_one(row, output)


@app.command()
def materialize(name: _Name = None, uri: _Uri = None, output: Output = Format.TABLE, verbose: Verbose = False) -> None:
    """Queue a run of the DAG that updates an asset."""
    from tradewind.services import assets, lookup, runs

    installation = common.open_installation(verbose)
    dags = lookup.list_dags(installation).dags
    dag = assets.producer_of(assets.find_asset(assets.list_assets(installation, dags), name, uri), dags)
    show_triggered(
        runs.trigger(installation, dag, logical_date=None, run_id=None, conf=None, whole_seconds=True), output
    )
