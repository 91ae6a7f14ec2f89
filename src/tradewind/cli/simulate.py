"""`simulate`: the runs of a range of time, and what another version of the DAGs would change in them."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import Output, Subdir, Verbose
from tradewind.cli.output import Format, Row, say, show
from tradewind.model.errors import NotFoundError, UsageError, did_you_mean
from tradewind.model.runs import Run
from tradewind.model.words import counted
from tradewind.model.zones import zone_named

if TYPE_CHECKING:
    from tradewind.schedules.timing import Timing
    from tradewind.services.installation import Installation
    from tradewind.services.lookup import KnownDag
    from tradewind.services.simulation.busiest import BusyMoment
    from tradewind.services.simulation.forecast import Forecast, Order

_DEFAULT_SPAN = timedelta(days=7)
_LONGEST_TASK_SECONDS = 366 * 86400
_YEARS = range(1900, 9000)
_TABLES = (Format.TABLE, Format.PLAIN)


def simulate(
    dag_id: Annotated[
        str | None, Argument(metavar="[DAG_ID]", help="Only this DAG, and those that start it. Else all.")
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="DATE", help="Take all earlier runs as made. Else begin now, with any catch-up."),
    ] = None,
    end: Annotated[
        str | None, Option("--to", metavar="DATE", help="The end; a bare date is included whole. Else a week on.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="PATH", help="List what this version of the DAG folder adds, drops or moves.")
    ] = None,
    task_seconds: Annotated[float, Option(metavar="N", help="How long a task takes that has never succeeded.")] = 1,
    busiest: Annotated[bool, Option("--busiest", help="List only the busiest moments.")] = False,
    subdir: Subdir = None,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Show the runs that fall due in a range of time, and the busiest moments. No task runs."""
    from tradewind.services.lookup import find_dag, list_dags
    from tradewind.services.simulation.forecast import Order, forecast, listed
    from tradewind.services.simulation.outlook import zone_of

    if not 0 < task_seconds <= _LONGEST_TASK_SECONDS:
        raise UsageError(f"--task-seconds is {task_seconds:g}. Give more than 0, and at most a year's worth.")
    if busiest and against is not None:
        raise UsageError("--busiest and --against do not go together. Keep one.")
    installation = common.open_installation(verbose)
    listing = list_dags(installation, subdir)
    dags = {dag.dag_id: dag for dag in listing.dags}
    if dag_id is not None and dag_id not in dags and against is None:
        find_dag(installation, dag_id, subdir)
    default_zone = zone_named(installation.settings.default_timezone)
    zone = zone_of(dags[dag_id]) if dag_id in dags else default_zone
    now = datetime.now(UTC).replace(microsecond=0)
    order = Order(now, *_range(start, end, now, zone), task_seconds, dag_id)
    result = forecast(installation, listing.dags, order)
    say(f"From {_clock(order.start or now, zone)} to {_clock(order.end, zone)}, in {zone}.")
    if listing.import_errors:
        say(f"Left out, as they do not load: {listed(listing.import_errors)}. See `tradewind check`.")
    if against is not None:
        _compare(installation, dags, result, order, against, output)
        return
    for note in result.notes:
        say(note)
    if not busiest:
        show(map(_row_maker(dags, output), result.runs), output)
    if busiest or (output is Format.TABLE and result.busiest):
        print("" if busiest else "\nBusiest moments\n", end="")
        show((_moment_row(moment, zone, output) for moment in result.busiest), output)
    say(f"{counted(len(result.runs), 'run')} of {counted(len({run.dag_id for run in result.runs}), 'DAG')}.")


def _range(start: str | None, end: str | None, now: datetime, zone: tzinfo) -> tuple[datetime | None, datetime]:
    from tradewind.services.dates import has_zone, parse_instant

    def read(text: str) -> datetime:
        moment = parse_instant(text, str(zone))
        if moment.year not in _YEARS:
            raise UsageError(f"{text!r} is too far off. Give a year from {_YEARS[0]} to {_YEARS[-1]}.")
        return moment

    first = None if start is None else read(start)
    last = (first or now) + _DEFAULT_SPAN - timedelta.resolution if end is None else read(end)
    if end is not None and not (has_zone(end) or re.search(r"\d[:T_]\d|[-/.]\d\d?\s+\d", end, re.IGNORECASE)):
        day = last.astimezone(zone).date()
        is_month = re.fullmatch(r"\d{4}[-/.]\d\d?", end.strip())
        following = (day + timedelta(days=31)).replace(day=1) if is_month else day + timedelta(days=1)
        last = parse_instant(following.isoformat(), str(zone)) - timedelta.resolution
    if last < (first or now):
        remedy = "Swap the two dates." if first else "Give --from too."
        raise UsageError(f"The range ends at {_clock(last, zone)}, before it starts. {remedy}")
    return first, last


def _compare(
    installation: "Installation",
    dags: dict[str, "KnownDag"],
    present: "Forecast",
    order: "Order",
    path: str,
    output: Format,
) -> None:
    from tradewind.services.checkouts import checked_out
    from tradewind.services.simulation.differences import differences
    from tradewind.services.simulation.forecast import forecast
    from tradewind.services.simulation.outlook import zone_of

    with checked_out(installation, path) as checkout:
        others = {dag.known.dag_id: dag.known for dag in checkout.dags}
        other = forecast(checkout.installation, list(others.values()), order)
    for note in dict.fromkeys(other.notes):
        say(note)
    for error in checkout.errors:
        say(f"{error.path} does not load, so it makes no runs: {error.text.splitlines()[-1]}")
    either = dags | others
    if order.dag_id is not None and order.dag_id not in either:
        raise NotFoundError(f"Neither version has a DAG {order.dag_id!r}.{did_you_mean(order.dag_id, either)}")
    found = differences(present.runs, other.runs, lambda dag_id: zone_of(either[dag_id]))
    rows, old_row, new_row = [], _row_maker(dags, output), _row_maker(others, output)
    for change, run, was in found:
        row = old_row(run) if change == "drop" else new_row(run)
        old = old_row(was) if was else None
        if output in _TABLES:
            changed = (f"{key} {value}" for key, value in (old or {}).items() if value != row[key] and "utc" not in key)
            rows.append({"change": change, **row, "was": ", ".join(changed)})
        else:
            rows.append({"change": change, **row, "was": old})
    if rows or output not in _TABLES:
        show(rows, output)
    totals = Counter(each.change for each in found)
    say(f"{path} would add {counted(totals['add'], 'run')}, drop {totals['drop']:,} and move {totals['move']:,}.")


def _clock(moment: datetime | None, zone: tzinfo) -> str:
    """To the minute, unless that would lose something."""
    if moment is None:
        return ""
    local = moment.astimezone(zone)
    return f"{local:%Y-%m-%d %H:%M}{f':{local:%S}' if local.second else ''} {local:%Z}"


def _row_maker(dags: dict[str, "KnownDag"], output: Format) -> Callable[[Run], Row]:
    from tradewind.services.simulation.outlook import zone_of

    readings = {dag_id: (dag.timing, zone_of(dag)) for dag_id, dag in dags.items()}
    return lambda run: _row(run, *readings[run.dag_id], output)


def _row(run: Run, timing: "Timing", zone: tzinfo, output: Format) -> Row:
    start, end = run.interval_start, run.interval_end
    ds = run.logical_date and timing.ds(run.logical_date)
    if output in _TABLES:
        return {
            "dag_id": run.dag_id,
            "run_after": _clock(run.run_after, zone),
            "in_utc": _clock(run.run_after, UTC),
            "logical_date": _clock(run.logical_date, zone),
            "covers": f"{_clock(start, zone)} to {_clock(end, zone)}" if start != end else "",
            "ds": ds or "",
        }
    instants = {
        "run_after": run.run_after,
        "logical_date": run.logical_date,
        "data_interval_start": start,
        "data_interval_end": end,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
    }
    stamps = {key: moment and moment.astimezone(zone).isoformat() for key, moment in instants.items()}
    return {"dag_id": run.dag_id, "run_id": run.run_id, **stamps, "ds": ds}


def _moment_row(moment: "BusyMoment", zone: tzinfo, output: Format) -> Row:
    from tradewind.services.simulation.forecast import listed

    is_table, load = output in _TABLES, moment.load
    return {
        "first_at": _clock(moment.first_at, zone) if is_table else moment.first_at.astimezone(zone).isoformat(),
        "times": moment.times,
        "tasks_running": load.running,
        "tasks_waiting": load.waiting,
        "dags": listed(load.dag_ids) if is_table else load.dag_ids,
    }
