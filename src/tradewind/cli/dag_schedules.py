"""`dags`: pausing, the coming runs, and the dialect."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tradewind.cli import common
from tradewind.cli.common import DagId, IsRegex, Output, Subdir, Verbose, Yes
from tradewind.cli.dags import app
from tradewind.cli.output import Format, ask, confirm, say, show, stamp
from tradewind.model.errors import TradewindError, UsageError
from tradewind.model.remedies import by_command
from tradewind.model.states import Dialect
from tradewind.model.timing import PlannedRun
from tradewind.model.words import counted

if TYPE_CHECKING:
    from tradewind.services.installation import Installation
    from tradewind.services.lookup import KnownDag


class Field(StrEnum):
    LOGICAL_DATE = "logical_date"
    INTERVAL_START = "data_interval.start"
    INTERVAL_END = "data_interval.end"
    RUN_AFTER = "run_after"


@app.command()
def pause(
    dag_id: DagId,
    drain: Annotated[
        bool, Option("--drain", help="Begin no new runs, and pause once the open ones have ended.")
    ] = False,
    is_regex: IsRegex = False,
    yes: Yes = False,
    subdir: Subdir = None,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Start no more runs or tasks of a DAG. Tasks that are running finish."""
    from tradewind.services import schedule

    installation = common.open_installation(verbose)
    dags = _chosen(installation, dag_id, subdir, "Pause", is_regex=is_regex, yes=yes)
    if drain:
        show([_drain(installation, dag) for dag in dags], output)
        return
    for dag in dags:
        schedule.set_paused(installation, dag, True)
    show(({"dag_id": dag.dag_id, "is_paused": True} for dag in dags), output)


def _drain(installation: "Installation", dag: "KnownDag") -> dict[str, object]:
    from tradewind.services import schedule

    if left := schedule.drain(installation, dag):
        say(f"{dag.dag_id} begins no new runs, and will be paused after its {counted(left, 'open run')}.")
        common.say_if_no_scheduler(installation)
    return {"dag_id": dag.dag_id, "is_paused": not left, "is_draining": bool(left)}


@app.command()
def unpause(
    dag_id: DagId,
    from_next: Annotated[bool, Option("--from-next", help="Pass over the runs that are already due.")] = False,
    is_regex: IsRegex = False,
    yes: Yes = False,
    subdir: Subdir = None,
    output: Output = Format.TABLE,
    verbose: Verbose = False,
) -> None:
    """Let the scheduler run a DAG. It says how many runs start now, and when the next is due."""

    installation = common.open_installation(verbose)
    dags = _chosen(installation, dag_id, subdir, "Unpause", is_regex=is_regex, yes=yes)
    for dag in dags:
        _settle_dialect(installation, dag)
        if not (yes or from_next):
            _confirm_past_runs(installation, dag)
    for dag in dags:
        _unpause(installation, dag, from_next=from_next)
    common.say_if_no_scheduler(installation)
    show(({"dag_id": dag.dag_id, "is_paused": False} for dag in dags), output)


def _unpause(installation: "Installation", dag: "KnownDag", *, from_next: bool) -> None:
    from tradewind.services import schedule, unpausing

    if not (dag.record.paused or dag.record.draining_since or from_next):
        schedule.set_paused(installation, dag, False)
        say(f"{dag.dag_id} was not paused.")
        return
    # Before a scheduler can begin on them.
    try:
        forecast = unpausing.forecast(installation, dag)
    except TradewindError as error:
        forecast = None
        say(f"What {dag.dag_id} will start cannot be told. {error}")
    schedule.set_paused(installation, dag, False, from_next=from_next)
    if forecast and from_next:
        say(f"Passed over {'' if forecast.is_exact else 'about '}{counted(forecast.due, 'run')} of {dag.dag_id}.")
        forecast = forecast._replace(due=0, is_exact=True, first_date=None)
    if forecast:
        say(forecast.in_words(f"{dag.dag_id} will start"))
        if forecast.due > 1:
            say(str(by_command("To pass over those not yet begun", "dags unpause", dag.dag_id, flags=["--from-next"])))


def _chosen(
    installation: "Installation", name: str, subdir: str | None, verb: str, *, is_regex: bool, yes: bool
) -> list["KnownDag"]:
    from tradewind.services import lookup

    dags = lookup.find_dags(installation, name, subdir, is_regex=is_regex, even_if_gone=True)
    if is_regex and not yes:
        say("\n".join(dag.dag_id for dag in dags))
        if not confirm(f"{verb} {counted(len(dags), 'DAG')}?"):
            return []
    return dags


def _settle_dialect(installation: "Installation", dag: "KnownDag") -> None:
    from tradewind.services import schedule

    if readings := schedule.readings_in_doubt(installation, dag):
        say(f"Nothing tells which Airflow {dag.dag_id} was written for, and its next run depends on it.")
        say(f"  Airflow 2: {_in_words(readings.airflow_2)}\n  Airflow 3: {_in_words(readings.airflow_3)}")
        remedy = "Set TRADEWIND__CORE__AIRFLOW_VERSION, or [core] airflow_version in tradewind.cfg, to 2 or 3."
        answer = ask("Which Airflow are your DAG files for? [2/3]", remedy=remedy)
        if answer not in ("2", "3"):
            raise TradewindError(f"{answer!r} is neither 2 nor 3, so nothing was changed. {remedy}")
        schedule.save_airflow_version(installation, Dialect(answer))


def _confirm_past_runs(installation: "Installation", dag: "KnownDag") -> None:
    from tradewind.services import schedule

    if first := schedule.run_that_airflow_may_have_made(installation, dag):
        say(
            f"Airflow may already have run {dag.dag_id} here, and its history cannot be read. Unpausing starts with "
            f"the run dated {stamp(first.logical_date)}; --from-next passes over the runs that are already due."
        )
        if not confirm("Run them?"):
            raise TradewindError(f"{dag.dag_id} is still paused.")


def _in_words(planned: PlannedRun | None) -> str:
    if planned is None:
        return "no run"
    covers = f"{stamp(planned.interval.start)} to {stamp(planned.interval.end)}"
    return f"starts {stamp(planned.run_after)}, is dated {stamp(planned.logical_date)}, covers {covers}"


@app.command("next-execution")
def next_execution(
    dag_id: DagId,
    count: Annotated[int, Option("-n", "--num-executions", min=1, max=100_000, help="How many to show.")] = 1,
    table: Annotated[bool, Option("--table", help="Show every date of each run.")] = False,
    field: Annotated[Field | None, Option(help="Show this date instead of the logical one.")] = None,
    output: Annotated[
        Format | None, Option("-o", "--output", case_sensitive=False, help="Show every date, in this format.")
    ] = None,
    subdir: Subdir = None,
    verbose: Verbose = False,
) -> None:
    """Show the logical dates of a DAG's next runs. These are not the times at which they start."""
    from tradewind.services import lookup, schedule

    if field and (table or output):
        raise UsageError("--field shows one date a line, so it does not go with --table or --output.")
    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id, subdir)
    lookup.say_if_guessed(installation, dag)
    if dag.record.paused:
        say(f"{dag.dag_id} is paused, so these runs are made only once it is unpaused.")
    rows = [_dates_of(planned) for planned in schedule.coming_runs(installation, dag, count)]
    if table or output:
        show(filter(None, rows), output or Format.TABLE)
    else:
        print("\n".join(row.get(field or Field.LOGICAL_DATE, "None") for row in rows))


def _dates_of(planned: PlannedRun | None) -> dict[str, str]:
    if planned is None:
        return {}
    dates = (planned.logical_date, planned.interval.start, planned.interval.end, planned.run_after)
    return {field.value: stamp(date) for field, date in zip(Field, dates, strict=True)}


@app.command("set-dialect")
def set_dialect(
    dag_id: DagId,
    dialect: Annotated[
        Dialect, Argument(metavar="DIALECT", case_sensitive=False, help="Airflow 2's meaning, 3's, or Tradewind's own.")
    ],
    yes: Yes = False,
    verbose: Verbose = False,
) -> None:
    """Change whose meaning a DAG's dates have. It keeps that of its first run until this is used."""
    from tradewind.services import lookup, schedule

    installation = common.open_installation(verbose)
    dag = lookup.find_dag(installation, dag_id)
    if last := dag.record.cursor:
        say(f"The last scheduled run covered {stamp(last.start)} to {stamp(last.end)}.")
    for label, each in (("as it is", None), (f"in dialect {dialect}", dialect)):
        say(f"The next run {label}: {_in_words(schedule.coming_runs(installation, dag, 1, each)[0])}")
    if yes or confirm("Change the dialect?"):
        schedule.pin_dialect(installation, dag, dialect)
        say(f"{dag.dag_id} now has dialect {dialect}.")
    else:
        say("Nothing was changed.")
