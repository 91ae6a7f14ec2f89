"""What a DAG will start once it is unpaused."""

from datetime import UTC, datetime
from typing import NamedTuple

from tradewind.engine.open_runs import starts_at
from tradewind.model.timing import PlannedRun
from tradewind.model.words import counted, instant, span
from tradewind.services import schedule, timetables
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag

# Runs are counted one by one up to here. Beyond it their number is worked out from their pace.
MOST_COUNTED = 20_000


class Forecast(NamedTuple):
    made_at: datetime
    zone: str
    # The scheduled runs that are due, and the logical date of the first.
    due: int
    is_exact: bool
    first_date: datetime | None
    # The runs that exist, and have only waited for this.
    open_runs: int
    max_active_runs: int
    next_due_at: datetime | None

    def in_words(self, opening: str) -> str:
        """`opening` ends in "start"."""
        total = self.due + self.open_runs
        text = f"{opening} {'' if self.is_exact else 'about '}{counted(total, 'run') if total else 'no run'} now"
        if total > self.max_active_runs:
            text += f", {self.max_active_runs:,} at a time"
        if self.first_date:
            which = "the first new one " if self.open_runs else "the first " if total > 1 else ""
            text += f", {which}dated {instant(self.first_date, self.zone)}"
        if self.open_runs:
            text += f" ({self.open_runs:,} already open)"
        if self.next_due_at is None:
            return f"{text}. No later run is scheduled."
        wait = span((self.next_due_at - self.made_at).total_seconds())
        return f"{text}. The next is due at {instant(self.next_due_at, self.zone)}, in {wait}."


def forecast(installation: Installation, dag: KnownDag) -> Forecast:
    """For the DAG as its record has it, paused or not."""
    now, dag = datetime.now(UTC), dag._replace(dialect=dag.dialect or installation.airflow.dialect)
    due, coming = _due_runs(installation, dag, now)
    count = len(due)
    is_exact = coming is None or coming.run_after > now
    if not is_exact:
        pace = (due[-1].run_after - due[0].run_after) / (count - 1)
        last_due = min(now, dag.spec.timing.end_date or now)
        count += int((last_due - due[-1].run_after) / pace) if pace else 0
        coming = _first_not_due(installation, dag, now)
    with installation.store.read() as transaction:
        dates = [run.logical_date for run in due]
        taken = transaction.runs.dates(dag.dag_id, min(dates), max(dates)) if dates else set()
        waiting = [run for run in transaction.runs.unfinished([dag.dag_id]) if run.backfill_id is None]
    free = [date for date in dates if date not in taken]
    return Forecast(
        made_at=now,
        zone=dag.spec.timing.timezone,
        due=count - (len(dates) - len(free)),
        is_exact=is_exact,
        first_date=min(free, default=None),
        open_runs=sum(starts_at(run) <= now for run in waiting),
        max_active_runs=dag.spec.max_active_runs,
        next_due_at=coming.run_after if coming else None,
    )


def _due_runs(installation: Installation, dag: KnownDag, now: datetime) -> tuple[list[PlannedRun], PlannedRun | None]:
    """Those that are due, as far as they are counted, and the one after them."""
    timing, last = dag.timing, schedule.cursor_of(installation, dag.record)
    if timing.is_custom:
        runs = timetables.runs_until_not_due(installation, dag, last, MOST_COUNTED + 1)
        due = [run for run in runs[:MOST_COUNTED] if run.run_after <= now]
        return due, next(iter(runs[len(due) :]), None)
    due = []
    planned = timing.next_run(last, now)
    while planned and planned.run_after <= now and len(due) < MOST_COUNTED:
        if made := timing.run_due(planned, last, now):
            due.append(made)
        last = (made or planned).interval
        # Such a schedule has its next run when this one has ended.
        planned = None if last.end >= now and not timing.is_periodic else timing.next_run(last, now)
    return due, planned


def _first_not_due(installation: Installation, dag: KnownDag, now: datetime) -> PlannedRun | None:
    if dag.timing.is_custom:
        last = timetables.last_due_interval(installation, dag, schedule.cursor_of(installation, dag.record), now)
        return next(iter(timetables.runs_after(installation, dag, last, 1, now)), None)
    with installation.asking(dag.dag_id) as (_, turn, _, state):
        state.ticks.pass_over_due(turn)
        return dag.timing.next_run(state.record.cursor, now)
