"""A DAG's coming runs, and the switches that bear on them: pausing and the dialect."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from tradewind.config.airflow_home import AirflowHome, UnreadableHistory
from tradewind.config.settings import Settings
from tradewind.config.sources import save_setting
from tradewind.model.dags import DagRecord
from tradewind.model.states import Dialect
from tradewind.model.timing import Interval, PlannedRun
from tradewind.schedules.timing import Timing
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag, require_inside
from tradewind.services.takeover import refuse_if_airflows
from tradewind.services.timetables import last_due_interval, runs_after


class Readings(NamedTuple):
    """A DAG's next run under each Airflow."""

    airflow_2: PlannedRun | None
    airflow_3: PlannedRun | None


def cursor_of(installation: Installation, record: DagRecord) -> Interval | None:
    """Where the schedule stands: at our last run, or at Airflow's in the same home if that is later."""
    airflows = None
    if record.paused:
        with suppress(UnreadableHistory):
            airflows = installation.airflow.last_interval(record.dag_id)
    return max(filter(None, [record.cursor, airflows]), key=lambda interval: interval.end, default=None)


def coming_runs(
    installation: Installation, dag: KnownDag, count: int, dialect: Dialect | None = None
) -> list[PlannedRun | None]:
    """The next runs, in the DAG's dialect or another. None stands for each that the schedule does not have."""
    now, timing = datetime.now(UTC), Timing(dag.spec.timing, dialect) if dialect else dag.timing
    last = cursor_of(installation, dag.record)
    planned = None
    if dialect is None and dag.record.next_run and not dag.record.paused:
        with installation.asking(dag.dag_id) as asked:
            planned = asked.dag.ticks.coming(asked.turn)
        if planned and planned.run_after <= now and not timing.is_custom:
            planned = timing.run_due(planned, last, now)
    runs = [planned] if planned else []
    runs += runs_after(
        installation, dag, planned.interval if planned else last, max(count - len(runs), 0), now, dialect
    )
    return [*runs, *[None] * count][:count]


def readings_in_doubt(installation: Installation, dag: KnownDag) -> Readings | None:
    """Both readings, if nothing tells the DAG's dialect and its dates depend on it."""
    if dag.dialect or installation.airflow.dialect:
        return None
    two, three = (coming_runs(installation, dag, 1, each)[0] for each in (Dialect.AIRFLOW_2, Dialect.AIRFLOW_3))
    return (
        None if (two and replace(two, run_id=None)) == (three and replace(three, run_id=None)) else Readings(two, three)
    )


def save_airflow_version(installation: Installation, dialect: Dialect) -> None:
    save_setting(installation.settings.home, "core", "airflow_version", dialect.value)
    installation.settings = Settings(os.environ)
    installation.airflow = AirflowHome(installation.settings)
    installation.notify(f"Saved [core] airflow_version = {dialect} in {installation.settings.home.settings_file}.")


def run_that_airflow_may_have_made(installation: Installation, dag: KnownDag) -> PlannedRun | None:
    """The past run that unpausing would start with, if Airflow's history of the DAG cannot be read."""
    if not dag.record.paused or dag.record.cursor:
        return None
    try:
        installation.airflow.last_interval(dag.dag_id)
    except UnreadableHistory:
        first = coming_runs(installation, dag, 1, dag.dialect or installation.airflow.dialect)[0]
        return first if first and first.run_after <= datetime.now(UTC) else None
    return None


def set_paused(installation: Installation, dag: KnownDag, paused: bool, *, from_next: bool = False) -> None:
    """With `from_next`, the runs that are already due are passed over."""
    require_inside(dag, installation)
    passed = None
    if from_next and dag.timing.is_custom:
        passed = last_due_interval(installation, dag, cursor_of(installation, dag.record), datetime.now(UTC))
    with installation.deciding(dag.dag_id) as (transaction, turn, _, state):
        record = state.record
        if record.paused and not paused:
            refuse_if_airflows(transaction, dag.dag_id)
        if record.paused == paused and not (from_next or record.draining_since):
            return
        cursor = cursor_of(installation, record)
        if not paused and cursor and cursor != record.cursor:
            record.cursor = cursor
            installation.notify(
                f"Airflow has run {dag.dag_id} up to {cursor.end.isoformat()}, and Tradewind goes on from there. "
                "Pause it in Airflow, or both will run it."
            )
            if left := installation.airflow.unfinished_dates(dag.dag_id):
                installation.notify(
                    f"Airflow has not finished {len(left):,} of those runs, dated from {left[0].isoformat()} to "
                    f"{left[-1].isoformat()}. Let it finish them, or run them here with `dags backfill`."
                )
        state.set_paused(turn, paused)
        if passed and (record.cursor is None or passed.end > record.cursor.end):
            record.cursor = passed
        elif from_next and not state.ticks.timing.is_custom:
            state.ticks.pass_over_due(turn)


def drain(installation: Installation, dag: KnownDag) -> int:
    """Gives how many runs have to end before the DAG is paused."""
    require_inside(dag, installation)
    with installation.deciding(dag.dag_id) as (_, turn, _, state):
        state.drain(turn)
        return 0 if state.record.paused else len(state.runs_to_drain())


def pin_dialect(installation: Installation, dag: KnownDag, dialect: Dialect) -> None:
    with installation.deciding(dag.dag_id) as (_, turn, _, state):
        state.record.pinned_dialect = dialect
        turn.changes.save_dag(state.record)
